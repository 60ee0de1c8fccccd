//! Outcome learners beyond regression and trees.

mod knn;
mod network;
mod svm;
#[cfg(test)]
pub(crate) mod tests;

pub use knn::Knn;
pub(crate) use knn::KnnModel;
pub use network::Network;
pub(crate) use network::NetworkModel;
pub use svm::Svm;
