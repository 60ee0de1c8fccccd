//! Rules that say whom to treat.

mod implication;
mod questions;
mod rule;
mod search;
#[cfg(test)]
mod tests;
mod tree;

pub use rule::Rule;
pub use tree::{Policy, PolicyTree};
