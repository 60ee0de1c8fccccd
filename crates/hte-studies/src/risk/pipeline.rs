//! The chain from raw covariates to risks, fitted on some rows and applied to others.

use std::sync::Arc;

use hte_causal::Propensity;
use hte_core::{
    AnyLearner, AnyModel, Chain, Cohort, Context, Frame, Mean, Model, Result, distinct_names,
    fit_step,
};
use hte_models::{PrognosticModel, SteadyRegression, Strategy, TREATED};

use super::contest::{Contest, Field};

/// Everything that learns from the training rows.
pub(super) struct Pipeline {
    /// The missingness filter and the imputer.
    pub prepare: AnyLearner<Frame>,
    pub strategy: Strategy,
    /// Whether weighting leaves out the training rows without overlap, rather than fail.
    pub restricted: bool,
    pub contest: Contest,
}

/// A fitted [`Pipeline`].
pub(super) struct Fitted {
    pub prepare: AnyModel<Frame>,
    pub model: PrognosticModel<Field>,
    /// The rows that it was fitted on, before preparation.
    pub training: Cohort,
}

/// What a [`Fitted`] pipeline makes of some rows of the cohort.
pub(super) struct Applied {
    pub rows: Vec<usize>,
    /// The imputed covariates that the learners read, under the treatment received.
    pub covariates: Frame,
    /// Each learner's predictions from those.
    pub scores: Vec<Mean>,
    /// The study's own prediction: with a treatment, the untreated risk.
    pub risks: Mean,
}

impl Pipeline {
    pub(super) fn fit(&self, training: &Cohort, in_fold: bool, cx: &Context) -> Result<Fitted> {
        let training = match self.strategy {
            Strategy::Untreated => training.arm(false)?,
            _ => training.clone(),
        };
        let (prepare, mut prepared) = fit_step(&self.prepare, &training, cx)?;
        if self.strategy == Strategy::Weight && prepared.propensity().is_err() {
            // The final fit decides whether there is overlap. What a fold lacks beyond that is slight.
            let propensity =
                Propensity::new(SteadyRegression).restricted(self.restricted || in_fold);
            prepared = propensity.fit(&prepared, cx)?.cohort;
        }
        let model = self.strategy.around(&self.contest).fit_plain(&prepared, cx)?;
        Ok(Fitted { prepare, model, training })
    }
}

impl Fitted {
    pub(super) fn field(&self) -> &Field {
        &self.model.inner
    }

    /// Predicts these `rows` of `cohort`. A level that the training rows lack is a gap.
    pub(super) fn apply(&self, cohort: &Cohort, rows: &[usize]) -> Result<Applied> {
        let (patients, models) = (cohort.subset(rows), &self.field().models);
        let mut wanted = distinct_names(models.iter().flat_map(Model::columns));
        wanted.retain(|name| name != TREATED);
        let apply = || {
            let known = patients.covariates().with_levels_of(self.training.covariates())?;
            let imputed = patients.with_covariates(self.prepare.predict_only(&known, &wanted)?)?;
            let covariates = self.model.strategy.as_treated(&imputed)?;
            Ok(Applied {
                rows: rows.to_vec(),
                scores: models
                    .iter()
                    .map(|model| model.predict(&covariates))
                    .collect::<Result<_>>()?,
                risks: self.model.predict(imputed.covariates())?,
                covariates,
            })
        };
        apply().map_err(|error| patients.locate(error))
    }

    /// The whole chain, as one model.
    pub(super) fn into_model(self) -> AnyModel<Mean> {
        Arc::new(Chain(self.prepare, self.model))
    }
}
