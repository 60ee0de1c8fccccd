//! Models of the benefit of treatment.

mod contrast;
mod risk_model;
#[cfg(test)]
mod tests;
mod variants;

pub use contrast::Contrast;
pub(crate) use risk_model::regress_on_treatment;
pub use variants::{Coding, EffectModel};
