//! The text in which a person writes a model down from a paper.

mod terms;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::str::FromStr;

use hte_core::{Direction, Error, Estimate, Linear, Names, Outcome, Result, Term, require};
use hte_solve::Family;

pub use terms::parse_factors;

use crate::{Coding, Contrast, CoxModel, FinalModel, LinearModel, Quantity};
use terms::number;

const LARGEST_TEXT: usize = 1 << 20;
const MOST_TERMS: usize = 10_000;
const SETTINGS: [&str; 9] = [
    "name",
    "predicts",
    "form",
    "outcome",
    "intercept",
    "developed in",
    "development auc",
    "baseline survival",
    "horizon",
];

/// A model as a person wrote it down, with what its text says of it. It is parsed from settings
/// (`key: value`) and terms (`weight * factor * ...`), one to a line.
#[derive(Clone)]
#[non_exhaustive]
pub struct WrittenModel {
    /// Its name, if the text gives one.
    pub name: Option<String>,
    /// The model.
    pub model: FinalModel,
    /// The datasets that it was developed in.
    pub developed_in: Names,
    /// The c-statistic that its authors reported.
    pub development_auc: Option<Estimate>,
    /// Which way its outcome is good, if the text says.
    pub direction: Option<Direction>,
    /// The time at which a Cox model gives the risk.
    pub horizon: Option<f64>,
    /// The factors of all its terms.
    pub factors: Vec<Term>,
}

/// What the sum of the terms is.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Direct,
    Tian,
    Logistic,
    Cox,
}

/// What has been read so far.
#[derive(Default)]
struct Draft {
    name: Option<String>,
    predicts: Option<Quantity>,
    form: Option<Form>,
    direction: Option<Direction>,
    intercept: Option<f64>,
    baseline_survival: Option<f64>,
    horizon: Option<f64>,
    developed_in: Names,
    development_auc: Option<Estimate>,
    terms: Vec<(f64, Vec<Term>)>,
    /// The line of each setting and term, to tell when one comes twice.
    lines: HashMap<String, usize>,
}

impl FromStr for WrittenModel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > LARGEST_TEXT {
            return Err(Error::Limit("a model's text may have at most 1 MB".into()));
        }
        let mut draft = Draft::default();
        for (line, content) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let content = without_comment(content).trim();
            if !content.is_empty() {
                draft.read(content, line).map_err(|error| at(line, error))?;
            }
        }
        let model = draft.model()?;
        let Draft { name, developed_in, development_auc, direction, horizon, terms, .. } = draft;
        let factors = terms.into_iter().flat_map(|(_, factors)| factors).collect();
        Ok(Self { name, model, developed_in, development_auc, direction, horizon, factors })
    }
}

fn at(line: usize, error: Error) -> Error {
    error.within(format!("line {line}"))
}

fn without_comment(line: &str) -> &str {
    let mut quoted = false;
    let starts_comment = |character: char| {
        quoted ^= character == '"';
        character == '#' && !quoted
    };
    &line[..line.find(starts_comment).unwrap_or(line.len())]
}

impl Draft {
    fn read(&mut self, content: &str, line: usize) -> Result<()> {
        if let Some((key, value)) =
            content.split_once(':').filter(|_| content.starts_with(char::is_alphabetic))
        {
            let key = key.trim().to_lowercase();
            self.set(&key, value.trim().trim_matches('"'))?;
            return if key == "developed in" { Ok(()) } else { self.once(key, line) };
        }
        if self.terms.len() == MOST_TERMS {
            return Err(Error::Limit(format!("a model may have at most {MOST_TERMS} terms")));
        }
        let (weight, factors) = terms::parse(content)?;
        let mut spelled: Vec<String> = factors.iter().map(Term::to_string).collect();
        spelled.sort();
        self.terms.push((weight, factors));
        self.once(format!("the term {}", spelled.join(" * ")), line)
    }

    fn once(&mut self, what: String, line: usize) -> Result<()> {
        match self.lines.insert(what.clone(), line) {
            Some(first) => {
                Err(Error::Malformed(format!("{what} is already given in line {first}")))
            }
            None => Ok(()),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        use {Direction::*, Form::*, Quantity::*};
        match key {
            _ if !SETTINGS.contains(&key) => return Err(Error::unknown("setting", key, &SETTINGS)),
            _ if value.is_empty() => return Err(Error::setting(key, "has no value")),
            "name" => self.name = Some(value.into()),
            "predicts" => {
                self.predicts = one_of(key, value, [("risk", Risk), ("benefit", Benefit)])?
            }
            "form" => {
                let forms =
                    [("direct", Direct), ("tian", Tian), ("logistic", Logistic), ("cox", Cox)];
                self.form = one_of(key, value, forms)?;
            }
            "outcome" => {
                self.direction =
                    one_of(key, value, [("adverse", Adverse), ("desirable", Desirable)])?;
            }
            "intercept" => self.intercept = Some(number(value)?),
            "baseline survival" => {
                let survival = number(value)?;
                require(survival > 0. && survival < 1., key, "between 0 and 1", survival)?;
                self.baseline_survival = Some(survival);
            }
            "horizon" => {
                let horizon = number(value)?;
                require(horizon > 0., key, "above 0", horizon)?;
                self.horizon = Some(horizon);
            }
            "developed in" => self.developed_in.push(value.into()),
            _ => self.development_auc = Some(auc(value)?),
        }
        Ok(())
    }

    fn model(&self) -> Result<FinalModel> {
        if self.terms.is_empty() && self.intercept.is_none() {
            return Err(Error::Malformed("the model has no intercept and no terms".into()));
        }
        let sum = linear(self.intercept.unwrap_or(0.), &self.terms);
        let of_cox =
            ["baseline survival", "horizon"].into_iter().find(|&key| self.lines.contains_key(key));
        if let Some(key) = of_cox.filter(|_| self.form != Some(Form::Cox)) {
            return Err(self.fault(key, "this setting is for `form: cox`"));
        }
        match (self.predicts, self.form) {
            (Some(Quantity::Benefit), Some(form)) => {
                Ok(FinalModel::benefit(self.contrast(form, sum)?))
            }
            (Some(Quantity::Benefit), None) => {
                Err(self.fault("predicts", "a benefit needs a `form:`, direct, tian or logistic"))
            }
            (_, Some(Form::Direct | Form::Tian)) => {
                Err(self.fault("form", "this form is for `predicts: benefit`"))
            }
            (_, Some(Form::Cox)) => Ok(FinalModel::mean(self.cox(sum)?)),
            _ if self.intercept.is_none() => Err(no_intercept()),
            _ => Ok(FinalModel::mean(LinearModel { family: Family::Logistic, predictor: sum })),
        }
    }

    /// The model whose risk is 1 − baseline survival ^ exp(`sum`).
    fn cox(&self, sum: Linear) -> Result<CoxModel> {
        let (Some(survival), Some(_)) = (self.baseline_survival, self.horizon) else {
            let problem = "a Cox model needs its `baseline survival:`, and the `horizon:` of that";
            return Err(self.fault("form", problem));
        };
        Ok(CoxModel::risk(sum, -survival.ln()))
    }

    /// The model of benefit in which `sum` has this `form`.
    fn contrast(&self, form: Form, sum: Linear) -> Result<Contrast> {
        let (family, (main, modifier), coding) = match form {
            Form::Direct => (Family::Gaussian, (Linear::default(), sum), Coding::ZeroOne),
            Form::Tian => (Family::Logistic, (Linear::default(), sum), Coding::PlusMinus),
            Form::Logistic => (Family::Logistic, self.by_treatment()?, Coding::ZeroOne),
            Form::Cox => return Err(self.fault("form", "this form is for `predicts: risk`")),
        };
        let unsigned = "this form needs an `outcome:`, adverse or desirable";
        let sign = match (form, self.direction) {
            (Form::Direct, _) => 1.,
            (Form::Logistic, _) if self.intercept.is_none() => return Err(no_intercept()),
            (_, Some(direction)) => Outcome::of("", direction, &[]).sign(),
            (_, None) => return Err(self.fault("form", unsigned)),
        };
        Ok(Contrast { family, main, modifier, coding, sign })
    }

    /// An error on the line of the setting `key`.
    fn fault(&self, key: &str, problem: &str) -> Error {
        at(self.lines[key], Error::Malformed(problem.into()))
    }

    /// The terms without the factor `treated`, and those with it, less that factor.
    fn by_treatment(&self) -> Result<(Linear, Linear)> {
        let is_treatment = |factor: &Term| matches!(factor, Term::Column(name) if name.eq_ignore_ascii_case("treated"));
        let (mut modifying, main): (Vec<_>, Vec<_>) =
            self.terms.iter().cloned().partition(|(_, factors)| factors.iter().any(is_treatment));
        if modifying.is_empty() {
            let problem = "a logistic model of benefit needs a term with the factor `treated`";
            return Err(self.fault("form", problem));
        }
        for (_, factors) in &mut modifying {
            factors.retain(|factor| !is_treatment(factor));
        }
        Ok((linear(self.intercept.unwrap_or(0.), &main), linear(0., &modifying)))
    }
}

fn no_intercept() -> Error {
    Error::Malformed("the model has no `intercept:`, without which its risks mean nothing".into())
}

fn linear(intercept: f64, terms: &[(f64, Vec<Term>)]) -> Linear {
    let mut linear = Linear { intercept, terms: vec![] };
    for (weight, factors) in terms {
        match &factors[..] {
            [] => linear.intercept += weight,
            [only] => linear.terms.push((only.clone(), *weight)),
            _ => linear.terms.push((Term::Product(factors.clone()), *weight)),
        }
    }
    linear
}

fn one_of<T: Copy, const N: usize>(
    key: &str,
    value: &str,
    known: [(&str, T); N],
) -> Result<Option<T>> {
    let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
    let unknown = || Error::unknown(&format!("`{key}:`"), value, &known.map(|(name, _)| name));
    Ok(Some(found.ok_or_else(unknown)?.1))
}

/// Reads `0.70` or `0.70 (0.65 to 0.75)`.
fn auc(text: &str) -> Result<Estimate> {
    let plain = text.replace("to", " ");
    let words = plain.split([' ', '(', ')', ',', '-', '–']).filter(|word| !word.is_empty());
    match words.take(4).map(number).collect::<Result<Vec<_>>>()?[..] {
        [auc] if auc <= 1. && !text.starts_with(['-', '−', '–']) => Ok(Estimate::point(auc)),
        [auc, low, high] if [0., low, auc, high, 1.].is_sorted() => {
            Ok(Estimate::between(auc, low, high))
        }
        _ => Err(Error::Malformed(
            "write an AUC between 0 and 1, as `0.70` or `0.70 (0.65 to 0.75)`".into(),
        )),
    }
}
