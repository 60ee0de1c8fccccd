//! Linear and logistic outcome models, with and without a penalty.

pub(crate) mod grid;
mod penalised;
mod regression;
pub(crate) mod staged;
mod steady;
#[cfg(test)]
mod tests;
pub(crate) mod wald;

use hte_core::{
    Cohort, Frame, Learner, Linear, Load, Loader, Mean, Model, Names, PatientRows, Result, Saved,
};
use hte_data::{Prepare, Standardise};
use hte_solve::{Family, Problem};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use penalised::Penalised;
pub(crate) use penalised::tuned_lasso;
pub use regression::{Regression, RegressionModel};
pub use steady::SteadyRegression;

/// A linear predictor and its link: logistic for a binary outcome, the identity for a continuous one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinearModel {
    /// The link.
    pub family: Family,
    /// The log odds, or the mean.
    pub predictor: Linear,
}

impl LinearModel {
    /// Predicts `mean` for everyone.
    pub(crate) fn constant(mean: f64) -> Self {
        Self { family: Family::Gaussian, predictor: Linear { intercept: mean, terms: vec![] } }
    }
}

impl Model for LinearModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(self.family.means(self.predictor.evaluate(covariates)?)))
    }

    fn columns(&self) -> Names {
        self.predictor.columns()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }

    fn linear(&self) -> Option<Linear> {
        Some(self.predictor.clone())
    }
}

impl Load for LinearModel {
    const KIND: &'static str = "linear";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        saved.state()
    }
}

/// The loss that suits the cohort's outcome.
pub(crate) fn family_of(cohort: &Cohort) -> Family {
    if cohort.outcome().binary { Family::Logistic } else { Family::Gaussian }
}

/// The step from raw covariates to complete, numeric and standardised ones.
pub(crate) fn standardised() -> impl Learner<Output = Frame> {
    Prepare.then(Standardise)
}

/// The patients with the rarer value of a binary outcome, or half of all for a continuous one.
pub(crate) fn effective_events(cohort: &Cohort) -> f64 {
    let rows = cohort.len() as f64;
    let events = if cohort.outcome().binary { cohort.y().iter().sum() } else { rows / 2. };
    f64::min(events, rows - events) * cohort.patients().1 as f64 / rows.max(1.)
}

/// The linear predictor of `mean`. Risks are kept 0.0001 from 0 and 1, so that it is finite.
pub(crate) fn bounded_link(family: Family, mean: f64) -> f64 {
    family.link(if family == Family::Logistic { mean.clamp(1e-4, 1. - 1e-4) } else { mean })
}

/// Every covariate, as a matrix. A gap is an error that names its row in the source table.
pub(crate) fn design(cohort: &Cohort) -> Result<Array2<f64>> {
    let covariates = cohort.covariates();
    covariates.matrix(covariates.names()).map_err(|error| cohort.locate(error))
}

/// The cohort's outcome on the columns of `x`, under its sampling weights.
pub(crate) fn problem<'a>(x: ArrayView2<'a, f64>, cohort: &'a Cohort) -> Problem<'a> {
    let problem = Problem::new(x, cohort.y(), family_of(cohort));
    cohort.weights().map_or(problem, |weights| problem.weights(weights))
}
