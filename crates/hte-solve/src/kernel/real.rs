//! `f32` and `f64` behind one trait, so that each kernel is written once.

use bytemuck::Pod;
use pulp::Simd;

/// A floating-point type and its lane-wise arithmetic.
pub(crate) trait Real: Pod + Into<f64> {
    type Vector<S: Simd>: Pod;
    const EPSILON: f64;
    /// Terms of the series for exp and for atanh that reach full precision.
    const SERIES_TERMS: (usize, usize);
    const MANTISSA_BITS: u32;
    const EXPONENT_BIAS: f64;

    fn of(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: f64) -> Vector<Self, S>;
    fn add<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn sub<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn mul<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn div<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn max<S: Simd>(simd: S, a: Vector<Self, S>, b: Vector<Self, S>) -> Vector<Self, S>;
    fn minus_abs<S: Simd>(simd: S, a: Vector<Self, S>) -> Vector<Self, S>;
    /// a × b + c.
    fn mul_add<S: Simd>(
        simd: S,
        a: Vector<Self, S>,
        b: Vector<Self, S>,
        c: Vector<Self, S>,
    ) -> Vector<Self, S>;
    /// `a` where `sign` is negative, and `b` elsewhere.
    fn if_negative<S: Simd>(
        simd: S,
        sign: Vector<Self, S>,
        a: Vector<Self, S>,
        b: Vector<Self, S>,
    ) -> Vector<Self, S>;
    fn sum<S: Simd>(simd: S, a: Vector<Self, S>) -> f64;
}

pub(crate) type Vector<T, S> = <T as Real>::Vector<S>;

/// Forwards the arithmetic to `pulp`, whose method names carry the type.
macro_rules! forward {
    ($vector:ident: $splat:ident, $abs:ident, $neg:ident, $mul_add:ident, $less:ident, $select:ident,
     $sum:ident, $($name:ident = $binary:ident),*) => {
        type Vector<S: Simd> = S::$vector;
        #[inline(always)]
        fn of(value: f64) -> Self {
            value as Self
        }
        #[inline(always)]
        fn splat<S: Simd>(simd: S, value: f64) -> S::$vector {
            simd.$splat(Self::of(value))
        }
        $(#[inline(always)]
        fn $name<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$binary(a, b)
        })*
        #[inline(always)]
        fn minus_abs<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
            simd.$neg(simd.$abs(a))
        }
        #[inline(always)]
        fn mul_add<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
            simd.$mul_add(a, b, c)
        }
        #[inline(always)]
        fn if_negative<S: Simd>(simd: S, sign: S::$vector, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$select(simd.$less(sign, simd.$splat(0.)), a, b)
        }
        #[inline(always)]
        fn sum<S: Simd>(simd: S, a: S::$vector) -> f64 {
            simd.$sum(a).into()
        }
    };
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const SERIES_TERMS: (usize, usize) = (8, 7);
    const MANTISSA_BITS: u32 = 23;
    const EXPONENT_BIAS: f64 = 127.;
    forward!(f32s: splat_f32s, abs_f32s, neg_f32s, mul_add_e_f32s, less_than_f32s, select_f32s,
        reduce_sum_f32s, add = add_f32s, sub = sub_f32s, mul = mul_f32s, div = div_f32s, max = max_f32s);
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const SERIES_TERMS: (usize, usize) = (13, 15);
    const MANTISSA_BITS: u32 = 52;
    const EXPONENT_BIAS: f64 = 1023.;
    forward!(f64s: splat_f64s, abs_f64s, neg_f64s, mul_add_e_f64s, less_than_f64s, select_f64s,
        reduce_sum_f64s, add = add_f64s, sub = sub_f64s, mul = mul_f64s, div = div_f64s, max = max_f64s);
}

/// The coefficients of exp x = Σ xᵏ/k!, and of atanh x = x Σ x²ᵏ/(2k + 1).
const SERIES: ([f64; 16], [f64; 16]) = {
    let (mut exp, mut atanh, mut k) = ([1.; 16], [1.; 16], 1);
    while k < 16 {
        exp[k] = exp[k - 1] / k as f64;
        atanh[k] = 1. / (2 * k + 1) as f64;
        k += 1;
    }
    (exp, atanh)
};

/// Horner's rule on the even and the odd terms apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<T: Real, S: Simd>(simd: S, series: &[f64], x: Vector<T, S>) -> Vector<T, S> {
    let (square, last) = (T::mul(simd, x, x), series.len() - 1);
    let mut halves = [T::splat(simd, series[last]); 2];
    halves[(last - 1) % 2] = T::splat(simd, series[last - 1]);
    for k in (0..last - 1).rev() {
        halves[k % 2] = T::mul_add(simd, halves[k % 2], square, T::splat(simd, series[k]));
    }
    T::mul_add(simd, halves[1], x, halves[0])
}

/// exp x for x ≤ 0. It levels off far enough above underflow that products stay normal numbers.
#[inline(always)]
pub(super) fn exp<T: Real, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    use std::f64::consts::{LN_2, LOG2_E};
    let x = T::max(simd, x, T::splat(simd, -0.3 * T::EXPONENT_BIAS));
    let rounder = T::splat(simd, 1.5 * (1u64 << T::MANTISSA_BITS) as f64);
    let power = T::sub(simd, T::mul_add(simd, x, T::splat(simd, LOG2_E), rounder), rounder);
    let rest = T::mul_add(simd, power, T::splat(simd, -LN_2), x);
    // The sum holds the biased power in the low bits of its top 32-bit word, and a shift of that
    // word moves it into the exponent.
    let shift = T::MANTISSA_BITS % 32;
    let mut scale = [T::add(simd, power, T::splat(simd, (1 << shift) as f64 + T::EXPONENT_BIAS))];
    for words in bytemuck::cast_slice_mut::<_, S::u32s>(&mut scale) {
        *words = simd.wrapping_dyn_shl_u32s(*words, simd.splat_u32s(shift));
    }
    T::mul(simd, scale[0], polynomial::<T, S>(simd, &SERIES.0[..T::SERIES_TERMS.0], rest))
}

/// atanh x for |x| ≤ 1/3.
#[inline(always)]
pub(super) fn atanh<T: Real, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    let series = &SERIES.1[..T::SERIES_TERMS.1];
    T::mul(simd, x, polynomial::<T, S>(simd, series, T::mul(simd, x, x)))
}
