//! Patients whose outcome is missing, and the weights by which the others stand for them.

use hte_causal::{ArmMeans, Censoring, model_follow_up};
use hte_core::{Cohort, Context, Estimate, Learner, Result};
use hte_models::SteadyRegression;

/// The rows without an outcome.
pub(crate) fn lost(cohort: &Cohort) -> Vec<usize> {
    let observed = cohort.observed().unwrap_or_default();
    (0..observed.len()).filter(|&row| !observed[row]).collect()
}

/// The cohort with each patient's chance of having an outcome, by the default model.
pub(crate) fn with_chances(cohort: &Cohort, cx: &Context) -> Result<Cohort> {
    Ok(modelled(cohort, cx)?.0)
}

/// The same and, if patients were censored, the outcome in each arm that the models of the events expect.
pub(crate) fn modelled(cohort: &Cohort, cx: &Context) -> Result<(Cohort, Option<ArmMeans>)> {
    if !cohort.is_censored() {
        return Ok((model_follow_up(&SteadyRegression, cohort, cx)?, None));
    }
    let Censoring { cohort, means, .. } = Censoring::cross_fit(&SteadyRegression, cohort, cx)?;
    Ok((cohort, Some(means)))
}

/// The `rows` that have an outcome, weighted to stand for the rest by a model of these rows alone.
pub(crate) fn for_training(rows: &Cohort, cx: &Context) -> Result<Cohort> {
    model_follow_up(&SteadyRegression, rows, cx)?.observed_weighted()
}

/// The patients as a comparison that ignores their covariates takes them: without the lost or, if those
/// were censored, as Kaplan and Meier would.
pub(crate) fn unadjusted(cohort: &Cohort) -> Result<Cohort> {
    match cohort.is_censored() {
        true => Ok(Censoring::by_arm(cohort)?.cohort.completed()),
        false => Ok(cohort.observed_only()),
    }
}

/// The cohort under the weights for being observed, with every row in its place.
/// The lost must still be left out of any figure.
pub(crate) fn reweighted(cohort: &Cohort) -> Result<Cohort> {
    let weight = |row: usize| cohort.weight(row) * cohort.observation_weight(row).max(1.);
    cohort
        .observed()
        .map_or(Ok(cohort.clone()), |_| cohort.with_weights((0..cohort.len()).map(weight)))
}

/// How far the missing outcomes must differ from those of like patients, in opposite directions in
/// the two arms, to move the nearer end of the average benefit's interval to zero.
pub(crate) fn tipping_point(cohort: &Cohort, average: &Estimate) -> Option<Estimate> {
    let (lost, (low, high)) = (lost(cohort), average.interval().ok()?);
    let (treated, propensity) = (cohort.treated().ok()?, cohort.propensity().ok()?);
    let chance_of_arm =
        |row: usize| if treated[row] { propensity[row] } else { 1. - propensity[row] };
    let shares: f64 = lost.iter().map(|&row| cohort.weight(row) / chance_of_arm(row)).sum();
    let nearer = low.abs().min(high.abs());
    (!lost.is_empty()).then(|| Estimate::point(nearer * cohort.len() as f64 / shares))
}

/// A learner that is fitted on the rows that have an outcome.
pub(crate) struct OnObserved<L>(pub(crate) L);

impl<L: Learner> Learner for OnObserved<L> {
    type Output = L::Output;
    type Model = L::Model;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<L::Model> {
        self.0.fit(&cohort.observed_only(), cx)
    }
}
