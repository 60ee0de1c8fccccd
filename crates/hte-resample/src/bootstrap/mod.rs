//! The bootstrap, which draws patients with all their rows.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hte_core::{Cohort, Context, Error, Estimate, Result, Undefined, require};
use hte_solve::Quantiles;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The most resamples that a bootstrap takes.
const MOST_RESAMPLES: usize = 1_000_000;

/// Above this share of undefined resamples, the rest no longer stand for the whole.
const MOST_UNDEFINED: f64 = 0.2;

/// Settings of the bootstrap: by default 1,000 resamples of the cohort's [units](Cohort::units).
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Seed};
/// use hte_resample::Bootstrap;
///
/// let cohort = Cohort::adverse(Frame::empty(100), (0..100).map(f64::from))?;
/// let mean = |rows: &[usize]| Ok(rows.iter().map(|&row| cohort.y()[row]).sum::<f64>() / 100.);
/// let estimate = Bootstrap::default().estimate(&cohort, &Context::new(Seed(1)), mean)?;
/// assert_eq!(estimate.value()?, 49.5);
/// assert!(estimate.covers(45.)? && !estimate.covers(40.)?);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bootstrap {
    resamples: usize,
    by_arm: bool,
    by_outcome: bool,
    by_group: bool,
    clustered: bool,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self::new(1000)
    }
}

impl Bootstrap {
    /// A bootstrap of 1 to 1,000,000 resamples.
    pub const fn new(resamples: usize) -> Self {
        Self { resamples, by_arm: false, by_outcome: false, by_group: false, clustered: false }
    }

    /// Draws within each arm. Strata can be combined, and a unit is in that of its first row.
    pub fn by_arm(self) -> Self {
        Self { by_arm: true, ..self }
    }

    /// Draws events and non-events apart.
    pub fn by_outcome(self) -> Self {
        Self { by_outcome: true, ..self }
    }

    /// Draws within each trial or site.
    pub fn by_group(self) -> Self {
        Self { by_group: true, ..self }
    }

    /// Draws whole trials or sites, so that intervals speak of new ones.
    pub fn clustered(self) -> Self {
        Self { clustered: true, ..self }
    }

    /// A `statistic` of the cohort's rows, with its [percentile interval](percentile_interval).
    ///
    /// The statistic gets each row as often as it was drawn. If it fails on the cohort itself that
    /// is an error; a resample on which it fails, or is not finite, counts as undefined.
    pub fn estimate(
        &self,
        cohort: &Cohort,
        cx: &Context,
        statistic: impl Fn(&[usize]) -> Result<f64> + Sync,
    ) -> Result<Estimate> {
        let resamples = self.resamples(cohort, cx)?;
        let value = statistic(&(0..cohort.len()).collect::<Vec<_>>())?;
        let replicates = resamples.map(|counts| statistic(&drawn_rows(counts)).ok())?;
        Ok(percentile_interval(Ok(value), replicates))
    }

    /// The resamples of `cohort`, which the seed of `cx` fixes.
    pub fn resamples(&self, cohort: &Cohort, cx: &Context) -> Result<Resamples> {
        let count = self.resamples;
        require((1..=MOST_RESAMPLES).contains(&count), "resamples", "1 to 1,000,000", count)?;
        let groups = (self.clustered || self.by_group).then(|| {
            cohort
                .groups()
                .ok_or_else(|| Error::setting("this bootstrap", "needs a cohort with groups"))
        });
        let groups = groups.transpose()?.map(|groups| groups.codes());
        let arms = self.by_arm.then(|| cohort.treated()).transpose()?;
        if self.by_outcome && !cohort.outcome().binary {
            return Err(Error::setting("a bootstrap by outcome", "needs a binary outcome"));
        }
        let units = match groups {
            Some(codes) if self.clustered => codes.iter().map(|&code| code as usize).collect(),
            _ => cohort.units().0,
        };
        let mut seen = vec![false; units.iter().max().map_or(0, |last| last + 1)];
        let mut strata = BTreeMap::<_, Vec<u32>>::new();
        for (row, &unit) in units.iter().enumerate() {
            if !std::mem::replace(&mut seen[unit], true) {
                let group = groups.filter(|_| self.by_group).map(|codes| codes[row]);
                let event = self.by_outcome && cohort.y()[row] == 1.;
                let stratum = (group, arms.map(|arms| arms[row]), event);
                strata.entry(stratum).or_default().push(unit as u32);
            }
        }
        if strata.values().all(|stratum| stratum.len() < 2) {
            return Err(Error::TooFew(
                "a bootstrap needs two or more patients or clusters to draw".into(),
            ));
        }
        let strata = strata.into_values().collect();
        Ok(Resamples { count, units, unit_count: seen.len(), strata, cx: cx.child("bootstrap") })
    }
}

/// The resamples of one cohort. None is stored: each is drawn afresh from its own seed.
#[derive(Clone)]
pub struct Resamples {
    count: usize,
    units: Vec<usize>,
    unit_count: usize,
    strata: Vec<Vec<u32>>,
    cx: Context,
}

impl Resamples {
    /// The number of resamples.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The unit that each row is drawn with, and a bound on the units' numbers.
    pub fn units(&self) -> (&[usize], usize) {
        (&self.units, self.unit_count)
    }

    /// How often resample `index` holds each [unit](Self::units).
    ///
    /// They are bytes, so that a million fit in the cache. A unit is drawn once on average, and in
    /// practice never 256 times.
    pub fn tallies(&self, index: usize) -> Vec<u8> {
        // Drawing is much of the cost of a fast metric, so the generator is a light one, and each of
        // its words gives two draws.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.cx.seed().nth(index).0);
        let mut tallies = vec![0_u8; self.unit_count];
        for stratum in &self.strata {
            let size = stratum.len();
            let mut draw = |bits: u32| {
                let place = ((u64::from(bits) * size as u64) >> 32) as usize;
                let unit = if size == self.unit_count { place } else { stratum[place] as usize };
                tallies[unit] = tallies[unit].wrapping_add(1);
            };
            for _ in 0..size / 2 {
                let bits = rng.next_u64();
                draw(bits as u32);
                draw((bits >> 32) as u32);
            }
            if size % 2 == 1 {
                draw(rng.next_u32());
            }
        }
        tallies
    }

    /// How often resample `index` holds each row of the cohort.
    fn counts(&self, index: usize) -> Vec<u32> {
        let tallies = self.tallies(index);
        self.units.iter().map(|&unit| tallies[unit].into()).collect()
    }

    /// The rows of resample `index` in rising order, each as often as it was drawn.
    pub fn rows(&self, index: usize) -> Vec<usize> {
        drawn_rows(&self.counts(index))
    }

    /// Applies `work` to how often each row was drawn, for every resample in parallel. Results keep
    /// their order.
    pub fn map<T: Send>(&self, work: impl Fn(&[u32]) -> T + Sync) -> Result<Vec<T>> {
        let one = |index| self.cx.check().map(|()| work(&self.counts(index)));
        (0..self.count).into_par_iter().map(one).collect()
    }
}

/// Each row as often as `counts` says, in rising order.
pub fn drawn_rows(counts: &[u32]) -> Vec<usize> {
    let copies = |(row, &count): (usize, &u32)| std::iter::repeat_n(row, count as usize);
    counts.iter().enumerate().flat_map(copies).collect()
}

/// A `value` with the 2.5th and 97.5th percentiles of its `replicates`, and their standard deviation.
///
/// Replicates that are absent or not finite are counted as undefined. The interval comes from the
/// rest, unless over a fifth are undefined, or all have the same value other than 0: a perfect ranking
/// stays perfect in every resample, however few its patients.
pub fn percentile_interval(
    value: Result<f64, Undefined>,
    replicates: impl IntoIterator<Item = Option<f64>>,
) -> Estimate {
    let value = match value {
        Ok(value) => value,
        Err(undefined) => return undefined.into(),
    };
    let replicates: Vec<_> = replicates.into_iter().collect();
    let defined: Vec<f64> = replicates.iter().filter_map(|r| r.filter(|r| r.is_finite())).collect();
    let (total, undefined) = (replicates.len(), replicates.len() - defined.len());
    let estimate = match Quantiles::of(&defined) {
        _ if undefined as f64 > MOST_UNDEFINED * total as f64 => Estimate::point(value)
            .without_interval(format!("{undefined} of {total} resamples are undefined")),
        // A difference that is 0 in every resample, as between equal scores, is exactly that.
        Some(_) if defined.len() > 1 && value != 0. && defined.iter().all(|&own| own == value) => {
            Estimate::point(value).without_interval("every resample gave the same value")
        }
        Some(sorted) if defined.len() > 1 => {
            let mean = defined.iter().sum::<f64>() / defined.len() as f64;
            let squares: f64 = defined.iter().map(|replicate| (replicate - mean).powi(2)).sum();
            Estimate::between(value, sorted.at(0.025), sorted.at(0.975))
                .with_se((squares / (defined.len() - 1) as f64).sqrt())
        }
        _ => Estimate::point(value).without_interval("there are too few resamples"),
    };
    estimate.with_undefined_resamples(undefined)
}
