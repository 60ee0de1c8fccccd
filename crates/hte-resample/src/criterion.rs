//! What tuning maximises.

use hte_core::{Cohort, Context, Result};

/// Judges candidates by their held-out predictions of `O`. Higher is better.
pub trait Criterion<O>: Send + Sync {
    /// Scores many candidates in one call, so that they can share resamples. A candidate's score
    /// must not depend on the others, and is `None` if it is undefined.
    ///
    /// Each candidate has one prediction per row of `cohort`, and `folds` gives each row's fold,
    /// numbered from 0. All calls of a search get the same `cx`.
    fn score(
        &self,
        cohort: &Cohort,
        candidates: &[O],
        folds: &[usize],
        cx: &Context,
    ) -> Result<Vec<Option<f64>>>;

    /// The most candidates to pass in one call for a cohort of so many `rows`. By default they hold
    /// about four million predictions, which bounds the memory of a search.
    fn batch(&self, rows: usize) -> usize {
        4_000_000 / rows.max(1)
    }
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
