//! The weighted Gram matrix.

use std::ops::Range;

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::blocks::{Blocks, vectors};
use super::real::Real;
use crate::simd::dispatch;

/// Blocks that are summed in registers, and that stay in the cache while every tile visits them.
const RUN: usize = 16;
/// The shape of a tile, which with its operands fills the 16 registers of AVX2.
const TALL: usize = 3;
const WIDE: usize = 3;

/// Σ weight × x xᵀ over the rows.
pub(crate) fn gram<T: Real>(x: &Blocks<T>, weights: &Blocks<T>) -> Array2<f64> {
    dispatch(Gram { x, weights })
}

struct Gram<'a, T> {
    x: &'a Blocks<T>,
    weights: &'a Blocks<T>,
}

impl<T: Real> WithSimd for Gram<'_, T> {
    type Output = Array2<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Array2<f64> {
        let Blocks { count, width, .. } = *self.x;
        let mut gram = Array2::zeros((width, width));
        for first in (0..count).step_by(RUN) {
            for top in (0..width).step_by(TALL) {
                for left in (0..width.min(top + TALL)).step_by(WIDE) {
                    self.add_tile(simd, first..count.min(first + RUN), top, left, &mut gram);
                }
            }
        }
        for row in 0..width {
            for column in 0..row {
                gram[[column, row]] = gram[[row, column]];
            }
        }
        gram
    }
}

impl<T: Real> Gram<'_, T> {
    #[inline(always)]
    fn add_tile<S: Simd>(
        &self,
        simd: S,
        blocks: Range<usize>,
        top: usize,
        left: usize,
        gram: &mut Array2<f64>,
    ) {
        // A tile that overhangs the edge repeats the last column.
        let last = self.x.width - 1;
        let mut sums = [[T::splat(simd, 0.); WIDE]; TALL];
        for block in blocks {
            let columns = self.x.block(block);
            for (i, &weight) in vectors::<T, S>(&self.weights.strips()[block]).iter().enumerate() {
                for (a, sums) in sums.iter_mut().enumerate() {
                    let weighted = vectors::<T, S>(&columns[last.min(top + a)])[i];
                    let weighted = T::mul(simd, weight, weighted);
                    for (b, sum) in sums.iter_mut().enumerate() {
                        let other = vectors::<T, S>(&columns[last.min(left + b)])[i];
                        *sum = T::mul_add(simd, weighted, other, *sum);
                    }
                }
            }
        }
        for (a, sums) in sums.into_iter().enumerate() {
            for (b, sum) in sums.into_iter().enumerate() {
                if let Some(entry) = gram.get_mut((top + a, left + b)) {
                    *entry += T::sum(simd, sum);
                }
            }
        }
    }
}
