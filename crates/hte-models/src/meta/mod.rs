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
pub(crate) use blend::Blend;
pub use nuisance::Nuisance;
pub(crate) use nuisance::WithPrognosis;
pub(crate) use prognosis::BoostedLinear;
pub use prognosis::Prognosis;
pub use pseudo_outcome::{AugmentedTian, DrLearner, RLearner};
pub use risk_based::RiskBased;
pub use s_learner::SLearner;
pub(crate) use s_learner::SModel;
pub use x_learner::XLearner;
pub(crate) use x_learner::XModel;
