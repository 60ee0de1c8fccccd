//! Tools for testing code that is built on `hte`.
//!
//! | to | use |
//! | --- | --- |
//! | test a learner of your own | [`check_learner`], or [`Contract`] to choose the cohort and clauses |
//! | generate awkward input for [`proptest`] | [`frames`], [`cohorts`], [`scores`], [`scored`] |
//! | compare whole results with [`approx`] | [`Approx`] |
//! | have a small trial with a known signal | [`trial`], [`raw_trial`], [`three_arm_trial`] |
//!
//! ```
//! use hte_testkit::proptest::prelude::*;
//! use hte_testkit::{Approx, Shape, approx, cohorts};
//!
//! proptest!(|(cohort in cohorts(Shape::new().weights(true)))| {
//!     let tripled = cohort.with_weights((0..cohort.len()).map(|row| 3. * cohort.weight(row)))?;
//!     let [before, after] = [cohort, tripled].map(|own| Approx::of(&own.mean(own.y())));
//!     prop_assert!(approx::abs_diff_eq!(before, after, epsilon = 1e-9));
//! });
//! ```

mod compare;
mod contract;
mod samples;
mod shape;
mod strategies;
#[cfg(test)]
mod tests;

pub use compare::{Approx, Comparable};
pub use contract::{Breaches, Clause, Contract, check_learner};
pub use samples::{censored_trial, raw_trial, three_arm_trial, trial};
pub use shape::Shape;
pub use strategies::{cohorts, frames, scored, scores};
pub use {approx, proptest};
