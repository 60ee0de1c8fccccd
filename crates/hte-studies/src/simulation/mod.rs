//! Studies of simulated cohorts.

mod score;
#[cfg(test)]
mod tests;

pub use score::{benefit_errors, effect_method, risk_method};
