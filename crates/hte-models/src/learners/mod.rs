//! Outcome learners beyond regression and trees.

mod knn;
mod network;
mod svm;
#[cfg(test)]
pub(crate) mod tests;

use hte_core::{Cohort, Result};
use ndarray::Array2;

pub use knn::{Knn, KnnModel};
pub use network::{Network, NetworkModel};
pub use svm::Svm;

/// Every covariate, as a matrix. A gap is an error that names its row in the source table.
fn design(cohort: &Cohort) -> Result<Array2<f64>> {
    let covariates = cohort.covariates();
    covariates.matrix(covariates.names()).map_err(|error| cohort.locate(error))
}
