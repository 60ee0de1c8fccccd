//! From candidates' held-out predictions to their weights.

use hte_core::Cohort;

/// How much of the held-out log-likelihood counts against the prior weights. Under 1, because
/// differences between cross-validated losses are noisy.
const TRUST: f64 = 0.7;
/// How far the average itself is scored, rather than its candidates one by one. At 1 this would be
/// stacking, which fits noise when there is no effect; at 0, nearly a choice of one candidate.
const STACKING: f64 = 0.5;
/// Candidates of less weight are left out.
const LEAST_WEIGHT: f64 = 0.01;

/// The held-out R-loss of any average of the candidates, in units of log-likelihood: with weights
/// w it is wᵀ · products · w / 2 − wᵀ · agreement, up to a constant.
pub(super) struct Losses {
    products: Vec<Vec<f64>>,
    agreement: Vec<f64>,
}

impl Losses {
    /// `scores` has the R-learner's outcome and weights, on the scale that `multipliers` undo.
    pub fn new(scores: &Cohort, multipliers: &[f64], benefits: &[Vec<f64>]) -> Self {
        let (y, mean) = (scores.y(), scores.mean(scores.y()));
        let (units, count) = scores.units();
        let mut by_unit = vec![0.; count];
        (0..y.len()).for_each(|row| by_unit[units[row]] += scores.weight(row) * (y[row] - mean));
        let variance = (by_unit.iter().map(|sum| sum * sum).sum::<f64>() / y.len() as f64)
            .max(f64::MIN_POSITIVE);
        let effects: Vec<Vec<f64>> = benefits
            .iter()
            .map(|b| b.iter().zip(multipliers).map(|(b, by)| b / by).collect())
            .collect();
        let product = |a: &[f64], b: &[f64]| {
            (0..y.len()).map(|row| scores.weight(row) * a[row] * b[row]).sum::<f64>() / variance
        };
        Self {
            products: effects
                .iter()
                .map(|a| effects.iter().map(|b| product(a, b)).collect())
                .collect(),
            agreement: effects.iter().map(|effect| product(effect, y)).collect(),
        }
    }

    /// The log-likelihood that one candidate gains over predicting no effect.
    pub fn gain(&self, candidate: usize) -> f64 {
        self.agreement[candidate] - self.products[candidate][candidate] / 2.
    }

    /// The weights that minimise the loss plus their divergence from the `priors`, by mirror descent.
    pub fn weights(&self, priors: &[f64]) -> Vec<f64> {
        let (all, p) = (0..priors.len(), &self.products);
        let distance = |(a, b): (usize, usize)| p[a][a] + p[b][b] - 2. * p[a][b];
        let farthest =
            all.clone().flat_map(|a| (0..a).map(move |b| (a, b))).map(distance).fold(0., f64::max);
        let step = 1. / (1. + TRUST * STACKING * farthest / 4.);
        let mut logs: Vec<f64> =
            all.clone().map(|at| priors[at].ln() + TRUST * self.gain(at)).collect();
        for _ in 0..2_000 {
            let weights = normalised(&logs);
            for at in all.clone() {
                let overlap: f64 =
                    p[at].iter().zip(&weights).map(|(product, weight)| product * weight).sum();
                let gain =
                    STACKING * (self.agreement[at] - overlap) + (1. - STACKING) * self.gain(at);
                logs[at] += step * (priors[at].ln() + TRUST * gain - logs[at]);
            }
        }
        let weights = normalised(&logs);
        let least = weights.iter().copied().fold(0., f64::max).min(LEAST_WEIGHT);
        normalised(
            &weights
                .iter()
                .map(|&w| if w < least { f64::NEG_INFINITY } else { w.ln() })
                .collect::<Vec<_>>(),
        )
    }
}

fn normalised(logs: &[f64]) -> Vec<f64> {
    let largest = logs.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = logs.iter().map(|log| (log - largest).exp()).sum();
    logs.iter().map(|log| (log - largest).exp() / total).collect()
}
