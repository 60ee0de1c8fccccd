//! Comparing arms that were not randomised, for `hte`.
//!
//! | question | answer |
//! | --- | --- |
//! | What must be adjusted for? | [`Graph::back_door_sets`] |
//! | How likely was each patient's treatment? | [`Propensity`], over any outcome learner |
//! | Whose effect is wanted? | [`Target`] |
//! | Can the arms be compared at all? | [`Overlap`] |
//! | How much does each patient count? | [`Weighting`], [`pseudo_population`] |
//! | Did weighting make the arms alike? | [`balance`], [`balance_of_products`] |
//! | How likely was each outcome to be observed? | [`model_follow_up`] |
//! | What is the average effect? | [`Propensities::iptw`], [`ArmMeans::doubly_robust`] |
//! | How much hidden confounding would undo it? | [`EValue`] |
//!
//! All of it assumes that the covariates hold every common cause of treatment and outcome. No data
//! can check that.

mod balance;
mod censoring;
mod doubly_robust;
mod effect;
mod follow_up;
mod graph;
mod iptw;
mod overlap;
mod positivity;
mod products;
mod propensity;
mod scores;
mod target;
#[cfg(test)]
mod tests;
mod weights;

pub use balance::{Balance, balance};
pub use censoring::Censoring;
pub use doubly_robust::ArmMeans;
pub use effect::{AverageEffect, EValue};
pub use follow_up::model_follow_up;
pub use graph::{Edge, Graph, Node, NodeRole};
pub use iptw::iptw;
pub use overlap::{ArmOverlap, Overlap};
pub use positivity::bound_propensities;
pub use products::balance_of_products;
pub use propensity::{Propensities, Propensity};
pub use scores::RobustScores;
pub use target::Target;
pub use weights::{Weighting, pseudo_population};
