//! Sums down a column as the caller stores it.

use pulp::{Simd, WithSimd};

use crate::simd::dispatch;

/// The weighted mean and population standard deviation. Some weight must be positive.
pub(crate) fn moments(values: &[f64], weights: &[f64], total_weight: f64) -> (f64, f64) {
    let about = |origin: f64| {
        let [first, second] = dispatch(Moments { values, weights, origin });
        let shift = first / total_weight;
        (origin + shift, second / total_weight - shift * shift, shift)
    };
    let first_row = weights.iter().position(|&weight| weight > 0.).unwrap_or(0);
    let (mut mean, mut variance, shift) = about(values[first_row]);
    // One pass is enough unless the origin was so far out that the variance cancelled.
    if shift * shift > 1e4 * variance {
        (mean, variance, _) = about(mean);
    }
    (mean, variance.abs().sqrt())
}

struct Moments<'a> {
    values: &'a [f64],
    weights: &'a [f64],
    origin: f64,
}

impl WithSimd for Moments<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 2] {
        let (values, last_values) = S::as_simd_f64s(self.values);
        let (weights, last_weights) = S::as_simd_f64s(self.weights);
        let origin = simd.splat_f64s(self.origin);
        let [mut first, mut second] = [simd.splat_f64s(0.); 2];
        for (&value, &weight) in values.iter().zip(weights) {
            let deviation = simd.sub_f64s(value, origin);
            let weighted = simd.mul_f64s(weight, deviation);
            first = simd.add_f64s(first, weighted);
            second = simd.add_f64s(second, simd.mul_f64s(weighted, deviation));
        }
        let (mut first, mut second) = (simd.reduce_sum_f64s(first), simd.reduce_sum_f64s(second));
        for (value, weight) in last_values.iter().zip(last_weights) {
            first += weight * (value - self.origin);
            second += weight * (value - self.origin).powi(2);
        }
        [first, second]
    }
}

/// Brings `values` into the cache. A bare loop keeps more reads in flight than one that also
/// computes, so a long computation on them is faster after it.
pub(crate) fn fetch(values: &[f64]) {
    std::hint::black_box(values.chunks_exact(8).fold(0, |bits, line| bits ^ line[0].to_bits()));
}

/// Σ (value − centre) × residual, for `N` vectors of residuals at one reading of the column.
pub(crate) fn correlate<const N: usize>(
    values: &[f64],
    centre: f64,
    residuals: [&[f64]; N],
) -> [f64; N] {
    dispatch(Correlate { values, centre, residuals })
}

struct Correlate<'a, const N: usize> {
    values: &'a [f64],
    centre: f64,
    residuals: [&'a [f64]; N],
}

impl<const N: usize> WithSimd for Correlate<'_, N> {
    type Output = [f64; N];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; N] {
        let (values, last_values) = S::as_simd_f64s(self.values);
        let mut residuals = [values; N];
        for (vectors, scalars) in residuals.iter_mut().zip(self.residuals) {
            *vectors = &S::as_simd_f64s(scalars).0[..values.len()];
        }
        let centre = simd.splat_f64s(self.centre);
        let mut sums = [simd.splat_f64s(0.); N];
        for (i, &value) in values.iter().enumerate() {
            let centred = simd.sub_f64s(value, centre);
            for k in 0..N {
                sums[k] = simd.mul_add_e_f64s(centred, residuals[k][i], sums[k]);
            }
        }
        let whole = self.values.len() - last_values.len();
        let mut totals = [0.; N];
        for k in 0..N {
            totals[k] = simd.reduce_sum_f64s(sums[k]);
            for (value, residual) in last_values.iter().zip(&self.residuals[k][whole..]) {
                totals[k] += (value - self.centre) * residual;
            }
        }
        totals
    }
}
