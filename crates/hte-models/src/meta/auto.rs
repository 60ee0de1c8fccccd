//! The default effect model.

use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Chain, Cohort, Context, Frame, Learner, Mean, Model, Names,
    PatientRows, Result, Saved, fit_step, require,
};
use hte_data::{Encode, MeanImputer, Standardise};
use hte_metrics::Scale;
use hte_resample::{cross_fit, in_parallel};
use hte_solve::sparse_sum::Terms;
use serde::Serialize;

use super::blend::multipliers;
use super::pseudo_outcome::residual_on_residual;
use super::weighing::Losses;
use super::{Blend, Nuisance};
use crate::SparseRegression;

/// An average of [R-learners](super::RLearner), from a constant effect to a forest, weighted by their
/// held-out R-loss. It takes raw covariates, needs no settings, and falls back to a constant effect
/// where there is nothing to find.
#[derive(Clone)]
pub struct Auto {
    candidates: Vec<Candidate>,
    nuisance: Nuisance,
}

#[derive(Clone)]
struct Candidate {
    name: String,
    scale: Scale,
    prior: f64,
    learner: AnyLearner<Mean>,
}

/// How one candidate of [`Auto`] fared.
#[derive(Debug, Clone, PartialEq, Serialize)]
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

impl Default for Auto {
    fn default() -> Self {
        Self { candidates: vec![], nuisance: Nuisance::default() }
            .candidate("constant benefit", Scale::Absolute, 0.2, SparseRegression(Terms::Constant))
            .candidate(
                "constant relative effect",
                Scale::Relative,
                0.3,
                SparseRegression(Terms::Constant),
            )
            .candidate(
                "a few linear modifiers",
                Scale::Relative,
                0.15,
                SparseRegression(Terms::FewLines),
            )
            .candidate(
                "many linear modifiers",
                Scale::Relative,
                0.1,
                SparseRegression(Terms::AllLines),
            )
            .candidate(
                "a few curved or joint modifiers",
                Scale::Relative,
                0.15,
                SparseRegression(Terms::FewShapes),
            )
    }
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
        self.candidates.push(Candidate {
            name: name.into(),
            scale,
            prior,
            learner: learner.boxed(),
        });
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
        for Candidate { prior, .. } in &self.candidates {
            require(
                prior.is_finite() && *prior > 0.,
                "a candidate's prior weight",
                "positive",
                prior,
            )?;
        }
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let (prepare, cohort) =
            fit_step(&MeanImputer::new().then(Encode).then(Standardise), &cohort, cx)?;
        let (prognosis, cohort, means) = self.nuisance.with_prognosis(&cohort, cx)?;
        // A continuous outcome has one scale only.
        let on = |scale| if cohort.outcome().binary { scale } else { Scale::Absolute };
        let absolute = residual_on_residual(&cohort, &means, Scale::Absolute)?;
        let relative = residual_on_residual(&cohort, &means, on(Scale::Relative))?;
        let scores = |scale| if scale == Scale::Absolute { &absolute } else { &relative };

        let quiet = cx.aside();
        let held_out = in_parallel("candidates", self.candidates.len(), &quiet, |at, _| {
            let Candidate { learner, scale, .. } = &self.candidates[at];
            // One seed gives all candidates the same folds.
            let effects =
                cross_fit(learner, scores(*scale), self.nuisance.split, &quiet.nth(0))?.predictions;
            Ok(effects
                .iter()
                .zip(multipliers(on(*scale), cohort.covariates())?)
                .map(|(effect, by)| effect * by)
                .collect::<Vec<_>>())
        })?;
        let losses = Losses::new(
            &relative,
            &multipliers(on(Scale::Relative), cohort.covariates())?,
            &held_out,
        );
        let priors: Vec<f64> = self.candidates.iter().map(|candidate| candidate.prior).collect();
        let weights = losses.weights(&priors);

        let kept: Vec<usize> = (0..weights.len()).filter(|&at| weights[at] > 0.).collect();
        let parts = in_parallel("final fits", kept.len(), &quiet, |at, cx| {
            let Candidate { learner, scale, .. } = &self.candidates[kept[at]];
            Ok(((weights[kept[at]], on(*scale)), learner.fit(scores(*scale), cx)?))
        })?;
        let score = |(at, Candidate { name, scale, .. }): (usize, &Candidate)| CandidateScore {
            name: name.clone(),
            scale: on(*scale),
            score: losses.gain(at),
            weight: weights[at],
        };
        Ok(AutoModel {
            model: Arc::new(Chain(prepare, Chain(prognosis, Blend::new(&cohort, parts)))),
            candidates: self.candidates.iter().enumerate().map(score).collect(),
        })
    }
}

impl AutoModel {
    /// Each candidate's score and weight.
    pub fn candidates(&self) -> &[CandidateScore] {
        &self.candidates
    }
}

impl Model for AutoModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        self.model.predict(covariates)
    }

    fn columns(&self) -> Names {
        self.model.columns()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        self.model.save(rows)
    }
}
