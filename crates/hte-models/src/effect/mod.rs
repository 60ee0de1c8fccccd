//! Models of the benefit of treatment.

mod contrast;
mod design;
mod risk_model;
#[cfg(test)]
mod tests;
mod variants;

use hte_core::{Benefit, Estimate, Z_95};

pub use contrast::{Coding, Contrast};
pub(crate) use risk_model::regress_on_treatment;
pub use variants::EffectModel;

/// The 95% interval of a benefit with this standard error, likewise kept between −1 and 1.
pub(crate) fn possible_interval(benefit: f64, se: f64, binary: bool) -> Estimate {
    let limit = if binary { 1. } else { f64::INFINITY };
    let [benefit, low, high] =
        [0., -Z_95, Z_95].map(|z| (benefit.clamp(-limit, limit) + z * se).clamp(-limit, limit));
    Estimate::between(benefit, low, high).with_se(se)
}

/// The `benefits`, kept between −1 and 1 if they are differences in the risk of a `binary` outcome.
pub(crate) fn possible_benefits(mut benefits: Vec<f64>, binary: bool) -> Benefit {
    if binary {
        benefits.iter_mut().for_each(|benefit| *benefit = benefit.clamp(-1., 1.));
    }
    Benefit(benefits)
}
