//! Outcome, risk and effect models for hte.

mod effect;
mod linear;
mod policy;

use hte_core::Loader;

pub use effect::{Coding, Contrast, EffectModel};
pub use linear::{
    LinearModel, Penalised, Regression, RegressionModel, SteadyRegression, family_of,
};
pub use policy::Rule;

/// A loader that knows the models of this crate and the steps of `hte-data`.
pub fn loader() -> Loader {
    hte_data::loader().with::<LinearModel>().with::<Contrast>()
}
