//! Training rows, binned once for all the trees of a fit.

use hte_core::{Error, Random, Result, require};
use rand::RngExt;
use rayon::prelude::*;

use super::bins::{Codes, Cuts, Feature, GAP, MAX_BINS, columns_per_task};
use super::bundle::Bundle;
use crate::FEWEST_PATIENTS;

/// The size of the sample that each tree of a forest is made from, among so many `units`.
///
/// Up to 32,768 that is all of them, and beyond it the geometric mean of that and their number. So
/// the trees keep getting finer, while the time and the model's size grow slowly.
pub fn tree_sample(units: usize) -> usize {
    units.min(units.saturating_mul(32_768).isqrt())
}

/// The rows that trees are grown on, without their outcome.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    /// The covariates, with NaN for a gap.
    pub columns: &'a [&'a [f64]],
    /// Sampling weights, none negative.
    pub weights: &'a [f64],
    /// Each row's patient, numbered from 0. The size of a leaf is counted in patients.
    pub patients: &'a [usize],
    /// What each row is drawn with, numbered from 0: its patient, or the patient's cluster.
    pub units: &'a [usize],
}

impl Rows<'_> {
    /// Checks that everything, the `outcomes` included, has one usable value a row.
    pub(super) fn check(&self, outcomes: &[&[f64]]) -> Result<()> {
        let n = self.weights.len();
        require((1..1 << 31).contains(&n), "the number of rows", "from 1 to 2³¹ − 1", n)?;
        let lengths = self.columns.iter().chain(outcomes).map(|values| values.len());
        for length in lengths.chain([self.patients.len(), self.units.len()]) {
            require(length == n, "the length of every array", &n.to_string(), length)?;
        }
        if self.patients.iter().chain(self.units).any(|&number| number >= n) {
            return Err(Error::Mismatch(
                "patients and units must be numbered below the number of rows".into(),
            ));
        }
        if outcomes.iter().any(|values| values.iter().any(|value| !value.is_finite())) {
            return Err(Error::Mismatch("outcomes, residuals and offsets must be finite".into()));
        }
        let total: f64 = self.weights.iter().sum();
        if self.weights.iter().any(|&weight| weight < 0.) || !total.is_normal() {
            return Err(Error::Mismatch(
                "weights must be finite, none negative and not all zero".into(),
            ));
        }
        Ok(())
    }
}

/// Binned rows with their weights, rescaled to mean 1.
pub(super) struct Training<'a> {
    pub cuts: Vec<Cuts>,
    pub codes: Codes,
    pub features: Vec<Feature>,
    pub bundles: Vec<Bundle>,
    /// Each feature's bundle, and its stride in that bundle's codes.
    pub places: Vec<(usize, usize)>,
    pub weights: Vec<f64>,
    /// Each row's share of its patient. Rows that add up to k come from k patients or more.
    pub shares: Vec<f64>,
    pub units: &'a [usize],
    pub unit_count: usize,
}

impl<'a> Training<'a> {
    /// Without `bins`, small cohorts get fewer: they cannot place a threshold finely anyway.
    pub(super) fn new(rows: &Rows<'a>, bins: Option<usize>, min_leaf: usize) -> Result<Self> {
        let n = rows.weights.len();
        let bins = bins.unwrap_or((n / 64).clamp(63, MAX_BINS));
        require((2..=MAX_BINS).contains(&bins), "bins", "from 2 to 255", bins)?;
        require(min_leaf > 0, "smallest_leaf", "at least 1", min_leaf)?;
        let cuts: Vec<Cuts> = (rows.columns.par_iter().with_min_len(columns_per_task(n)))
            .map(|values| Cuts::learn(values, bins, min_leaf.min(FEWEST_PATIENTS)))
            .collect();
        let codes = Codes::new(&cuts, rows.columns, 0..n);
        let feature = |(column, cuts): (usize, &Cuts)| {
            let lowest = if codes.column(column).contains(&GAP) { GAP } else { 1 };
            Feature { column, codes: (lowest, cuts.bins() as u8) }
        };
        let features: Vec<Feature> =
            cuts.iter().enumerate().map(feature).filter(|f| f.codes.0 < f.codes.1).collect();
        let (bundles, places) = Bundle::pack(&features, &codes, n);
        let mean_weight = rows.weights.iter().sum::<f64>() / n as f64;
        Ok(Self {
            weights: rows.weights.iter().map(|weight| weight / mean_weight).collect(),
            shares: shares(rows),
            units: rows.units,
            unit_count: rows.units.iter().max().map_or(0, |last| last + 1),
            cuts,
            codes,
            features,
            bundles,
            places,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.weights.len()
    }

    /// The weighted mean of one value a row.
    pub(super) fn mean(&self, values: &[f64]) -> f64 {
        values.iter().zip(&self.weights).map(|(value, weight)| value * weight).sum::<f64>()
            / self.len() as f64
    }

    /// How often each unit is drawn in a [`tree_sample`], with replacement.
    pub(super) fn bootstrap(&self, rng: &mut Random) -> Vec<u8> {
        let mut draws = vec![0_u8; self.unit_count];
        for _ in 0..tree_sample(self.unit_count) {
            let count = &mut draws[rng.random_range(0..self.unit_count as u32) as usize];
            *count = count.saturating_add(1);
        }
        draws
    }

    /// Marks with 1 a random `share` of the units that `among` marks, and at least one of them.
    pub(super) fn subsample(&self, among: &[u8], share: f64, rng: &mut Random) -> Vec<u8> {
        let mut left = among.iter().filter(|&&mark| mark > 0).count() as u64;
        let mut wanted = ((left as f64 * share).round() as u64).max(1).min(left);
        // Each unit is taken with probability wanted / left. Unlike a shuffle, that reads in order.
        let mut chances = [0_u32; 256];
        let mut draws = Vec::with_capacity(among.len());
        for among in among.chunks(chances.len()) {
            rng.fill(&mut chances[..among.len()]);
            draws.extend(among.iter().zip(&chances).map(|(&mark, &chance)| {
                let taken = (mark > 0) & ((u64::from(chance) * left) >> 32 < wanted);
                (left, wanted) = (left - u64::from(mark > 0), wanted - u64::from(taken));
                u8::from(taken)
            }));
        }
        draws
    }

    /// The rows of the units that were drawn, in order.
    pub(super) fn rows_of(&self, draws: &[u8]) -> Vec<u32> {
        let mut rows = Vec::new();
        select(&mut rows, self.units.iter().map(|&unit| draws[unit] > 0));
        rows
    }

    /// The rows of the units that were drawn, and those of the others.
    pub(super) fn parted(&self, draws: &[u8]) -> [Vec<u32>; 2] {
        let (mut parts, mut drawn) = ([vec![0; self.len()], vec![0; self.len()]], 0);
        for (row, &unit) in self.units.iter().enumerate() {
            (parts[0][drawn], parts[1][row - drawn]) = (row as u32, row as u32);
            drawn += usize::from(draws[unit] > 0);
        }
        parts[0].truncate(drawn);
        parts[1].truncate(self.len() - drawn);
        parts
    }
}

/// The units that were not drawn.
pub(super) fn others(draws: &[u8]) -> Vec<u8> {
    draws.iter().map(|&count| u8::from(count == 0)).collect()
}

/// Sets `positions` to where `chosen` holds, without a branch that chance would decide.
pub(super) fn select(positions: &mut Vec<u32>, chosen: impl ExactSizeIterator<Item = bool>) {
    positions.resize(chosen.len(), 0);
    let mut count = 0;
    for (position, chosen) in chosen.enumerate() {
        positions[count] = position as u32;
        count += usize::from(chosen);
    }
    positions.truncate(count);
}

/// One over each patient's number of rows, rounded up to a binary fraction so that sums are exact.
fn shares(rows: &Rows) -> Vec<f64> {
    const STEPS: f64 = (1 << 26) as f64;
    let mut copies = vec![0.; rows.patients.len()];
    for &patient in rows.patients {
        copies[patient] += 1.;
    }
    rows.patients.iter().map(|&patient| (STEPS / copies[patient]).ceil() / STEPS).collect()
}

/// The largest magnitude among `values`, or 1 if all are zero. Dividing by it keeps squares finite.
pub(super) fn magnitude(values: impl Iterator<Item = f64>) -> f64 {
    let largest = values.fold(0., |largest: f64, value| largest.max(value.abs()));
    if largest.is_normal() { largest } else { 1. }
}

#[cfg(test)]
mod tests {
    use hte_core::Seed;

    use super::*;

    #[test]
    fn a_subsample_has_its_exact_size_and_favours_nobody() {
        let numbers: Vec<usize> = (0..600).collect();
        let rows = Rows { columns: &[], weights: &[1.; 600], patients: &numbers, units: &numbers };
        let (training, mut rng) = (Training::new(&rows, None, 1).unwrap(), Seed(1).rng());
        let among: Vec<u8> = (0..600).map(|unit| u8::from(unit % 3 > 0)).collect();
        let mut counts = [0; 600];
        for _ in 0..2000 {
            let [drawn, rest] = training.parted(&training.subsample(&among, 0.25, &mut rng));
            assert_eq!((drawn.len(), rest.len()), (100, 500));
            drawn.iter().for_each(|&row| counts[row as usize] += 1);
        }
        // A count has a mean of 500 and a standard deviation of 19.
        let fair = |(count, mark): (&i32, &u8)| (count - 500 * i32::from(*mark)).abs() < 90;
        assert!(counts.iter().zip(&among).all(fair) && counts.iter().step_by(3).all(|&c| c == 0));
    }
}
