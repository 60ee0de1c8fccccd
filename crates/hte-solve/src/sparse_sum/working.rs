//! The weighted least-squares problem that stands for a sample's likelihood near a fit.

use hte_core::gather;

use super::design::Design;
use super::units::Units;
use crate::kernel::moments;
use crate::{Family, logit};

/// No row's variance counts as under this share of the outcome's. That keeps Newton's step short
/// where the risk is thought tiny.
const VARIANCE_FLOOR: f64 = 0.1;
/// A logistic response has a known noise. It acts as if so many times its rows had estimated that.
const KNOWN_NOISE: f64 = 1e3;
/// A step of Newton's method has gone too far if the loss rises so steeply near its end.
const CLEAR_RISE: f64 = 10.;

/// The rows that a chain is fitted on: all, or all but one fold.
#[derive(Clone, Copy)]
pub(super) struct Training<'a> {
    pub design: &'a Design<'a>,
    /// Each row's fold, and the one that is held out.
    pub held_out: Option<(&'a [usize], usize)>,
}

/// Vectors are multiplied by the root of the rows' weights, and the response is divided by the noise,
/// so that inner products are in units of log-likelihood.
pub(super) struct Working {
    /// The root of each row's weight. It is 0 in rows that are held out.
    pub roots: Vec<f32>,
    /// So many rows like each one tell as much as one event does. It is 1 for a continuous response.
    pub rarity: Vec<f32>,
    /// Where rows share a unit, what makes their errors independent.
    pub units: Option<Units>,
    pub y: Vec<f32>,
    /// The fit around which it holds.
    pub around: Vec<f64>,
    /// What was taken off the response.
    pub centre: f64,
    /// The standard deviation of one row's error.
    pub noise: f64,
    /// The sum of squares of `y`, as if it had the noise that the family gives it.
    pub total: f64,
    /// The number of independent rows that the sample is worth.
    pub effective_rows: f64,
}

impl Training<'_> {
    /// For each of the design's rows.
    fn weights(&self) -> Vec<f64> {
        let kept = |row: usize| self.held_out.is_none_or(|(folds, fold)| folds[row] != fold);
        let weight = |&row: &usize| if kept(row) { self.design.sample.weights[row] } else { 0. };
        self.design.rows.iter().map(weight).collect()
    }

    /// The point on the way from the log odds `from` to `to` with the best likelihood, among the whole
    /// step and its halvings, and the share of the step that it lies at.
    pub(super) fn best_step(&self, from: &[f64], to: &[f64]) -> (Vec<f64>, f64) {
        let (y, weights) = (gather(self.design.sample.y, &self.design.rows), self.weights());
        let at = |share: f64| Vec::from_iter(from.iter().zip(to).map(|(a, b)| a + share * (b - a)));
        // The loss is convex along the way, so a shorter step helps only while it clearly rises.
        let rises = |share: f64| {
            let risks = Family::Logistic.means(at(0.75 * share));
            let slope = |row: usize| weights[row] * (risks[row] - y[row]) * (to[row] - from[row]);
            (0..y.len()).map(slope).sum::<f64>() > CLEAR_RISE
        };
        let mut shares = (0..8).map(|halvings| 0.5_f64.powi(halvings));
        let share = shares.find(|&share| !rises(share)).unwrap_or(0.);
        (at(share), share)
    }

    /// The constant that fits best, on the scale of the link.
    pub(super) fn level(&self) -> f64 {
        let (sample, weights) = (self.design.sample, self.weights());
        let (y, total) = (gather(sample.y, &self.design.rows), weights.iter().sum::<f64>());
        let mean = if total > 0. { moments(&y, &weights, total).0 } else { 0. };
        if sample.family() == Family::Gaussian { mean } else { logit(mean.clamp(1e-6, 1. - 1e-6)) }
    }
}

impl Working {
    /// Around the constant that fits best.
    pub(super) fn at_level(training: Training) -> Option<Self> {
        Self::new(training, vec![training.level(); training.design.rows.len()])
    }

    /// Around the sum whose value in each of the design's rows is `fitted`. `None` if the response is
    /// constant.
    pub(super) fn new(training: Training, fitted: Vec<f64>) -> Option<Self> {
        let Design { sample, rows, .. } = training.design;
        let (mut y, sampling) = (gather(sample.y, rows), training.weights());
        let count = sampling.iter().filter(|&&weight| weight > 0.).count() as f64;
        let sampled: f64 = sampling.iter().sum();
        let varies = |&(mean, sd): &(f64, f64)| sd > 1e-12 * mean.abs();
        let (rate, _) = (count > 1.).then(|| moments(&y, &sampling, sampled)).filter(varies)?;

        let logistic = sample.family() == Family::Logistic;
        let mut variances = vec![1.; y.len()];
        if logistic {
            for (at, risk) in Family::Logistic.means(fitted.clone()).into_iter().enumerate() {
                variances[at] = f64::max(risk * (1. - risk), VARIANCE_FLOOR * rate * (1. - rate));
                y[at] = fitted[at] + (y[at] - risk) / variances[at];
            }
        }
        let weights: Vec<f64> = sampling.iter().zip(&variances).map(|(a, b)| a * b).collect();
        let information: f64 = weights.iter().sum();
        let (mean, sd) = Some(moments(&y, &weights, information)).filter(varies)?;
        let roots: Vec<f32> =
            weights.iter().map(|own| (own * count / information).sqrt() as f32).collect();

        // Until the noise is known, vectors are in standard deviations of the response.
        let scaled = |value: &dyn Fn(usize) -> f64| -> Vec<f32> {
            (0..y.len()).map(|at| roots[at] * (value(at) / sd) as f32).collect()
        };
        let mut residual = scaled(&|at| y[at] - fitted[at]);
        let units = Units::new(&gather(sample.units, rows), &roots, &residual);
        let leans_to_zero = sample.is_effect() && mean.abs() < 10. * sd;
        let centre = if leans_to_zero { 0. } else { mean };
        let (mut response, mut ones) = (scaled(&|at| y[at] - centre), roots.clone());
        for vector in [&mut residual, &mut response, &mut ones] {
            units.iter().for_each(|units| units.decorrelate(vector));
        }

        // The design effect is the variance of the mean by a sandwich, over that of independent rows
        // whose weights are precisions.
        let scores: Vec<f32> = ones.iter().zip(&residual).map(|(one, left)| one * left).collect();
        let (misfit, by_row) = (squares(&residual), squares(&scores));
        let by_unit = units.as_ref().map_or(0., |units| squares(&units.totals(&scores)));
        // Errors that cancel within a unit do so only for the constant, so that earns nothing.
        let clustering = f64::max(by_unit / by_row, 1.);
        let (variance, effective_rows) = if logistic {
            // Residuals are small where the floor binds, but a risk fixes its own variance.
            let unequal = sampling.iter().map(|weight| weight * weight).sum::<f64>() / sampled;
            (clustering * unequal * count / information / (sd * sd), KNOWN_NOISE * count)
        } else {
            let design_effect = clustering * by_row / squares(&ones) / (misfit / count);
            (design_effect * misfit / count, count / design_effect)
        };
        let noise = Some(variance.sqrt()).filter(|&noise| noise > 0. && noise.is_finite())?;

        response.iter_mut().for_each(|y| *y /= noise as f32);
        let total = squares(&response) + effective_rows - misfit / variance;
        let rarity = variances.iter().map(|variance| variance.recip() as f32).collect();
        Some(Self {
            roots,
            rarity,
            units,
            y: response,
            around: fitted,
            centre,
            noise: noise * sd,
            total,
            effective_rows,
        })
    }

    /// The χ² by which a fit differs from the one that it holds around.
    pub(super) fn distance_to(&self, fitted: &[f64]) -> f64 {
        let apart =
            |row: usize| f64::from(self.roots[row]) * (fitted[row] - self.around[row]) / self.noise;
        (0..fitted.len()).map(|row| apart(row).powi(2)).sum()
    }
}

pub(super) fn squares(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum()
}
