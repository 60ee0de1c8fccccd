//! Models of the benefit of treatment.

mod contrast;
mod design;
mod risk_model;
#[cfg(test)]
mod tests;
mod variants;

use hte_core::Benefit;

pub use contrast::{Coding, Contrast};
pub(crate) use risk_model::regress_on_treatment;
pub use variants::EffectModel;

/// The `benefits`, kept between −1 and 1 if they are differences in the risk of a `binary` outcome.
pub(crate) fn possible_benefits(mut benefits: Vec<f64>, binary: bool) -> Benefit {
    if binary {
        benefits.iter_mut().for_each(|benefit| *benefit = benefit.clamp(-1., 1.));
    }
    Benefit(benefits)
}
