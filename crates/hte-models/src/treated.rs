//! The treatment as a covariate.

use hte_core::{Frame, Result};

/// The covariate that [`Strategy::Model`](crate::Strategy::Model) adds: 1 if treated, else 0.
/// Selection always keeps it.
pub const TREATED: &str = "(treated)";

/// The covariates with the column [`TREATED`], as if every row were in one arm.
pub(crate) fn in_arm(covariates: &Frame, treated: bool) -> Result<Frame> {
    covariates.clone().with(TREATED, vec![f64::from(treated); covariates.len()])
}
