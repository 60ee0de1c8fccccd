//! How an evaluation of benefit compares the arms.

use hte_core::{Benefit, Result};

use super::arms::{Adjustment, Arms, Robust, checked};
use super::fitting::{Bounds, UNBOUNDED};
use crate::Evaluation;

impl Evaluation<Benefit> {
    /// Judges as Smit et al. do: the arms [crude](Self::crude), ranks [pooled](Self::pooled) over
    /// folds, and [ties whole](Self::whole_ties).
    pub fn published(self) -> Self {
        self.crude().pooled().whole_ties()
    }

    /// Compares the arms without allocation weights. That is biased where trials allocate
    /// differently, and an error for an observational cohort.
    pub fn crude(self) -> Self {
        self.adjusted(Adjustment::Crude)
    }

    /// Puts tied scores wholly at or below a percentile of the AUC-benefit, in place of sharing them.
    pub fn whole_ties(mut self) -> Self {
        self.whole_ties = true;
        self
    }

    /// Makes every observed benefit a mean of doubly robust `scores`, one per row with the benefit's
    /// sign. `ArmMeans::scores` of `hte-causal` makes them from cross-fitted outcomes under each arm.
    pub fn doubly_robust(self, scores: &[f64]) -> Result<Self> {
        let adjustment = Adjustment::robust(self.cohort(), scores)?;
        Ok(self.adjusted(adjustment))
    }

    /// As [`doubly_robust`](Self::doubly_robust), and the outcome under a rule starts from the mean
    /// of the `control` scores rather than from that of the control arm.
    pub fn doubly_robust_with(self, benefit: &[f64], control: &[f64]) -> Result<Self> {
        let (benefit, control) =
            (checked(self.cohort(), benefit)?, checked(self.cohort(), control)?);
        Ok(self.adjusted(Adjustment::DoublyRobust(Robust { benefit, control: Some(control) })))
    }

    pub(super) fn is_doubly_robust(&self) -> bool {
        matches!(self.adjustment, Adjustment::DoublyRobust(_))
    }

    /// The cohort's rate of good outcomes, if the outcome is binary.
    pub(super) fn good_rate(&self) -> Option<f64> {
        let (cohort, outcome) = (self.cohort(), self.cohort().outcome());
        outcome.binary.then(|| 0.5 + outcome.sign() * (cohort.mean(cohort.y()) - 0.5))
    }

    /// The values that `times` a benefit can take.
    pub(super) fn bounds(&self, times: f64) -> Bounds {
        if self.cohort().outcome().binary { (-times, times) } else { UNBOUNDED }
    }

    /// The arms under this evaluation's adjustment.
    pub fn arms(&self) -> Result<Arms> {
        self.compared().cloned()
    }
}
