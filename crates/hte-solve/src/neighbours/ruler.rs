//! Exact distances in `f64`, the same on every processor.

use super::{Axis, Metric};

/// Axes are summed in this many interleaved parts, which the compiler vectorises.
const LANES: usize = 4;

pub(super) type Lanes = [f64; LANES];

/// The rows one after the other, padded with gaps to whole [`Lanes`].
///
/// Each axis adds min((difference × factor)², cap), which covers both metrics without a branch.
#[derive(Debug, Clone)]
pub(super) struct Ruler {
    axes: usize,
    rows: Vec<Lanes>,
    factors: Vec<Lanes>,
    caps: Vec<Lanes>,
}

/// Appends `values` to `lanes`, and pads them with gaps.
pub(super) fn extend(lanes: &mut Vec<Lanes>, mut values: impl ExactSizeIterator<Item = f64>) {
    let count = values.len().div_ceil(LANES);
    lanes.extend((0..count).map(|_| std::array::from_fn(|_| values.next().unwrap_or(f64::NAN))));
}

impl Ruler {
    pub(super) fn new(len: usize, axes: &[Axis]) -> Self {
        let mut rows = Vec::with_capacity(len * axes.len().div_ceil(LANES));
        (0..len).for_each(|row| extend(&mut rows, axes.iter().map(|axis| axis.values[row])));
        let factor_and_cap = |axis: &Axis| match axis.metric {
            Metric::Scaled { scale, .. } => (scale.recip().min(f64::MAX), f64::INFINITY),
            Metric::Mismatch(cost) => (2. * cost.sqrt(), cost),
        };
        let (mut factors, mut caps) = (vec![], vec![]);
        extend(&mut factors, axes.iter().map(|axis| factor_and_cap(axis).0));
        extend(&mut caps, axes.iter().map(|axis| factor_and_cap(axis).1));
        Self { axes: axes.len(), rows, factors, caps }
    }

    /// The squared distance from `query` to `row`, or NaN if they share no axis.
    #[inline(always)]
    pub(super) fn measure(&self, query: &[Lanes], row: usize) -> f64 {
        let own = &self.rows[row * query.len()..][..query.len()];
        let (mut sums, mut shared) = ([0.; LANES], [0.; LANES]);
        for (((query, own), factors), caps) in
            query.iter().zip(own).zip(&self.factors).zip(&self.caps)
        {
            for lane in 0..LANES {
                let part = ((query[lane] - own[lane]) * factors[lane]).powi(2);
                // Written as comparisons that a gap fails, these are single instructions.
                let present = if part > 0. { part } else { 0. };
                sums[lane] += if present > caps[lane] { caps[lane] } else { present };
                shared[lane] += if part >= 0. { 1. } else { 0. };
            }
        }
        sums.iter().sum::<f64>() * (self.axes as f64 / shared.iter().sum::<f64>())
    }
}
