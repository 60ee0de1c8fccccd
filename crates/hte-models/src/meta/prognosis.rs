//! The default model of the outcome from covariates alone.

use hte_core::{AnyModel, Cohort, Context, Learner, Mean, Result, Unchanged};
use hte_data::{Encode, MeanImputer, Standardise};
use hte_resample::{Split, Tuned};

use crate::Penalised;

/// A cross-validated lasso, on raw covariates.
#[derive(Debug, Clone, Copy, Default)]
pub struct Prognosis;

impl Learner for Prognosis {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        let lasso = Tuned::new(Unchanged, Penalised::lasso(), Split::KFold(5), hte_metrics::Loss);
        MeanImputer::new()
            .then(Encode)
            .then(Standardise)
            .then(lasso)
            .boxed()
            .fit(cohort, &cx.aside())
    }
}
