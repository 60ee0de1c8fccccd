//! Each arm's outcomes against the other arm's model.

use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Cohort, Context, Design, Frame, Learner, Load, Loader, Mean,
    Model, Names, Outcome, PatientRows, Result, Saved, distinct_names,
};

use super::Nuisance;
use crate::LinearModel;
use crate::effect::possible_benefits;

/// The X-learner: models each patient's gain over what the other arm's outcome model expects, once
/// per arm, and averages the two by the propensity, so that the larger arm's outcome model counts
/// for more. It suits very unequal arms.
#[derive(Clone)]
pub struct XLearner {
    effect: AnyLearner<Mean>,
    nuisance: Nuisance,
}

/// A fitted [`XLearner`].
#[derive(Clone)]
pub(crate) struct XModel {
    /// The benefit as learnt from the controls, as learnt from the treated, and the propensity.
    parts: [AnyModel<Mean>; 3],
    /// Whether benefits are differences in risk, and so between −1 and 1.
    binary: bool,
}

impl XLearner {
    /// Models the gains with `effect`, which is given a continuous outcome.
    pub fn new(effect: impl Learner<Output = Mean> + 'static) -> Self {
        Self { effect: effect.boxed(), nuisance: Nuisance::default() }
    }

    /// Replaces the outcome and propensity models.
    pub fn nuisance(self, nuisance: Nuisance) -> Self {
        Self { nuisance, ..self }
    }

    fn fit_arm(&self, cohort: &Cohort, treated: bool, cx: &Context) -> Result<AnyModel<Mean>> {
        let (own, other) = (cohort.arm(treated)?, cohort.arm(!treated)?);
        let seen = own.covariates().with_levels_of(other.covariates())?;
        let expected =
            self.nuisance.outcome_learner().fit(&other, &cx.child("outcome"))?.predict(&seen)?;
        let sign = cohort.outcome().sign() * if treated { 1. } else { -1. };
        let gains = own
            .y()
            .iter()
            .zip(expected.iter())
            .map(|(y, expected)| sign * (y - expected))
            .collect();
        self.effect
            .fit(&own.with_outcome(Outcome::continuous("benefit"), gains)?, &cx.child("effect"))
    }
}

impl Learner for XLearner {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let assignment = cohort.treatment_as_outcome()?;
        let propensity: AnyModel<Mean> = if cohort.design() == Some(Design::Observational) {
            self.nuisance.propensity.fit(&assignment, &cx.child("propensity"))?
        } else {
            Arc::new(LinearModel::constant(cohort.mean(assignment.y())))
        };
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let weighted = cohort.with_weights(cohort.allocation_weights()?)?;
        let arm = |treated: bool| self.fit_arm(&weighted, treated, &cx.nth(treated.into()));
        let (control, treated) = rayon::join(|| arm(false), || arm(true));
        Ok(Arc::new(XModel {
            parts: [control?, treated?, propensity],
            binary: cohort.outcome().binary,
        }))
    }
}

impl Model for XModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let [control, treated, e] = self.parts.each_ref().map(|part| part.predict(covariates));
        let rows = control?.0.into_iter().zip(treated?.0).zip(e?.0);
        let benefits = rows.map(|((control, treated), e)| e * control + (1. - e) * treated);
        Ok(possible_benefits(benefits.collect(), self.binary))
    }

    fn columns(&self) -> Names {
        distinct_names(self.parts.iter().flat_map(Model::columns))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self.parts.iter().map(|part| part.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &self.binary)?.with_parts(parts))
    }
}

impl Load for XModel {
    const KIND: &'static str = "x_learner";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let part = |index| loader.load(saved.part(index)?);
        // Older files have no state.
        let binary = saved.state::<Option<bool>>()?.unwrap_or(false);
        Ok(Self { parts: [part(0)?, part(1)?, part(2)?], binary })
    }
}
