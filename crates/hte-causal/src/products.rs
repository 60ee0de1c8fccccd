//! Balance in the squares and products of covariates, which equal means can hide.

use hte_core::{Cohort, Result, gather, range_without_outliers, two_sided_p};
use hte_metrics::StandardisedDifference;
use hte_solve::{Moments, is_continuous};
use rayon::prelude::*;

use crate::balance::{features, spread_of};
use crate::{Balance, Weighting};

/// The most features that are multiplied, and the most rows of an arm that are read.
const MOST_FACTORS: usize = 100;
const MOST_ROWS: usize = 10_000;
const SHOWN: usize = 5;

/// A centred covariate, or an indicator.
struct Factor {
    name: String,
    /// The position of its covariate.
    column: usize,
    continuous: bool,
    values: Vec<f64>,
}

/// The five squares or products of covariates whose imbalance after `weighting` is the clearest.
///
/// Numeric covariates are centred first, so that a product does not repeat the imbalance of a factor.
/// Among thousands of products chance leaves some unbalanced, so `after` has a p-value that allows
/// for their number, and takes the rows to be independent. A product that under five patients have is
/// left out.
///
/// Of over 100 covariates and levels, those are used whose means or spreads differ most between the
/// arms. Of an arm with over 10,000 rows, that many evenly spaced ones are read.
pub fn balance_of_products(cohort: &Cohort, weighting: Weighting) -> Result<Vec<Balance>> {
    let (rows, controls) = sample(cohort.treated()?);
    let (weights, cohort) = (gather(&weighting.weights(cohort)?, &rows), cohort.subset(&rows));
    let factors = factors(&cohort, controls);

    let is_a_term = |&(a, b): &(usize, usize)| match a == b {
        true => factors[a].continuous,
        false => factors[a].column != factors[b].column,
    };
    let pairs = (0..factors.len()).flat_map(|b| (0..=b).map(move |a| (a, b))).filter(is_a_term);
    let product = |(a, b): (usize, usize)| -> Vec<f64> {
        factors[a].values.iter().zip(&factors[b].values).map(|(a, b)| a * b).collect()
    };
    let test = |pair| (z_score(&product(pair), &weights, controls).abs(), pair);
    let mut tested: Vec<_> = pairs.collect::<Vec<_>>().into_par_iter().map(test).collect();
    tested.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut worst = vec![];
    for &(z, (a, b)) in tested.iter().take_while(|(z, _)| *z > 0.) {
        let values = product((a, b));
        if !cohort.may_show(&Vec::from_iter((0..values.len()).filter(|&row| values[row] != 0.))) {
            continue;
        }
        let difference = StandardisedDifference::new(&cohort, &values, spread_of(weighting))?;
        let p = (two_sided_p(z) * tested.len() as f64).min(1.);
        worst.push(Balance {
            name: format!("{} * {}", factors[a].name, factors[b].name),
            before: difference.before(),
            after: difference.after(&weights)?.with_p(p),
        });
        if worst.len() == SHOWN {
            break;
        }
    }
    Ok(worst)
}

/// The rows that are read, with the controls first, and the number of those.
fn sample(treated: &[bool]) -> (Vec<usize>, usize) {
    let [controls, treated] = [false, true].map(|arm| {
        let rows: Vec<usize> = (0..treated.len()).filter(|&row| treated[row] == arm).collect();
        let count = rows.len().min(MOST_ROWS);
        Vec::from_iter((0..count).map(|at| rows[at * rows.len() / count]))
    });
    ([&controls[..], &treated[..]].concat(), controls.len())
}

/// The features of a cohort whose first rows are its `controls`, in the order of its covariates.
fn factors(cohort: &Cohort, controls: usize) -> Vec<Factor> {
    let even = vec![1.; cohort.len()];
    let mut factors: Vec<(f64, Factor)> = vec![];
    for (at, (name, column)) in cohort.covariates().columns().enumerate() {
        for (label, values) in features(cohort, name, &column) {
            let label = if label == name { label } else { format!("({label})") };
            let Some(factor) = Factor::new(label, at, values) else { continue };
            let squares: Vec<f64> = factor.values.iter().map(|value| value * value).collect();
            let [mean, spread] =
                [&factor.values, &squares].map(|own| z_score(own, &even, controls));
            factors.push((mean.abs().max(spread.abs()), factor));
            if factors.len() > MOST_FACTORS {
                let weakest =
                    (0..factors.len()).min_by(|&a, &b| factors[a].0.total_cmp(&factors[b].0));
                factors.remove(weakest.unwrap_or_default());
            }
        }
    }
    factors.into_iter().map(|(_, factor)| factor).collect()
}

impl Factor {
    /// A gap becomes 0. There is no factor if the values do not vary.
    fn new(name: String, column: usize, mut values: Vec<f64>) -> Option<Self> {
        let continuous = is_continuous(&values);
        if let Some((low, high)) = range_without_outliers(&values).filter(|_| continuous) {
            values.iter_mut().for_each(|value| *value = value.clamp(low, high));
        }
        let Moments { mean, sd, .. } = Moments::of(&values, None).filter(|own| own.sd > 0.)?;
        let code = |&value: &f64| match continuous {
            _ if value.is_nan() => 0.,
            true => (value - mean) / sd,
            false => f64::from(value > mean),
        };
        Some(Self { name, column, continuous, values: values.iter().map(code).collect() })
    }
}

/// The difference between the weighted means of the first `controls` rows and of the rest, in standard
/// errors. It is 0 if the values do not vary.
///
/// An arm's variance is taken to be at least the pooled one, as a rare product can be 0 throughout
/// an arm by chance.
fn z_score(values: &[f64], weights: &[f64], controls: usize) -> f64 {
    let [control, treated] = [0..controls, controls..values.len()]
        .map(|rows| ArmSums::of(&values[rows.clone()], &weights[rows]));
    let pooled = (control.variance * treated.concentration
        + treated.variance * control.concentration)
        / (control.concentration + treated.concentration);
    let error = |arm: &ArmSums| arm.squared_error.max(pooled * arm.concentration);
    let z = (treated.mean - control.mean) / (error(&control) + error(&treated)).sqrt();
    if z.is_finite() { z } else { 0. }
}

/// The weighted moments of one arm.
struct ArmSums {
    mean: f64,
    variance: f64,
    /// The sandwich variance of the mean.
    squared_error: f64,
    /// One over the effective number of rows.
    concentration: f64,
}

impl ArmSums {
    fn of(values: &[f64], weights: &[f64]) -> Self {
        let rows = || values.iter().zip(weights);
        let (total, sum) = rows().fold((0., 0.), |(total, sum), (x, w)| (total + w, sum + w * x));
        let mut arm =
            Self { mean: sum / total, variance: 0., squared_error: 0., concentration: 0. };
        for (value, weight) in rows() {
            let (share, square) = (weight / total, (value - arm.mean).powi(2));
            arm.variance += share * square;
            arm.squared_error += share * share * square;
            arm.concentration += share * share;
        }
        arm
    }
}
