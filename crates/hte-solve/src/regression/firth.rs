//! Firth's bias-reduced logistic regression.

use hte_core::{Error, Result};
use ndarray::{Array2, aview1, aview2};

use super::newton::{Newton, Optimum, Point, factorise, no_worse};
use crate::kernel::{BLOCK, Blocks, gram};
use crate::linalg::Cholesky;

/// Tighter than for maximum likelihood, because convergence is only linear.
const CONVERGED: f64 = 1e-10;
const MOST_STEPS: usize = 5000;

impl Newton<'_> {
    /// Each step is Newton's for data in which a row of leverage h has h/2 more events and h/2 more
    /// non-events, whose score is that of the penalised likelihood.
    pub(super) fn firth(&mut self) -> Result<Optimum> {
        let mut point = self.firth_start();
        let mut hessian = factorise(&self.design.hessian())?;
        for _ in 0..MOST_STEPS {
            let (gradient, curvature) = self.augmented(&point, &hessian.inverse());
            let step = factorise(&curvature)?.solve(&gradient);
            let size = self.mean_square(&step);
            let objective = self.penalised(&point, &hessian);
            let mut length = self.first_length(&point, size);
            (point, hessian) = loop {
                if length * size.sqrt() <= CONVERGED {
                    return Ok(Optimum {
                        coefficients: point.coefficients,
                        loss: point.loss,
                        hessian,
                    });
                }
                let next = self.evaluate(point.less(&step, length));
                match Cholesky::new(self.design.hessian().view()) {
                    Some(new) if no_worse(self.penalised(&next, &new), objective) => {
                        break (next, new);
                    }
                    _ => length /= 2.,
                }
            };
        }
        Err(Error::NoConvergence("Firth's regression did not converge".into()))
    }

    /// Without events the usual start is far out where the loss is flat, so it is drawn in.
    fn firth_start(&mut self) -> Point {
        let mut start = self.data.start(&self.terms);
        let offset = self.data.problem.offset.map_or(0., |offset| self.data.moments(offset).0);
        let bound = (2. * self.data.total_weight).ln_1p();
        if self.data.problem.intercept {
            start[0] = start[0].clamp(-bound - offset, bound - offset);
        }
        self.evaluate(start)
    }

    fn penalised(&self, point: &Point, hessian: &Cholesky) -> f64 {
        point.loss - 0.5 * hessian.log_determinant() / self.data.total_weight
    }

    /// The gradient and Hessian of the augmented data, at the point last evaluated.
    fn augmented(&self, point: &Point, inverse: &Array2<f64>) -> (Vec<f64>, Array2<f64>) {
        let (data, design) = (self.data, &self.design);
        let mut gradient = aview1(&point.gradient).to_owned();
        let mut curvature = Blocks::<f64>::zeros(data.rows(), 1);
        for block in 0..design.x.count {
            let x = aview2(design.x.block(block));
            let distances = (inverse.dot(&x) * x).sum_axis(ndarray::Axis(0));
            let mut scores = [0.; BLOCK];
            for (i, row) in (block * BLOCK..data.rows()).take(BLOCK).enumerate() {
                let weight = data.weights[row] / data.total_weight;
                if weight > 0. {
                    let own = design.curvature.strips()[block][i];
                    let added = own * distances[i] / data.total_weight;
                    let risk = design.residual.strips()[block][i] / weight + data.problem.y[row];
                    scores[i] = added * (risk - 0.5);
                    curvature.strips_mut()[block][i] = own * (1. + added / weight);
                }
            }
            gradient += &x.dot(&aview1(&scores));
        }
        (gradient.to_vec(), gram(&design.x, &curvature))
    }
}
