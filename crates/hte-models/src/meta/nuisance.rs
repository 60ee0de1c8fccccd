//! The outcome and propensity models that effect learners lean on.

use hte_causal::{ArmMeans, Propensity, Target, bound_propensities};
use hte_core::{AnyLearner, Cohort, Context, Learner, Mean, Result};
use hte_resample::{Split, cross_fit};

use super::{Prognosis, WithPrognosis};
use crate::SteadyRegression;
use crate::linear::family_of;

/// How the outcome and the propensity are modelled, and on how many folds they are cross-fitted.
///
/// The defaults are [`Prognosis`], [`SteadyRegression`] and five folds; in [`Auto`](super::Auto) the
/// outcome's is the [joint model](super::Joint). Propensities are estimated only for a cohort that
/// has none.
#[derive(Clone)]
pub struct Nuisance {
    pub(super) outcome: Option<AnyLearner<Mean>>,
    pub(super) propensity: AnyLearner<Mean>,
    pub(super) split: Split,
}

impl Default for Nuisance {
    fn default() -> Self {
        Self { outcome: None, propensity: SteadyRegression.boxed(), split: Split::KFold(5) }
    }
}

impl Nuisance {
    /// Models the outcome with `learner`.
    pub fn outcome(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { outcome: Some(learner.boxed()), ..self }
    }

    /// Models the treatment with `learner`.
    pub fn propensity(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { propensity: learner.boxed(), ..self }
    }

    /// Cross-fits on so many folds.
    pub fn folds(self, folds: usize) -> Self {
        Self { split: Split::KFold(folds), ..self }
    }

    /// The cohort with propensities: its own, or else cross-fitted ones.
    pub(crate) fn adjusted(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        if cohort.propensity().is_ok() {
            return Ok(cohort.clone());
        }
        let model = Propensity::new(self.propensity.clone()).split(self.split);
        // The patients whom both arms hold are enough to learn from.
        bound_propensities(&model.target(Target::Overlap).fit(cohort, cx)?.cohort)
    }

    /// Each row's expected outcome, whatever its arm, from a model that has not seen it.
    pub fn means(&self, cohort: &Cohort, cx: &Context) -> Result<Mean> {
        Ok(cross_fit(&self.outcome_learner(), cohort, self.split, &cx.child("outcome").silent())?
            .predictions)
    }

    /// Each row's expected outcome under each arm, from models that have not seen it.
    pub fn arm_means(&self, cohort: &Cohort, cx: &Context) -> Result<ArmMeans> {
        ArmMeans::cross_fit(&self.outcome_learner(), cohort, self.split, cx)
    }

    pub(super) fn outcome_learner(&self) -> AnyLearner<Mean> {
        self.outcome.clone().unwrap_or_else(|| Prognosis.boxed())
    }

    /// The step that adds the prognosis to new rows, and the cohort with its cross-fitted prognosis.
    pub(super) fn with_prognosis(
        &self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<(WithPrognosis, Cohort, Mean)> {
        let (means, model) = rayon::join(
            || self.means(cohort, cx),
            || self.outcome_learner().fit(cohort, &cx.child("outcome").nth(1)),
        );
        let (means, step) = (means?, WithPrognosis { family: family_of(cohort), model: model? });
        let cohort = cohort.with_covariates(step.add(cohort.covariates(), &means)?)?;
        Ok((step, cohort, means))
    }
}
