//! Fitting any learner as if treatment had been randomised.

use hte_causal::pseudo_population;
use hte_core::{Cohort, Context, Learner, Result};

/// Fits a learner on a cohort in which treatment is unrelated to the confounders.
///
/// The cohort must have propensities. Since this happens within `fit`, any cross-validation around
/// it splits the patients first.
#[derive(Debug, Clone)]
pub struct Balanced<L> {
    learner: L,
    sampled: bool,
}

impl<L: Learner> Balanced<L> {
    /// Weights each row by the inverse probability of its arm.
    pub fn weighted(learner: L) -> Self {
        Self { learner, sampled: false }
    }

    /// Draws a [`pseudo_population`]. That adds noise, but suits a learner that ignores weights.
    pub fn sampled(learner: L) -> Self {
        Self { learner, sampled: true }
    }
}

impl<L: Learner> Learner for Balanced<L> {
    type Output = L::Output;
    type Model = L::Model;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<L::Model> {
        let balanced = if self.sampled {
            pseudo_population(cohort, cx)?
        } else {
            // The arms now weigh the same, and a learner that uses propensities must not adjust again.
            let weighted = cohort.with_weights(cohort.allocation_weights()?)?;
            weighted.with_propensity(vec![0.5; weighted.len()])?
        };
        self.learner.fit(&balanced, cx)
    }
}
