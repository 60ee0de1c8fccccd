//! Every figure and curve for one score of benefit.

use hte_core::{Benefit, Design, Estimate, Result};
use serde::{Deserialize, Serialize};

use super::concordance::concordance;
use super::delta::Form;
use super::qini::{Height, toc_figures};
use super::sweep::Sweep;
use super::{
    ArmComparison, BenefitCurve, BenefitGroup, CForBenefit, HarmAndBenefit, Qini, RuleValue, Toc,
    next,
};
use crate::{Calibration, Evaluation, Metric, ScoreDistribution};

/// Every figure and curve for a score of benefit. It holds no patient's row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BenefitPerformance {
    /// Whether observed benefits are doubly robust.
    pub doubly_robust: bool,
    /// The two arms of the whole cohort, and so the average benefit.
    pub average: ArmComparison,
    /// The scores.
    pub predicted: Option<ScoreDistribution>,
    /// Whether the scores are in a unit of their own, as they must be if they exceed ±1 for a binary
    /// outcome. Their ranking then stands, but their calibration means nothing.
    pub arbitrary_unit: bool,
    /// The Δ-benefit curve with the AUC-benefit.
    pub auc_benefit: BenefitCurve,
    /// The Qini curve with its areas.
    pub qini: Qini,
    /// The TOC curve with the AUTOC.
    pub toc: Toc,
    /// The [`CForBenefit`], if the outcome is binary.
    pub c_for_benefit: Option<Estimate>,
    /// The calibration intercept, slope, smooth curve and E-statistics.
    pub calibration: Calibration,
    /// Predicted and observed benefit by quartile.
    pub quartiles: Vec<BenefitGroup>,
    /// The same by decile.
    pub deciles: Vec<BenefitGroup>,
    /// The same by each arm's own deciles. It is empty for an observational cohort.
    pub deciles_within_arms: Vec<BenefitGroup>,
    /// The arms at or below the threshold and above it.
    pub harm_and_benefit: HarmAndBenefit,
    /// The value of treating those above the threshold.
    pub rule: RuleValue,
}

impl Evaluation<Benefit> {
    /// Every figure and curve, with treatment advised above `threshold`. The ranking metrics share one
    /// pass over the resamples, and have the same intervals as they have alone.
    pub fn performance(&self, threshold: f64) -> Result<BenefitPerformance> {
        let (harm_and_benefit, arms) = (self.harm_and_benefit(threshold)?, self.arms()?);
        let (sweep, form, height) = (Sweep::new(self)?, Form::of(self), Height::of(self));
        let (good, doubly_robust) = (self.good_rate(), self.is_doubly_robust());
        let unadjusted =
            good.filter(|_| doubly_robust).map(|_| CForBenefit.prepare(self)).transpose()?;
        let figures = |counts: &[u32]| {
            let drawn = sweep.draw(counts);
            let pairs = good.map(|good| {
                unadjusted.as_ref().map_or_else(|| concordance(&drawn, good), |c| c(counts))
            });
            let curves = [form.figures(&drawn), height.figures(&drawn), toc_figures(&drawn)];
            curves.into_iter().flatten().chain(pairs).collect()
        };
        let estimates = &mut self.estimates(figures)?.into_iter();
        let randomised = self.cohort().design() != Some(Design::Observational);
        Ok(BenefitPerformance {
            doubly_robust,
            average: arms.compare(|_| true),
            predicted: ScoreDistribution::of(self, &arms.rows_where(|_| true)),
            arbitrary_unit: self.cohort().outcome().binary
                && self.scores().iter().any(|score| score.abs() > 1.),
            auc_benefit: BenefitCurve::read(self, estimates),
            qini: Qini::read(self, estimates)?,
            toc: Toc::read(self, estimates),
            c_for_benefit: good.map(|_| self.allowance().figure(next(estimates), 0., (0., 1.))),
            calibration: self.calibration()?,
            quartiles: self.benefit_groups(4)?,
            deciles: self.benefit_groups(10)?,
            deciles_within_arms: if randomised {
                self.benefit_groups_within_arms(10)?
            } else {
                vec![]
            },
            harm_and_benefit,
            rule: self.rule(threshold)?,
        })
    }
}
