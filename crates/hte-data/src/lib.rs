//! Reading tables and preparing covariates for hte.

use hte_core::Loader;

/// A loader that knows the steps of this crate.
pub fn loader() -> Loader {
    Loader::default()
}
