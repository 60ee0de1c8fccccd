//! The terms that are tried as modifiers.

use std::sync::Arc;

use hte_core::{Categorical, Cohort, Column, Result, Term, range_without_outliers};
use hte_solve::Quantiles;

use super::null::log_odds;

/// Products are formed among this many columns, those most related to the outcome.
const MOST_PAIRED: usize = 25;
/// The commonest so many levels of a column are tried, which bounds the time and memory it takes.
const MOST_LEVELS: usize = 64;
/// A level, or a gap, of fewer patients could not be tested.
const FEWEST_IN_LEVEL: usize = 10;
/// Nor could one that fewer clusters hold.
const FEWEST_UNITS: usize = 5;
/// Values are pulled in to this many standard deviations, so that no outlier carries a term.
const REACH: f64 = 4.;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Line,
    Risk,
    Curve,
    Pair,
    Gap,
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Line, Self::Risk, Self::Curve, Self::Pair, Self::Gap];

    /// The prior weight that all terms of the kind share.
    pub(super) fn prior(self) -> f64 {
        [0.58, 0.1, 0.16, 0.08, 0.03][self as usize]
    }
}

/// A term, by its positions among the variables.
#[derive(Debug, Clone, Copy)]
pub(super) enum Feature {
    Risk,
    Line(usize),
    Square(usize),
    Step(usize, f64),
    Product(usize, usize),
    /// That a value is missing.
    Gap(usize),
}

impl Feature {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Risk => Kind::Risk,
            Self::Line(_) => Kind::Line,
            Self::Square(_) | Self::Step(..) => Kind::Curve,
            Self::Product(..) => Kind::Pair,
            Self::Gap(_) => Kind::Gap,
        }
    }
}

/// A numeric column, one level of a categorical one, or the gaps of either.
struct Variable {
    term: Term,
    values: Arc<Vec<f64>>,
    mean: f64,
    /// The standard deviation, or for two values their distance.
    unit: f64,
    two_valued: bool,
}

impl Variable {
    fn new(term: Term, mut values: Arc<Vec<f64>>) -> Option<Self> {
        // An outlier would set the standard deviation, and so flatten all the other values.
        if let Some((low, high)) = range_without_outliers(&values) {
            values = Arc::new(values.iter().map(|value| value.clamp(low, high)).collect());
        }
        let present = || values.iter().copied().filter(|value| !value.is_nan());
        let (low, high) = (present().reduce(f64::min)?, present().reduce(f64::max)?);
        let count = present().count() as f64;
        let mean = present().sum::<f64>() / count;
        let sd = (present().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        let two_valued = present().all(|value| value == low || value == high);
        let unit = if two_valued { high - low } else { sd };
        (sd > 1e-12 * mean.abs() && sd.is_finite()).then(|| Self {
            term,
            values: values.clone(),
            mean,
            unit,
            two_valued,
        })
    }

    fn standard(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| ((value - self.mean) / self.unit).clamp(-REACH, REACH))
    }

    /// The absolute correlation with `y`, which is centred, up to a factor that all variables share.
    fn relation(&self, y: &[f64]) -> f64 {
        let pairs = self.standard().zip(y).filter(|(z, _)| !z.is_nan());
        let (product, square) =
            pairs.fold((0., 0.), |(product, square), (z, y)| (product + z * y, square + z * z));
        product.abs() / f64::sqrt(square)
    }
}

pub(super) struct Features {
    variables: Vec<Variable>,
    risk: Option<Variable>,
    pub list: Vec<Feature>,
}

impl Features {
    /// Nothing here looks at the treatment.
    pub(super) fn new(cohort: &Cohort, means: &[f64]) -> Result<Self> {
        let mut variables = variables(cohort)?;
        let binary = cohort.outcome().binary;
        let risk = means
            .iter()
            .map(|&mean| if binary { log_odds(mean) } else { mean })
            .collect::<Vec<_>>();
        let name = if binary { "predicted risk" } else { "predicted outcome" };
        // Without a covariate, the means differ only by the noise of their folds.
        let risk =
            Variable::new(Term::Column(name.into()), risk.into()).filter(|_| !variables.is_empty());
        let mut list: Vec<Feature> = risk.iter().map(|_| Feature::Risk).collect();
        for (at, variable) in variables.iter().enumerate() {
            list.push(Feature::Line(at));
            if let Some(sorted) =
                (!variable.two_valued).then(|| Quantiles::of(&variable.values)).flatten()
            {
                let mut cuts = [0.25, 0.5, 0.75].map(|p| sorted.at(p)).to_vec();
                cuts.dedup();
                list.extend(
                    cuts.into_iter().map(|cut| Feature::Step(at, cut)).chain([Feature::Square(at)]),
                );
            }
        }
        let mean = cohort.mean(cohort.y());
        let y: Vec<f64> = cohort.y().iter().map(|y| y - mean).collect();
        let mut paired: Vec<(f64, usize)> =
            variables.iter().map(|variable| variable.relation(&y)).zip(0..).collect();
        paired.sort_by(|a, b| b.0.total_cmp(&a.0));
        paired.truncate(MOST_PAIRED);
        for (rank, &(_, a)) in paired.iter().enumerate() {
            let others = paired[..rank]
                .iter()
                .filter(|&&(_, b)| variables[a].term.columns() != variables[b].term.columns());
            list.extend(others.map(|&(_, b)| Feature::Product(a.min(b), a.max(b))));
        }
        for gaps in gap_variables(cohort) {
            list.push(Feature::Gap(variables.len()));
            variables.push(gaps);
        }
        Ok(Self { variables, risk, list })
    }

    /// The term in each row, NaN for a gap.
    pub(super) fn values(&self, feature: &Feature) -> Vec<f64> {
        let standard = |at: usize| self.variables[at].standard();
        match *feature {
            Feature::Risk => self.risk.iter().flat_map(Variable::standard).collect(),
            Feature::Line(at) | Feature::Gap(at) => standard(at).collect(),
            Feature::Square(at) => standard(at).map(|z| z * z).collect(),
            Feature::Step(at, cut) => self.variables[at]
                .values
                .iter()
                .map(|&x| if x.is_nan() { x } else { (x > cut).into() })
                .collect(),
            Feature::Product(a, b) => standard(a).zip(standard(b)).map(|(a, b)| a * b).collect(),
        }
    }

    pub(super) fn columns(&self, feature: &Feature) -> Vec<String> {
        self.parts(feature)
            .iter()
            .flat_map(|variable| variable.term.columns())
            .map(String::from)
            .collect()
    }

    /// The term in words, and whether it is in standard deviations.
    pub(super) fn describe(&self, feature: &Feature) -> (String, bool) {
        let parts = self.parts(feature);
        let product = Term::Product(parts.iter().map(|variable| variable.term.clone()).collect());
        match feature {
            Feature::Risk => (self.risk.iter().map(|risk| risk.term.to_string()).collect(), true),
            Feature::Square(_) => (format!("{product} squared"), true),
            Feature::Step(_, cut) => {
                (format!("{product} > {}", hte_core::significant(*cut, 4)), false)
            }
            _ => (product.to_string(), parts.iter().any(|variable| !variable.two_valued)),
        }
    }

    fn parts(&self, feature: &Feature) -> Vec<&Variable> {
        match *feature {
            Feature::Risk => vec![],
            Feature::Line(at) | Feature::Square(at) | Feature::Step(at, _) | Feature::Gap(at) => {
                vec![&self.variables[at]]
            }
            Feature::Product(a, b) => vec![&self.variables[a], &self.variables[b]],
        }
    }
}

fn variables(cohort: &Cohort) -> Result<Vec<Variable>> {
    let (mut variables, counts) = (vec![], Counts::of(cohort));
    for (name, column) in cohort.covariates().columns() {
        match column {
            Column::Numeric(values) => {
                variables.extend(Variable::new(Term::Column(name.into()), values))
            }
            Column::Categorical(labels) => {
                for level in tried_levels(&labels, &counts) {
                    let term = Term::Level(name.into(), level.into());
                    let values = term.evaluate(cohort.covariates())?;
                    variables.extend(Variable::new(term, values.into()));
                }
            }
        }
    }
    Ok(variables)
}

/// The indicators of gaps, in the columns that enough patients have a gap in.
fn gap_variables(cohort: &Cohort) -> Vec<Variable> {
    let counts = Counts::of(cohort);
    let of_column = |(name, column): (&str, Column)| {
        let gaps: Vec<usize> = (0..column.len()).filter(|&row| column.is_gap(row)).collect();
        if !counts.are_enough(&gaps) {
            return None;
        }
        let is_gap = (0..column.len()).map(|row| column.is_gap(row).into());
        Variable::new(Term::Missing(name.into()), Arc::new(is_gap.collect()))
    };
    cohort.covariates().columns().filter_map(of_column).collect()
}

/// The levels that are tried, in sorted order.
fn tried_levels<'a>(labels: &'a Categorical, counts: &Counts) -> Vec<&'a str> {
    let mut tried: Vec<_> = labels.partition().into_iter().enumerate().collect();
    if tried.len() == 2 {
        // The first of two levels is the complement of the second.
        tried.remove(0);
    }
    tried.retain(|(_, (_, rows))| counts.are_enough(rows));
    tried.sort_by_key(|(_, (_, rows))| std::cmp::Reverse(rows.len()));
    tried.truncate(MOST_LEVELS);
    tried.sort_unstable_by_key(|&(place, _)| place);
    tried.into_iter().map(|(_, (level, _))| level).collect()
}

/// Each row's patient and unit.
struct Counts {
    patients: Vec<usize>,
    units: Vec<usize>,
}

impl Counts {
    fn of(cohort: &Cohort) -> Self {
        Self { patients: cohort.patients().0, units: cohort.units().0 }
    }

    /// Whether `rows` are of enough patients, in enough clusters, to be tested.
    fn are_enough(&self, rows: &[usize]) -> bool {
        let reach = |ids: &[usize], fewest: usize| {
            let mut seen = std::collections::HashSet::new();
            rows.iter().any(|&row| seen.insert(ids[row]) && seen.len() >= fewest)
        };
        reach(&self.patients, FEWEST_IN_LEVEL) && reach(&self.units, FEWEST_UNITS)
    }
}
