//! Models of the benefit of treatment.

mod contrast;
mod risk_model;
#[cfg(test)]
mod tests;
mod variants;

pub use contrast::Contrast;
pub use variants::{Coding, EffectModel};
