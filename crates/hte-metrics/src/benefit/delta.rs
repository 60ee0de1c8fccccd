//! Δ-benefit: the benefit above a percentile of the score, less that at or below it.

use hte_core::{Benefit, Cohort};

use super::sweep::Drawn;
use crate::Evaluation;
use crate::evaluation::Figure;

/// The percentiles of the score at which patients are parted.
pub(super) const PERCENTILES: [u64; 11] = [25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75];

/// How Δ is taken.
#[derive(Debug, Clone, Copy)]
pub(super) struct Form {
    /// Whether a tied block that straddles a percentile is wholly below it.
    pub whole_ties: bool,
    /// Whether the percentiles follow the sampling weights.
    pub weighted: bool,
    /// Δ's unit, in that of the outcome.
    pub unit: f64,
}

impl Form {
    pub(super) fn of(evaluation: &Evaluation<Benefit>) -> Self {
        let (whole_ties, weighted) = (evaluation.whole_ties, evaluation.weighted_percentiles);
        Self { whole_ties, weighted, unit: unit(evaluation.cohort()) }
    }

    /// Each Δ, and then the area.
    pub(super) fn figures(self, drawn: &Drawn) -> Vec<Figure> {
        let deltas = self.deltas(drawn);
        let area = area(&deltas);
        deltas.into_iter().chain([area]).collect()
    }

    pub(super) fn deltas(self, drawn: &Drawn) -> [Figure; 11] {
        PERCENTILES.map(|percentile| {
            let cut = if self.weighted {
                drawn.cut(|sums| sums.weight, (1. - percentile as f64 / 100.) * drawn.total.weight)
            } else {
                let patients = patients_above(percentile, drawn.total.patients as u64);
                drawn.cut(|sums| sums.patients, patients as f64)
            };
            let above = if self.whole_ties { cut.before } else { cut.above() };
            let delta = above.benefit()? - drawn.total.plus(-1., above).benefit()?;
            let all_tied = cut.after.patients - cut.before.patients == drawn.total.patients;
            Ok(if all_tied { 0. } else { delta / self.unit })
        })
    }
}

pub(super) fn unit(cohort: &Cohort) -> f64 {
    if cohort.outcome().binary { 0.01 } else { 1. }
}

/// How many of so many untied `patients` are above their interpolated `percentile`.
pub(super) fn patients_above(percentile: u64, patients: u64) -> u64 {
    let last = patients.saturating_sub(1);
    last - percentile * last / 100
}

/// The width that the trapezoid rule gives to `percentile`.
pub(super) fn width(percentile: u64) -> f32 {
    if percentile == 25 || percentile == 75 { 2.5 } else { 5. }
}

pub(super) fn area(deltas: &[Figure; 11]) -> Figure {
    deltas.iter().zip(PERCENTILES).map(|(delta, p)| Ok(delta.clone()? * f64::from(width(p)))).sum()
}
