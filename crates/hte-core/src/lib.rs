//! The vocabulary of hte: frames, cohorts, learners, models and estimates.

mod context;
mod error;

pub use context::{Context, Note, Random, Seed};
pub use error::{Error, Result, list, require};
