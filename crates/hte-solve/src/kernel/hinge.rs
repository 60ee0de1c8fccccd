//! The squared hinge loss and its gradient, in one pass over the rows.

use pulp::{Simd, WithSimd};

use super::Blocks;
use super::blocks::{BLOCK, Strip, vectors, vectors_mut};
use super::hidden::numbered;
use super::pass::{Design, accumulate, predict};
use super::real::Real;
use crate::simd::dispatch;

impl Design<f64> {
    /// Returns Σ weight × max(0, 1 − sη)², where s = 2y − 1, and writes its `gradient`.
    pub(crate) fn evaluate_hinge(&self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        dispatch(Pass { design: self, coefficients, gradient })
    }
}

struct Pass<'a> {
    design: &'a Design<f64>,
    coefficients: &'a [f64],
    gradient: &'a mut [f64],
}

impl WithSimd for Pass<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Design { x, known, .. } = self.design;
        let coefficients = numbered::<f64>(self.coefficients);
        let mut scratch = Blocks::<f64>::zeros(BLOCK, 1);
        let residual = &mut scratch.strips_mut()[0];
        let (mut sums, mut loss) = (vec![f64::splat(simd, 0.); x.width], 0.);
        for block in 0..x.count {
            let (columns, known) = (x.block(block), known.block(block));
            predict(simd, columns, &coefficients, &known[2], residual);
            loss += respond(simd, known, residual);
            accumulate(simd, columns, residual, &mut sums);
        }
        for (total, sum) in self.gradient.iter_mut().zip(sums) {
            *total = simd.reduce_sum_f64s(sum);
        }
        loss
    }
}

/// Turns the predictors in `residual` into the loss's derivatives, and returns the block's loss.
#[inline(always)]
fn respond<S: Simd>(simd: S, known: &[Strip<f64>], residual: &mut Strip<f64>) -> f64 {
    let (y, weight) = (vectors::<f64, S>(&known[0]), vectors::<f64, S>(&known[1]));
    let (zero, one) = (simd.splat_f64s(0.), simd.splat_f64s(1.));
    let mut total = zero;
    for (i, eta) in vectors_mut::<f64, S>(residual).iter_mut().enumerate() {
        let against = simd.mul_add_e_f64s(y[i], simd.splat_f64s(-2.), one);
        let slack = simd.max_f64s(simd.mul_add_e_f64s(against, *eta, one), zero);
        let weighted = simd.mul_f64s(weight[i], slack);
        total = simd.mul_add_e_f64s(weighted, slack, total);
        *eta = simd.mul_f64s(simd.add_f64s(against, against), weighted);
    }
    simd.reduce_sum_f64s(total)
}
