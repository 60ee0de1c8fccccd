//! What the risk study finds.

use hte_core::{Estimate, Names};
use hte_metrics::{Baseline, Characteristic, Missingness, RiskPerformance};
use hte_models::{Dependence, Importance, Selection, Strategy};
use hte_resample::Split;
use serde::Serialize;

use super::{Choice, CohortKind, Imputation, RiskStudy};
use crate::Overview;

/// The figures and tables of a [`RiskStudy`]. It holds no patient's row.
///
/// Wherever learners are listed, the study's own is the last.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RiskResult {
    /// The data, the notes, and the study's own learner in the [headline cohort](Self::headline).
    #[serde(flatten)]
    pub overview: Overview,
    /// The settings as given.
    pub settings: RiskStudy,
    /// How the study was run.
    pub methods: RiskMethods,
    /// The covariates that the missingness filter left out of the final model.
    pub excluded: Names,
    /// The final model's selection, if there was one.
    pub selection: Option<Selection>,
    /// What was chosen for each learner of the final model.
    pub choices: Vec<Choice>,
    /// The final model's `intercept` and weights in the columns' own units, if it is linear.
    pub coefficients: Option<Vec<(String, f64)>>,
    /// The training cohort, then those that validate. The headline cohort is the last.
    pub cohorts: Vec<CohortResult>,
    /// Each learner's permutation importance in the held-out rows.
    pub importance: Vec<LearnerImportance>,
    /// The final model's partial dependence on its six most important columns.
    pub dependence: Vec<Dependence>,
    /// The gaps of the covariates, by group.
    pub missingness: Missingness,
    /// For up to 24 columns with gaps, the training rows' imputed values and then their observed ones.
    pub imputed: Vec<Characteristic>,
    /// The covariates in the training and validation cohorts, if there are such cohorts.
    pub by_cohort: Option<Baseline>,
    /// The covariates of the patients without and with the event, if the outcome is binary.
    pub by_outcome: Option<Baseline>,
}

/// The settings of a [`RiskStudy`] as they came out on its cohort.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RiskMethods {
    /// The study's own learner.
    pub learner: String,
    /// How treatment was handled, if there was one.
    pub strategy: Option<Strategy>,
    /// The share of gaps from which a covariate was left out, if there was a limit.
    pub missing_limit: Option<f64>,
    /// How gaps were filled.
    pub imputation: Imputation,
    /// Whether each group was first imputed by itself.
    pub impute_by_site: bool,
    /// Whether the learners were told where the gaps had been.
    pub gap_indicators: bool,
    /// Whether a selection also kept the covariates of curves and products.
    pub nonlinear_screening: bool,
    /// The folds on which the final model was tuned.
    pub tuning: Split,
    /// The cross-validation, if there was no validation cohort.
    pub validation: Option<Split>,
    /// The risk from which a patient was classed as having the event.
    pub threshold: f64,
}

/// The learners in one cohort.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CohortResult {
    /// Such as `training` or `external B`.
    pub name: String,
    /// How it stands to the model.
    pub kind: CohortKind,
    /// The rows judged.
    pub rows: usize,
    /// Those with the event, if the outcome is binary.
    pub events: Option<usize>,
    /// For a time to an event, Uno's c of the study's own learner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uno_c: Option<Estimate>,
    /// Each learner's performance.
    pub learners: Vec<LearnerResult>,
    /// The study's own learner's mistakes, at each threshold of its decision curve.
    pub mistakes: Vec<Mistakes>,
}

/// The wrong decisions made by acting on risks from a threshold up, judged by the outcomes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mistakes {
    /// The least risk that is acted on.
    pub threshold: f64,
    /// The share of all patients who are at or above it and have no event.
    pub false_positive: f64,
    /// The share of all patients who are below it and have the event.
    pub false_negative: f64,
}

/// One learner in one cohort.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LearnerResult {
    /// Its name.
    pub learner: String,
    /// Its performance, under the treatment received.
    pub performance: RiskPerformance,
}

/// The importance of one learner's columns.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LearnerImportance {
    /// Its name.
    pub learner: String,
    /// The columns that it reads, the most important first.
    pub columns: Vec<Importance>,
}

impl RiskResult {
    /// The strictest validation: the external cohorts together, else the internal one, else the folds.
    pub fn headline(&self) -> &CohortResult {
        &self.cohorts[self.cohorts.len() - 1]
    }
}

impl CohortResult {
    /// The performance of the study's own learner.
    pub fn own(&self) -> &RiskPerformance {
        &self.learners[self.learners.len() - 1].performance
    }
}
