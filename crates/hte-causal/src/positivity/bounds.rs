//! The limits that keep a few patients from carrying an estimate.

use hte_core::{Cohort, Result};

use super::regions::SCARCE;
use crate::Target;
use crate::weights::treated_share;

/// The least chance of an arm that no weight is divided by, as a part of that arm's share. It only
/// keeps the chance above 0.
const NEGLIGIBLE: f64 = 1e-6;

/// The propensities beyond which a patient's chance of an arm is under a fiftieth of that arm's share.
///
/// Each bound follows the share of its own arm. So a rare treatment is not taken for a lack of
/// overlap, and the controls who are most like its patients keep their weight.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    /// The bounds that `target` needs. On a side where its weights do not grow, there is next to none.
    pub(crate) fn of(cohort: &Cohort, target: Target) -> Result<Self> {
        let share = treated_share(cohort)?;
        let least = |arm: bool, share: f64| {
            (share * if target.needs(arm) { SCARCE } else { NEGLIGIBLE }).max(1e-14)
        };
        Ok(Self { low: least(true, share), high: 1. - least(false, 1. - share) })
    }

    /// The arm that a patient with the propensity `e` has too little chance of, if there is one.
    pub(super) fn lacking(self, e: f64) -> Option<bool> {
        if e < self.low { Some(true) } else { (e > self.high).then_some(false) }
    }

    pub(crate) fn clamp(self, e: &[f64]) -> Vec<f64> {
        e.iter().map(|e| e.clamp(self.low, self.high)).collect()
    }
}

/// The cohort with propensities that any learner can divide by: each patient's chance of an arm is at
/// least a fiftieth of that arm's share.
pub fn bound_propensities(cohort: &Cohort) -> Result<Cohort> {
    cohort.with_propensity(Bounds::of(cohort, Target::Everyone)?.clamp(cohort.propensity()?))
}

/// The rows to leave out so that the effect in `target` among the rest has the least variance, if the
/// outcome's variance is the same for everybody (Crump, Hotz, Imbens and Mitnik, 2009).
///
/// With w a row's weight in the target, that variance is Σ w² / (e(1 − e)) over (Σ w)². The best set
/// keeps the rows with the least tilt / (e(1 − e)). For everyone those are the propensities from some
/// α to 1 − α, for the treated those up to some bound, and for the overlap population all.
pub(crate) fn trimmed_by_variance(cohort: &Cohort, e: &[f64], target: Target) -> Result<Vec<bool>> {
    let e = Bounds::of(cohort, Target::Overlap)?.clamp(e);
    let cost = |row: usize| target.tilt(e[row]) / (e[row] * (1. - e[row]));
    let mut order: Vec<usize> = (0..e.len()).collect();
    order.sort_by(|&a, &b| cost(a).total_cmp(&cost(b)));

    let (mut total, mut squares) = (0., 0.);
    let (mut least_variance, mut greatest_cost) = (f64::INFINITY, f64::INFINITY);
    for tied in order.chunk_by(|&a, &b| cost(a) == cost(b)) {
        for &row in tied {
            let weight = cohort.weight(row) * target.tilt(e[row]);
            total += weight;
            squares += weight * cohort.weight(row) * cost(row);
        }
        let variance = squares / (total * total);
        if variance <= least_variance {
            (least_variance, greatest_cost) = (variance, cost(tied[0]));
        }
    }
    Ok((0..e.len()).map(|row| cost(row) > greatest_cost).collect())
}
