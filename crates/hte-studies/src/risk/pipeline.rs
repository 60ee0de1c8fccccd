//! The chain from raw covariates to risks, fitted on some rows and applied to others.

use hte_causal::Propensity;
use hte_core::{
    AnyLearner, AnyModel, Cohort, Context, Frame, Mean, Model, Result, distinct_names, fit_step,
};
use hte_models::{PrognosticModel, SteadyRegression, Strategy, TREATED};
use hte_resample::in_parallel;

use super::learners::{FittedLearners, Learners};
use super::validation::{CohortKind, Plan};
use crate::follow_up;

/// Everything that learns from the training rows.
pub(super) struct Pipeline {
    /// The steps that leave no gap.
    pub prepare: AnyLearner<Frame>,
    pub strategy: Strategy,
    /// Whether weighting leaves out the training rows without overlap, rather than fail.
    pub restricted: bool,
    pub learners: Learners,
}

/// A fitted [`Pipeline`].
#[derive(Clone)]
pub(super) struct Fitted {
    pub prepare: AnyModel<Frame>,
    pub model: PrognosticModel<FittedLearners>,
    /// The covariates that it was fitted on, before preparation.
    pub training: Frame,
}

/// Some rows of the cohort, with the pipeline that predicted them.
pub(super) struct Predicted {
    pub kind: CohortKind,
    pub label: String,
    pub fitted: Fitted,
    pub rows: Vec<usize>,
    /// The imputed covariates that the learners read, under the treatment received.
    pub covariates: Frame,
    /// Each learner's predictions from those.
    pub scores: Vec<Mean>,
    /// The study's own prediction: with a treatment, the untreated risk.
    pub risks: Mean,
}

impl Pipeline {
    /// The final model's training rows, and then the held-out rows of each fold or validation cohort.
    pub(super) fn run(&self, plan: &Plan, cohort: &Cohort, cx: &Context) -> Result<Vec<Predicted>> {
        let mut parts = in_parallel("fitting", 1 + plan.folds.len(), cx, |at, cx| {
            let Some(fold) = at.checked_sub(1).map(|at| &plan.folds[at]) else {
                let last = self.fit(&cohort.subset(&plan.training), self.restricted, cx)?;
                return last.predict(CohortKind::Training, "training", cohort, &plan.training);
            };
            // The final fit raises the notes, and decides whether there is overlap.
            let fitted = self.fit(&cohort.subset(&fold.training), true, &cx.aside());
            fitted
                .and_then(|own| {
                    own.predict(CohortKind::CrossValidated, &fold.label, cohort, &fold.held_out)
                })
                .map_err(|error| error.within(format!("fold {}", fold.label)))
        })?;
        for (kind, label, rows) in &plan.cohorts {
            parts.push(parts[0].fitted.clone().predict(*kind, label, cohort, rows)?);
        }
        Ok(parts)
    }

    fn fit(&self, training: &Cohort, restricted: bool, cx: &Context) -> Result<Fitted> {
        // Those with an early event are the least likely to be censored, so they must weigh less.
        let training = match training.is_censored() {
            true => follow_up::for_training(training, &cx.aside())?,
            false => training.observed_only(),
        };
        let training = match self.strategy {
            Strategy::Untreated => training.arm(false)?,
            _ => training,
        };
        let (prepare, mut prepared) = fit_step(&self.prepare, &training, cx)?;
        if self.strategy == Strategy::Weight && prepared.propensity().is_err() {
            let propensity = Propensity::new(SteadyRegression).restricted(restricted);
            prepared = propensity.fit(&prepared, cx)?.cohort;
        }
        let model = self.strategy.around(&self.learners).fit_plain(&prepared, cx)?;
        Ok(Fitted { prepare, model, training: training.covariates().clone() })
    }
}

impl Fitted {
    /// Predicts these `rows` of `cohort`. A level that the training rows lack is a gap.
    fn predict(
        self,
        kind: CohortKind,
        label: &str,
        cohort: &Cohort,
        rows: &[usize],
    ) -> Result<Predicted> {
        let (patients, models) = (cohort.subset(rows), self.model.inner.models.clone());
        let mut wanted = distinct_names(models.iter().flat_map(Model::columns));
        wanted.retain(|name| name != TREATED);
        let predict = || {
            let known = patients.covariates().with_levels_of(&self.training)?;
            let imputed = patients.with_covariates(self.prepare.predict_only(&known, &wanted)?)?;
            let covariates = self.model.strategy.as_treated(&imputed)?;
            let scores =
                models.iter().map(|own| own.predict(&covariates)).collect::<Result<_>>()?;
            let risks = self.model.predict(imputed.covariates())?;
            let (label, rows) = (label.into(), rows.to_vec());
            Ok(Predicted { kind, label, fitted: self, rows, covariates, scores, risks })
        };
        predict().map_err(|error| patients.locate(error))
    }
}
