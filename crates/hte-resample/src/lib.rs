//! Resampling for `hte`: folds, cross-prediction, tuning, the bootstrap and replicated experiments.
//!
//! Work runs in parallel, and a seed fixes the result for any number of threads. The rows of one
//! patient never land on both sides of a split, at any depth.

mod bootstrap;
mod criterion;
mod cross_fit;
mod experiment;
mod parallel;
mod split;
mod tunable;
mod tuned;

pub use bootstrap::{Bootstrap, Resamples, drawn_rows, percentile_interval};
pub use criterion::Criterion;
pub use cross_fit::{Folds, HeldOut, cross_fit};
pub use experiment::{Experiment, Incident, MeanMeasure, Measures, Replicates, Shard};
pub use parallel::in_parallel;
pub use split::{Fold, Split, Validation};
pub use tunable::{At, Tunable};
pub use tuned::{Search, Stage, Tuned, TunedModel};
