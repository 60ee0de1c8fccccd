//! Uplift models: an outcome model for each arm, fitted on a cohort without confounding.

mod balanced;
#[cfg(test)]
mod tests;
mod two_model;

pub use balanced::Balanced;
pub use two_model::{ResponseType, TwoModel, TwoModels};
