//! Proximal Newton steps on a Hessian that is kept along the path.
//!
//! The Hessian only steers. Convergence is judged by the exact gradient.

use hte_core::{Error, Result};

use super::Stop;
use super::curvature::{Factors, Matrix};
use super::descent::Descent;
use super::penalty::Charge;
use crate::Family;
use crate::kernel::{BLOCK, Design, Real};
use crate::simd::dispatch;

const MOST_STEPS: usize = 200;

/// The last step is not checked by a pass, so it is taken only if no coefficient moves further.
const TRUSTED: f64 = 0.05;

pub(super) struct ProximalNewton<T> {
    design: Design<T>,
    /// At λ = 1.
    charges: Vec<Charge>,
    /// Where the design was last evaluated, and the gradient and loss there.
    origin: Vec<f64>,
    gradient: Vec<f64>,
    loss: f64,
    /// Absent if the terms are so many that the rows are the cheaper way to the Hessian.
    matrix: Option<Matrix>,
    /// Steps that made slow progress since the matrix was built.
    slow_steps: usize,
}

impl<T: Real> ProximalNewton<T> {
    pub(super) fn new(mut design: Design<T>, charges: Vec<Charge>, origin: Vec<f64>) -> Self {
        let mut gradient = vec![0.; origin.len()];
        let loss = design.evaluate(&origin, &mut gradient);
        let tall = 3 * design.x.width <= design.x.count * BLOCK;
        let matrix = tall.then(|| Matrix::new(&design.hessian(), T::EPSILON));
        Self { design, charges, origin, gradient, loss, matrix, slow_steps: 0 }
    }

    /// Each row's weight × (fitted mean − outcome) at `values`.
    pub(super) fn residual(&mut self, values: &[f64]) -> &[T] {
        if values != self.origin {
            self.origin.copy_from_slice(values);
            self.loss = self.design.evaluate(values, &mut self.gradient);
        }
        self.design.residual.values()
    }

    /// The coefficients at `stop`. A good `guess` saves sweeps, and a bad one does no other harm.
    pub(super) fn solve(&mut self, stop: Stop, guess: Vec<f64>) -> Result<Vec<f64>> {
        let charges: Vec<Charge> = self.charges.iter().map(|c| c.times(stop.lambda)).collect();
        if self.design.family == Family::Gaussian && self.matrix.is_some() {
            // The quadratic is the loss itself.
            return Ok(self.descend(&charges, guess, 0.005 * stop.tolerance));
        }
        let (mut values, mut violation) = (guess, self.violation(&charges));
        // A sweep of coordinate descent is cheap on the Hessian, and costly on the rows.
        let inner = if self.matrix.is_some() { 0.05 } else { 0.3 };
        for step in 0..MOST_STEPS {
            values = self.descend(&charges, values, (inner * stop.tolerance).max(1e-3 * violation));
            if violation <= stop.tolerance {
                let trusted = values.iter().zip(&self.origin).all(|(a, b)| (a - b).abs() < TRUSTED);
                return Ok(if trusted { values } else { self.origin.clone() });
            }
            let whole = self.advance(&charges, &mut values);
            let before = std::mem::replace(&mut violation, self.violation(&charges));
            if violation > stop.tolerance {
                self.review(if whole && step < 8 { violation / before } else { 1. });
            }
        }
        let lambda = stop.lambda;
        Err(Error::NoConvergence(format!("the penalised fit did not converge at lambda {lambda}")))
    }

    fn violation(&self, charges: &[Charge]) -> f64 {
        let each = charges.iter().zip(&self.origin).zip(&self.gradient);
        let each = each.map(|((charge, &value), &gradient)| charge.violation(value, gradient));
        if self.loss.is_finite() { each.fold(0., f64::max) } else { f64::INFINITY }
    }

    fn descend(&mut self, charges: &[Charge], mut values: Vec<f64>, tolerance: f64) -> Vec<f64> {
        let (origin, gradient) = (&*self.origin, &*self.gradient);
        match &mut self.matrix {
            Some(curvature) => dispatch(Descent {
                curvature,
                origin,
                gradient,
                charges,
                values: &mut values,
                tolerance,
            }),
            None => {
                let curvature = &mut Factors::new(&self.design);
                dispatch(Descent {
                    curvature,
                    origin,
                    gradient,
                    charges,
                    values: &mut values,
                    tolerance,
                })
            }
        }
        values
    }

    /// Moves towards `values`, as far as the objective does not rise by more than rounding error.
    /// Returns whether that was all the way.
    fn advance(&mut self, charges: &[Charge], values: &mut [f64]) -> bool {
        let penalty =
            |values: &[f64]| charges.iter().zip(values).map(|(c, &v)| c.at(v)).sum::<f64>();
        let objective = self.loss + penalty(&self.origin);
        let size: f64 = self.origin.iter().map(|value| value.abs()).sum();
        let ceiling = objective + T::EPSILON * (32. * objective + size * self.loss.sqrt());
        let old_gradient = self.gradient.clone();
        let mut whole = true;
        for _ in 0..100 {
            self.loss = self.design.evaluate(values, &mut self.gradient);
            if self.loss + penalty(values) <= ceiling {
                break;
            }
            whole = false;
            values
                .iter_mut()
                .zip(&self.origin)
                .for_each(|(value, from)| *value = from + 0.3 * (*value - from));
        }
        if let Some(matrix) = &mut self.matrix {
            let minus =
                |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
            matrix.correct(&minus(values, &self.origin), &minus(&self.gradient, &old_gradient));
        }
        self.origin.copy_from_slice(values);
        whole
    }

    /// After a step that left this `share` of the violation, rebuilds the matrix if the step
    /// failed, or if slow steps have by now cost about as much as rebuilding does.
    fn review(&mut self, share: f64) {
        self.slow_steps += usize::from(share > 0.1);
        if self.matrix.is_some() && (share > 0.7 || self.slow_steps > self.origin.len() / 16) {
            self.matrix = Some(Matrix::new(&self.design.hessian(), T::EPSILON));
            self.slow_steps = 0;
        }
    }
}
