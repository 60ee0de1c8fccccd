//! Outcome, risk and effect models for hte.

use hte_core::Loader;

/// A loader that knows the models of this crate and the steps of `hte-data`.
pub fn loader() -> Loader {
    hte_data::loader()
}
