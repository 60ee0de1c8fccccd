//! What an effect study finds.

use hte_core::{Estimate, Linear};
use hte_metrics::{
    Baseline, BenefitCurve, BenefitGroup, BenefitPerformance, HarmAndBenefit, Heterogeneity,
    Missingness, Profiles, Subgroups,
};
use hte_models::Rule;
use serde::Serialize;

use super::{Decisions, EffectSettings, Explanation, Fit, PathPoint};
use crate::{Adjustment, Overview};

/// Every figure and table of an [`EffectStudy`](super::EffectStudy).
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EffectResult {
    /// The data and the headline figures: `ate`, the ranking metrics and `heterogeneity`.
    #[serde(flatten)]
    pub overview: Overview,
    /// What was run.
    pub settings: EffectSettings,
    /// For observational data, what was adjusted for and how well.
    pub adjustment: Option<Adjustment>,
    /// The tests of differences in benefit. The method `published` has none.
    pub differences: Option<Differences>,
    /// How well the held-out predictions did.
    pub held_out: BenefitPerformance,
    /// Rules for whom to treat, with their held-out values.
    pub decisions: Decisions,
    /// Each outer fold's label, and what the procedure chose without it.
    pub folds: Vec<(String, Fit)>,
    /// The procedure on all rows.
    pub final_model: FinalFit,
    /// What benefit depends on.
    pub explanation: Explanation,
    /// The subgroup tables that were asked for.
    pub subgroups: Vec<Subgroups>,
    /// Each variant's held-out AUC-benefit, then a random score's, if they were asked for.
    pub comparison: Vec<(String, Estimate)>,
    /// The outside scores.
    pub outside_scores: Vec<OutsideScore>,
    /// The covariates by arm.
    pub baseline: Baseline,
    /// The covariates by what the held-out predictions advise.
    pub by_advice: Baseline,
    /// Their z-scores, by the same.
    pub profiles: Profiles,
    /// The gaps, by trial.
    pub missingness: Missingness,
}

/// The evidence that benefit differs between patients.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Differences {
    /// The headline test: is the absolute benefit the same for everyone?
    pub absolute: Heterogeneity,
    /// For a binary outcome: is the odds ratio the same for everyone?
    pub relative: Option<Heterogeneity>,
    /// Does the model find the differences? The held-out AUTOC, with its two-sided test.
    pub held_out: Estimate,
}

/// The model fitted on all rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FinalFit {
    /// What the procedure chose.
    #[serde(flatten)]
    pub fit: Fit,
    /// For `tian` and `published`, the weights along the wide grid.
    pub path: Vec<PathPoint>,
    /// If the model is linear, its [score](hte_core::Model::linear) in the columns' own units.
    pub score: Option<Linear>,
    /// The model as a decision rule at the threshold, where it is that small.
    pub rule: Option<Rule>,
    /// Its performance on the rows that it was fitted on, which flatters it. No interval or test
    /// would hold for those rows, so there are none.
    pub apparent: Discrimination,
}

/// The three views of a score in Smit et al.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Discrimination {
    /// The Δ-benefit curve and its area.
    pub auc_benefit: BenefitCurve,
    /// The observed benefit by quartile of the score.
    pub quartiles: Vec<BenefitGroup>,
    /// The arms at or below the threshold and above it.
    pub harm_and_benefit: HarmAndBenefit,
}

/// An existing score, judged as a guide to treatment.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OutsideScore {
    /// Its name.
    pub name: String,
    /// The rows left out for lack of a score.
    pub missing: usize,
    /// How it did.
    #[serde(flatten)]
    pub performance: Discrimination,
}
