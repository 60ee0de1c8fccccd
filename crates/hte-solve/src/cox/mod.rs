//! Cox's proportional hazards regression.
//!
//! The partial likelihood is one more loss for the solvers that exist: Newton's method without a
//! penalty, and coordinate descent along a path.

mod baseline;
mod hessian;
mod likelihood;
mod plain;
mod problem;
mod risk_sets;
#[cfg(test)]
mod tests;

pub use baseline::{BaselineHazard, Baselines};
pub(crate) use likelihood::PartialLikelihood;
pub use plain::{CoxRegression, cox};
pub use problem::{CoxProblem, Ties};
pub(crate) use risk_sets::RiskSets;
