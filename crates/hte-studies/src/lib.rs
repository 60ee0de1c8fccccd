//! Whole studies for `hte`, each a short composition of learners, resampling and metrics.
//!
//! A study is a struct of settings whose `run` gives [`Findings`]: a serialisable result without
//! any patient's row, the held-out predictions, and the final model, which a [`ModelFile`] stores.
//! An [`Analysis`] adds the data, the roles of their columns and the seed, and can be written down.
//! Every observed benefit comes from one [`Prepared`] cohort.

mod adjust;
mod analysis;
mod assessment;
mod catalogue;
mod conventions;
mod describe;
mod development;
mod effect;
mod evaluation;
mod findings;
#[cfg(feature = "clap")]
mod flags;
mod follow_up;
mod frozen;
mod model_file;
mod overview;
mod prepared;
mod risk;
mod settings;
mod simulation;
mod survival;
mod uplift;
mod validation;

pub use adjust::{Adjust, Adjustment, GraphUse};
pub use analysis::{Analysis, DataSpec, Output, Roles, StudyResult, StudySpec};
pub use assessment::{
    Assessment, ByGroup, Figures, GroupFigures, Judging, ModifierTest, Performance,
};
pub use catalogue::OutcomeLearner;
pub use conventions::{Conventions, Estimator};
pub use effect::{ArmContrast, ArmDecisions, ArmFindings, ArmModels, ArmTree, MultiArmResult};
pub use effect::{
    BudgetDecision, Decision, Decisions, Differences, Discrimination, EffectResult, EffectSettings,
    EffectStudy, Explanation, FinalFit, Fit, Method, OutsideScore, PathPoint, PathSettings, Preset,
    TreeDecision, Variant,
};
pub use evaluation::{EvaluationResult, EvaluationStudy};
pub use findings::{Findings, Predictions};
pub use frozen::{FrozenModel, Predictor};
pub use hte_metrics::held_out_test;
pub use hte_models::{FinalModel, Quantity};
pub use model_file::ModelFile;
pub use overview::{DataSummary, Overview};
pub use prepared::{Adjusted, Prepared, adjust};
pub use risk::{
    Choice, CohortKind, CohortResult, Entrant, Imputation, LearnerImportance, LearnerResult,
    Mistakes, Responders, RiskMethods, RiskResult, RiskStudy, Vote,
};
pub use simulation::{
    Plan, PlanResult, PlannedTrial, PowerAt, PowerResult, PowerStudy, PrognosisResult,
    PrognosisSimulation, ThresholdCurve, benefit_errors, effect_method, risk_method,
};
pub use survival::{Curve, Curves};
pub use uplift::{
    AtOffset, DoseCell, DoseSplit, Doses, ModelAccuracy, Nesting, OffsetFigures, PatientOrder,
    Uplift, UpliftFigures, UpliftResult, UpliftSettings,
};
pub use validation::{
    DatasetUse, Gaps, ModelValidation, Recalibration, Status, ValidationResult, ValidationStudy,
};

use hte_core::Loader;
use settings::{exclusive, folds_of};

/// A loader that knows every built-in model.
pub fn loader() -> Loader {
    hte_models::loader()
}
