//! From candidates' held-out predictions to their weights.

use hte_core::Cohort;

/// How much of the held-out log-likelihood counts against the prior weights. It is under 1 because
/// differences between cross-validated losses are noisy; stacking would follow that noise.
const TRUST: f64 = 0.5;
/// Candidates with less than this share of the largest weight are left out.
const LEAST: f64 = 0.02;

/// How far each candidate's `benefits` lower the R-loss from that of no effect, as a log-likelihood.
///
/// `scores` has the R-learner's outcome and weights, on the scale that `multipliers` undo.
pub(super) fn gains<'a>(
    scores: &Cohort,
    multipliers: &[f64],
    benefits: impl Iterator<Item = &'a [f64]>,
) -> Vec<f64> {
    let (y, mean, (units, count)) = (scores.y(), scores.mean(scores.y()), scores.units());
    let mut by_unit = vec![0.; count];
    (0..y.len()).for_each(|row| by_unit[units[row]] += scores.weight(row) * (y[row] - mean));
    let variance = by_unit.iter().map(|sum| sum * sum).sum::<f64>() / y.len() as f64;
    let gain = |benefits: &[f64]| {
        let effects =
            benefits.iter().zip(multipliers).map(|(benefit, by)| benefit / by).enumerate();
        effects
            .map(|(row, effect)| scores.weight(row) * effect * (y[row] - effect / 2.))
            .sum::<f64>()
            / variance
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
