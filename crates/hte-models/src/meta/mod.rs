//! Effect learners built from outcome learners, and the default that averages them.

mod auto;
mod blend;
mod candidates;
mod nuisance;
mod prognosis;
mod pseudo_outcome;
mod risk_based;
mod s_learner;
#[cfg(test)]
mod tests;
mod weighing;
mod x_learner;

pub use auto::{Auto, AutoModel, CandidateScore};
pub use blend::Blend;
pub use nuisance::{Nuisance, WithPrognosis};
pub use prognosis::{BoostedLinear, Prognosis};
pub use pseudo_outcome::{AugmentedTian, DrLearner, RLearner};
pub use risk_based::RiskBased;
pub use s_learner::{SLearner, SModel};
pub use x_learner::{XLearner, XModel};
