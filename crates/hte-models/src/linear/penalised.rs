//! Lasso, ridge and elastic net outcome models.

use hte_core::{Cohort, Context, Linear, Mean, Result};
use hte_resample::Tunable;
use hte_solve::ElasticNet;

use super::{LinearModel, family_of, grid, problem};

/// A penalised linear or logistic regression of the outcome on every covariate.
///
/// It is a path of penalties: tune it with [`Tuned`](hte_resample::Tuned), or fix λ with
/// [`at`](Tunable::at). The penalty is on the columns as given, so standardise them first.
#[derive(Debug, Clone, Default)]
pub struct Penalised(pub ElasticNet);

impl Penalised {
    /// With the penalty λ Σ |β|, which sets weights to exactly zero.
    pub fn lasso() -> Self {
        Self(ElasticNet::lasso())
    }

    /// With the penalty λ Σ β² / 2.
    pub fn ridge() -> Self {
        Self(ElasticNet::ridge())
    }
}

impl Tunable for Penalised {
    type Setting = f64;
    type Output = Mean;
    type Model = LinearModel;

    fn grid(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        let x = cohort.covariates().matrix(cohort.covariates().names())?;
        grid::wide(&self.0, &problem(x.view(), cohort), x.nrows(), x.ncols())
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<LinearModel>> {
        let (names, family) = (cohort.covariates().names(), family_of(cohort));
        let x = cohort.covariates().matrix(names).map_err(|error| cohort.locate(error))?;
        let path = self.0.path(&problem(x.view(), cohort), grid)?.into_iter();
        Ok(path
            .map(|fit| LinearModel {
                family,
                predictor: Linear::over(names, fit.intercept, &fit.weights),
            })
            .collect())
    }
}
