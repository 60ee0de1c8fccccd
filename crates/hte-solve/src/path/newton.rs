//! Proximal Newton steps on a Hessian that is kept along the path.

use hte_core::{Error, Result};
use ndarray::Array2;

use super::Stop;
use super::descent::Descent;
use super::penalty::Charge;
use crate::kernel::{Design, Real};
use crate::simd::dispatch;

const MOST_STEPS: usize = 200;

pub(super) struct ProximalNewton<T> {
    design: Design<T>,
    charges: Vec<Charge>,
    values: Vec<f64>,
    gradient: Vec<f64>,
    loss: f64,
    hessian: Array2<f64>,
}

impl<T: Real> ProximalNewton<T> {
    pub fn new(mut design: Design<T>, charges: Vec<Charge>, values: Vec<f64>) -> Self {
        let mut gradient = vec![0.; values.len()];
        let loss = design.evaluate(&values, &mut gradient);
        let hessian = design.hessian();
        Self { design, charges, values, gradient, loss, hessian }
    }

    pub fn residual(&self) -> Vec<f64> {
        self.design.residual.strips().as_flattened().iter().map(|&r| r.into()).collect()
    }

    pub fn solve(&mut self, stop: Stop) -> Result<Vec<f64>> {
        let charges: Vec<Charge> = self.charges.iter().map(|c| c.times(stop.lambda)).collect();
        let penalty =
            |values: &[f64]| charges.iter().zip(values).map(|(c, &v)| c.at(v)).sum::<f64>();
        let mut before = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            let violation = (0..charges.len())
                .map(|j| charges[j].violation(self.values[j], self.gradient[j]))
                .fold(0., f64::max);
            if violation > stop.tolerance && violation > 0.1 * before {
                self.hessian = self.design.hessian();
                self.hessian.diag_mut().mapv_inplace(|d| d + 1e-14);
            }
            before = violation;
            let (mut values, mut gradient) = (self.values.clone(), self.gradient.clone());
            let tolerance = (0.03 * stop.tolerance).max(1e-3 * violation);
            dispatch(Descent {
                hessian: &self.hessian,
                charges: &charges,
                values: &mut values,
                gradient: &mut gradient,
                tolerance,
            });
            if violation <= stop.tolerance {
                let small = values.iter().zip(&self.values).all(|(a, b)| (a - b).abs() < 0.05);
                return Ok(if small { values } else { self.values.clone() });
            }
            let objective = self.loss + penalty(&self.values);
            for _ in 0..100 {
                self.loss = self.design.evaluate(&values, &mut self.gradient);
                if self.loss + penalty(&values) <= objective * (1. + 100. * T::EPSILON) {
                    break;
                }
                values.iter_mut().zip(&self.values).for_each(|(a, b)| *a = 0.5 * (*a + b));
            }
            self.values = values;
        }
        Err(Error::data(format!("the penalised fit did not converge at lambda {}", stop.lambda)))
    }
}
