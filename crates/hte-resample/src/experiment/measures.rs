//! What a method yields on one replicate.

use std::borrow::Cow;

use hte_core::Estimate;
use serde::{Deserialize, Serialize};

/// The named numbers that a method yields on one replicate. The table gives the mean of each.
///
/// A value that is not finite is undefined: it is counted, and the mean is that of the others.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures(pub(super) Vec<(Cow<'static, str>, Option<f64>)>);

impl Measures {
    /// No measures yet.
    pub fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    /// Adds a measure. A `bool` counts as 0 or 1, so that its mean is a rate.
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<f64>) -> Self {
        self.0.push((name.into(), Some(value.into()).filter(|value| value.is_finite())));
        self
    }

    /// Scores an estimate against the `truth`. It adds `NAME_bias` (estimate − truth), `NAME_mse`,
    /// the `NAME_coverage` and `NAME_width` of its interval, and `NAME_rejection`: whether its
    /// p-value is at most 0.05 or, lacking one, its interval leaves out 0.
    pub fn with_estimate(self, name: &str, estimate: &Estimate, truth: f64) -> Self {
        let error = estimate.value().map_or(f64::NAN, |value| value - truth);
        let covered = estimate.covers(truth).ok().filter(|_| truth.is_finite());
        let width = estimate.interval().map_or(f64::NAN, |(low, high)| high - low);
        let rejected = estimate.p().map(|p| p <= 0.05).or(estimate.covers(0.).ok().map(|c| !c));
        self.with(format!("{name}_bias"), error)
            .with(format!("{name}_mse"), error * error)
            .with(format!("{name}_coverage"), covered.map_or(f64::NAN, f64::from))
            .with(format!("{name}_width"), width)
            .with(format!("{name}_rejection"), rejected.map_or(f64::NAN, f64::from))
    }

    /// The measure called `name`, if it is there and defined.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(own, _)| own == name)?.1
    }

    /// Whether they differ by no more than the arithmetic of two processors can.
    pub(super) fn resemble(&self, other: &Self) -> bool {
        let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 + 1e-6 * a.abs();
        self.0.len() == other.0.len()
            && self.0.iter().zip(&other.0).all(|((name, a), (other, b))| {
                name == other && a.zip(*b).map_or(a == b, |(a, b)| close(a, b))
            })
    }
}
