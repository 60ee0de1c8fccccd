//! The choices of a validation study.

use std::collections::HashSet;

use hte_core::{AnyLearner, Cohort, Error, Frame, Learner, Result, list, require};
use hte_models::Update;
use serde::Serialize;

use crate::{FrozenModel, Judging, Quantity};

/// What becomes of gaps in a model's predictors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gaps {
    /// They are filled from the dataset's own covariates.
    #[default]
    Impute,
    /// Their rows are left out, model by model.
    CompleteCases,
    /// The model gets them as they are, absent columns too, for one that fills gaps itself.
    LeaveToModel,
}

/// Validates published or saved models, unchanged, in each group of a cohort.
///
/// A model is skipped in a dataset that lacks one of its predictors, and the dataset that it was
/// developed in is shown apart; a [saved model](FrozenModel::from_file) recognises its own.
/// Risk models get pooled and delta AUC, calibration by risk group and
/// recalibration; benefit models get the prospective validation of Smit et al., section 5.2. The
/// headline figures are those of the first model that could be validated.
#[derive(Clone, Serialize)]
pub struct ValidationStudy {
    #[serde(skip)]
    pub(super) models: Vec<FrozenModel>,
    #[serde(skip)]
    pub(super) imputer: Option<AnyLearner<Frame>>,
    /// The share of gaps above which a predictor is absent from a dataset.
    pub max_missing: f64,
    /// What becomes of the other gaps.
    pub gaps: Gaps,
    /// The risks at which one risk group ends and the next begins.
    pub risk_cuts: Vec<f64>,
    /// How the final model is updated, if there is to be one.
    pub recalibrate: Option<Update>,
    /// How the predictions are judged.
    #[serde(flatten)]
    pub judging: Judging,
}

impl ValidationStudy {
    /// Validates `models`, whose names must differ.
    pub fn new(models: impl IntoIterator<Item = FrozenModel>) -> Self {
        Self {
            models: models.into_iter().collect(),
            imputer: None,
            max_missing: 0.33,
            gaps: Gaps::default(),
            risk_cuts: vec![0.1, 0.3],
            recalibrate: None,
            judging: Judging::new(),
        }
    }

    /// The share of gaps above which a predictor is absent from a dataset, by default 0.33.
    pub fn max_missing(self, max_missing: f64) -> Self {
        Self { max_missing, ..self }
    }

    /// What becomes of the other gaps.
    pub fn gaps(self, gaps: Gaps) -> Self {
        Self { gaps, ..self }
    }

    /// Fills gaps with `imputer`, by default the five nearest patients.
    pub fn imputer(self, imputer: impl Learner<Output = Frame> + 'static) -> Self {
        Self { imputer: Some(imputer.boxed()), ..self }
    }

    /// The risks at which one risk group ends and the next begins, by default 0.1 and 0.3.
    pub fn risk_cuts(self, cuts: impl IntoIterator<Item = f64>) -> Self {
        Self { risk_cuts: cuts.into_iter().collect(), ..self }
    }

    /// Returns the headline model, recalibrated on the patients it was validated in, as the final model.
    pub fn recalibrate(self, update: Update) -> Self {
        Self { recalibrate: Some(update), ..self }
    }

    /// How the predictions are judged.
    pub fn judging(self, judging: Judging) -> Self {
        Self { judging, ..self }
    }

    /// Whether gaps are filled from the five nearest patients.
    pub fn has_default_imputer(&self) -> bool {
        self.imputer.is_none()
    }

    pub(super) fn check(&self, cohort: &Cohort) -> Result<()> {
        let (share, cuts) = (self.max_missing, &self.risk_cuts);
        require(!self.models.is_empty(), "the number of models", "at least 1", 0)?;
        require((0. ..1.).contains(&share), "max_missing", "from 0 to under 1", share)?;
        let rising = [&[0.], &cuts[..], &[1.]].concat().is_sorted_by(|a, b| a < b);
        require(rising, "the risk cuts", "rising and between 0 and 1", list(cuts))?;
        let mut names = HashSet::new();
        for model in &self.models {
            let (outcome, risk) = (cohort.outcome(), model.predicts() == Quantity::Risk);
            let problem = if !names.insert(&model.name) {
                "has the name of another; give each its own"
            } else if risk && !outcome.binary {
                "predicts a risk, and the outcome is not binary"
            } else if risk && model.direction.is_some_and(|own| own != outcome.direction) {
                "predicts the opposite event: one outcome is adverse and the other desirable"
            } else if !risk && cohort.design().is_none() {
                "predicts a benefit, so the data need a treatment"
            } else {
                continue;
            };
            return Err(Error::data(format!("the model {:?} {problem}", model.name)));
        }
        Ok(())
    }
}
