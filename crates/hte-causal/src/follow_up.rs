//! Estimating each patient's chance that their outcome is observed.

use hte_core::{Cohort, Context, Error, Learner, Mean, Result, gather};
use hte_resample::{Split, cross_fit};

/// With fewer patients lost, or fewer observed, an arm's chance of being observed is one number.
pub(crate) const FEWEST_MODELLED: usize = 10;
/// No patient stands for more than fifty.
pub(crate) const LEAST_CHANCE: f64 = 0.02;

/// The cohort, with the [chance](Cohort::with_chance_observed) of having an
/// outcome, if it [holds](Cohort::enrolled) lost patients.
///
/// `learner` is cross-fitted within each arm, on the covariates and the trial or site. With a time to an
/// event it gives the shape of the hazard of censoring, without folds, and the chance is that of being
/// uncensored at the row's event or the horizon. [`Censoring`](crate::Censoring) models the events too.
pub fn model_follow_up(
    learner: &impl Learner<Output = Mean>,
    cohort: &Cohort,
    cx: &Context,
) -> Result<Cohort> {
    let Some(observed) = cohort.observed() else { return Ok(cohort.clone()) };
    if cohort.is_censored() {
        return crate::censoring::with_chances(learner, cohort, cx);
    }
    let status = follow_up_as_outcome(cohort)?;

    let in_arm = |row: usize, arm: bool| cohort.treated().map_or(arm, |own| own[row] == arm);
    let mut chances = vec![1.; cohort.len()];
    for arm in [false, true] {
        let rows: Vec<usize> = (0..cohort.len()).filter(|&row| in_arm(row, arm)).collect();
        let (status, seen) = (status.subset(&rows), gather(observed, &rows));
        let seen = seen.iter().filter(|&&seen| seen).count();
        if seen == 0 && !rows.is_empty() {
            return Err(Error::TooFew("every outcome of one arm is missing".into()));
        }
        let fitted = if seen.min(rows.len() - seen) < FEWEST_MODELLED || status.units().1 < 2 {
            vec![status.mean(status.y()); rows.len()]
        } else {
            let cx = &cx.child("follow-up").nth(arm.into());
            cross_fit(learner, &status, Split::KFold(5), cx)?.predictions.0
        };
        rows.iter().zip(fitted).for_each(|(&row, own)| chances[row] = own.clamp(LEAST_CHANCE, 1.));
    }
    cohort.with_chance_observed(chances)
}

/// The same rows with the trial or site among the covariates, and being observed as the outcome.
pub(crate) fn follow_up_as_outcome(cohort: &Cohort) -> Result<Cohort> {
    let seen = (0..cohort.len()).map(|row| f64::from(cohort.observed().is_none_or(|own| own[row])));
    let mut covariates = cohort.covariates().clone();
    if let Some(groups) = cohort.strata().filter(|_| cohort.blocks().is_none()) {
        covariates = covariates.with("(group)", groups.clone())?;
    }
    let labels = |(numbers, _): (Vec<usize>, usize)| {
        Vec::from_iter(numbers.into_iter().map(|own| own as f64))
    };
    let mut status = Cohort::desirable(covariates, seen)?
        .with_weights((0..cohort.len()).map(|row| cohort.weight(row)))?
        .with_patients(labels(cohort.patients()))?;
    if cohort.clusters().is_some() {
        status = status.with_clusters(labels(cohort.units()))?;
    }
    Ok(status)
}
