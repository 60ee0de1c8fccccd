//! The weighted Gram matrix.

use std::ops::Range;

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::blocks::{BLOCK, Blocks, Strip, vectors};
use super::real::{Real, Vector};
use crate::simd::dispatch;

/// Bytes of a column that are summed in registers. The columns of a tile then stay in the
/// first-level cache while all others pass by.
const RUN: usize = 4096;

/// Σ weight × x xᵀ over the rows.
pub(crate) fn gram<T: Real>(x: &Blocks<T>, weights: &Blocks<T>) -> Array2<f64> {
    symmetric_product(x, x, weights)
}

/// Σ weight × x yᵀ over the rows, for a `y` that makes it symmetric.
pub(super) fn symmetric_product<T: Real>(
    x: &Blocks<T>,
    y: &Blocks<T>,
    weights: &Blocks<T>,
) -> Array2<f64> {
    dispatch(Gram { x, y, weights })
}

struct Gram<'a, T> {
    x: &'a Blocks<T>,
    y: &'a Blocks<T>,
    weights: &'a Blocks<T>,
}

impl<T: Real> WithSimd for Gram<'_, T> {
    type Output = Array2<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Array2<f64> {
        // A tile and its operands must fit in the registers, and overhang little.
        let mut gram = match self.x.width {
            5 | 13.. if S::REGISTER_COUNT >= 32 => self.lower::<S, 5>(simd),
            4 | 7 | 8 | 10..=12 if S::REGISTER_COUNT >= 32 => self.lower::<S, 4>(simd),
            _ => self.lower::<S, 3>(simd),
        };
        for row in 0..self.x.width {
            for column in 0..row {
                gram[[column, row]] = gram[[row, column]];
            }
        }
        gram
    }
}

impl<T: Real> Gram<'_, T> {
    /// The lower triangle, in square tiles of side `N`.
    #[inline(always)]
    fn lower<S: Simd, const N: usize>(&self, simd: S) -> Array2<f64> {
        let Blocks { count, width, .. } = *self.x;
        let run = RUN / (BLOCK * size_of::<T>());
        let mut gram = Array2::zeros((width, width));
        for first in (0..count).step_by(run) {
            for top in (0..width).step_by(N) {
                for left in (0..=top).step_by(N) {
                    let sums = self.tile::<S, N>(simd, first..count.min(first + run), top, left);
                    for (row, sums) in (top..width).zip(&sums) {
                        for (column, &sum) in (left..=row).zip(sums) {
                            gram[[row, column]] += T::sum(simd, sum);
                        }
                    }
                }
            }
        }
        gram
    }

    #[inline(always)]
    fn tile<S: Simd, const N: usize>(
        &self,
        simd: S,
        blocks: Range<usize>,
        top: usize,
        left: usize,
    ) -> [[Vector<T, S>; N]; N] {
        let mut sums = [[T::splat(simd, 0.); N]; N];
        for block in blocks {
            let (tall, wide) =
                (Self::strips::<N>(self.x, block, top), Self::strips::<N>(self.y, block, left));
            for (i, &weight) in vectors::<T, S>(&self.weights.strips()[block]).iter().enumerate() {
                for a in 0..N {
                    let weighted = T::mul(simd, weight, vectors::<T, S>(tall[a])[i]);
                    for b in 0..N {
                        sums[a][b] =
                            T::mul_add(simd, weighted, vectors::<T, S>(wide[b])[i], sums[a][b]);
                    }
                }
            }
        }
        sums
    }

    /// `N` columns of a block from `first` on. Past the edge, the last one is repeated.
    #[inline(always)]
    fn strips<const N: usize>(x: &Blocks<T>, block: usize, first: usize) -> [&Strip<T>; N] {
        let columns = x.block(block);
        std::array::from_fn(|k| &columns[(first + k).min(columns.len() - 1)])
    }
}
