//! Searching one column at a time for patients who are nearly all in one arm.

use hte_core::{Categorical, Cohort, Column, Result, list, significant};
use hte_solve::is_continuous;
use rayon::prelude::*;

use super::assigned_by_cluster;

/// A region lacks an arm if it has under this part of its share of that arm.
pub(super) const SCARCE: f64 = 0.02;
/// Where ten patients are expected, chance gives none once in 20,000 times.
const FEWEST_EXPECTED: f64 = 10.;

/// Rows that one column picks out, and that all but lack one arm.
pub(crate) struct Region {
    /// The end of "the patients …".
    pub label: String,
    pub rows: Vec<usize>,
    /// The arm that it lacks.
    pub lacks: bool,
    /// Whether the propensities expect far more of that arm here, as a smooth model of a sharp rule does.
    pub missed: bool,
}

pub(super) struct Search<'a> {
    cohort: &'a Cohort,
    treated: &'a [bool],
    e: &'a [f64],
    share: f64,
    /// Each row's patient or cluster. Its further rows are no further evidence.
    units: Vec<usize>,
}

/// The units of one arm in some rows.
struct Count {
    found: usize,
    /// By the arm's share of the cohort.
    due: f64,
    /// By the propensities.
    modelled: f64,
}

impl<'a> Search<'a> {
    /// In `cohort`, whose fitted propensities are `e`.
    pub(super) fn new(cohort: &'a Cohort, e: &'a [f64]) -> Result<Self> {
        let treated = cohort.treated()?;
        let share = treated.iter().filter(|&&arm| arm).count() as f64 / cohort.len() as f64;
        let (units, _) =
            if assigned_by_cluster(cohort)? { cohort.units() } else { cohort.patients() };
        Ok(Self { cohort, treated, e, share, units })
    }

    /// The one-armed levels, ends and gaps of every covariate.
    pub(super) fn among_covariates(&self) -> Result<Vec<Region>> {
        let covariates = self.cohort.covariates();
        let search = |name: &String| Ok(self.in_column(name, &covariates.column(name)?));
        let regions: Vec<_> = covariates.names().par_iter().map(search).collect::<Result<_>>()?;
        Ok(regions.into_iter().flatten().collect())
    }

    /// The one-armed ends of the propensities. They find a corner of several covariates that a
    /// flexible model has seen, even if it has shrunk the propensities there.
    pub(super) fn among_propensities(&self) -> Vec<Region> {
        self.ends("propensity", self.e)
    }

    fn in_column(&self, name: &str, column: &Column) -> Vec<Region> {
        let mut regions = match column {
            Column::Numeric(values) if is_continuous(values) => {
                self.ends(&format!("{name:?}"), values)
            }
            _ => self.levels(name, &column.to_categorical()),
        };
        let rows: Vec<usize> = (0..column.len()).filter(|&row| column.is_gap(row)).collect();
        if let Some(arm) = self.lacking(&rows) {
            regions.push(self.region(format!("with no value of {name:?}"), rows, arm));
        }
        regions
    }

    fn region(&self, label: String, rows: Vec<usize>, lacks: bool) -> Region {
        let Count { found, due, modelled } = self.count(&rows, lacks);
        Region { label, rows, lacks, missed: is_scarce(found, due, modelled) }
    }

    /// For each arm, all the levels that lack it, as one region.
    fn levels(&self, name: &str, labels: &Categorical) -> Vec<Region> {
        let mut by_arm = [vec![], vec![]];
        for (level, rows) in labels.partition() {
            if let Some(arm) = self.lacking(&rows) {
                by_arm[usize::from(arm)].push((level, rows));
            }
        }
        let join = |(levels, arm): (Vec<(&str, Vec<usize>)>, bool)| {
            let label = format!("whose {name:?} is {}", list(levels.iter().map(|level| level.0)));
            self.region(label, levels.into_iter().flat_map(|level| level.1).collect(), arm)
        };
        let lacking = by_arm.into_iter().zip([false, true]);
        lacking.filter(|(levels, _)| !levels.is_empty()).map(join).collect()
    }

    /// The arm that `rows` lack, if there is one.
    fn lacking(&self, rows: &[usize]) -> Option<bool> {
        [false, true].into_iter().find(|&arm| {
            let Count { found, due, .. } = self.count(rows, arm);
            is_scarce(found, due, due)
        })
    }

    fn count(&self, rows: &[usize], arm: bool) -> Count {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|&row| (self.units[row], self.treated[row]));
        rows.dedup_by_key(|row| (self.units[*row], self.treated[*row]));
        Count {
            found: rows.iter().filter(|&&row| self.treated[row] == arm).count(),
            due: chance(arm, self.share) * rows.len() as f64,
            modelled: rows.iter().map(|&row| chance(arm, self.e[row])).sum(),
        }
    }

    /// The longest run from each end of `values` that lacks an arm.
    fn ends(&self, name: &str, values: &[f64]) -> Vec<Region> {
        let mut order: Vec<usize> = (0..values.len()).filter(|&r| !values[r].is_nan()).collect();
        order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut regions = vec![];
        for side in ["at most", "at least"] {
            for arm in [false, true] {
                let rows = &order[..self.run(&order, values, arm)];
                if let Some(&last) = rows.last() {
                    let label = format!("whose {name} is {side} {}", significant(values[last], 4));
                    regions.push(self.region(label, rows.to_vec(), arm));
                }
            }
            order.reverse();
        }
        regions
    }

    /// The length of the longest start of `order` that lacks `arm`, and ends on the other arm.
    fn run(&self, order: &[usize], values: &[f64], arm: bool) -> usize {
        // The rows, the units, those of `arm` and the model's count of them, up to each distinct value.
        let (mut length, mut size, mut found, mut modelled) = (0, 0, 0, 0.);
        let (mut starts, mut seen) = (vec![], vec![[false; 2]; self.units.len()]);
        for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
            length += tied.len();
            for &row in tied {
                let treated = self.treated[row];
                if !std::mem::replace(&mut seen[self.units[row]][usize::from(treated)], true) {
                    size += 1;
                    found += usize::from(treated == arm);
                    modelled += chance(arm, self.e[row]);
                }
            }
            starts.push((length, size, found, modelled));
        }

        let (mut longest, mut clearest, mut twice) = (0, 0., 0);
        for &(length, size, found, modelled) in &starts {
            while twice + 1 < starts.len() && starts[twice + 1].1 <= 2 * size {
                twice += 1;
            }
            let (due, beside) = (chance(arm, self.share) * size as f64, starts[twice].2 - found);
            // Any confounder has few of one arm at its ends, so a short run counts only if the
            // propensity model expects more there, or as many patients beside it have far more.
            let scarce = is_scarce(found, due, modelled.max(due / 10.).max(beside as f64 / 2.5));
            // This peaks where the arm stops being scarce, which is the cut-off to report.
            let clarity = due - 10. * found as f64;
            if scarce && clarity > clearest {
                (longest, clearest) = (length, clarity);
            }
        }
        longest
    }
}

fn chance(arm: bool, e: f64) -> f64 {
    if arm { e } else { 1. - e }
}

/// Whether `found` patients are far fewer than `due` by the cohort's share, and than `expected`.
fn is_scarce(found: usize, due: f64, expected: f64) -> bool {
    found as f64 <= SCARCE * due && expected >= FEWEST_EXPECTED + 3. * found as f64
}
