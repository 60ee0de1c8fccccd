//! The default model of propensities and of outcomes, for adjustment.

use std::sync::Arc;

use hte_core::{AnyModel, Chain, Cohort, Context, Learner, Mean, Model, Names, Result, fit_step};
use hte_data::{NaturalSplines, Standardise};
use hte_resample::Tunable;
use hte_solve::spline::NaturalSpline;
use hte_solve::{ElasticNet, is_continuous};

use super::{LinearModel, Penalised, effective_events, standardised, tuned_lasso};

/// From this many events per column, shrinking would cost more in bias than it gains in variance.
const PLENTY: f64 = 15.;

/// A logistic or linear regression that needs no settings, and stays stable with many columns.
///
/// It takes raw covariates, as [`Prepare`](hte_data::Prepare) does.
/// With 15 events per column the fit is all but unpenalised, since shrinkage would leave
/// confounding behind. With fewer it is a cross-validated lasso. A column whose residuals clearly
/// curve gets a spline. It raises no notes.
#[derive(Debug, Clone, Copy, Default)]
pub struct SteadyRegression;

impl Learner for SteadyRegression {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        let cx = &cx.aside();
        let (step, prepared) = fit_step(&standardised(), cohort, cx)?;
        let straight = Shrunk.fit(&prepared, cx)?;
        let curved = curved_columns(&prepared, &straight.predict(prepared.covariates())?)?;
        if curved.is_empty() {
            return Ok(Arc::new(Chain(step, straight)));
        }
        let spline = NaturalSplines::new(4).columns(curved).then(Standardise).then(Shrunk);
        Ok(Arc::new(Chain(step, spline.fit(&prepared, cx)?)))
    }
}

/// The regression itself, on standardised columns.
struct Shrunk;

impl Learner for Shrunk {
    type Output = Mean;
    type Model = LinearModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<LinearModel> {
        let (rows, covariates) = (cohort.len() as f64, cohort.covariates());
        let events = effective_events(cohort);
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
                .at(1. / rows)
                .fit(cohort, cx);
        }
        if events < 5. {
            return Penalised::ridge().at(1e3).fit(cohort, cx);
        }
        tuned_lasso(cohort, 5, cx)
    }
}

/// The columns along which the residuals bend, by a score test that allows for their number.
fn curved_columns(cohort: &Cohort, fitted: &[f64]) -> Result<Names> {
    let names = cohort.covariates().names();
    let (threshold, rows) = (6. + 2. * (names.len() as f64).ln(), 0..cohort.len());
    let variance = |mean: f64| if cohort.outcome().binary { mean * (1. - mean) } else { 1. };
    let information: Vec<f64> =
        rows.clone().map(|r| cohort.weight(r) * variance(fitted[r])).collect();
    let mean = |f: &dyn Fn(usize) -> f64| {
        rows.clone().map(|r| information[r] * f(r)).sum::<f64>() / information.iter().sum::<f64>()
    };
    let mut curved = vec![];
    for name in names {
        let x = cohort.covariates().numbers(name)?;
        if !is_continuous(&x) {
            continue;
        }
        let spline = NaturalSpline::at_quantiles(&x, 3)?;
        if spline.dimension() < 2 {
            continue;
        }
        let curve: Vec<f64> = x.iter().map(|&x| spline.value(1, x)).collect();
        let (centre, level) = (mean(&|r| x[r]), mean(&|r| curve[r]));
        let slope = mean(&|r| (x[r] - centre) * curve[r]) / mean(&|r| (x[r] - centre).powi(2));
        let score = |r: usize| {
            let beyond_a_line = curve[r] - level - slope * (x[r] - centre);
            cohort.weight(r) * (cohort.y()[r] - fitted[r]) * beyond_a_line
        };
        let (sum, squares) = rows.clone().map(score).fold((0., 0.), |(s, q), u| (s + u, q + u * u));
        if sum * sum > threshold * squares {
            curved.push(name.clone());
        }
    }
    Ok(curved)
}
