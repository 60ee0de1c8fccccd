//! Outcome learners beyond regression and trees.

mod knn;
mod network;
mod svm;
#[cfg(test)]
pub(crate) mod tests;

pub use knn::{Knn, KnnModel};
pub use network::{Network, NetworkModel};
pub use svm::Svm;
