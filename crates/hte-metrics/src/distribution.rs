//! How scores are spread, without any patient's own score.

use hte_core::gather;
use hte_solve::Quantiles;
use serde::{Deserialize, Serialize};

use crate::Evaluation;

/// The number of points at which a density is given.
const POINTS: usize = 33;

/// A summary of scores, fit for a box or violin plot. Sampling weights enter the mean and the density.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoreDistribution {
    /// The mean.
    pub mean: f64,
    /// The 2.5th percentile.
    pub low: f64,
    /// The 25th percentile.
    pub lower_quartile: f64,
    /// The 50th percentile.
    pub median: f64,
    /// The 75th percentile.
    pub upper_quartile: f64,
    /// The 97.5th percentile.
    pub high: f64,
    /// The smoothed density at even steps from `low` to `high`, with 1 at its peak. It is empty if
    /// those two are equal.
    pub density: Vec<f64>,
}

impl ScoreDistribution {
    /// The distribution of the scores of `rows`, unless they are so few that it would show their own.
    pub(crate) fn of<O>(evaluation: &Evaluation<O>, rows: &[usize]) -> Option<Self> {
        let scored = evaluation.scored();
        let scores = gather(&scored.scores, rows);
        let weights: Vec<f64> = rows.iter().map(|&row| scored.cohort.weight(row)).collect();
        let sorted = Quantiles::of(&evaluation.for_percentiles(&scored.scores, rows))
            .filter(|_| scored.cohort.may_show(rows))?;
        let [low, lower_quartile, median, upper_quartile, high] =
            [0.025, 0.25, 0.5, 0.75, 0.975].map(|p| sorted.at(p));
        let total: f64 = weights.iter().sum();
        let mean = scores.iter().zip(&weights).map(|(score, weight)| weight / total * score).sum();
        let density = density(&scores, &weights, low, high);
        Some(Self { mean, low, lower_quartile, median, upper_quartile, high, density })
    }
}

/// A binned Gaussian kernel density, whose width narrows with the fifth root of the sample's size.
fn density(scores: &[f64], weights: &[f64], low: f64, high: f64) -> Vec<f64> {
    let step = (high - low) / (POINTS - 1) as f64;
    if !step.is_normal() {
        return vec![];
    }
    let mut bins = [0.; 3 * POINTS];
    for (score, weight) in scores.iter().zip(weights) {
        let place = ((score - low) / step).round() + POINTS as f64;
        if (0. ..bins.len() as f64).contains(&place) {
            bins[place as usize] += weight;
        }
    }
    let width = (POINTS as f64 / 4. * (scores.len() as f64).powf(-0.2)).max(1.);
    let kernel = |a: usize, b: usize| (-0.5 * (a.abs_diff(b) as f64 / width).powi(2)).exp();
    let smoothed = |at| bins.iter().enumerate().map(|(bin, mass)| mass * kernel(bin, at)).sum();
    let heights: Vec<f64> = (POINTS..2 * POINTS).map(smoothed).collect();
    let peak = heights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    heights.iter().map(|height| height / peak).collect()
}
