//! Columns as one byte a value: 0 for a gap, and from 1 up the number of the value's bin.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Quantiles, differ};

/// The code of a gap.
pub(super) const GAP: u8 = 0;

/// The most bins that a column can have, since a byte also holds the gap.
pub(super) const MAX_BINS: usize = 255;

/// The rising thresholds between the bins of one column. A value equal to one falls below it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cuts(Vec<f64>);

impl Cuts {
    /// Cuts `values` into at most `bins` bins, up to 255, of at least `least` values.
    ///
    /// Bins follow the ranks, and are narrower in the tails, where values lie further apart. Values
    /// that differ by rounding alone share a bin.
    pub fn learn(values: &[f64], bins: usize, least: usize) -> Self {
        let Some(quantiles) = Quantiles::of(values) else { return Self::default() };
        let sorted = quantiles.sorted();
        let (n, bins) = (sorted.len(), bins.min(MAX_BINS));
        // Centring a column or taking a difference leaves rounding that is large beside the value
        // itself, so a step must also count beside the column's spread.
        let negligible = 1e-10 * quantiles.at(0.95) - 1e-10 * quantiles.at(0.05);
        let is_step = |&rank: &usize| {
            let (below, above) = (sorted[rank - 1], sorted[rank]);
            above - below > negligible && differ(below, above)
        };
        let steps: Vec<usize> = (1..n).filter(is_step).collect();
        let bin_at = |rank: usize| {
            let share = rank as f64 / n as f64;
            ((1. + share.sqrt() - (1. - share).sqrt()) / 2. * bins as f64) as usize
        };
        let (mut cuts, mut last, mut last_bin) = (Vec::new(), 0, 0);
        for &rank in &steps {
            let due = steps.len() < bins || bin_at(rank) > last_bin;
            if due && rank - last >= least && n - rank >= least {
                cuts.push(round_between(sorted[rank - 1], sorted[rank]));
                (last, last_bin) = (rank, bin_at(rank));
            }
        }
        Self(cuts)
    }

    /// The number of bins, which is also the highest code.
    pub(super) fn bins(&self) -> usize {
        self.0.len() + 1
    }

    /// The thresholds, rising.
    pub fn thresholds(&self) -> &[f64] {
        &self.0
    }

    pub(super) fn is_valid(&self) -> bool {
        self.bins() <= MAX_BINS && self.0.is_sorted_by(|a, b| a < b)
    }

    /// 0 for a gap (NaN), and from 1 up the number of the bin.
    #[inline]
    pub fn code(&self, value: f64) -> u8 {
        if value.is_nan() { GAP } else { 1 + self.0.partition_point(|&cut| cut < value) as u8 }
    }
}

/// A number with few digits well inside `low..high`, from which neither end can be worked out.
fn round_between(low: f64, high: f64) -> f64 {
    let (middle, half) = (low / 2. + high / 2., high / 2. - low / 2.);
    let digits = -(half.log10().floor().max(-300.) as i32);
    let power = 10_f64.powi(digits.abs());
    let round = if digits > 0 {
        (middle * power).round() / power
    } else {
        (middle / power).round() * power
    };
    // Neighbouring floats have nothing between them.
    [round, middle].into_iter().find(|&cut| low < cut && cut < high).unwrap_or(low.max(f64::MIN))
}

/// A column that can be split.
pub(super) struct Feature {
    pub column: usize,
    /// The lowest and highest code in the column.
    pub codes: (u8, u8),
}

/// The codes of some rows, column by column.
pub(super) struct Codes(Vec<Vec<u8>>);

impl Codes {
    pub(super) fn new(cuts: &[Cuts], columns: &[&[f64]], rows: Range<usize>) -> Self {
        let code = |(cuts, values): (&Cuts, &&[f64])| {
            values[rows.clone()].iter().map(|&value| cuts.code(value)).collect()
        };
        Self(
            cuts.par_iter()
                .zip(columns)
                .with_min_len(columns_per_task(rows.len()))
                .map(code)
                .collect(),
        )
    }

    #[inline]
    pub(super) fn column(&self, column: usize) -> &[u8] {
        &self.0[column]
    }
}

/// How many columns of `rows` rows make a task that is worth handing to another thread.
pub(super) fn columns_per_task(rows: usize) -> usize {
    (16_384 / rows.max(1)).max(1)
}
