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
pub struct Penalised {
    net: ElasticNet,
    unpenalised: Names,
}

impl Penalised {
    /// With any penalty, such as a mix of the lasso's and ridge's.
    pub fn new(net: ElasticNet) -> Self {
        Self { net, unpenalised: vec![] }
    }

    /// With the penalty λ Σ |β|, which sets weights to exactly zero.
    pub fn lasso() -> Self {
        Self::new(ElasticNet::lasso())
    }

    /// With the penalty λ Σ β² / 2.
    pub fn ridge() -> Self {
        Self::new(ElasticNet::ridge())
    }

    /// Leaves these columns unpenalised, where a cohort has them, in place of any penalty factors.
    pub fn unpenalised<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { unpenalised: distinct_names(columns), ..self }
    }

    /// The penalty on the covariates of `cohort`.
    pub(crate) fn net(&self, cohort: &Cohort) -> ElasticNet {
        if self.unpenalised.is_empty() {
            return self.net.clone();
        }
        let factor = |name| f64::from(!self.unpenalised.contains(name));
        self.net
            .clone()
            .penalty_factors(Vec::from_iter(cohort.covariates().names().iter().map(factor)))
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
        grid::wide(&self.net(cohort), &problem(x.view(), cohort), x.nrows(), x.ncols())
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<LinearModel>> {
        let (names, family) = (cohort.covariates().names(), family_of(cohort));
        let x = design(cohort)?;
        let path = self.net(cohort).path(&problem(x.view(), cohort), grid)?.into_iter();
        Ok(path
            .map(|fit| LinearModel {
                family,
                predictor: Linear::over(names, fit.intercept, &fit.weights),
            })
            .collect())
    }
}
