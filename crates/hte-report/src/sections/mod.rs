//! Parts of a report that several studies share. Most add to a [`Page`](crate::Page).

pub(crate) mod across;
mod adjustment;
mod arms;
mod baseline;
mod benefit;
mod describe;
pub(crate) mod judged;
mod overview;
mod risk;

use hte_core::Estimate;
use hte_metrics::{CurvePoint, ScoreDistribution};

pub use across::{by_group, modifiers};
pub use adjustment::{adjustment, overlap};
pub use arms::{arms_table, harm_and_benefit, subgroups};
pub use baseline::baseline;
pub use benefit::{
    benefit_metrics, benefit_performance, deciles, delta_benefit, qini, quartiles, toc,
};
pub(crate) use describe::of_all;
pub use describe::{missingness, z_scores};
pub use overview::overview;
pub(crate) use overview::patients;
pub use risk::{
    classification, decision_curves, risk_by_outcome, risk_calibration, risk_metrics,
    risk_performance, roc, wrong_decisions,
};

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
