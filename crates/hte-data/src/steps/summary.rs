//! What the steps learn of one column.

use hte_core::{Categorical, find_name};

/// Values closer than this share of their size differ by rounding alone.
const ROUNDING: f64 = 64. * f64::EPSILON;

/// The weighted mean and population standard deviation of the values that are present.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moments {
    pub mean: f64,
    /// Exactly 0 for a column that is constant, or constant but for rounding.
    pub sd: f64,
}

impl Moments {
    /// `None` if no value is present.
    pub fn of(values: &[f64], weights: Option<&[f64]>) -> Option<Self> {
        let low = values.iter().copied().fold(f64::INFINITY, f64::min);
        let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        if low > high {
            return None;
        }
        // Working in units of the largest value keeps squares from overflowing.
        let size = low.abs().max(high.abs());
        if high - low <= ROUNDING * size || size < f64::MIN_POSITIVE {
            return Some(Self { mean: low, sd: 0. });
        }
        let average = |f: &dyn Fn(f64) -> f64| {
            let (mut sum, mut total) = (0., 0.);
            for (row, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                let weight = weights.map_or(1., |weights| weights[row]);
                sum += weight * f(value / size);
                total += weight;
            }
            sum / total
        };
        let mean = average(&|value| value);
        let variance = average(&|value| (value - mean).powi(2));
        Some(Self { mean: (mean * size).clamp(low, high), sd: variance.sqrt() * size })
    }
}

/// Whether there are over two distinct values.
pub(super) fn is_continuous(values: &[f64]) -> bool {
    let mut present = values.iter().filter(|value| !value.is_nan());
    let first = present.next();
    let second = present.find(|&value| Some(value) != first);
    present.any(|value| Some(value) != first && Some(value) != second)
}

/// The levels that some row has.
pub(super) fn present_levels(labels: &Categorical) -> Vec<String> {
    labels.present().into_iter().map(String::from).collect()
}

/// The weighted share of each of `levels` codes, among the rows that have one of them.
pub(super) fn shares(codes: &[u32], levels: usize, weights: Option<&[f64]>) -> Vec<f64> {
    let mut sums = vec![0.; levels];
    for (row, &code) in codes.iter().enumerate() {
        if let Some(sum) = sums.get_mut(code as usize) {
            *sum += weights.map_or(1., |weights| weights[row]);
        }
    }
    let total: f64 = sums.iter().sum();
    sums.iter().map(|sum| sum / total).collect()
}

/// The position of the largest share. Of equal shares the last wins, as 0.5 rounds to 1.
pub(super) fn commonest(shares: &[f64]) -> Option<usize> {
    let largest = shares.iter().copied().fold(0., f64::max);
    shares.iter().rposition(|&share| share >= largest - 1e-12)
}

/// Labels as positions in a list that starts with the levels known from training.
pub(super) struct Aligned {
    pub codes: Vec<u32>,
    /// The known levels, then any others.
    pub levels: Vec<String>,
}

impl Aligned {
    pub fn new(labels: &Categorical, known: &[String]) -> Self {
        let mut levels = known.to_vec();
        let position = |level: &String| {
            find_name(known, level).unwrap_or_else(|| {
                levels.push(level.clone());
                levels.len() - 1
            }) as u32
        };
        let positions: Vec<u32> = labels.levels().iter().map(position).collect();
        let recode = |&code: &u32| positions.get(code as usize).copied().unwrap_or(code);
        Self { codes: labels.codes().iter().map(recode).collect(), levels }
    }

    pub fn into_labels(self) -> Categorical {
        Categorical::from_codes(self.codes, self.levels)
    }
}
