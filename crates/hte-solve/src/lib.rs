//! Numerics on plain arrays for hte.
//!
//! A [`Problem`] holds the data of a linear or logistic regression. [`ElasticNet`] fits it along a
//! path of penalties, and [`regress`] fits it without one. A [`CoxProblem`] holds censored times,
//! for [`ElasticNet::cox_path`] and [`cox()`].

mod cox;
mod family;
mod kernel;
pub mod linalg;
mod moments;
pub mod neighbours;
mod network;
mod path;
mod problem;
mod quantile;
mod regression;
pub mod simd;
mod smooth;
pub mod sparse_sum;
pub mod spline;
mod standardised;
mod svm;
#[cfg(test)]
mod testing;
pub mod tree;

pub use cox::{BaselineHazard, Baselines, CoxProblem, CoxRegression, Ties, cox};
pub use family::{Family, expit, logit};
pub use moments::{Moments, differ, is_continuous};
pub use network::{Perceptron, PerceptronFit};
pub use path::ElasticNet;
pub use problem::{Coefficients, Problem};
pub use quantile::{Quantiles, median, quantile, systematic_sample, weighted_quantile};
pub use regression::{Firth, RegressError, Regression, regress};
pub use svm::support_vector_machine;

/// The fewest patients of whom a saved model may hold a label or a mean outcome.
pub const FEWEST_PATIENTS: usize = 5;
