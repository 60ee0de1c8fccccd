//! Lasso, ridge and elastic net outcome models.

use hte_core::{Cohort, Context, Learner, Linear, Mean, Names, Result, Unchanged, distinct_names};
use hte_metrics::Loss;
use hte_resample::{Split, Tunable, Tuned};
use hte_solve::ElasticNet;

use super::{LinearModel, design, family_of, grid, problem};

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

    /// Leaves these columns unpenalised, where a cohort has them, in place of any penalty factors.
    pub fn sparing<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Sparing {
        Sparing { net: self.0, spared: distinct_names(columns) }
    }
}

/// The lasso whose penalty has the least held-out loss on so many `folds`.
pub(crate) fn tuned_lasso(cohort: &Cohort, folds: usize, cx: &Context) -> Result<LinearModel> {
    let tuned = Tuned::new(Unchanged, Penalised::lasso(), Split::KFold(folds), Loss);
    Ok(tuned.fit(cohort, cx)?.chain.1)
}

impl Tunable for Penalised {
    type Setting = f64;
    type Output = Mean;
    type Model = LinearModel;

    fn grid(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        let x = design(cohort)?;
        grid::wide(&self.0, &problem(x.view(), cohort), x.nrows(), x.ncols())
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<LinearModel>> {
        let (names, family) = (cohort.covariates().names(), family_of(cohort));
        let x = design(cohort)?;
        let path = self.0.path(&problem(x.view(), cohort), grid)?.into_iter();
        Ok(path
            .map(|fit| LinearModel {
                family,
                predictor: Linear::over(names, fit.intercept, &fit.weights),
            })
            .collect())
    }
}

/// A [`Penalised`] regression with some columns unpenalised, from [`Penalised::sparing`].
#[derive(Debug, Clone)]
pub struct Sparing {
    net: ElasticNet,
    spared: Names,
}

impl Sparing {
    fn on(&self, cohort: &Cohort) -> Penalised {
        let names = cohort.covariates().names().iter();
        let factors: Vec<f64> = names.map(|name| (!self.spared.contains(name)).into()).collect();
        Penalised(self.net.clone().penalty_factors(factors))
    }
}

impl Tunable for Sparing {
    type Setting = f64;
    type Output = Mean;
    type Model = LinearModel;

    fn grid(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        self.on(cohort).grid(cohort)
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], cx: &Context) -> Result<Vec<LinearModel>> {
        self.on(cohort).fit_grid(cohort, grid, cx)
    }
}
