//! A matrix stored so that a pass over its rows reads memory in order.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::real::{Real, Vector};
use crate::simd::dispatch;

/// Rows in a block. A block of a hundred columns stays in the first-level cache.
pub(crate) const BLOCK: usize = 64;
const CACHE_LINE: usize = 64;

/// One column of one block.
pub(crate) type Strip<T> = [T; BLOCK];

/// Blocks of [`BLOCK`] rows, each stored column by column. The last is padded with zeros.
pub(crate) struct Blocks<T> {
    storage: Vec<T>,
    /// Where the first cache line begins in `storage`.
    start: usize,
    pub count: usize,
    pub width: usize,
}

impl<T: Real> Blocks<T> {
    pub(crate) fn zeros(rows: usize, width: usize) -> Self {
        let count = rows.div_ceil(BLOCK);
        let storage = vec![T::of(0.); count * width * BLOCK + CACHE_LINE];
        let start = storage.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        Self { storage, start, count, width }
    }

    /// Column j is (values − centre) × factor for `source(j)`. Absent values are all 1.
    pub(crate) fn pack<'a>(
        rows: usize,
        width: usize,
        source: impl Fn(usize) -> (Option<&'a [f64]>, f64, f64),
    ) -> Self {
        let mut blocks = Self::zeros(rows, width);
        dispatch(Pack { blocks: &mut blocks, rows, source });
        blocks
    }

    /// All values. With one column, these are the rows in order.
    #[inline(always)]
    pub(crate) fn values(&self) -> &[T] {
        &self.storage[self.start..][..self.count * self.width * BLOCK]
    }

    #[inline(always)]
    pub(crate) fn values_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.count * self.width * BLOCK]
    }

    /// All strips, block after block.
    #[inline(always)]
    pub(crate) fn strips(&self) -> &[Strip<T>] {
        self.values().as_chunks().0
    }

    #[inline(always)]
    pub(crate) fn strips_mut(&mut self) -> &mut [Strip<T>] {
        self.values_mut().as_chunks_mut().0
    }

    /// The columns of one block.
    #[inline(always)]
    pub(crate) fn block(&self, block: usize) -> &[Strip<T>] {
        &self.strips()[block * self.width..][..self.width]
    }
}

#[inline(always)]
pub(super) fn vectors<T: Real, S: Simd>(strip: &Strip<T>) -> &[Vector<T, S>] {
    cast_slice(strip)
}

#[inline(always)]
pub(super) fn vectors_mut<T: Real, S: Simd>(strip: &mut Strip<T>) -> &mut [Vector<T, S>] {
    cast_slice_mut(strip)
}

struct Pack<'b, T, F> {
    blocks: &'b mut Blocks<T>,
    rows: usize,
    source: F,
}

impl<'a, T: Real, F: Fn(usize) -> (Option<&'a [f64]>, f64, f64)> WithSimd for Pack<'_, T, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        /// Blocks filled together, so that each column is read in long runs.
        const RUN: usize = 32;
        let (count, width) = (self.blocks.count, self.blocks.width);
        let strips = self.blocks.strips_mut();
        for first in (0..count).step_by(RUN) {
            for column in 0..width {
                let (values, centre, factor) = (self.source)(column);
                for block in first..count.min(first + RUN) {
                    let rows = block * BLOCK..self.rows.min((block + 1) * BLOCK);
                    let values = match values {
                        Some(values) => &values[rows],
                        None => &[1.; BLOCK][..rows.len()],
                    };
                    let strip = &mut strips[block * width + column];
                    match values.first_chunk::<BLOCK>() {
                        // The known length lets the compiler unroll the loop.
                        Some(whole) => rescale(strip, whole, centre, factor),
                        None => rescale(strip, values, centre, factor),
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn rescale<T: Real>(strip: &mut Strip<T>, values: &[f64], centre: f64, factor: f64) {
    for (packed, value) in strip.iter_mut().zip(values) {
        *packed = T::of((value - centre) * factor);
    }
}
