//! The vocabulary of `hte`.
//!
//! Data flows one way: a [`Frame`] of named columns becomes a [`Cohort`] of patients, a [`Learner`]
//! fits a [`Model`] to it, the model predicts a [`Mean`] or a [`Benefit`], and metrics turn those
//! into [`Estimate`]s. A [`Context`] travels along with the seed and the notes.

mod categorical;
mod chain;
mod cohort;
mod column;
mod context;
mod error;
mod estimate;
mod frame;
mod learner;
mod linear;
mod loader;
mod name;
mod outliers;
mod prediction;
mod saved;
mod slices;

pub use categorical::Categorical;
pub use chain::{Unchanged, fit_step};
pub use cohort::MultiArmCohort;
pub use cohort::{
    Cohort, CohortBuilder, ColumnUse, Design, Direction, Dropped, Endpoint, FEWEST_SHOWN, FollowUp,
    Outcome, Role, Status,
};
pub use column::Column;
pub use context::{Context, Note, Random, Seed};
pub use error::{Error, Result, list, require};
pub use estimate::{Estimate, Undefined, Z_95, significant, two_sided_p};
pub use frame::Frame;
pub use learner::{AnyLearner, AnyModel, Chain, Learner, Model, Wrapper};
pub use linear::{Linear, Term};
pub use loader::{Load, Loader};
pub use name::{NameIndex, Names, distinct_names, find_name, folded};
pub use outliers::range_without_outliers;
pub use prediction::{Benefit, Mean, Prediction, Scored, Scores};
pub use saved::{PatientRows, Saved};
pub use slices::{first_failing, gather};
