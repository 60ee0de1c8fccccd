//! One tree grower on binned columns, and the three ensembles built on it.
//!
//! | settings | criterion | fitted |
//! | --- | --- | --- |
//! | [`Bagging`] | weighted squared error | [`Trees`] of pooled means |
//! | [`Boost`] | a Newton step on a [`Family`](crate::Family)'s loss | [`Boosted`] |
//! | [`Honest`] | the R-loss, with leaves filled from other patients | [`Trees`] of effects |
//!
//! Gaps are NaN. Each split learns which side they go to.

mod bagging;
mod bins;
mod boost;
mod bundle;
mod criterion;
mod ensemble;
mod grow;
mod histogram;
mod honest;
mod node;
mod packed;
mod pooled;
mod search;
mod training;

pub use bagging::Bagging;
pub use bins::Cuts;
pub use boost::{Boost, Boosted, EarlyStopping};
pub use honest::Honest;
pub use pooled::{Grown, Trees};
pub use training::{Rows, tree_sample};
