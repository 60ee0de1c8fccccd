//! Who benefits from this treatment, and how sure are we?

pub use hte_causal as causal;
pub use hte_core::*;
pub use hte_data as data;
pub use hte_metrics as metrics;
pub use hte_models as models;
#[cfg(feature = "report")]
pub use hte_report as report;
pub use hte_resample as resample;
pub use hte_solve as solve;
pub use hte_studies as studies;
pub use ndarray;
