//! The preparation that the built-in learners share.

use hte_core::{Chain, Cohort, Context, Frame, Learner, Result};

use super::{Encode, MeanImputer, Recipe, Winsorise};

/// Turns raw covariates into complete, numeric ones, and drops no column for its gaps.
///
/// It is [`Winsorise`], then [`MeanImputer`] with indicators of gaps, then [`Encode`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Prepare;

impl Prepare {
    fn steps() -> Chain<Chain<Winsorise, MeanImputer>, Encode> {
        Winsorise.then(MeanImputer::new().indicators(true)).then(Encode)
    }
}

impl Learner for Prepare {
    type Output = Frame;
    type Model = Chain<Chain<Recipe, Recipe>, Recipe>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        Self::steps().fit(cohort, cx)
    }

    fn fit_predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Self::Model, Frame)> {
        Self::steps().fit_predict(cohort, cx)
    }
}
