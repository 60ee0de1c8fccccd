//! The default effect model.

use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Chain, Cohort, Context, Learner, Mean, Model, Names, Result,
    Wrapper, fit_step, require,
};
use hte_data::{Encode, MeanImputer, Standardise};
use hte_metrics::Scale;
use hte_resample::{Tunable, cross_fit, in_parallel};
use hte_solve::Moments;
use hte_solve::sparse_sum::Terms;
use serde::Serialize;

use super::blend::multipliers;
use super::nuisance::PROGNOSIS;
use super::prognosis::boosting;
use super::pseudo_outcome::residual_on_residual;
use super::weighing::{gains, weights};
use super::{Blend, Nuisance};
use crate::{CausalForest, CausalForestModel, Penalised, SparseRegression};

/// The prior weight of the causal forest, which is always a candidate.
const FOREST_PRIOR: f64 = 0.05;

/// An average of [R-learners](super::RLearner), from a constant effect to a forest, weighted by their
/// held-out R-loss. It takes raw covariates, needs no settings, and falls back to a constant effect
/// where there is nothing to find.
#[derive(Clone, Default)]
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

/// The built-in candidates but the forest.
fn built_in(cohort: &Cohort) -> Result<Vec<Candidate>> {
    let (absolute, relative, prognostic) = (Scale::Absolute, Scale::Relative, prognostic(cohort)?);
    let sparse = |terms| SparseRegression::new(terms).favouring(prognostic.clone()).boxed();
    let constant = || sparse(Terms::Constant);
    let mut all = match cohort.outcome().binary {
        true => vec![
            ("constant benefit", absolute, 0.13, constant()),
            ("constant odds ratio", relative, 0.1, constant()),
            ("a few lines", absolute, 0.04, sparse(Terms::FewLines)),
        ],
        false => vec![("constant benefit", absolute, 0.27, constant())],
    };
    all.extend([
        ("a few lines", relative, 0.42, sparse(Terms::FewLines)),
        ("many lines", relative, 0.09, sparse(Terms::AllLines)),
        ("a few curves and products", relative, 0.16, sparse(Terms::FewShapes)),
        ("boosting", absolute, 0.01, boosting().boxed()),
    ]);
    Ok(all
        .into_iter()
        .map(|(name, scale, prior, learner)| Candidate { name: name.into(), scale, prior, learner })
        .collect())
}

/// The covariates that a lasso keeps at a penalty of about two standard errors. A modifier shifts the
/// outcome in at least one arm, so it is likelier to be among them.
fn prognostic(cohort: &Cohort) -> Result<Names> {
    let spread = Moments::of(cohort.y(), cohort.weights()).map_or(0., |outcome| outcome.sd);
    let lasso = Penalised::lasso().at(1.8 * spread / (cohort.len() as f64).sqrt());
    let measured = cohort.with_covariates(cohort.covariates().without(&[PROGNOSIS])?)?;
    Ok(lasso.fit(&measured, &Context::default())?.columns())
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

        let candidates = [built_in(&cohort)?, self.candidates.clone()].concat();
        let cx = &cx.aside().silent();
        let cross_fitted = |at: usize, _: &Context| {
            let Candidate { learner, scale, .. } = &candidates[at];
            // One seed gives all candidates the same folds.
            let effects = cross_fit(learner, scores(*scale), self.nuisance.split, cx)?.predictions;
            Ok(effects
                .iter()
                .zip(multipliers(on(*scale), cohort.covariates())?)
                .map(|(effect, by)| effect * by)
                .collect())
        };
        let (held_out, forest) = rayon::join(
            || in_parallel("candidates", candidates.len(), cx, cross_fitted),
            || forest(&cohort, &means, cx),
        );
        let (mut held_out, (forest, out_of_bag)): (Vec<Vec<f64>>, _) = (held_out?, forest?);
        held_out.push(out_of_bag.0);

        let gains =
            gains(&relative, &multipliers(on(Scale::Relative), cohort.covariates())?, &held_out);
        let priors: Vec<f64> =
            candidates.iter().map(|candidate| candidate.prior).chain([FOREST_PRIOR]).collect();
        let weights = weights(&priors, &gains);
        let forest: AnyModel<Benefit> = Arc::new(forest);
        let kept: Vec<usize> = (0..candidates.len()).filter(|&at| weights[at] > 0.).collect();
        let parts = in_parallel("final fits", kept.len(), cx, |at, cx| {
            let Candidate { learner, scale, .. } = &candidates[kept[at]];
            Ok(((weights[kept[at]], on(*scale)), learner.fit(scores(*scale), cx)?))
        })?;
        let mut blend = Blend::new(&cohort, parts);
        if weights[candidates.len()] > 0. {
            blend = blend.with_effect(weights[candidates.len()], forest);
        }
        let named = candidates
            .iter()
            .map(|candidate| (&candidate.name[..], on(candidate.scale)))
            .chain([("causal forest", Scale::Absolute)]);
        let score = |(at, (name, scale)): (usize, (&str, Scale))| CandidateScore {
            name: name.into(),
            scale,
            score: gains[at],
            weight: weights[at],
        };
        Ok(AutoModel {
            model: Arc::new(Chain(prepare, Chain(prognosis, blend))),
            candidates: named.enumerate().map(score).collect(),
        })
    }
}

/// A causal forest on the residuals, with its out-of-bag predictions.
fn forest(cohort: &Cohort, means: &[f64], cx: &Context) -> Result<(CausalForestModel, Benefit)> {
    let outcome: Vec<f64> = cohort.y().iter().zip(means).map(|(y, mean)| y - mean).collect();
    let treatment: Vec<f64> = cohort
        .treated()?
        .iter()
        .zip(cohort.propensity()?)
        .map(|(&t, e)| f64::from(t) - e)
        .collect();
    CausalForest::new()
        .trees(200)
        .smallest_arm((cohort.len() / 300).max(10))
        .fit_residuals(cohort, &outcome, &treatment, cx)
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
