//! Metrics of benefit: does a score find the patients whom treatment helps?

mod arms;
mod auc_benefit;
mod calibration;
mod comparison;
mod concordance;
mod delta;
mod fitting;
mod groups;
mod interaction;
mod medians;
mod performance;
mod projection;
mod qini;
mod rule;
mod settings;
mod several_arms;
mod spending;
mod subgroups;
mod sweep;
#[cfg(test)]
mod tests;

use hte_core::Estimate;

pub(crate) use arms::Adjustment;
pub use arms::{Arms, average_benefit};
pub use auc_benefit::{AucBenefit, BenefitCurve, auc_benefit};
pub use comparison::{Arm, ArmComparison};
pub use concordance::{CForBenefit, c_for_benefit};
pub use fitting::held_out_test;
pub(crate) use fitting::{Allowance, UNBOUNDED, doubled_towards};
pub use groups::BenefitGroup;
pub use interaction::{Interaction, WaldTest};
pub use performance::BenefitPerformance;
pub use projection::{Projection, ProjectionTerm};
pub use qini::{Auqc, Autoc, Qini, QiniAboveRandom, Toc, auqc, autoc};
pub use rule::{RuleGain, RuleValue};
pub use several_arms::{ArmRuleValue, ArmScores, holm};
pub use spending::Spending;
pub use subgroups::{Advice, HarmAndBenefit, Subgroup, SubgroupBy, Subgroups};

/// The next of the estimates that one bootstrap gave.
fn next(estimates: &mut impl Iterator<Item = Estimate>) -> Estimate {
    estimates.next().unwrap_or_else(|| Estimate::undefined("it was not computed"))
}
