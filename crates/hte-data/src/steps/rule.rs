//! What a fitted step does to one column.

use hte_core::{Categorical, Column, Error, Frame, Linear, Result, Term, first_failing};
use hte_solve::spline::NaturalSpline;
use serde::{Deserialize, Serialize};

use super::levels::KnownLevels;
use super::summary::Aligned;

/// Makes output columns from one input column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Rule {
    /// The column as it is.
    Keep,
    /// The column with this number in its gaps.
    FillNumber(f64),
    /// The column with this level in its gaps.
    FillLevel(String),
    /// The column less `mean`, over `sd`.
    Scale { mean: f64, sd: f64 },
    /// The column, kept between two bounds.
    Bound { low: f64, high: f64 },
    /// The column with its rare and unknown labels pooled.
    Pool(KnownLevels),
    /// An indicator of each level but the first, once rare and unknown labels are pooled.
    Indicators(KnownLevels),
    /// An indicator of each level but the first, as older files hold it. No other label is accepted.
    Encode(Vec<String>),
    /// An indicator of values above this threshold.
    Above(f64),
    /// An indicator of gaps.
    Missing,
    /// The spline's basis functions but the straight one.
    #[serde(rename = "bend")]
    Spline(NaturalSpline),
}

impl Rule {
    /// What each output measures in the column called `source`, but for its unit.
    pub(super) fn terms(&self, source: &str) -> Vec<Term> {
        let name = || source.to_owned();
        match self {
            Self::Keep
            | Self::FillNumber(_)
            | Self::FillLevel(_)
            | Self::Scale { .. }
            | Self::Bound { .. }
            | Self::Pool(_) => {
                vec![Term::Column(name())]
            }
            Self::Encode(levels) | Self::Indicators(KnownLevels { levels, .. }) => {
                levels.iter().skip(1).map(|level| Term::Level(name(), level.clone())).collect()
            }
            Self::Above(threshold) => vec![Term::Above(name(), *threshold)],
            Self::Missing => vec![Term::Missing(name())],
            Self::Spline(spline) => {
                (1..spline.dimension()).map(|nth| Term::Column(name() + &"'".repeat(nth))).collect()
            }
        }
    }

    /// The outputs at the `wanted` positions among the [terms](Self::terms).
    pub(super) fn apply(
        &self,
        frame: &Frame,
        source: &str,
        wanted: &[usize],
    ) -> Result<Vec<Column>> {
        match self {
            Self::Keep => Ok(vec![frame.column(source)?]),
            Self::FillNumber(fill) => {
                Ok(vec![map(frame, source, |value| if value.is_nan() { *fill } else { value })?])
            }
            Self::FillLevel(level) => {
                let mut aligned = Aligned::new(&frame.labels(source)?, std::slice::from_ref(level));
                aligned.codes.iter_mut().filter(|c| **c == Categorical::GAP).for_each(|c| *c = 0);
                Ok(vec![aligned.into_labels().into()])
            }
            Self::Scale { mean, sd } => Ok(vec![map(frame, source, |value| (value - mean) / sd)?]),
            Self::Spline(spline) => {
                wanted.iter().map(|nth| map(frame, source, |x| spline.value(nth + 1, x))).collect()
            }
            Self::Bound { low, high } => Ok(vec![bounded(frame, source, *low, *high)?]),
            Self::Pool(pooled) => {
                let codes = pooled.codes(&frame.labels(source)?, source)?;
                Ok(vec![Categorical::from_codes(codes, pooled.levels.clone()).into()])
            }
            Self::Indicators(pooled) => {
                Ok(indicators(&pooled.codes(&frame.labels(source)?, source)?, wanted))
            }
            Self::Encode(levels) => {
                Ok(indicators(&known_codes(&frame.labels(source)?, source, levels)?, wanted))
            }
            Self::Above(_) | Self::Missing => {
                self.terms(source).iter().map(|term| Ok(term.evaluate(frame)?.into())).collect()
            }
        }
    }

    /// Rewrites `term`, which reads the output that measures `output`, over the input.
    pub(super) fn carry_back(&self, term: &Term, output: &Term) -> Option<Linear> {
        let (mean, sd) = match *self {
            Self::Scale { mean, sd } => (mean, sd),
            Self::Spline(_) => return None,
            _ => (0., 1.),
        };
        let (term, intercept, weight) = match (term, output) {
            (Term::Column(_), _) => (output.clone(), -mean / sd, 1. / sd),
            (Term::Above(_, z), Term::Column(name)) => {
                (Term::Above(name.clone(), mean + sd * z), 0., 1.)
            }
            (Term::Below(_, z), Term::Column(name)) => {
                (Term::Below(name.clone(), mean + sd * z), 0., 1.)
            }
            (Term::Missing(_), Term::Column(_)) => (term.clone(), 0., 1.),
            (Term::Level(..), Term::Column(_)) if (mean, sd) == (0., 1.) => (term.clone(), 0., 1.),
            _ => return None,
        };
        Some(Linear { intercept, terms: vec![(term, weight)] })
    }

    /// Whether a rule from a file can be applied.
    pub(super) fn is_sound(&self) -> bool {
        match self {
            Self::Scale { sd, .. } => *sd > 0.,
            Self::FillLevel(level) => !level.is_empty(),
            Self::Spline(spline) => spline.dimension() < 100,
            Self::Bound { low, high } => low <= high,
            Self::Pool(pooled) | Self::Indicators(pooled) => pooled.is_sound(),
            _ => true,
        }
    }
}

fn map(frame: &Frame, name: &str, f: impl Fn(f64) -> f64) -> Result<Column> {
    Ok(frame.numbers(name)?.iter().map(|&value| f(value)).collect::<Vec<_>>().into())
}

/// A column that is within its bounds already is shared, not copied.
fn bounded(frame: &Frame, name: &str, low: f64, high: f64) -> Result<Column> {
    let values = frame.numbers(name)?;
    if first_failing(&values, |value| value < low || value > high).is_none() {
        return Ok(Column::Numeric(values));
    }
    Ok(values.iter().map(|value| value.clamp(low, high)).collect::<Vec<_>>().into())
}

/// Each row's position among the `known` levels. Any other label is an error.
fn known_codes(labels: &Categorical, name: &str, known: &[String]) -> Result<Vec<u32>> {
    let Aligned { codes, levels } = Aligned::new(labels, known);
    let unseen = |&code: &u32| code != Categorical::GAP && code as usize >= known.len();
    if let Some(row) = codes.iter().position(unseen) {
        let unknown = Error::unknown("level", &levels[codes[row] as usize], known);
        return Err(Error::cell(name, row, format!("in the training data {unknown}")));
    }
    Ok(codes)
}

fn indicators(codes: &[u32], wanted: &[usize]) -> Vec<Column> {
    let indicator = |&output: &usize| {
        let indicate = |&code: &u32| match code {
            Categorical::GAP => f64::NAN,
            code => f64::from(code == output as u32 + 1),
        };
        codes.iter().map(indicate).collect::<Vec<_>>().into()
    };
    wanted.iter().map(indicator).collect()
}
