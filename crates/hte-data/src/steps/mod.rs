//! Learners that prepare covariates.

mod columnwise;
mod knn;
mod recipe;
mod rule;
mod summary;
#[cfg(test)]
mod tests;

pub use columnwise::{Encode, KeepAvailable, MeanImputer, MedianSplit, Select, Standardise};
pub use knn::{KnnImputation, KnnImputer};
pub use recipe::Recipe;
