//! What an uplift study finds.

use hte_causal::Overlap;
use hte_core::Estimate;
use hte_metrics::{ArmComparison, Baseline};
use hte_resample::Split;
use serde::Serialize;

use super::{DoseSplit, Nesting, UpliftFigures};
use crate::{Adjustment, Overview};

/// The result of an [`Uplift`](super::Uplift) study.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct UpliftResult {
    /// Its headline figures are `ate`, `auqc`, `auqc_above_random`, `autoc` and `auc_benefit`.
    #[serde(flatten)]
    pub overview: Overview,
    /// How it was run.
    pub settings: UpliftSettings,
    /// The covariates by outcome or, if that is continuous, by arm.
    pub baseline: Baseline,
    /// How two doses became the treatment, if they did.
    pub doses: Option<DoseSplit>,
    /// How confounding was handled, if the cohort is observational.
    pub adjustment: Option<Adjustment>,
    /// The arms' counts, and their means and the average benefit.
    pub arms: ArmComparison,
    /// The figures of the held-out predictions, as every study takes them.
    pub performance: UpliftFigures,
    /// The means and percentiles of the nested bootstrap's samples.
    pub bootstrap: UpliftFigures,
    /// The study at each offset of the line between the doses.
    pub sensitivity: Vec<AtOffset>,
}

/// The settings of an uplift study, as they came out.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct UpliftSettings {
    /// The name of the outcome learner.
    pub learner: String,
    /// How the predictions were held out.
    pub split: Split,
    /// The nested bootstrap.
    pub nesting: Nesting,
    /// Whether rows with a gap were dropped, rather than filled.
    pub complete_cases: bool,
}

/// The study at one offset.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AtOffset {
    /// The offset.
    pub offset: f64,
    /// What it found, unless it stopped.
    pub figures: Option<OffsetFigures>,
    /// Why it stopped, as for lack of overlap.
    pub stopped: Option<String>,
}

/// The main figures at one offset.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OffsetFigures {
    /// The arms' sizes and propensities.
    pub overlap: Overlap,
    /// The average benefit.
    pub ate: Estimate,
    /// The models' figures.
    pub performance: UpliftFigures,
}

impl UpliftResult {
    pub(super) fn at_offset(&self) -> Option<OffsetFigures> {
        self.adjustment.as_ref().map(|adjustment| OffsetFigures {
            overlap: adjustment.overlap.clone(),
            ate: self.arms.benefit.clone(),
            performance: self.performance.clone(),
        })
    }
}
