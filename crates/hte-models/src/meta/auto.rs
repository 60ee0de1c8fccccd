//! The default effect model.

use std::sync::Arc;

use hte_core::{
    AnyModel, Benefit, Chain, Cohort, Context, Learner, Mean, Result, Wrapper, fit_step, require,
};
use hte_metrics::Scale;
use hte_resample::in_parallel;
use serde::Serialize;

use super::candidates::{Candidate, Residuals, built_in};
use super::weighing::weights;
use super::{Blend, Nuisance};
use crate::linear::standardised;

/// An average of [R-learners](super::RLearner), from a constant effect to a forest, weighted by their
/// held-out R-loss. It takes raw covariates, uses their gaps, needs no settings, and falls back to a constant effect
/// where there is nothing to find.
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

impl Learner for Auto {
    type Output = Benefit;
    type Model = AutoModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AutoModel> {
        for &Candidate { prior, .. } in &self.candidates {
            let sound = prior.is_finite() && prior > 0.;
            require(sound, "a candidate's prior weight", "positive", prior)?;
        }
        let (prepare, cohort) =
            fit_step(&standardised(), &self.nuisance.adjusted(cohort, cx)?, cx)?;
        let (prognosis, cohort, means) = self.nuisance.with_prognosis(&cohort, cx)?;
        let (residuals, cx) = (Residuals::new(&cohort, &means)?, &cx.aside().silent());
        let candidates = built_in(&cohort, &self.candidates)?;

        // One seed gives all candidates the same folds.
        let fits = in_parallel("candidates", candidates.len(), cx, |at, _| {
            candidates[at].cross_fit(&residuals, self.nuisance.split, cx)
        })?;
        let gains = residuals.gains(fits.iter().map(|fit| &fit.held_out[..]))?;
        let weights = weights(candidates.iter().map(|candidate| candidate.prior), &gains);

        let kept: Vec<usize> = (0..candidates.len()).filter(|&at| weights[at] > 0.).collect();
        let parts = in_parallel("final fits", kept.len(), cx, |at, cx| {
            let at = kept[at];
            Ok(((weights[at], candidates[at].scale), (fits[at].refit)(cx)?))
        })?;

        let score = |(at, candidate): (usize, &Candidate)| CandidateScore {
            name: candidate.name.clone(),
            scale: candidate.scale,
            score: gains[at],
            weight: weights[at],
        };
        Ok(AutoModel {
            model: Arc::new(Chain(prepare, Chain(prognosis, Blend::new(&cohort, parts)))),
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
