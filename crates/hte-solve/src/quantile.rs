//! Quantiles by linear interpolation: type 7 of Hyndman and Fan, the default of R and NumPy.

/// The quantile of `values` at the share `p`, which is clamped to 0 to 1.
///
/// Gaps (NaN) are skipped, and without any value there is no quantile. It takes linear time.
///
/// ```
/// use hte_solve::{median, quantile};
///
/// assert_eq!(quantile(&[4., 1., f64::NAN, 3., 2.], 0.25), Some(1.75));
/// assert_eq!(median(&[]), None);
/// ```
pub fn quantile(values: &[f64], p: f64) -> Option<f64> {
    let mut present = present(values);
    let (rank, fraction) = position(present.len(), p)?;
    let (_, &mut low, above) = present.select_nth_unstable_by(rank, f64::total_cmp);
    Some(between(low, above.iter().copied().reduce(f64::min).unwrap_or(low), fraction))
}

/// The [`quantile`] at one half.
pub fn median(values: &[f64]) -> Option<f64> {
    quantile(values, 0.5)
}

/// Values in rising order without their gaps, for reading off many quantiles.
#[derive(Debug, Clone, PartialEq)]
pub struct Quantiles(Vec<f64>);

impl Quantiles {
    /// Sorts `values`, skipping gaps (NaN). `None` if no value is left.
    pub fn of(values: &[f64]) -> Option<Self> {
        // Integers sort faster. Flipping a negative number's other bits orders them as the values.
        let flip = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
        let key = |value: f64| flip(value.to_bits().cast_signed());
        let mut keys: Vec<i64> = present(values).into_iter().map(key).collect();
        keys.sort_unstable();
        let value = |key| f64::from_bits(flip(key).cast_unsigned());
        (!keys.is_empty()).then(|| Self(keys.into_iter().map(value).collect()))
    }

    /// The [`quantile`] at the share `p`, in constant time.
    pub fn at(&self, p: f64) -> f64 {
        let (rank, fraction) = position(self.0.len(), p).unwrap_or_default();
        between(self.0[rank], self.0[(rank + 1).min(self.0.len() - 1)], fraction)
    }

    /// The values in rising order.
    pub fn sorted(&self) -> &[f64] {
        &self.0
    }
}

/// The quantile at the share `p` under sampling `weights`, one per value.
///
/// Each value stands at the middle of its weight, and the axis is stretched so that the least value
/// is at 0 and the greatest at 1. Equal values share their weights evenly, so their order does not
/// matter. With equal weights this is [`quantile`]. Gaps and weights that are not positive are skipped.
pub fn weighted_quantile(values: &[f64], weights: &[f64], p: f64) -> Option<f64> {
    let pairs = values.iter().copied().zip(weights.iter().copied());
    let mut pairs: Vec<_> =
        pairs.filter(|&(value, weight)| !value.is_nan() && weight > 0.).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    for tied in pairs.chunk_by_mut(|a, b| a.0 == b.0) {
        let mean = tied.iter().map(|pair| pair.1).sum::<f64>() / tied.len() as f64;
        tied.iter_mut().for_each(|pair| pair.1 = mean);
    }
    let step = |pair: &[(f64, f64)]| pair[0].1.midpoint(pair[1].1);
    let mut left = p.clamp(0., 1.) * pairs.windows(2).map(step).sum::<f64>();
    for pair in pairs.windows(2) {
        if left < step(pair) {
            return Some(between(pair[0].0, pair[1].0, left / step(pair)));
        }
        left -= step(pair);
    }
    pairs.last().map(|pair| pair.0)
}

/// The positions at `count` even steps through the cumulative `weights`, in rising order. Each is
/// taken about as often as its share of the weight says, so together they stand for all without weights.
///
/// ```
/// assert_eq!(hte_solve::systematic_sample(&[3., 0.01, 1.], 4), [0, 0, 0, 2]);
/// ```
pub fn systematic_sample(weights: &[f64], count: usize) -> Vec<usize> {
    let step = weights.iter().sum::<f64>() / count as f64;
    let (mut taken, mut reached) = (Vec::with_capacity(count), 0.);
    for (position, weight) in weights.iter().enumerate() {
        reached += weight;
        while taken.len() < count && (taken.len() as f64 + 0.5) * step < reached {
            taken.push(position);
        }
    }
    taken
}

fn present(values: &[f64]) -> Vec<f64> {
    let mut present = values.to_vec();
    present.retain(|value| !value.is_nan());
    present
}

/// The rank, from 0, at or below the share `p` of `len` values, and the way from it to the next.
fn position(len: usize, p: f64) -> Option<(usize, f64)> {
    let place = p.clamp(0., 1.) * len.checked_sub(1)? as f64;
    Some((place as usize, place.fract()))
}

/// Interpolates, and returns tied or infinite ends exactly.
fn between(low: f64, high: f64, fraction: f64) -> f64 {
    if low == high || fraction == 0. {
        return low;
    }
    ((1. - fraction) * low + fraction * high).max(low).min(high)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn all_forms_agree_with_r() {
        let values = [7., 1., 3., f64::NAN, 3., 10., 2.];
        let sorted = Quantiles::of(&values).unwrap();
        for (p, expected) in [(0., 1.), (0.1, 1.5), (0.5, 3.), (0.75, 6.), (0.9, 8.5), (1., 10.)] {
            assert_abs_diff_eq!(quantile(&values, p).unwrap(), expected, epsilon = 1e-12);
            assert_abs_diff_eq!(sorted.at(p), expected, epsilon = 1e-12);
            let weighted = weighted_quantile(&values, &[0.3; 7], p).unwrap();
            assert_abs_diff_eq!(weighted, expected, epsilon = 1e-12);
        }
    }

    #[test]
    fn values_of_both_signs_and_any_size_are_sorted() {
        let rising = [f64::NEG_INFINITY, -3., -2.5, -1e-310, 0., 1e-310, 2., f64::INFINITY];
        let mixed = [3, 7, 0, 5, 2, 6, 1, 4].map(|at| rising[at]);
        assert_eq!(Quantiles::of(&mixed).unwrap().sorted(), rising);
    }

    #[test]
    fn one_value_is_every_quantile_and_none_has_none() {
        assert_eq!(quantile(&[0.1], 0.3), Some(0.1));
        assert_eq!(weighted_quantile(&[0.1], &[2.], 0.3), Some(0.1));
        assert_eq!(quantile(&[f64::NAN], 0.5), None);
        assert_eq!(Quantiles::of(&[]), None);
    }

    #[test]
    fn weight_draws_the_median_whatever_the_order_of_ties() {
        assert!(weighted_quantile(&[1., 2., 3., 4.], &[1., 1., 9., 1.], 0.5).unwrap() > 2.8);
        let median = |weights: &[f64]| weighted_quantile(&[1., 1., 2., 5.], weights, 0.5);
        assert_eq!(median(&[1., 3., 2., 2.]), median(&[3., 1., 2., 2.]));
    }
}
