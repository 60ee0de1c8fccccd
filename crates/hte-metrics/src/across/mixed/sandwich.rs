//! The covariance of the fixed effects under weights or repeated patients.

use hte_core::Result;
use hte_solve::{expit, linalg::gram};
use ndarray::Array2;

use super::laplace::{Pair, dot, split, times};
use super::newton::Optimum;
use super::trials::Trials;

/// With the random effects profiled out, the score is Σ residual × (x − B Mᵀ z) − Σ B u, where
/// B = Xᵀ W Z M H⁻¹ in each trial. The first sum's variance is taken from the patients' own scores,
/// and the second's is B Bᵀ, since u is standard normal.
pub(super) fn covariance(trials: &Trials, optimum: &Optimum) -> Result<Array2<f64>> {
    let (fixed, m) = split(&optimum.parameters);
    let mut scores = Array2::zeros((trials.units + 2 * trials.all.len(), fixed.len()));
    for (trial, (arms, mode)) in trials.all.iter().zip(&optimum.slope.modes).enumerate() {
        let row_of_b = |j: usize| {
            let by_arm =
                [0, 1].map(|a| dot([arms[a].level[j], arms[a].slope[j]], mode.sums[a].curvature));
            times(mode.inverse, [0, 1].map(|k| dot(by_arm, [m[0][k], m[1][k]])))
        };
        let b: Vec<Pair> = (0..fixed.len()).map(row_of_b).collect();
        for (j, b) in b.iter().enumerate() {
            (0..2).for_each(|k| scores[[trials.units + 2 * trial + k, j]] = b[k]);
        }
        for (a, arm) in arms.iter().enumerate() {
            for row in &arm.rows {
                let residual = row.weight * (expit(dot(mode.lines[a], [1., row.x])) - row.y);
                for (j, score) in scores.row_mut(row.unit).iter_mut().enumerate() {
                    *score += residual * (arm.level[j] + arm.slope[j] * row.x - dot(b[j], m[a]));
                }
            }
        }
    }
    let bread = optimum.covariance()?;
    Ok(bread.dot(&gram(scores.view(), None)?).dot(&bread))
}
