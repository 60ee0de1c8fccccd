//! What any model, of risk or of benefit, does with each covariate.

mod dependence;
mod importance;
#[cfg(test)]
mod tests;

pub use dependence::{Dependence, DependencePoint, partial_dependence};
pub use importance::{Explained, Importance, Permutation, TestSet};
