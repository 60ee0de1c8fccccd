//! From the study's settings to the steps that prepare its covariates.

use hte_core::{AnyLearner, Cohort, Context, Frame, Learner, Names, Result, fit_step};
use hte_data::{KeepAvailable, MeanImputer, Winsorise, impute_by_group};
use hte_models::{Forest, IterativeImputer};

use super::{Imputation, RiskStudy};

/// Forest imputation fits a forest for each column, on all the others.
const FOREST_COLUMNS: usize = 100;
const PUBLISHED_LIMIT: f64 = 0.2;

impl RiskStudy {
    /// The steps from raw covariates to complete ones.
    pub(super) fn preparation(&self, cohort: &Cohort) -> AnyLearner<Frame> {
        match self.published {
            true => self.filter().then(self.imputer(cohort, false)).boxed(),
            false => self.filter().then(Winsorise).then(self.imputer(cohort, true)).boxed(),
        }
    }

    /// The share of gaps from which a covariate is left out, if any is.
    pub(super) fn limit(&self) -> Option<f64> {
        self.missing_limit.or(self.published.then_some(PUBLISHED_LIMIT))
    }

    /// A column that is missing in exactly the limit's share of the rows is left out too.
    fn filter(&self) -> KeepAvailable {
        KeepAvailable(self.limit().map_or(0., |limit| (1. - limit + 1e-8).min(1.)))
    }

    /// The columns that the filter leaves out.
    pub(super) fn excluded(&self, covariates: &Frame) -> Result<Names> {
        Ok(covariates.without(&covariates.available(self.filter().0)?)?.names().to_vec())
    }

    pub(super) fn imputation_for(&self, cohort: &Cohort) -> Imputation {
        let few = cohort.covariates().names().len() <= FOREST_COLUMNS;
        self.impute.unwrap_or(if few { Imputation::Forest } else { Imputation::Mean })
    }

    fn imputer(&self, cohort: &Cohort, indicators: bool) -> AnyLearner<Frame> {
        // Leaves that grow with the cohort keep the time and the saved model small.
        let forest = Forest::new().trees(50).smallest_leaf((cohort.patients().1 / 200).max(5));
        match self.imputation_for(cohort) {
            Imputation::Forest => IterativeImputer::new(forest).indicators(indicators).boxed(),
            Imputation::Mean => MeanImputer::new().indicators(indicators).boxed(),
        }
    }

    pub(super) fn imputed_by_site(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        if !self.impute_by_site {
            return Ok(cohort.clone());
        }
        impute_by_group(&self.imputer(cohort, false), &fit_step(&self.filter(), cohort, cx)?.1, cx)
    }
}
