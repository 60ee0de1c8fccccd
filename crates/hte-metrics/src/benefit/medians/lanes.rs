//! One number for each resample of a batch, in two SIMD registers.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd>(S, [S::f32s; 2]);

impl<S: Simd> Lanes<S> {
    /// The resamples in a batch.
    pub(super) const COUNT: usize = 2 * size_of::<S::f32s>() / size_of::<f32>();

    #[inline(always)]
    pub(super) fn splat(simd: S, value: f32) -> Self {
        Self(simd, [simd.splat_f32s(value); 2])
    }

    /// The same `value` in every lane.
    #[inline(always)]
    pub(super) fn all(self, value: f32) -> Self {
        Self::splat(self.0, value)
    }

    /// Half a word holds a small count exactly, as the upper half of its floating-point form.
    #[inline(always)]
    pub(super) fn pack(low: u8, high: u8) -> u32 {
        (f32::from(low).to_bits() >> 16) | f32::from(high).to_bits()
    }

    /// The low counts of [packed](Self::pack) `words`, and then the high ones.
    #[inline(always)]
    pub(super) fn unpack(simd: S, words: S::u32s) -> Self {
        let low = simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(16));
        let high = simd.and_u32s(words, simd.splat_u32s(0xffff_0000));
        Self(simd, [bytemuck::cast(low), bytemuck::cast(high)])
    }

    pub(super) fn values(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.1)
    }

    /// `self + a * b`.
    #[inline(always)]
    pub(super) fn plus_product(self, Self(_, a): Self, Self(_, b): Self) -> Self {
        let Self(simd, sum) = self;
        Self(
            simd,
            [simd.mul_add_e_f32s(a[0], b[0], sum[0]), simd.mul_add_e_f32s(a[1], b[1], sum[1])],
        )
    }

    #[inline(always)]
    pub(super) fn max(self, Self(_, b): Self) -> Self {
        let Self(simd, a) = self;
        Self(simd, [simd.max_f32s(a[0], b[0]), simd.max_f32s(a[1], b[1])])
    }

    /// `then` in the lanes that are at most their `limit`, and `otherwise` in the rest.
    #[inline(always)]
    pub(super) fn if_at_most(self, limit: Self, then: Self, otherwise: Self) -> Self {
        let Self(simd, a) = self;
        let low = simd.less_than_or_equal_f32s(a[0], limit.1[0]);
        let high = simd.less_than_or_equal_f32s(a[1], limit.1[1]);
        let low = simd.select_f32s(low, then.1[0], otherwise.1[0]);
        Self(simd, [low, simd.select_f32s(high, then.1[1], otherwise.1[1])])
    }

    #[inline(always)]
    pub(super) fn any_positive(self) -> bool {
        let Self(simd, a) = self;
        simd.reduce_max_f32s(simd.max_f32s(a[0], a[1])) > 0.
    }
}

impl<S: Simd> Add for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, Self(simd, b): Self) -> Self {
        Self(simd, [simd.add_f32s(self.1[0], b[0]), simd.add_f32s(self.1[1], b[1])])
    }
}

impl<S: Simd> Sub for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, Self(simd, b): Self) -> Self {
        Self(simd, [simd.sub_f32s(self.1[0], b[0]), simd.sub_f32s(self.1[1], b[1])])
    }
}

impl<S: Simd> Mul for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, Self(simd, b): Self) -> Self {
        Self(simd, [simd.mul_f32s(self.1[0], b[0]), simd.mul_f32s(self.1[1], b[1])])
    }
}

impl<S: Simd> Div for Lanes<S> {
    type Output = Self;
    #[inline(always)]
    fn div(self, Self(simd, b): Self) -> Self {
        Self(simd, [simd.div_f32s(self.1[0], b[0]), simd.div_f32s(self.1[1], b[1])])
    }
}
