//! Learners that prepare covariates.

mod by_group;
mod columnwise;
mod knn;
mod levels;
mod prepare;
mod recipe;
mod rule;
mod summary;
#[cfg(test)]
mod tests;
mod winsorise;

pub use by_group::impute_by_group;
pub use columnwise::{
    Encode, KeepAvailable, MeanImputer, MedianSplit, NaturalSplines, Select, Standardise,
};
pub(crate) use knn::KnnImputation;
pub use knn::KnnImputer;
pub use levels::{KnownLevels, common_levels};
pub use prepare::Prepare;
pub use recipe::Recipe;
pub use winsorise::Winsorise;
