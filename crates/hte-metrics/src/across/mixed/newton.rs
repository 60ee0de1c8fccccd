//! Damped Newton on the Laplace approximation.
//!
//! The variances enter through a factor without bounds, so a variance of zero is an ordinary
//! interior optimum. The Hessian, by differences of the exact gradient, also gives the covariance.

use hte_core::{Error, Result};
use hte_solve::linalg::Cholesky;
use ndarray::{Array2, aview1};

use super::laplace::Slope;
use super::trials::Trials;

/// A modest spread between trials. Zero is always a stationary point, so it cannot be the start.
const START: [f64; 3] = [0.2, 0.2, 0.1];
const LEAST_DAMPING: f64 = 1e-6;

pub(super) struct Optimum {
    pub parameters: Vec<f64>,
    pub slope: Slope,
    pub loss: f64,
    hessian: Array2<f64>,
}

pub(super) fn maximise(trials: &Trials) -> Result<Optimum> {
    let mut parameters = [&trials.start()?, &START[..]].concat();
    let mut slope = Slope::at(trials, &parameters, &[]);
    let mut loss = slope.loss(trials);
    for _ in 0..200 {
        let hessian = hessian(trials, &parameters, &slope);
        let mut better = None;
        for factor in damped(&hessian) {
            let step = factor.solve(&slope.gradient);
            if aview1(&step).dot(&aview1(&slope.gradient)) < 1e-10 + 1e-14 * loss {
                return Ok(Optimum { parameters, slope, loss, hessian: hessian.clone() });
            }
            let moved: Vec<f64> = parameters.iter().zip(step).map(|(at, step)| at - step).collect();
            let there = Slope::at(trials, &moved, &slope.modes);
            let loss_there = there.loss(trials);
            if loss_there < loss {
                better = Some((moved, there, loss_there));
                break;
            }
        }
        (parameters, slope, loss) = better.ok_or_else(no_optimum)?;
    }
    Err(no_optimum())
}

fn no_optimum() -> Error {
    Error::NoConvergence(
        "the mixed model has no finite optimum: the events are too few or all but separated".into(),
    )
}

fn hessian(trials: &Trials, parameters: &[f64], slope: &Slope) -> Array2<f64> {
    const STEP: f64 = 1e-6;
    let mut hessian = Array2::zeros((parameters.len(), parameters.len()));
    for (j, mut row) in hessian.rows_mut().into_iter().enumerate() {
        let mut moved = parameters.to_vec();
        moved[j] += STEP;
        let there = Slope::at(trials, &moved, &slope.modes).gradient;
        row.assign(&((&aview1(&there) - &aview1(&slope.gradient)) / STEP));
    }
    (&hessian + &hessian.t()) / 2.
}

/// The positive definite matrices that come of adding ever more to the diagonal.
fn damped(hessian: &Array2<f64>) -> impl Iterator<Item = Cholesky> {
    (0..40).filter_map(move |power| {
        let mut matrix = hessian.clone();
        let damping = LEAST_DAMPING * 4f64.powi(power);
        matrix.diag_mut().mapv_inplace(|entry| entry + damping);
        Cholesky::new(matrix.view())
    })
}

impl Optimum {
    /// The covariance of the fixed effects, with the variances held at their estimates.
    pub(super) fn covariance(&self) -> Result<Array2<f64>> {
        let fixed = self.parameters.len() - 3;
        let information = Array2::from_shape_fn((fixed, fixed), |at| self.hessian[at]);
        Ok(Cholesky::new(information.view()).ok_or_else(no_optimum)?.inverse())
    }
}
