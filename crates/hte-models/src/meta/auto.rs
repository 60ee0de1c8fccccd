//! The default effect model.

use std::sync::Arc;

use hte_causal::ArmMeans;
use hte_core::{
    AnyModel, Benefit, Chain, Cohort, Context, Learner, Mean, Model, Result, Wrapper, require,
};
use hte_metrics::Scale;
use hte_resample::{Folds, in_parallel};
use serde::Serialize;

use super::added::PROPENSITY;
use super::candidates::{Candidate, Material, Residuals, built_in, prognostic};
use super::doubt::Doubt;
use super::weighing::weights;
use super::{Blend, Nuisance, WithPrognosis, joint, timed};
use crate::linear::{bounded_link, family_of};

/// An average of the [joint model](super::Joint) and of [R-learners](super::RLearner), from a constant
/// effect to a forest, weighted by their held-out R-loss. It takes raw covariates, uses their gaps,
/// needs no settings, and falls back to a constant effect where there is nothing to find.
///
/// For the risk of a censored event, a joint model of the events' times is a candidate too.
///
/// Its [intervals](Model::intervals) count each candidate's posterior, their disagreement, and
/// modifiers too slight to be found. They widen where a patient has no like in one arm.
#[derive(Clone, Default)]
pub struct Auto {
    candidates: Vec<Candidate>,
    nuisance: Nuisance,
}

/// How one candidate of [`Auto`] fared.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CandidateScore {
    /// Its name.
    pub name: String,
    /// The scale on which it models the effect.
    pub scale: Scale,
    /// The fall in held-out R-loss from that of no effect, as a log-likelihood. Higher is better.
    pub score: f64,
    /// Its share of the final model.
    pub weight: f64,
}

/// A fitted [`Auto`]. It is saved without the scores.
#[derive(Clone)]
pub struct AutoModel {
    model: AnyModel<Benefit>,
    candidates: Vec<CandidateScore>,
}

impl Auto {
    /// With the default candidates, outcome model and propensity model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a candidate: a learner that is given complete numeric covariates, a continuous outcome
    /// and weights. The `prior` weights of the default candidates sum to 1.
    pub fn candidate(
        mut self,
        name: &str,
        scale: Scale,
        prior: f64,
        learner: impl Learner<Output = Mean> + 'static,
    ) -> Self {
        self.candidates.push(Candidate::regression(name, scale, prior, learner.boxed()));
        self
    }

    /// Replaces the outcome and propensity models.
    pub fn nuisance(self, nuisance: Nuisance) -> Self {
        Self { nuisance, ..self }
    }
}

impl Auto {
    /// The step that adds the prognosis to new rows, the cohort with its held-out prognosis, and each
    /// row's held-out mean over both arms.
    fn with_prognosis(
        &self,
        cohort: &Cohort,
        joint: &joint::CrossFitted,
        cx: &Context,
    ) -> Result<(WithPrognosis, Cohort, Mean)> {
        if self.nuisance.outcome.is_some() {
            return self.nuisance.with_prognosis(cohort, cx);
        }
        let (ArmMeans { control, treated }, family) = (&joint.means, family_of(cohort));

        // A new patient has no propensity, so the prognosis is that at the cohort's mean one.
        let share = cohort.mean(cohort.propensity()?);
        let between = |(&control, &treated): (&f64, &f64)| {
            family.mean(
                (1. - share) * bounded_link(family, control)
                    + share * bounded_link(family, treated),
            )
        };
        let prognosis: Vec<f64> = control.iter().zip(treated.iter()).map(between).collect();
        let step = WithPrognosis { family, model: Arc::new(joint.model.outcome(share)) };
        let cohort = cohort.with_covariates(step.add(cohort.covariates(), &prognosis)?)?;
        let means = joint.means.over_both_arms(&cohort)?;
        Ok((step, cohort, means))
    }
}

impl Learner for Auto {
    type Output = Benefit;
    type Model = AutoModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AutoModel> {
        for &Candidate { prior, .. } in &self.candidates {
            let sound = prior.is_finite() && prior > 0.;
            require(sound, "a candidate's prior weight", "positive", prior)?;
        }
        let timed = timed::prior(cohort).map(Candidate::timed);
        let (prepare, cohort) = joint::prepared(&self.nuisance.adjusted(cohort, cx)?, cx)?;
        let prepared = &cohort;
        let (split, cx) = (self.nuisance.split, &cx.aside().silent());
        let folds = &Folds::new(&cohort, split, cx)?;
        let joint = &joint::CrossFitted::new(&cohort, folds, &cx.child("joint"))?;
        let (prognosis, cohort, means) = self.with_prognosis(&cohort, joint, cx)?;

        // The propensity says who was treated, and is no modifier.
        let names =
            Vec::from_iter(cohort.covariates().names().iter().filter(|&name| name != PROPENSITY));
        let modifiers = cohort.with_covariates(cohort.covariates().select(&names)?)?;
        let (residuals, favoured) =
            (&Residuals::new(&modifiers, &means)?, &prognostic(&modifiers)?);
        let material = Material { residuals, joint, prepared, split, folds, favoured };
        let mut candidates = built_in(cohort.outcome().binary, &self.candidates);
        candidates.extend(timed);
        // One seed gives all candidates the same folds.
        let fits = in_parallel("candidates", candidates.len(), cx, |at, _| {
            candidates[at].cross_fit(&material, cx)
        })?;
        let gains = residuals.gains(fits.iter().map(|fit| &fit.held_out[..]))?;
        let weights = weights(candidates.iter().map(|candidate| candidate.prior), &gains);

        let kept = (0..candidates.len()).filter(|&at| weights[at] > 0.);
        let parts = kept.map(|at| ((weights[at], candidates[at].scale), fits[at].model.clone()));
        let blend = Blend::new(&cohort, parts);
        let doubt = Doubt::new(&cohort, &joint.means, &blend.predict(cohort.covariates())?)?;

        let score = |(at, candidate): (usize, &Candidate)| CandidateScore {
            name: candidate.name.clone(),
            scale: candidate.scale,
            score: gains[at],
            weight: weights[at],
        };
        Ok(AutoModel {
            model: Arc::new(Chain(prepare, Chain(prognosis, blend.with_doubt(doubt)))),
            candidates: candidates.iter().enumerate().map(score).collect(),
        })
    }
}

impl AutoModel {
    /// Each candidate's score and weight.
    pub fn candidates(&self) -> &[CandidateScore] {
        &self.candidates
    }
}

impl Wrapper for AutoModel {
    type Inner = AnyModel<Benefit>;

    fn inner(&self) -> &Self::Inner {
        &self.model
    }
}
