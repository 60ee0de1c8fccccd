//! Parts of a report that several studies share. Most add to a [`Page`](crate::Page).

pub(crate) mod across;
mod adjustment;
mod arms;
pub(crate) mod assessment;
mod average;
mod baseline;
mod benefit;
mod dependence;
mod describe;
mod overview;
mod risk;
mod survival;

use hte_core::Estimate;
use hte_metrics::{CurvePoint, ScoreDistribution};

pub(crate) use across::modifiers;
pub(crate) use adjustment::{adjustment, adjustment_of_arms, overlap};
pub(crate) use arms::arms_table;
pub use arms::{harm_and_benefit, subgroups};
pub(crate) use average::{average, by_side};
pub use baseline::baseline;
pub use benefit::benefit_performance;
pub(crate) use benefit::{benefit_metrics, delta_benefit, qini, quartiles};
pub(crate) use dependence::dependence;
pub(crate) use describe::of_all;
pub use describe::{missingness, z_scores};
pub use overview::overview;
pub(crate) use overview::patients;
pub(crate) use risk::{classification, decision_curves, risk_by_outcome, risk_calibration, roc};
pub use risk::{risk_performance, wrong_decisions};
pub(crate) use survival::{curves, risk_over_time};

use crate::chart::Plot;

/// A curve as [`Plot::curve`] takes it.
pub(crate) fn points(curve: &[CurvePoint]) -> impl Iterator<Item = (f64, &Estimate)> {
    curve.iter().map(|point| (point.at, &point.value))
}

/// Adds the violin of `scores`, if there are any, at the position numbered `at`.
pub(crate) fn violin(
    plot: Plot,
    name: &str,
    at: usize,
    scores: Option<&ScoreDistribution>,
) -> Plot {
    let Some(ScoreDistribution { low, median, high, density, .. }) = scores else { return plot };
    let step = (high - low) / (density.len().max(2) - 1) as f64;
    let shape = density.iter().enumerate().map(|(k, density)| (low + step * k as f64, *density));
    plot.violin(name, at as f64, *median, shape)
}
