//! The centre and spread of some patients' values.

use hte_core::gather;
use hte_solve::{Moments, Quantiles, weighted_quantile};
use serde::Serialize;

use super::difference::sample_sd;
use super::grouping::Grouping;

/// With fewer patients, the 5th percentile would reveal the least value.
const FEWEST_WITH_WHISKERS: usize = 21;

/// What a table or a box plot shows of a continuous column, under the sampling weights.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// The rows that have a value.
    pub rows: usize,
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation.
    pub sd: f64,
    /// The 25th, 50th and 75th percentiles, by linear interpolation.
    pub quartiles: [f64; 3],
    /// The 5th and 95th percentiles; with under 21 patients, the outer quartiles again.
    pub whiskers: [f64; 2],
}

impl Summary {
    /// Summarises `values` at `rows`, which have no gap. `None` without rows.
    pub(super) fn of(values: &[f64], rows: &[usize], grouping: &Grouping) -> Option<Self> {
        let (values, weights) = (gather(values, rows), grouping.weights(rows));
        let moments = Moments::of(&values, weights.as_deref())?;
        let tail = if grouping.patients(rows) < FEWEST_WITH_WHISKERS { 0.25 } else { 0.05 };
        let shares = [tail, 0.25, 0.5, 0.75, 1. - tail];
        let [low, first, median, third, high] = match &weights {
            Some(weights) => {
                shares.map(|p| weighted_quantile(&values, weights, p).unwrap_or(moments.mean))
            }
            None => {
                let sorted = Quantiles::of(&values)?;
                shares.map(|p| sorted.at(p))
            }
        };
        Some(Self {
            rows: rows.len(),
            mean: moments.mean,
            sd: sample_sd(moments, rows.len(), weights.as_deref()).unwrap_or(0.),
            quartiles: [first, median, third],
            whiskers: [low, high],
        })
    }
}
