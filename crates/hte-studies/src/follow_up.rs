//! Patients whose outcome is missing, and the weights by which the others stand for them.

use hte_core::{Cohort, Context, Error, Estimate, Learner, Result, gather};
use hte_models::SteadyRegression;
use hte_resample::{Split, cross_fit};

/// With fewer patients lost, or fewer observed, an arm's chance of being observed is one number.
const FEWEST_MODELLED: usize = 10;
/// No patient stands for more than fifty.
const LEAST_CHANCE: f64 = 0.02;

/// The rows without an outcome.
pub(crate) fn lost(cohort: &Cohort) -> Vec<usize> {
    let observed = cohort.observed().unwrap_or_default();
    (0..observed.len()).filter(|&row| !observed[row]).collect()
}

/// The cohort with each patient's chance of having an outcome, cross-fitted within each arm from
/// the covariates and the trial or site.
pub(crate) fn with_chances(cohort: &Cohort, cx: &Context) -> Result<Cohort> {
    let Some(observed) = cohort.observed() else { return Ok(cohort.clone()) };
    let mut covariates = cohort.covariates().clone();
    if let Some(groups) = cohort.strata().filter(|_| cohort.blocks().is_none()) {
        covariates = covariates.with("(group)", groups.clone())?;
    }
    let units: Vec<f64> = cohort.units().0.iter().map(|&unit| unit as f64).collect();
    let status = Cohort::desirable(covariates, observed.iter().map(|&seen| f64::from(seen)))?
        .with_weights((0..cohort.len()).map(|row| cohort.weight(row)))?
        .with_patients(units)?;

    let in_arm = |row: usize, arm: bool| cohort.treated().map_or(arm, |own| own[row] == arm);
    let mut chances = vec![1.; cohort.len()];
    for arm in [false, true] {
        let rows: Vec<usize> = (0..cohort.len()).filter(|&row| in_arm(row, arm)).collect();
        let (status, seen) = (status.subset(&rows), gather(observed, &rows));
        let seen = seen.iter().filter(|&&seen| seen).count();
        if seen == 0 && !rows.is_empty() {
            return Err(Error::TooFew("every outcome of one arm is missing".into()));
        }
        let fitted = if seen.min(rows.len() - seen) < FEWEST_MODELLED {
            vec![status.mean(status.y()); rows.len()]
        } else {
            let cx = &cx.child("follow-up").nth(arm.into());
            cross_fit(&SteadyRegression, &status, Split::KFold(5), cx)?.predictions.0
        };
        rows.iter().zip(fitted).for_each(|(&row, own)| chances[row] = own.clamp(LEAST_CHANCE, 1.));
    }
    cohort.with_chance_observed(chances)
}

/// The patients who have an outcome, each weighted by the inverse of the chance of that.
pub(crate) fn weighted(cohort: &Cohort) -> Result<Cohort> {
    let Some(observed) = cohort.observed() else { return Ok(cohort.clone()) };
    let rows = (0..cohort.len()).filter(|&row| observed[row]);
    let weights = rows.map(|row| cohort.weight(row) * cohort.observation_weight(row));
    cohort.observed_only().with_weights(weights)
}

/// The same weights with every row in its place. The lost must still be left out of any figure.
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
