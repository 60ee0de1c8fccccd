//! The Laplace approximation and its exact gradient.
//!
//! A trial's two arms are shifted by M u on the log-odds scale, with u standard normal and M lower
//! triangular. With L the logistic loss and D the arms' curvatures, the trial adds
//! L(û) + ½|û|² + ½ log det H to the loss, where û is the mode and H = I + Mᵀ D M.

use hte_solve::{Family, expit};
use rayon::prelude::*;

use super::trials::{Arm, Trials};

pub(super) type Pair = [f64; 2];
/// A 2 × 2 matrix, row by row.
pub(super) type Square = [Pair; 2];

/// The parameters are the fixed effects, then the three entries of M.
pub(super) fn split(parameters: &[f64]) -> (&[f64], Square) {
    let (fixed, m) = parameters.split_at(parameters.len() - 3);
    (fixed, [[m[0], 0.], [m[1], m[2]]])
}

pub(super) fn dot(a: Pair, b: Pair) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

pub(super) fn times(matrix: Square, vector: Pair) -> Pair {
    matrix.map(|row| dot(row, vector))
}

fn transposed([a, b]: Square) -> Square {
    [[a[0], b[0]], [a[1], b[1]]]
}

/// The first three derivatives of an arm's loss in its level, each also summed times the modifier.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sums {
    residual: Pair,
    pub curvature: Pair,
    skew: Pair,
}

/// The level and slope of an arm's log odds, at the shift `shift`.
fn line(arm: &Arm, fixed: &[f64], shift: f64) -> Pair {
    let of = |shares: &[f64]| shares.iter().zip(fixed).map(|(a, b)| a * b).sum::<f64>();
    [of(&arm.level) + shift, of(&arm.slope)]
}

fn sums(arm: &Arm, [level, slope]: Pair) -> Sums {
    let mut sums = Sums::default();
    for row in &arm.rows {
        let risk = expit(level + slope * row.x);
        let curvature = row.weight * risk * (1. - risk);
        let add = |sum: &mut Pair, term: f64| *sum = [sum[0] + term, sum[1] + term * row.x];
        add(&mut sums.residual, row.weight * (risk - row.y));
        add(&mut sums.curvature, curvature);
        add(&mut sums.skew, curvature * (1. - 2. * risk));
    }
    sums
}

/// A trial at the mode of its random effects.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Mode {
    u: Pair,
    pub lines: [Pair; 2],
    pub sums: [Sums; 2],
    /// H⁻¹, and the determinant of H.
    pub inverse: Square,
    determinant: f64,
}

impl Mode {
    /// Newton's method from `u`.
    fn find(arms: &[Arm; 2], fixed: &[f64], m: Square, mut u: Pair) -> Self {
        let (columns, mut mode) = (transposed(m), Self::default());
        for _ in 0..200 {
            let lines = [0, 1].map(|a| line(&arms[a], fixed, dot(m[a], u)));
            let sums = [0, 1].map(|a| sums(&arms[a], lines[a]));
            let entry = |i: usize, j: usize| {
                dot([0, 1].map(|a| sums[a].curvature[0] * m[a][i]), columns[j]) + f64::from(i == j)
            };
            let (first, both, second) = (entry(0, 0), entry(0, 1), entry(1, 1));
            let determinant = first * second - both * both;
            let inverse = [[second, -both], [-both, first]].map(|row| row.map(|x| x / determinant));
            mode = Self { u, lines, sums, inverse, determinant };
            let pull = times(columns, sums.map(|sums| sums.residual[0]));
            let step = times(inverse, [pull[0] + u[0], pull[1] + u[1]]);
            if step[0].hypot(step[1]) < 1e-10 {
                break;
            }
            // The curvature changes by at most e^δ over a shift of δ, so this length always descends.
            let [control, treated] = times(m, step);
            let shift = control.abs().max(treated.abs());
            let length = if shift > 0.1 { shift.ln_1p() / shift } else { 1. };
            u = [u[0] - length * step[0], u[1] - length * step[1]];
        }
        mode
    }

    fn loss(&self, arms: &[Arm; 2]) -> f64 {
        let of_arm = |(arm, [level, slope]): (&Arm, Pair)| -> f64 {
            let losses = arm.rows.iter();
            losses.map(|row| row.weight * Family::Logistic.loss(row.y, level + slope * row.x)).sum()
        };
        arms.iter().zip(self.lines).map(of_arm).sum::<f64>()
            + (dot(self.u, self.u) + self.determinant.ln()) / 2.
    }

    /// Adds the trial's gradient, which includes the way that û and H move with the parameters.
    fn add_gradient(&self, arms: &[Arm; 2], m: Square, gradient: &mut [f64]) {
        let m_inverse = m.map(|row| times(self.inverse, row));
        let half_variance = [0, 1].map(|a| dot(m_inverse[a], m[a]) / 2.);
        let v =
            times(transposed(m_inverse), [0, 1].map(|a| half_variance[a] * self.sums[a].skew[0]));
        let (of_fixed, of_m) = gradient.split_at_mut(gradient.len() - 3);
        for (a, Sums { residual, curvature, skew }) in self.sums.into_iter().enumerate() {
            let [level, slope] = [0, 1]
                .map(|k| residual[k] + half_variance[a] * skew[k] - dot(m[a], v) * curvature[k]);
            for (j, sum) in of_fixed.iter_mut().enumerate() {
                *sum += level * arms[a].level[j] + slope * arms[a].slope[j];
            }
            for j in 0..=a {
                of_m[a + j] +=
                    level * self.u[j] - v[j] * residual[0] + curvature[0] * m_inverse[a][j];
            }
        }
    }
}

/// Every trial's mode at some parameters, and the loss's gradient there.
pub(super) struct Slope {
    pub modes: Vec<Mode>,
    pub gradient: Vec<f64>,
}

impl Slope {
    /// Looks for the modes from those in `near`, or from zero.
    pub(super) fn at(trials: &Trials, parameters: &[f64], near: &[Mode]) -> Self {
        let (fixed, m) = split(parameters);
        let find = |(trial, arms)| {
            Mode::find(arms, fixed, m, near.get(trial).map_or([0.; 2], |mode: &Mode| mode.u))
        };
        let modes: Vec<Mode> = trials.all.par_iter().enumerate().map(find).collect();
        let mut gradient = vec![0.; parameters.len()];
        modes
            .iter()
            .zip(&trials.all)
            .for_each(|(mode, arms)| mode.add_gradient(arms, m, &mut gradient));
        Self { modes, gradient }
    }

    /// Minus the approximate log-likelihood.
    pub(super) fn loss(&self, trials: &Trials) -> f64 {
        let losses = self.modes.par_iter().zip(&trials.all).map(|(mode, arms)| mode.loss(arms));
        losses.collect::<Vec<_>>().iter().sum()
    }
}
