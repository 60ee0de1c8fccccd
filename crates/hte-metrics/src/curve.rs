//! A point of any curve.

use hte_core::Estimate;
use serde::{Deserialize, Serialize};

/// A point of a curve, with its pointwise 95% interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// Where on the horizontal axis it is.
    pub at: f64,
    /// The curve's height there.
    pub value: Estimate,
}

impl CurvePoint {
    /// Takes one of `values` for each of `places`.
    pub(crate) fn along(
        places: impl IntoIterator<Item = f64>,
        values: impl Iterator<Item = Estimate>,
    ) -> Vec<Self> {
        places.into_iter().zip(values).map(|(at, value)| Self { at, value }).collect()
    }
}
