//! The mean and spread of a column with gaps.

/// Values closer than this share of their size differ by rounding alone.
const ROUNDING: f64 = 64. * f64::EPSILON;

/// The weighted mean and population standard deviation of the values that are present.
#[derive(Debug, Clone, Copy)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// Exactly 0 for a column that is constant, or constant but for rounding.
    pub sd: f64,
}

impl Moments {
    /// Skips gaps (NaN), and gives `None` if no value is present. `weights` are positive.
    ///
    /// # Panics
    /// If there are fewer weights than values.
    pub fn of(values: &[f64], weights: Option<&[f64]>) -> Option<Self> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values {
            // A gap fails both comparisons.
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
        }
        if low > high {
            return None;
        }
        // Working in units of the largest value keeps squares from overflowing.
        let size = low.abs().max(high.abs());
        if high - low <= ROUNDING * size || size < f64::MIN_POSITIVE {
            return Some(Self { mean: low, sd: 0. });
        }
        let mean = average(values, weights, |value| value / size);
        let variance = average(values, weights, |value| (value / size - mean).powi(2));
        Some(Self { mean: (mean * size).clamp(low, high), sd: variance.sqrt() * size })
    }
}

/// The weighted mean of `f` over the values that are present.
fn average(values: &[f64], weights: Option<&[f64]>, f: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut total) = (0., 0.);
    for (row, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
        let weight = weights.map_or(1., |weights| weights[row]);
        sum += weight * f(value);
        total += weight;
    }
    sum / total
}

/// Whether two values differ by more than rounding, as 0.1 + 0.2 and 0.3 do not.
#[inline]
pub fn differ(a: f64, b: f64) -> bool {
    (a - b).abs() > ROUNDING * a.abs().max(b.abs())
}

/// Whether there are over two values that [`differ`], gaps aside.
pub fn is_continuous(values: &[f64]) -> bool {
    let mut present = values.iter().copied().filter(|value| !value.is_nan());
    let Some(first) = present.next() else { return false };
    let Some(second) = present.find(|&value| differ(value, first)) else { return false };
    present.any(|value| differ(value, first) && differ(value, second))
}
