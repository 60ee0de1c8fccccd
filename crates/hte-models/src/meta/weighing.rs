//! From candidates' held-out predictions to their weights.

use hte_core::Cohort;
use hte_solve::quantile;

/// How much of the held-out log-likelihood counts against the prior weights. It is under 1 because
/// differences between cross-validated losses are noisy; stacking would follow that noise.
const TRUST: f64 = 0.5;
/// Candidates with less than this share of the largest weight are left out.
const LEAST: f64 = 0.02;
/// The loss grows as a line beyond `FAR` times this quantile of the errors.
const ORDINARY: f64 = 0.98;
const FAR: f64 = 1.5;

/// How far each candidate's `benefits` lower the R-loss from that of no effect, as a log-likelihood.
///
/// `scores` has the R-learner's outcome and weights, on the scale that `multipliers` undo. The loss is
/// Huber's, so that a few rows whose outcome no model foresaw do not choose among the candidates.
pub(super) fn gains<'a>(
    scores: &Cohort,
    multipliers: &[f64],
    benefits: impl Iterator<Item = &'a [f64]>,
) -> Vec<f64> {
    let (y, mean, rows) = (scores.y(), scores.mean(scores.y()), 0..scores.len());
    let roots: Vec<f64> = rows.clone().map(|row| scores.weight(row).sqrt()).collect();
    let errors: Vec<f64> = rows.clone().map(|row| (roots[row] * (y[row] - mean)).abs()).collect();
    let corner = quantile(&errors, ORDINARY)
        .filter(|&error| error > 0.)
        .map_or(f64::MAX, |error| FAR * error);
    let loss = |error: f64| {
        let within = error.abs().min(corner);
        within * (error.abs() - within / 2.)
    };

    let (units, count) = scores.units();
    let mut by_unit = vec![0.; count];
    for row in rows.clone() {
        by_unit[units[row]] += roots[row] * errors[row].min(corner).copysign(y[row] - mean);
    }
    let variance = by_unit.iter().map(|sum| sum * sum).sum::<f64>() / y.len() as f64;
    let gain = |benefits: &[f64]| {
        let fall = |row: usize| {
            let left = y[row] - benefits[row] / multipliers[row];
            loss(roots[row] * y[row]) - loss(roots[row] * left)
        };
        rows.clone().map(fall).sum::<f64>() / variance
    };
    benefits.map(gain).map(|gain| if gain.is_finite() { gain } else { 0. }).collect()
}

/// Weights that sum to 1, in proportion to prior × exp([`TRUST`] × gain).
pub(super) fn weights(priors: impl Iterator<Item = f64>, gains: &[f64]) -> Vec<f64> {
    let logs: Vec<f64> = priors.zip(gains).map(|(prior, gain)| prior.ln() + TRUST * gain).collect();
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    let shares: Vec<f64> = logs
        .iter()
        .map(|log| (log - largest).exp())
        .map(|share| if share < LEAST { 0. } else { share })
        .collect();
    shares.iter().map(|share| share / shares.iter().sum::<f64>()).collect()
}
