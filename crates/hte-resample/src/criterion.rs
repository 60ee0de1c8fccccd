//! What tuning maximises.

use hte_core::{Cohort, Context, Result};

/// Judges candidates by their held-out predictions of `O`. Higher is better.
pub trait Criterion<O>: Send + Sync {
    /// Scores every candidate in one call, so that they can share resamples. `None` means that a
    /// candidate's score is undefined.
    ///
    /// Each candidate has one prediction per row of `cohort`, and `folds` gives each row's fold,
    /// numbered from 0. Both stages of a search get the same `cx`.
    fn score(
        &self,
        cohort: &Cohort,
        candidates: &[O],
        folds: &[usize],
        cx: &Context,
    ) -> Result<Vec<Option<f64>>>;
}

/// A function that scores one candidate is a criterion.
impl<O, F: Fn(&Cohort, &O) -> Option<f64> + Send + Sync> Criterion<O> for F {
    fn score(
        &self,
        cohort: &Cohort,
        candidates: &[O],
        _: &[usize],
        _: &Context,
    ) -> Result<Vec<Option<f64>>> {
        Ok(candidates.iter().map(|candidate| self(cohort, candidate)).collect())
    }
}
