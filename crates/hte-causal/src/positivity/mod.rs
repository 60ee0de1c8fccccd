//! Finding the patients who have nobody like them in the other arm, as far as a target needs them.

mod bounds;
mod regions;
pub(crate) mod words;

use hte_core::{Cohort, Context, Result};

pub use bounds::bound_propensities;
pub(crate) use bounds::{Bounds, trimmed_by_variance};
pub(crate) use regions::Region;

use crate::Target;
use regions::Search;

/// The share of the target whose propensities may be beyond the [`Bounds`].
const MOST_EXTREME: f64 = 0.1;
/// The share of the target from which a one-armed region stops a study. A smaller one is noted.
const LARGE_REGION: f64 = 0.05;
/// The fewest patients of each arm who must have their like in the other, for any target.
const FEWEST_SHARED: usize = 5;

/// A violation of positivity: the rows without overlap, and who they are in words.
pub(crate) struct Violation {
    pub rows: Vec<bool>,
    pub who: String,
}

/// Where a cohort lacks an arm, given its fitted propensities.
pub(crate) struct Positivity<'a> {
    cohort: &'a Cohort,
    treated: &'a [bool],
    e: &'a [f64],
    pub target: Target,
    /// The one-armed regions of single covariates.
    regions: Vec<Region>,
    /// The one-armed ends of the propensities.
    ends: Vec<Region>,
}

impl<'a> Positivity<'a> {
    /// Searches the covariates of `cohort`, and its propensities `e`.
    pub(crate) fn new(cohort: &'a Cohort, e: &'a [f64], target: Target) -> Result<Self> {
        let search = Search::new(cohort, e)?;
        let (regions, ends) = (search.among_covariates()?, search.among_propensities());
        Ok(Self { cohort, treated: cohort.treated()?, e, target, regions, ends })
    }

    /// The largest one-armed region that the propensities smooth over, among those that `keep` accepts.
    pub(crate) fn missed(&self, keep: impl Fn(&Region) -> bool) -> Option<&Region> {
        let missed = self.regions.iter().filter(|region| region.missed && keep(region));
        missed.max_by_key(|region| region.rows.len())
    }

    /// A one-armed region of one covariate that is, all but a tenth, the rows that trimming removes. It
    /// says more plainly who they are.
    pub(crate) fn trimmed_region(&self) -> Result<Option<&Region>> {
        let trimmed = trimmed_by_variance(self.cohort, self.e, self.target)?;
        let matches = |region: &&Region| {
            let shared = region.rows.iter().filter(|&&row| trimmed[row]).count();
            10 * shared >= 9 * region.rows.len().max(picked(&trimmed).len())
        };
        Ok(self.regions.iter().find(matches))
    }

    /// What stops an estimate of the target's effect, if anything does.
    ///
    /// The covariates come first, since they name a sharp rule such as "nobody over 80 is treated".
    pub(crate) fn violation(&self) -> Result<Option<Violation>> {
        if self.target == Target::Overlap {
            return Ok(self.separation());
        }
        if let Some(region) = self.largest_needed().filter(|own| self.is_large(&own.rows)) {
            let who = words::one_armed(self.cohort, region)?;
            return Ok(Some(Violation { rows: mask(self.e.len(), &region.rows), who }));
        }

        let extreme = self.extreme()?;
        let rows = extreme.concat();
        if self.share_of_target(&rows) > MOST_EXTREME {
            let sides = [false, true].into_iter().zip(&extreme).filter(|side| !side.1.is_empty());
            let who = sides.map(|(lack, rows)| words::all_but_certain(self.cohort, rows, lack));
            return self.violated_by(&rows, who);
        }

        let ends = || self.ends.iter().filter(|end| self.target.needs(end.lacks));
        let rows: Vec<usize> = ends().flat_map(|end| end.rows.clone()).collect();
        if self.is_large(&rows) {
            return self
                .violated_by(&rows, ends().map(|end| words::one_armed_end(self.cohort, end)));
        }
        Ok(None)
    }

    /// Notes what the target lacks short of a violation.
    pub(crate) fn note_thin_overlap(&self, cx: &Context) -> Result<()> {
        if let Some(region) = self.largest_needed() {
            let who = words::one_armed(self.cohort, region)?;
            cx.note(format!("overlap is thin: {who}, so their benefit is extrapolated"));
        }
        let moved = self.extreme()?.concat().len();
        if moved > 0 {
            let Bounds { low, high } = Bounds::of(self.cohort, self.target)?;
            cx.note(format!(
                "overlap is thin: {moved} of {} propensities lay outside {low:.4} to {high:.4}, \
                 and were moved to those bounds",
                self.e.len()
            ));
        }
        Ok(())
    }

    /// For each arm that the target does not need everywhere, the most patients who lack it, in words.
    pub(crate) fn outside_target(&self) -> Result<Vec<String>> {
        let mut found = vec![];
        for arm in [true, false].into_iter().filter(|&arm| !self.target.needs(arm)) {
            let largest = |regions: &'_ [Region]| {
                let lacking = (0..regions.len()).filter(|&at| regions[at].lacks == arm);
                lacking.map(|at| (regions[at].rows.len(), at)).max()
            };
            // One covariate is the plainer description, if it names most of them.
            match (largest(&self.regions), largest(&self.ends)) {
                (Some((named, at)), end) if end.is_none_or(|(all, _)| 4 * named >= 3 * all) => {
                    found.push(words::one_armed(self.cohort, &self.regions[at])?);
                }
                (_, Some((_, at))) => {
                    found.push(words::one_armed_end(self.cohort, &self.ends[at])?)
                }
                _ => {}
            }
        }
        Ok(found)
    }

    fn violated_by(
        &self,
        rows: &[usize],
        who: impl Iterator<Item = Result<String>>,
    ) -> Result<Option<Violation>> {
        let who = who.collect::<Result<Vec<_>>>()?.join(", and ");
        Ok(Some(Violation { rows: mask(self.e.len(), rows), who }))
    }

    /// A violation unless some patients of each arm lie within the other arm's propensities, and in
    /// no one-armed region.
    fn separation(&self) -> Option<Violation> {
        let mut shared = vec![true; self.e.len()];
        for region in self.regions.iter().chain(&self.ends) {
            region.rows.iter().for_each(|&row| shared[row] = false);
        }
        let in_arm = |arm: bool| {
            let shared = &shared;
            (0..self.e.len()).filter(move |&row| shared[row] && self.treated[row] == arm)
        };
        let least_treated = in_arm(true).map(|row| self.e[row]).fold(f64::MAX, f64::min);
        let greatest_control = in_arm(false).map(|row| self.e[row]).fold(f64::MIN, f64::max);
        let treated = in_arm(true).filter(|&row| self.e[row] <= greatest_control);
        let controls = in_arm(false).filter(|&row| self.e[row] >= least_treated);

        let fewest = patients(self.cohort, treated).min(patients(self.cohort, controls));
        (fewest < FEWEST_SHARED).then(|| Violation {
            rows: vec![true; self.e.len()],
            who: "the covariates tell the arm of nearly every patient".into(),
        })
    }

    /// The region that holds most of the target, among those that lack an arm that it needs.
    fn largest_needed(&self) -> Option<&Region> {
        let needed = self.regions.iter().filter(|region| self.target.needs(region.lacks));
        needed.max_by_key(|region| region.rows.iter().filter(|&&row| self.in_target(row)).count())
    }

    /// The rows beyond the bounds that the target needs: those that lack controls, then treated patients.
    fn extreme(&self) -> Result<[Vec<usize>; 2]> {
        let bounds = Bounds::of(self.cohort, self.target)?;
        Ok([false, true].map(|arm| {
            let lacks = |&row: &usize| bounds.lacking(self.e[row]) == Some(arm);
            (0..self.e.len()).filter(|_| self.target.needs(arm)).filter(lacks).collect()
        }))
    }

    fn in_target(&self, row: usize) -> bool {
        self.target != Target::Treated || self.treated[row]
    }

    fn share_of_target(&self, rows: &[usize]) -> f64 {
        let among = patients(self.cohort, rows.iter().copied().filter(|&row| self.in_target(row)));
        let all = patients(self.cohort, (0..self.e.len()).filter(|&row| self.in_target(row)));
        among as f64 / all as f64
    }

    fn is_large(&self, rows: &[usize]) -> bool {
        self.share_of_target(rows) >= LARGE_REGION
    }
}

/// Whether most clusters received one treatment as a whole. If they mix the arms, it was chosen
/// patient by patient.
pub(crate) fn assigned_by_cluster(cohort: &Cohort) -> Result<bool> {
    let arms = cohort.unit_arms()?;
    Ok(cohort.clusters().is_some() && 5 * arms.iter().flatten().count() >= 4 * arms.len())
}

/// The number of patients that `rows` are of.
fn patients(cohort: &Cohort, rows: impl Iterator<Item = usize>) -> usize {
    cohort.subset(&rows.collect::<Vec<_>>()).patients().1
}

/// Whether each of `len` rows is among `rows`.
pub(crate) fn mask(len: usize, rows: &[usize]) -> Vec<bool> {
    let mut mask = vec![false; len];
    rows.iter().for_each(|&row| mask[row] = true);
    mask
}

/// The rows that `mask` holds.
pub(crate) fn picked(mask: &[bool]) -> Vec<usize> {
    (0..mask.len()).filter(|&row| mask[row]).collect()
}
