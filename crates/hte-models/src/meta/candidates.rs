//! The models of benefit that [`Auto`](super::Auto) averages.

use std::sync::Arc;

use hte_core::{AnyLearner, AnyModel, Cohort, Context, Learner, Mean, Model, Names, Result};
use hte_metrics::Scale::{self, Absolute, Relative};
use hte_resample::{Folds, Split, Tunable, cross_fit};
use hte_solve::Moments;
use hte_solve::sparse_sum::{Response, Terms};
use hte_solve::tree::tree_sample;

use super::added::PROGNOSIS;
use super::blend::{ForestPart, as_benefits, multipliers};
use super::joint;
use super::pseudo_outcome::residual_on_residual;
use super::timed::TimedModel;
use super::weighing::gains;
use crate::sparse::{SumProblem, held_out};
use crate::{CausalForest, Penalised};

/// When candidates are compared, no row's variance counts as under this share of the mean.
const VARIANCE_FLOOR: f64 = 0.1;

#[derive(Clone)]
pub(super) struct Candidate {
    pub name: String,
    pub scale: Scale,
    pub prior: f64,
    method: Method,
}

#[derive(Clone)]
enum Method {
    /// Of the R-learner's score.
    Regression(AnyLearner<Mean>),
    /// The same, by a sparse sum.
    Sum(Terms),
    Forest,
    Joint,
    Timed,
}

/// A candidate's held-out benefits, and its model of all rows.
pub(super) struct CrossFitted {
    pub held_out: Vec<f64>,
    pub model: AnyModel<Mean>,
}

/// What the candidates are fitted on.
pub(super) struct Material<'a> {
    pub residuals: &'a Residuals<'a>,
    pub joint: &'a joint::CrossFitted,
    /// The cohort that the joint model was fitted on.
    pub prepared: &'a Cohort,
    pub split: Split,
    pub folds: &'a Folds<'a>,
    pub favoured: &'a [String],
}

/// The built-in candidates, with a user's `own` among them.
pub(super) fn built_in(binary: bool, own: &[Candidate]) -> Vec<Candidate> {
    let sum = |name, scale, prior, terms| Candidate::new(name, scale, prior, Method::Sum(terms));
    let mut all = match binary {
        true => vec![
            sum("constant benefit", Absolute, 0.06, Terms::Constant),
            sum("constant odds ratio", Relative, 0.03, Terms::Constant),
            sum("a few lines", Absolute, 0.02, Terms::FewLines),
        ],
        false => vec![sum("constant benefit", Absolute, 0.11, Terms::Constant)],
    };
    all.extend([
        sum("a few lines", Relative, 0.27, Terms::FewLines),
        sum("a few curves and products", Relative, 0.11, Terms::FewShapes),
        Candidate::new("causal forest", Absolute, 0.01, Method::Forest),
        Candidate::new("joint model", Absolute, 0.5, Method::Joint),
    ]);
    all.extend_from_slice(own);
    if !binary {
        // A continuous outcome has one scale only.
        all.iter_mut().for_each(|candidate| candidate.scale = Absolute);
    }
    all
}

/// The covariates that a lasso keeps at a penalty of about two standard errors. A modifier shifts the
/// outcome in at least one arm, so it is likelier to be among them.
pub(super) fn prognostic(cohort: &Cohort) -> Result<Names> {
    let spread = Moments::of(cohort.y(), cohort.weights()).map_or(0., |outcome| outcome.sd);
    let lasso = Penalised::lasso().at(1.8 * spread / (cohort.patients().1 as f64).sqrt());
    let measured = cohort.with_covariates(cohort.covariates().without(&[PROGNOSIS])?)?;
    Ok(lasso.fit(&measured, &Context::default())?.columns())
}

impl Candidate {
    fn new(name: &str, scale: Scale, prior: f64, method: Method) -> Self {
        Self { name: name.into(), scale, prior, method }
    }

    pub(super) fn timed(prior: f64) -> Self {
        Self::new("joint model of the times", Absolute, prior, Method::Timed)
    }

    pub(super) fn regression(
        name: &str,
        scale: Scale,
        prior: f64,
        learner: AnyLearner<Mean>,
    ) -> Self {
        Self::new(name, scale, prior, Method::Regression(learner))
    }

    /// Fits all rows, and predicts each without having seen it: across the folds, or out of bag.
    pub(super) fn cross_fit(&self, on: &Material, cx: &Context) -> Result<CrossFitted> {
        let (cohort, scores) = (on.residuals.cohort, on.residuals.scores(self.scale));
        let (effects, model): (_, AnyModel<Mean>) = match &self.method {
            Method::Regression(learner) => {
                (cross_fit(learner, scores, on.split, cx)?.predictions.0, learner.fit(scores, cx)?)
            }
            &Method::Sum(terms) => {
                let problem = SumProblem {
                    cohort: scores,
                    response: Response::Effect,
                    terms,
                    favoured: on.favoured,
                };
                let (all, without) = problem.cross_fit(on.folds, cx)?;
                (held_out(&without, scores, on.folds)?, Arc::new(all))
            }
            Method::Forest => {
                let forest = CausalForest::new()
                    .trees(200)
                    .smallest_arm((tree_sample(cohort.patients().1) / 300).max(10));
                let (forest, out_of_bag) = forest.fit_centred(cohort, on.residuals.means, cx)?;
                (out_of_bag.0, Arc::new(ForestPart(forest)))
            }
            Method::Timed => {
                let (held_out, model) = TimedModel::cross_fit(on.prepared, on.folds, cx)?;
                (held_out, Arc::new(model))
            }
            Method::Joint => (on.joint.means.benefit(cohort.outcome()).0, on.joint.model.benefit()),
        };
        Ok(CrossFitted { held_out: as_benefits(&effects, self.scale, cohort.covariates())?, model })
    }
}

/// A cohort with its cross-fitted means, and the R-learner's scores on each scale that it has.
pub(super) struct Residuals<'a> {
    cohort: &'a Cohort,
    means: &'a [f64],
    absolute: Cohort,
    relative: Option<Cohort>,
}

impl<'a> Residuals<'a> {
    pub(super) fn new(cohort: &'a Cohort, means: &'a [f64]) -> Result<Self> {
        let on =
            |scale| residual_on_residual(cohort, means, &multipliers(scale, cohort.covariates())?);
        let relative = cohort.outcome().binary.then(|| on(Relative)).transpose()?;
        Ok(Self { cohort, means, absolute: on(Absolute)?, relative })
    }

    /// The scores on `scale` if the outcome has it, and else on the absolute scale.
    fn scores(&self, scale: Scale) -> &Cohort {
        self.relative.as_ref().filter(|_| scale == Relative).unwrap_or(&self.absolute)
    }

    /// The [`gains`] of each set of `benefits`, with rows weighted by the inverse of their variance.
    pub(super) fn gains<'b>(&self, benefits: impl Iterator<Item = &'b [f64]>) -> Result<Vec<f64>> {
        let scale = if self.relative.is_some() { Relative } else { Absolute };
        let mut variances = multipliers(scale, self.cohort.covariates())?;
        // Without a floor, one event in a patient whose risk was thought tiny would decide.
        let floor = VARIANCE_FLOOR * self.cohort.mean(&variances);
        variances.iter_mut().for_each(|variance| *variance = variance.max(floor));
        let scores = residual_on_residual(self.cohort, self.means, &variances)?;
        Ok(gains(&scores, &variances, benefits))
    }
}
