//! One outcome model, with the treatment as a covariate.

use std::sync::Arc;

use hte_core::{
    AnyModel, Benefit, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved,
};

use super::Nuisance;
use crate::treated::in_arm;
use crate::{Strategy, TREATED};

/// The S-learner: fits the outcome on the covariates and the treatment under allocation weights, and
/// predicts each patient in both arms. Its outcome learner must be able to find interactions.
#[derive(Clone)]
pub struct SLearner(pub Nuisance);

/// A fitted [`SLearner`].
#[derive(Clone)]
pub(crate) struct SModel {
    sign: f64,
    outcome: AnyModel<Mean>,
}

impl SLearner {
    /// Over this outcome learner, with the default propensities.
    pub fn new(outcome: impl Learner<Output = Mean> + 'static) -> Self {
        Self(Nuisance::default().outcome(outcome))
    }
}

impl Learner for SLearner {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let cohort = self.0.adjusted(cohort, cx)?;
        let training = cohort.with_covariates(Strategy::Model.as_treated(&cohort)?)?;
        let outcome = self
            .0
            .outcome_learner()
            .fit(&training.with_weights(cohort.allocation_weights()?)?, cx)?;
        Ok(Arc::new(SModel { sign: cohort.outcome().sign(), outcome }))
    }
}

impl Model for SModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let under = |treated| self.outcome.predict(&in_arm(covariates, treated)?);
        let pairs = under(true)?.0.into_iter().zip(under(false)?.0);
        Ok(Benefit(pairs.map(|(treated, control)| self.sign * (treated - control)).collect()))
    }

    fn columns(&self) -> Names {
        self.outcome.columns().into_iter().filter(|name| name != TREATED).collect()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &self.sign)?.with_parts(vec![self.outcome.save(rows)?]))
    }
}

impl Load for SModel {
    const KIND: &'static str = "s_learner";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let sign: f64 = saved.state()?;
        saved.ensure(sign.abs() == 1., "its sign is neither 1 nor -1")?;
        Ok(Self { sign, outcome: loader.load(saved.part(0)?)? })
    }
}
