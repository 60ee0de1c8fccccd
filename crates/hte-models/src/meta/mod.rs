//! Effect learners built from outcome learners, and the default that averages them.

mod added;
mod auto;
mod blend;
mod candidates;
mod doubt;
mod joint;
mod nuisance;
mod prognosis;
mod pseudo_outcome;
mod risk_based;
mod s_learner;
#[cfg(test)]
mod tests;
mod timed;
mod weighing;
mod x_learner;

pub(crate) use added::{WithPrognosis, WithPropensity};
pub use auto::{Auto, AutoModel, CandidateScore};
pub(crate) use blend::Blend;
pub use joint::Joint;
pub(crate) use joint::JointModel;
pub use nuisance::Nuisance;
pub use prognosis::Prognosis;
pub(crate) use pseudo_outcome::residual_on_residual;
pub use pseudo_outcome::{AugmentedTian, DrLearner, RLearner};
pub use risk_based::RiskBased;
pub use s_learner::SLearner;
pub(crate) use s_learner::SModel;
pub use x_learner::XLearner;
pub(crate) use x_learner::XModel;
