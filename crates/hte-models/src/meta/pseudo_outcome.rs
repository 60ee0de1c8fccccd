//! Learners that regress a noisy but unbiased score of each patient's benefit on the covariates.

use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Chain, Cohort, Context, Learner, Mean, Outcome, Result,
};
use hte_metrics::Scale;
use hte_solve::sparse_sum::Terms;

use super::blend::multipliers;
use super::{Blend, Nuisance};
use crate::SparseRegression;
use crate::linear::tuned_lasso;

/// The cohort with `scores` as its outcome, under `weights`.
fn scored(cohort: &Cohort, scores: Vec<f64>, weights: Vec<f64>) -> Result<Cohort> {
    cohort.with_outcome(Outcome::continuous("benefit"), scores)?.with_weights(weights)
}

/// The weighted regression whose squared error is the R-loss: (y − m) / (t − e) with weights (t − e)².
///
/// Each score is divided by its row's multiplier and the weight multiplied by it. On the relative
/// scale that is m(1 − m).
pub(crate) fn residual_on_residual(
    cohort: &Cohort,
    means: &[f64],
    multipliers: &[f64],
) -> Result<Cohort> {
    let (treated, e) = (cohort.treated()?, cohort.propensity()?);
    let row = |row: usize| {
        let excess = f64::from(treated[row]) - e[row];
        let score =
            cohort.outcome().sign() * (cohort.y()[row] - means[row]) / (excess * multipliers[row]);
        (score, cohort.weight(row) * excess * excess * multipliers[row])
    };
    let (scores, weights) = (0..cohort.len()).map(row).unzip();
    scored(cohort, scores, weights)
}

/// The R-learner: regresses the outcome's residual on the treatment's, with a slope that varies by
/// patient. Errors in the two nuisance models reach it only as their product.
#[derive(Clone)]
pub struct RLearner {
    effect: AnyLearner<Mean>,
    /// Whether to model the log odds ratio of a binary outcome, with baseline risk as a covariate.
    relative: bool,
    nuisance: Nuisance,
}

impl RLearner {
    /// Models the benefit with `effect`, which is given a continuous outcome and weights.
    pub fn new(effect: impl Learner<Output = Mean> + 'static) -> Self {
        Self { effect: effect.boxed(), relative: false, nuisance: Nuisance::default() }
    }

    /// The model with shrunk main effects and sparse interactions: on the relative scale, the
    /// effect is a sum of a few lines, averaged over which they are.
    pub fn sparse_interactions() -> Self {
        Self { relative: true, ..Self::new(SparseRegression::new(Terms::FewLines)) }
    }

    /// Replaces the outcome and propensity models.
    pub fn nuisance(self, nuisance: Nuisance) -> Self {
        Self { nuisance, ..self }
    }
}

impl Learner for RLearner {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let fit = |cohort: &Cohort, means: &Mean, scale| {
            let scores =
                residual_on_residual(cohort, means, &multipliers(scale, cohort.covariates())?)?;
            self.effect
                .fit(&scores, &cx.child("effect"))
                .map(|model| Blend::alone(cohort, scale, model))
        };
        if self.relative && cohort.outcome().binary {
            let (prognosis, cohort, means) = self.nuisance.with_prognosis(&cohort, cx)?;
            return Ok(Arc::new(Chain(prognosis, fit(&cohort, &means, Scale::Relative)?)));
        }
        Ok(Arc::new(fit(&cohort, &self.nuisance.means(&cohort, cx)?, Scale::Absolute)?))
    }
}

/// The doubly robust learner: regresses [doubly robust scores](hte_causal::ArmMeans::scores) on the
/// covariates. It is right if either the outcome models or the propensities are.
#[derive(Clone)]
pub struct DrLearner {
    effect: AnyLearner<Mean>,
    nuisance: Nuisance,
}

impl DrLearner {
    /// Models the benefit with `effect`, which is given a continuous outcome.
    pub fn new(effect: impl Learner<Output = Mean> + 'static) -> Self {
        Self { effect: effect.boxed(), nuisance: Nuisance::default() }
    }

    /// Replaces the outcome and propensity models.
    pub fn nuisance(self, nuisance: Nuisance) -> Self {
        Self { nuisance, ..self }
    }
}

impl Learner for DrLearner {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let scores = self.nuisance.arm_means(&cohort, cx)?.scores(&cohort)?;
        let scores = cohort.with_outcome(Outcome::continuous("benefit"), scores.0)?;
        let model = self.effect.fit(&scores, &cx.child("effect"))?;
        Ok(Arc::new(Blend::alone(&cohort, Scale::Absolute, model)))
    }
}

/// Tian's model, augmented: a cross-fitted prognosis is taken off the outcome first, which removes
/// noise and adds no bias. What remains is fitted as T·s under allocation weights, by a lasso tuned
/// on squared error that leaves the average effect unpenalised. Standardise the covariates first.
#[derive(Clone, Default)]
pub struct AugmentedTian {
    nuisance: Nuisance,
}

impl AugmentedTian {
    /// With the default outcome and propensity models.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Learner for AugmentedTian {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let (treated, means) = (cohort.treated()?, self.nuisance.means(&cohort, cx)?);
        let twice = |row: usize| cohort.outcome().sign() * if treated[row] { 2. } else { -2. };
        let scores =
            (0..cohort.len()).map(|row| twice(row) * (cohort.y()[row] - means[row])).collect();
        let scores = scored(&cohort, scores, cohort.allocation_weights()?)?;
        let lasso = tuned_lasso(&scores, 10, &cx.child("effect"))?;
        Ok(Arc::new(Blend::alone(&cohort, Scale::Absolute, Arc::new(lasso))))
    }
}
