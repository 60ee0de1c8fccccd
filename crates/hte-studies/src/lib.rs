//! Whole studies for `hte`, each a short composition of learners, resampling and metrics.
//!
//! A study is a struct of settings whose `run` gives [`Findings`]: a serialisable result without
//! any patient's row, the held-out predictions, and the final model, which a [`ModelFile`] stores.

mod adjust;
mod catalogue;
mod describe;
mod development;
mod effect;
mod evaluation;
mod findings;
mod frozen;
mod judging;
mod model_file;
mod overview;
mod risk;
mod simulation;
mod uplift;
mod validation;

pub use adjust::{Adjust, Adjusted, Adjustment, GraphUse, adjust};
pub use catalogue::{OutcomeLearner, tuning_split};
pub use effect::{
    BudgetDecision, Decision, Decisions, Differences, Discrimination, EffectResult, EffectSettings,
    EffectStudy, FinalFit, Fit, Method, OutsideScore, PathPoint, PathSettings, TreeDecision,
    Variant, held_out_test,
};
pub use evaluation::{EvaluationResult, EvaluationStudy};
pub use findings::{FinalModel, Findings, Predictions};
pub use frozen::FrozenModel;
pub use judging::{Assessment, ByGroup, Figures, GroupFigures, Judging, ModifierTest, Performance};
pub use model_file::{ModelFile, Quantity};
pub use overview::{DataSummary, Overview};
pub use risk::{
    Choice, CohortKind, CohortResult, Entrant, Imputation, LearnerImportance, LearnerResult,
    Mistakes, Responders, RiskMethods, RiskResult, RiskStudy, Vote,
};
pub use simulation::{
    PlannedTrial, PowerAt, PowerResult, PowerStudy, PrognosisResult, PrognosisSimulation,
    ThresholdCurve, benefit_errors, effect_method, risk_method,
};
pub use uplift::{
    AtOffset, DoseCell, DoseSplit, Doses, ModelAccuracy, Nesting, OffsetFigures, PatientOrder,
    Uplift, UpliftFigures, UpliftResult, UpliftSettings,
};
pub use validation::{
    DatasetUse, Gaps, ModelValidation, Recalibration, Status, ValidationResult, ValidationStudy,
};

use hte_core::Loader;

/// A loader that knows every built-in model.
pub fn loader() -> Loader {
    hte_models::loader()
}
