//! The fit without any penalised term, where every path starts.

use hte_core::Result;

use super::Stop;
use super::newton::ProximalNewton;
use super::penalty::Penalty;
use crate::Family;

use crate::standardised::Standardised;

/// Ridge starts this many times higher than the lasso.
const RIDGE_START: f64 = 1000.;

pub(super) struct NullFit {
    /// The unpenalised terms.
    pub terms: Vec<usize>,
    pub coefficients: Vec<f64>,
    /// The gradient of every term.
    pub gradient: Vec<f64>,
    pub largest_lambda: f64,
    /// The largest λ that the lasso would have.
    lasso_lambda: f64,
    /// The gradient that tolerances are a share of.
    unit: f64,
    /// A gradient this small is rounding error.
    noise: f64,
}

impl NullFit {
    pub(super) fn new(data: &Standardised, penalty: &Penalty) -> Result<Self> {
        let noise = noise(data);
        let terms: Vec<usize> = data.terms().filter(|&term| penalty.is_free(term)).collect();
        let start = data.start(&terms);
        let mut solver =
            ProximalNewton::<f64>::new(data.design(&terms), penalty.of(&terms), start.clone());
        let coefficients = solver.solve(Stop { lambda: 0., tolerance: noise }, start)?;
        let [gradient] = data.gradients([solver.residual(&coefficients)]);

        let (mut steepest, mut spread, mut lasso_lambda) = (0f64, 1f64, 0f64);
        for term in data.terms().filter(|&term| !penalty.is_free(term)) {
            let (scale, charge) = (data.scales[term], penalty.charges[term]);
            let slope = gradient[term].abs();
            if slope > 10. * noise {
                steepest = steepest.max(slope);
                lasso_lambda =
                    lasso_lambda.max(slope / (charge.absolute + charge.square / scale.factor));
            }
            spread = spread.min(scale.spread);
        }
        let largest_lambda = if penalty.alpha > 0. {
            lasso_lambda / penalty.alpha
        } else {
            lasso_lambda * RIDGE_START
        };
        Ok(Self {
            terms,
            coefficients,
            gradient,
            largest_lambda,
            lasso_lambda,
            unit: steepest * spread,
            noise,
        })
    }

    /// Below a thousandth of the lasso's range the tolerance shrinks with λ, to stay well under it.
    pub(super) fn stop(&self, lambda: f64, tolerance: f64) -> Stop {
        let depth = (1000. * lambda / self.lasso_lambda).min(1.);
        Stop { lambda, tolerance: (tolerance * self.unit * depth).max(self.noise) }
    }
}

fn noise(data: &Standardised) -> f64 {
    let size = |values| {
        let (mean, deviation) = data.moments(values);
        deviation + 0.01 * mean.abs()
    };
    1e-12
        * match data.problem.family {
            Family::Logistic => 1.,
            Family::Gaussian => size(data.problem.y) + data.problem.offset.map_or(0., size),
        }
}
