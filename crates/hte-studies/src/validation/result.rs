//! What a validation study finds.

use std::fmt;

use hte_core::Estimate;
use hte_metrics::{Baseline, Missingness, RiskGroup};
use hte_models::Update;
use hte_resample::Split;
use serde::Serialize;

use super::ValidationStudy;
use crate::{
    Adjustment, Assessment, Figures, FrozenModel, GroupFigures, ModifierTest, Overview, Quantity,
};

/// What a [`ValidationStudy`] finds.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct ValidationResult {
    /// The data, headline figures and notes.
    #[serde(flatten)]
    pub overview: Overview,
    /// The study's settings.
    pub settings: ValidationStudy,
    /// How an observational cohort was adjusted.
    pub adjustment: Option<Adjustment>,
    /// The model that the headline figures are for.
    pub headline_model: String,
    /// Each model, in the order given.
    pub models: Vec<ModelValidation>,
    /// The models' predictors in each dataset, if there are 2 to 20.
    pub baseline: Option<Baseline>,
    /// The gaps of the models' predictors in each dataset.
    pub missingness: Missingness,
    /// The tests of the named modifiers, in every dataset that has them.
    pub modifiers: Vec<ModifierTest>,
}

/// How one model did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModelValidation {
    /// Its name.
    pub name: String,
    /// What it predicts.
    pub predicts: Quantity,
    /// The c-statistic that its authors reported.
    pub development_auc: Option<Estimate>,
    /// Every dataset, used or not.
    pub datasets: Vec<DatasetUse>,
    /// Its figures in all the datasets that it was validated in, together and pooled.
    pub assessment: Option<Assessment>,
    /// For a risk model, the mean of its delta AUCs.
    pub mean_delta_auc: Option<f64>,
    /// For a risk model, what each kind of recalibration would change.
    pub recalibrations: Vec<Recalibration>,
    /// Its figures less those of the headline model, in the patients that both were validated in.
    pub against_headline: Figures,
}

impl ModelValidation {
    pub(super) fn new(frozen: &FrozenModel, datasets: Vec<DatasetUse>) -> Self {
        Self {
            name: frozen.name.clone(),
            predicts: frozen.predicts(),
            development_auc: frozen.development_auc.clone(),
            datasets,
            assessment: None,
            mean_delta_auc: None,
            recalibrations: vec![],
            against_headline: Figures::new(),
        }
    }
}

/// One model in one dataset.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DatasetUse {
    /// The dataset.
    pub dataset: String,
    /// Whether it counts in the validation.
    #[serde(flatten)]
    pub status: Status,
    /// The rows in which a predictor was imputed.
    pub imputed: usize,
    /// The model's main figures, unless it was skipped.
    pub figures: Option<GroupFigures>,
    /// Its AUC less the mean AUC of the risk models validated in this dataset, itself among them.
    pub delta_auc: Option<f64>,
    /// Predicted and observed risk in each risk group of five patients or more.
    pub risk_groups: Vec<RiskGroup>,
}

impl DatasetUse {
    pub(super) fn new(dataset: &str, status: Status, imputed: usize) -> Self {
        let dataset = dataset.into();
        Self { dataset, status, imputed, figures: None, delta_auc: None, risk_groups: vec![] }
    }

    /// The figure called `name`, if there is one.
    pub fn figure(&self, name: &str) -> Option<&Estimate> {
        self.figures.as_ref()?.metrics.get(name)
    }
}

/// Whether a dataset counts in a model's validation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
pub enum Status {
    /// It does.
    Validated,
    /// The model was developed in it, so its figures are only shown beside.
    Development,
    /// The model cannot be applied to it, for this reason.
    Skipped(String),
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Validated => "validated",
            Self::Development => "it was developed there",
            Self::Skipped(reason) => reason,
        })
    }
}

/// A risk model's log odds as `intercept + slope ×` their old value, fitted on all its validation rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Recalibration {
    /// What was refitted.
    pub update: Update,
    /// The new log odds where the old risk is one half.
    pub intercept: f64,
    /// The factor on the old log odds.
    pub slope: f64,
    /// How rows were held out for the change in the Brier score.
    pub split: Split,
    /// The Brier score after recalibrating on the other folds, less that before. Negative is better.
    pub brier_change: Estimate,
}
