//! Learners that prepare covariates.

mod by_group;
mod columnwise;
mod knn;
mod recipe;
mod rule;
mod summary;
#[cfg(test)]
mod tests;

pub use by_group::impute_by_group;
pub use columnwise::{
    Encode, KeepAvailable, MeanImputer, MedianSplit, NaturalSplines, Select, Standardise,
};
pub use knn::{KnnImputation, KnnImputer};
pub use recipe::Recipe;
