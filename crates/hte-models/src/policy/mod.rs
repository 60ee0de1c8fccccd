//! Rules that say whom to treat.

mod arms;
mod implication;
mod questions;
mod rule;
mod search;
#[cfg(test)]
mod tests;
mod tree;

pub use arms::{ArmPolicy, ArmRule};
pub use rule::Rule;
pub use tree::{Policy, PolicyTree};
