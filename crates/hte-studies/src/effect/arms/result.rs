//! What an effect study of several arms finds.

use std::collections::BTreeMap;

use hte_core::{Estimate, MultiArmCohort, PatientRows, Result};
use hte_metrics::{ArmRuleValue, BenefitPerformance, Spending};
use hte_models::{ArmPolicy, ArmRule};
use serde::Serialize;

use super::ArmModels;
use crate::model_file::Stored;
use crate::{
    Adjustment, Curves, Differences, EffectSettings, Explanation, FinalFit, ModelFile, Overview,
    Predictions, Quantity,
};

/// What [`EffectStudy::run_arms`](crate::EffectStudy::run_arms) gives.
#[derive(Clone)]
#[non_exhaustive]
pub struct ArmFindings {
    /// Every figure and table. It holds no patient's row.
    pub result: MultiArmResult,
    /// Each patient's held-out predictions, in the columns of [`ArmModels`].
    pub predictions: Predictions,
    /// The models fitted on all rows.
    pub model: ArmModels,
    /// The simplest policy that the held-out patients support, unless there is no policy tree.
    pub policy: Option<ArmPolicy>,
}

impl ArmFindings {
    /// The models and the policy as a file. `cohort` is the one that the study was given.
    pub fn model_file(&self, cohort: &MultiArmCohort, rows: PatientRows) -> Result<ModelFile> {
        let policy = self.policy.as_ref().map(|own| Stored::of(own, rows)).transpose()?;
        let model = Stored::of(&self.model, rows)?;
        ModelFile::holding(Quantity::Benefit, model, policy, cohort.everyone(), &Default::default())
    }
}

/// Every figure and table of an effect study of several arms.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MultiArmResult {
    /// The data, in which every arm but the control counts as treated, and the held-out gains of
    /// following the models: `gain_over_control` and `gain_over_best_arm`.
    #[serde(flatten)]
    pub overview: Overview,
    /// What was run.
    pub settings: EffectSettings,
    /// Each arm's name and rows, the control first. The decisions list and number the arms in this order.
    pub rows_by_arm: Vec<(String, usize)>,
    /// The rows that a restricted study left out, because some arm has nobody like them.
    pub without_overlap: usize,
    /// Each arm but the control, against the control.
    pub arms: BTreeMap<String, ArmContrast>,
    /// Ways to choose an arm, with their held-out values.
    pub decisions: ArmDecisions,
}

/// One arm against control, in the patients of all arms.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArmContrast {
    /// The headline figures of a two-arm study. Each p-value allows for the same test in the other
    /// arms, by Holm's method. Each interval is for this arm alone.
    pub metrics: BTreeMap<String, Estimate>,
    /// Those p-values before the adjustment. No p-value in the fields below is adjusted.
    pub unadjusted_p: BTreeMap<String, f64>,
    /// The tests of differences in benefit.
    pub differences: Differences,
    /// How well the held-out predictions did.
    pub held_out: BenefitPerformance,
    /// The procedure on all rows of this arm and the control.
    pub final_model: FinalFit,
    /// What benefit depends on.
    pub explanation: Explanation,
    /// For a time to an event, its risk over time in this arm, as `treated`, and in the control.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub curves: Option<Curves>,
    /// For observational data, how well this arm and the control were made alike. Unlike the other
    /// fields, it stands for the patients of these two arms only, and so do the effects in it.
    pub pair_adjustment: Option<Adjustment>,
}

/// Ways to choose an arm. Each gain is less the threshold for every patient who is not given the control.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArmDecisions {
    /// Giving each patient the arm that the models of their fold advise.
    pub model: ArmRuleValue,
    /// What each arm costs for one patient. The control is free.
    pub costs: Vec<f64>,
    /// The Qini curve: what each budget buys, up to the cost of the dearest arm for everybody.
    pub qini: Vec<Spending>,
    /// The same at the budget that was set, if one was.
    pub budget: Option<Spending>,
    /// Choosing by a policy tree, unless it is off or could not be fitted.
    pub tree: Option<ArmTree>,
    /// With a tree, the policy that is saved: the simplest one that the held-out patients support. At
    /// depth 0 it gives everybody the arm that did best, and its gains are flattered by that choice.
    pub policy: Option<ArmTree>,
}

/// Choosing an arm by one or two questions.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArmTree {
    /// The most questions that a patient is asked.
    pub depth: usize,
    /// The tree learnt from all rows.
    pub rule: ArmRule,
    /// The same as a sentence.
    pub words: String,
    /// The value of the trees learnt in the folds.
    #[serde(flatten)]
    pub held_out: ArmRuleValue,
}
