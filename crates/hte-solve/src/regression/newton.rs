//! Newton's method on the terms that are not aliased.

use hte_core::{Error, Result};
use ndarray::{Array2, Axis, aview1};

use super::RegressError;
use crate::kernel::{Blocks, Design, gram};
use crate::linalg::Cholesky;
use crate::standardised::Standardised;

/// A term is aliased if earlier terms leave under this share of its mean square unexplained.
const ALIASED: f64 = 1e-11;
/// A step shows separation if the rows that it moves have, on average, a smaller fitted variance.
const SEPARATED: f64 = 1e-11;
/// The fit has converged when a step moves the log odds by less, in root mean square.
const CONVERGED: f64 = 1e-8;
const MOST_STEPS: usize = 200;

/// Where a search stands.
pub(super) struct Point {
    pub coefficients: Vec<f64>,
    pub gradient: Vec<f64>,
    pub loss: f64,
}

/// Where a search ended.
pub(super) struct Optimum {
    pub coefficients: Vec<f64>,
    pub loss: f64,
    pub hessian: Cholesky,
}

pub(super) struct Newton<'a> {
    pub data: &'a Standardised<'a>,
    pub terms: Vec<usize>,
    pub design: Design<f64>,
    /// The weighted mean products of the terms.
    products: Array2<f64>,
}

impl<'a> Newton<'a> {
    pub(super) fn new(data: &'a Standardised<'a>) -> Self {
        let mut terms: Vec<usize> = data.terms().collect();
        let mut design = data.design(&terms);
        let mut products = mean_products(data, &mut design);
        let kept = independent(products.clone());
        if kept.len() < terms.len() {
            terms = kept.iter().map(|&position| terms[position]).collect();
            design = data.design(&terms);
            products = products.select(Axis(0), &kept).select(Axis(1), &kept);
        }
        Self { data, terms, design, products }
    }

    pub(super) fn evaluate(&mut self, coefficients: Vec<f64>) -> Point {
        let mut gradient = vec![0.; coefficients.len()];
        let loss = self.design.evaluate(&coefficients, &mut gradient);
        Point { coefficients, gradient, loss }
    }

    pub(super) fn start(&mut self) -> Point {
        self.evaluate(self.data.start(&self.terms))
    }

    /// The mean square of the change that `step` makes to the linear predictor.
    pub(super) fn mean_square(&self, step: &[f64]) -> f64 {
        let step = aview1(step);
        self.products.rows().into_iter().zip(step).map(|(row, s)| s * row.dot(&step)).sum()
    }

    /// The share of a step of mean square `size` to try first. Where the loss is flat, a whole
    /// one can be absurdly long.
    pub(super) fn first_length(&self, from: &Point, size: f64) -> f64 {
        ((100. + self.mean_square(&from.coefficients)) / size).sqrt().min(1.)
    }

    /// Solves the normal equations. A second step removes the rounding error of the first.
    pub(super) fn least_squares(&mut self) -> Result<Optimum> {
        let hessian = factorise(&self.products)?;
        let mut point = self.start();
        for _ in 0..2 {
            point = self.evaluate(point.less(&hessian.solve(&point.gradient), 1.));
        }
        Ok(Optimum { coefficients: point.coefficients, loss: point.loss, hessian })
    }

    pub(super) fn maximum_likelihood(&mut self) -> Result<Optimum, RegressError> {
        let mut point = self.start();
        let mut step = vec![0.; self.terms.len()];
        for _ in 0..MOST_STEPS {
            let Some(hessian) = Cholesky::new(self.design.hessian().view()) else { break };
            step = hessian.solve(&point.gradient);
            let (size, gain) =
                (self.mean_square(&step), aview1(&step).dot(&aview1(&point.gradient)));
            // With nearly collinear terms, rounding keeps the step above that size.
            if size <= CONVERGED.powi(2) || (gain < 1e-22 && gain >= SEPARATED * size) {
                return Ok(Optimum {
                    coefficients: point.less(&step, 1.),
                    loss: point.loss,
                    hessian,
                });
            }
            if gain < SEPARATED * size && gain < SEPARATED {
                break;
            }
            let mut length = self.first_length(&point, size);
            point = loop {
                let next = self.evaluate(point.less(&step, length));
                if no_worse(next.loss, point.loss) || length * size.sqrt() < CONVERGED {
                    break next;
                }
                length /= 2.;
            };
        }
        Err(RegressError::Separated(self.moving_columns(&step)))
    }

    fn moving_columns(&self, step: &[f64]) -> Vec<usize> {
        let largest = step.iter().fold(0., |largest, change| change.abs().max(largest));
        let moving =
            self.terms.iter().zip(step).filter(|(_, change)| change.abs() > 1e-3 * largest);
        moving.filter_map(|(term, _)| term.checked_sub(1)).collect()
    }
}

impl Point {
    pub(super) fn less(&self, step: &[f64], length: f64) -> Vec<f64> {
        self.coefficients.iter().zip(step).map(|(value, step)| value - length * step).collect()
    }
}

/// The weighted mean products of the terms. A Cox model sees only their spread within risk sets.
fn mean_products(data: &Standardised, design: &mut Design<f64>) -> Array2<f64> {
    if let Some(risk_sets) = data.problem.risk_sets {
        design.evaluate(&vec![0.; design.x.width], &mut vec![0.; design.x.width]);
        return design.hessian() / risk_sets.event_share;
    }
    let shares = (Some(&*data.weights), 0., data.total_weight.recip());
    gram(&design.x, &Blocks::pack(data.rows(), 1, |_| shares))
}

/// Whether an objective has not risen by more than rounding could explain.
pub(super) fn no_worse(new: f64, old: f64) -> bool {
    new <= old + 1e-11 * old.abs()
}

pub(super) fn factorise(hessian: &Array2<f64>) -> Result<Cholesky> {
    Cholesky::new(hessian.view()).ok_or_else(|| {
        Error::NoConvergence("the information matrix of the regression is singular".into())
    })
}

/// The positions of the terms that earlier ones do not determine, by symmetric elimination.
fn independent(products: Array2<f64>) -> Vec<usize> {
    let size = products.nrows();
    let mut entries = products.into_raw_vec_and_offset().0;
    let mut kept = Vec::with_capacity(size);
    for term in 0..size {
        let (pivot, later) = entries[term * size..].split_at_mut(size);
        if pivot[term] > ALIASED {
            kept.push(term);
            for (other, row) in (term + 1..).zip(later.chunks_mut(size)) {
                let share = pivot[other] / pivot[term];
                row[other..].iter_mut().zip(&pivot[other..]).for_each(|(x, p)| *x -= share * p);
            }
        }
    }
    kept
}
