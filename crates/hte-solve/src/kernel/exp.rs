//! Exponentials, many at a time.

use pulp::{Simd, WithSimd};

use super::real::exp;
use crate::simd::dispatch;

/// Replaces each value, which is at most 0, by its exponential. None falls below about 1e-133.
pub(crate) fn exp_all(values: &mut [f64]) {
    dispatch(Exp(values));
}

struct Exp<'a>(&'a mut [f64]);

impl WithSimd for Exp<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (vectors, rest) = S::as_mut_simd_f64s(self.0);
        for vector in vectors {
            *vector = exp::<f64, S>(simd, *vector);
        }
        let last = exp::<f64, S>(simd, simd.partial_load_f64s(rest));
        simd.partial_store_f64s(rest, last);
    }
}
