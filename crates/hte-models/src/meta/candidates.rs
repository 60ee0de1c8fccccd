//! The models of benefit that [`Auto`](super::Auto) averages.

use std::sync::Arc;

use hte_core::{AnyLearner, AnyModel, Cohort, Context, Learner, Mean, Model, Names, Result};
use hte_metrics::Scale::{self, Absolute, Relative};
use hte_resample::{Split, Tunable, cross_fit};
use hte_solve::Moments;
use hte_solve::sparse_sum::Terms;
use hte_solve::tree::tree_sample;

use super::blend::{ForestPart, as_benefits, multipliers};
use super::nuisance::PROGNOSIS;
use super::prognosis::boosting;
use super::pseudo_outcome::residual_on_residual;
use super::weighing::gains;
use crate::{CausalForest, Penalised, SparseRegression};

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
    Forest,
}

/// A candidate's held-out benefits, and a function that fits it on all rows.
pub(super) struct CrossFitted<'a> {
    pub held_out: Vec<f64>,
    pub refit: Refit<'a>,
}

type Refit<'a> = Box<dyn Fn(&Context) -> Result<AnyModel<Mean>> + Send + Sync + 'a>;

/// The built-in candidates, with a user's `own` among them.
pub(super) fn built_in(cohort: &Cohort, own: &[Candidate]) -> Result<Vec<Candidate>> {
    let (binary, prognostic) = (cohort.outcome().binary, prognostic(cohort)?);
    let sparse = |name, scale, prior, terms| {
        let learner = SparseRegression::new(terms).favouring(prognostic.clone());
        Candidate::regression(name, scale, prior, learner.boxed())
    };
    let mut all = match binary {
        true => vec![
            sparse("constant benefit", Absolute, 0.13, Terms::Constant),
            sparse("constant odds ratio", Relative, 0.1, Terms::Constant),
            sparse("a few lines", Absolute, 0.04, Terms::FewLines),
        ],
        false => vec![sparse("constant benefit", Absolute, 0.27, Terms::Constant)],
    };
    all.extend([
        sparse("a few lines", Relative, 0.42, Terms::FewLines),
        sparse("many lines", Relative, 0.09, Terms::AllLines),
        sparse("a few curves and products", Relative, 0.16, Terms::FewShapes),
        Candidate::regression("boosting", Absolute, 0.01, boosting().boxed()),
    ]);
    all.extend_from_slice(own);
    all.push(Candidate::new("causal forest", Absolute, 0.05, Method::Forest));
    if !binary {
        // A continuous outcome has one scale only.
        all.iter_mut().for_each(|candidate| candidate.scale = Absolute);
    }
    Ok(all)
}

/// The covariates that a lasso keeps at a penalty of about two standard errors. A modifier shifts the
/// outcome in at least one arm, so it is likelier to be among them.
fn prognostic(cohort: &Cohort) -> Result<Names> {
    let spread = Moments::of(cohort.y(), cohort.weights()).map_or(0., |outcome| outcome.sd);
    let lasso = Penalised::lasso().at(1.8 * spread / (cohort.patients().1 as f64).sqrt());
    let measured = cohort.with_covariates(cohort.covariates().without(&[PROGNOSIS])?)?;
    Ok(lasso.fit(&measured, &Context::default())?.columns())
}

impl Candidate {
    fn new(name: &str, scale: Scale, prior: f64, method: Method) -> Self {
        Self { name: name.into(), scale, prior, method }
    }

    pub(super) fn regression(
        name: &str,
        scale: Scale,
        prior: f64,
        learner: AnyLearner<Mean>,
    ) -> Self {
        Self::new(name, scale, prior, Method::Regression(learner))
    }

    /// Predicts every row without having seen it: across the folds of `split`, or out of bag.
    pub(super) fn cross_fit<'a>(
        &'a self,
        on: &'a Residuals,
        split: Split,
        cx: &Context,
    ) -> Result<CrossFitted<'a>> {
        let (cohort, scores) = (on.cohort, on.scores(self.scale));
        let (effects, refit): (_, Refit) = match &self.method {
            Method::Regression(learner) => {
                let effects = cross_fit(learner, scores, split, cx)?.predictions.0;
                (effects, Box::new(move |cx| learner.fit(scores, cx)))
            }
            Method::Forest => {
                let forest = CausalForest::new()
                    .trees(200)
                    .smallest_arm((tree_sample(cohort.patients().1) / 300).max(10));
                let (forest, out_of_bag) = forest.fit_centred(cohort, on.means, cx)?;
                let forest: AnyModel<Mean> = Arc::new(ForestPart(forest));
                (out_of_bag.0, Box::new(move |_| Ok(forest.clone())))
            }
        };
        Ok(CrossFitted { held_out: as_benefits(&effects, self.scale, cohort.covariates())?, refit })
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
