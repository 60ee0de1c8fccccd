//! Cox's proportional hazards, as a model of the outcome at the horizon.

mod learner;
mod model;
mod sample;
#[cfg(test)]
mod tests;

pub use learner::{Cox, CoxFit, PenalisedCox};
pub use model::CoxModel;
