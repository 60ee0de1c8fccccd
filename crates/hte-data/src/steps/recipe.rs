//! The fitted form of every step that treats each column by itself.

use std::collections::HashMap;

use hte_core::{
    Cohort, Column, Error, Frame, Linear, Load, Loader, Model, NameIndex, Names, PatientRows,
    Result, Saved, Term, distinct_names,
};

use super::rule::Rule;

/// A fitted step that makes each of its columns from one input column. It holds no patient's row.
#[derive(Debug, Clone)]
pub struct Recipe {
    /// Each rule with the column that it reads.
    rules: Vec<(String, Rule)>,
    outputs: Vec<Output>,
    /// The name of each output.
    index: NameIndex,
}

#[derive(Debug, Clone)]
struct Output {
    rule: usize,
    /// Its position among the outputs of its rule.
    nth: usize,
    term: Term,
}

impl Recipe {
    /// Asks `learn` for the rules of each covariate. A column without rules is dropped.
    pub(super) fn learn(
        cohort: &Cohort,
        learn: impl Fn(&str, Column) -> Result<Vec<Rule>>,
    ) -> Result<Self> {
        let mut rules = vec![];
        for (name, column) in cohort.covariates().columns() {
            let learnt = learn(name, column).map_err(|error| cohort.locate(error))?;
            rules.extend(learnt.into_iter().map(|rule| (name.to_owned(), rule)));
        }
        Self::new(rules)
    }

    pub(super) fn new(rules: Vec<(String, Rule)>) -> Result<Self> {
        let mut outputs = vec![];
        for (rule, (source, own)) in rules.iter().enumerate() {
            let terms = own.terms(source).into_iter().enumerate();
            outputs.extend(terms.map(|(nth, term)| Output { rule, nth, term }));
        }
        let index = NameIndex::new(outputs.iter().map(|output| output.term.to_string()));
        match index.repeated() {
            Some(name) => Err(Error::column(name, "would appear twice; rename it")),
            None => Ok(Self { rules, outputs, index }),
        }
    }

    /// The names of the columns that it gives.
    fn outputs(&self) -> &[String] {
        self.index.names()
    }

    fn rewrite(&self, term: &Term) -> Option<Linear> {
        match term {
            Term::Product(factors) => {
                let one = Linear { intercept: 1., terms: vec![] };
                factors.iter().try_fold(one, |all, next| Some(multiply(&all, &self.rewrite(next)?)))
            }
            Term::Not(inner) => {
                let Linear { intercept, terms } = self.rewrite(inner)?;
                let [(inner, weight)] = <[_; 1]>::try_from(terms).ok()?;
                let intercept = 1. - intercept - weight;
                Some(Linear { intercept, terms: vec![(Term::Not(Box::new(inner)), weight)] })
            }
            _ => {
                let output = &self.outputs[self.index.find(term.columns().first()?)?];
                self.rules[output.rule].1.carry_back(term, &output.term)
            }
        }
    }
}

/// The positions in `index` of those `wanted` names that it has, rising.
pub(super) fn positions(index: &NameIndex, wanted: &[String]) -> Vec<usize> {
    let mut found: Vec<usize> = wanted.iter().filter_map(|name| index.find(name)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

fn multiply(a: &Linear, b: &Linear) -> Linear {
    let mut terms: Vec<(Term, f64)> = vec![];
    terms.extend(a.terms.iter().map(|(term, weight)| (term.clone(), weight * b.intercept)));
    terms.extend(b.terms.iter().map(|(term, weight)| (term.clone(), weight * a.intercept)));
    for (left, u) in &a.terms {
        let product = |right: &Term| Term::Product(vec![left.clone(), right.clone()]);
        terms.extend(b.terms.iter().map(|(right, v)| (product(right), u * v)));
    }
    terms.retain(|&(_, weight)| weight != 0.);
    Linear { intercept: a.intercept * b.intercept, terms }
}

impl Model for Recipe {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        self.predict_only(covariates, self.outputs())
    }

    fn columns(&self) -> Names {
        self.columns_for(self.outputs())
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, &self.rules)
    }

    fn carry_back(&self, linear: Linear) -> Option<Linear> {
        let mut back = Linear { intercept: linear.intercept, terms: vec![] };
        // A term holds floats, so its text serves as the key.
        let mut known = HashMap::new();
        for (term, weight) in &linear.terms {
            let part = self.rewrite(term)?;
            back.intercept += weight * part.intercept;
            for (term, factor) in part.terms {
                let at = *known.entry(format!("{term:?}")).or_insert(back.terms.len());
                match back.terms.get_mut(at) {
                    Some((_, sum)) => *sum += weight * factor,
                    None => back.terms.push((term, weight * factor)),
                }
            }
        }
        Some(back)
    }

    fn columns_for(&self, wanted: &[String]) -> Names {
        distinct_names(
            positions(&self.index, wanted).iter().map(|&at| &self.rules[self.outputs[at].rule].0),
        )
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Frame> {
        let (chosen, mut columns) = (positions(&self.index, wanted), vec![]);
        for run in chosen.chunk_by(|&a, &b| self.outputs[a].rule == self.outputs[b].rule) {
            let (source, rule) = &self.rules[self.outputs[run[0]].rule];
            let nths: Vec<usize> = run.iter().map(|&at| self.outputs[at].nth).collect();
            columns.extend(rule.apply(covariates, source, &nths)?);
        }
        Frame::of_length(
            covariates.len(),
            chosen.iter().map(|&at| &self.outputs()[at]).zip(columns),
        )
    }
}

impl Load for Recipe {
    const KIND: &'static str = "recipe";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let rules: Vec<(String, Rule)> = saved.state()?;
        saved.ensure(rules.iter().all(|(_, rule)| rule.is_sound()), "a rule is out of range")?;
        Self::new(rules)
    }
}
