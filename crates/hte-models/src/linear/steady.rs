//! The default model of propensities, and of the chance that an outcome is observed.

use std::sync::Arc;

use hte_core::{AnyModel, Chain, Cohort, Context, Learner, Mean, Result, fit_step};
use hte_resample::Tunable;
use hte_solve::{ElasticNet, is_continuous};

use super::staged::{Fitted, Staged};
use super::{LinearModel, Penalised, effective_events, standardised, tuned_lasso};

/// From this many events per column, shrinking would cost more in bias than it gains in variance.
const PLENTY: f64 = 15.;

/// A logistic or linear regression that needs no settings, finds steps, curves and products where the
/// data show them, and stays stable with many columns.
///
/// It takes raw covariates, as [`Prepare`](hte_data::Prepare) does. A
/// [sparse sum](hte_solve::sparse_sum) comes first, and is kept if more than its lines matter. Every
/// column then gets a line. With 15 events per column those are all but unpenalised, since shrinkage
/// would leave confounding behind, and with fewer they are a cross-validated lasso. It raises no notes.
#[derive(Debug, Clone, Copy, Default)]
pub struct SteadyRegression;

impl Learner for SteadyRegression {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        let cx = &cx.aside();
        let (step, cohort) = fit_step(&standardised(), cohort, cx)?;
        let events = effective_events(&cohort);
        let model = match Staged::fit(&cohort, cx, |left, information| {
            fit_lines(left, events, information, cx)
        })? {
            Fitted::Lines(linear) => return Ok(Arc::new(Chain(step, linear))),
            Fitted::Staged(staged) => staged,
        };
        Ok(Arc::new(Chain(step, model)))
    }
}

/// A line for each standardised column. The loss is `information` times the one that is fitted.
fn fit_lines(cohort: &Cohort, events: f64, information: f64, cx: &Context) -> Result<LinearModel> {
    let (rows, covariates) = (cohort.len() as f64, cohort.covariates());
    if events >= PLENTY * covariates.names().len() as f64 {
        // A prior with a standard deviation of 1 per standard deviation, or per unit of an
        // indicator however rare, keeps a separated level finite.
        let factor = |name: &String| {
            let values = covariates.numbers(name)?;
            let step = values.iter().map(|value| (value - values[0]).abs()).fold(0., f64::max);
            Ok(if is_continuous(&values) { 1. } else { step * step })
        };
        let factors: Vec<f64> = covariates.names().iter().map(factor).collect::<Result<_>>()?;
        return Penalised::new(ElasticNet::ridge().penalty_factors(factors))
            .at(1. / (rows * information))
            .fit(cohort, cx);
    }
    if events < 5. || cohort.units().1 < 2 {
        return Penalised::ridge().at(1e3).fit(cohort, cx);
    }
    tuned_lasso(cohort, 5, cx)
}
