//! Ridge regression with far more columns than rows.
//!
//! Let Z be the penalised columns, scaled so that their penalties are equal. The solution lies in
//! the span of Z's rows. So if Z Zᵀ = L Lᵀ, a fit θ on the square matrix L gives the fit Zᵀ L⁻ᵀ θ.

use hte_core::Result;
use ndarray::{Array2, Axis, aview1};

use super::ElasticNet;
use super::penalty::Penalty;
use crate::linalg::{Cholesky, gram};
use crate::standardised::Standardised;
use crate::{Coefficients, Problem};

/// The share of its mean diagonal that is added to Z Zᵀ, which centring makes singular.
const JITTER: f64 = 1e-12;
/// Columns of Z that are held at a time.
const CHUNK: usize = 512;
/// Fits that are carried back at one reading of the columns.
const BATCH: usize = 8;

pub(super) struct Dual<'a> {
    data: &'a Standardised<'a>,
    penalty: &'a Penalty,
    /// The unpenalised columns, which join L as they are.
    free: Vec<usize>,
    factor: Cholesky,
}

impl<'a> Dual<'a> {
    /// `None` unless the change of basis saves work and loses no accuracy down to `least_lambda`.
    pub(super) fn new(
        data: &'a Standardised<'a>,
        penalty: &'a Penalty,
        least_lambda: f64,
    ) -> Option<Self> {
        let (free, penalised): (Vec<_>, Vec<_>) =
            data.terms().filter(|&term| term > 0).partition(|&term| penalty.is_free(term));
        if penalty.alpha > 0. || penalised.len() <= 2 * data.rows() {
            return None;
        }
        let mean_squares = || penalised.iter().map(|&term| penalty.charges[term].square.recip());
        let jitter = JITTER * mean_squares().sum::<f64>();
        if 1e4 * jitter > least_lambda {
            return None;
        }
        let mut products = Array2::eye(data.rows()) * jitter;
        for terms in penalised.chunks(CHUNK) {
            let mut z = Array2::zeros((terms.len(), data.rows()));
            for (mut z, &term) in z.rows_mut().into_iter().zip(terms) {
                let scale = data.scales[term];
                let factor = scale.factor / penalty.charges[term].square.sqrt();
                z.zip_mut_with(&aview1(data.column(term - 1)), |z, x| {
                    *z = (x - scale.centre) * factor
                });
            }
            products += &gram(z.view(), None).ok()?;
        }
        let free = free.iter().map(|term| term - 1).collect();
        Some(Self { data, penalty, free, factor: Cholesky::new(products.view())? })
    }

    pub(super) fn path(&self, tolerance: f64, lambdas: &[f64]) -> Result<Vec<Coefficients>> {
        let Problem { x, .. } = self.data.problem;
        let mut design = x.select(Axis(1), &self.free);
        design.append(Axis(1), self.factor.lower()).expect("both have a row for each outcome");
        let factors: Vec<f64> =
            (0..design.ncols()).map(|j| f64::from(j >= self.free.len())).collect();
        // A column's violation is a sum over those of L.
        let ridge = ElasticNet::ridge().penalty_factors(factors).tolerance(0.1 * tolerance);
        let path = ridge.path(&Problem { x: design.view(), ..self.data.problem }, lambdas)?;
        Ok(path.chunks(BATCH).flat_map(|fits| self.carry_back(fits)).collect())
    }

    fn carry_back(&self, fits: &[Coefficients]) -> Vec<Coefficients> {
        let per_row: [Vec<f64>; BATCH] = std::array::from_fn(|k| {
            let mut weights = fits[k % fits.len()].weights[self.free.len()..].to_vec();
            self.factor.solve_upper(&mut weights);
            weights
        });
        let terms: Vec<usize> =
            self.data.terms().filter(|&term| !self.penalty.is_free(term)).collect();
        let sums = self.data.gradients(per_row.each_ref().map(Vec::as_slice));
        let carry = |(fit, sums): (&Coefficients, Vec<f64>)| {
            let values = terms.iter().map(|&term| sums[term] / self.penalty.charges[term].square);
            let mut whole = self.data.restore(&terms, &values.collect::<Vec<_>>());
            whole.intercept += fit.intercept;
            self.free.iter().zip(&fit.weights).for_each(|(&j, &weight)| whole.weights[j] = weight);
            whole
        };
        fits.iter().zip(sums).map(carry).collect()
    }
}
