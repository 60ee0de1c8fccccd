//! The spread of the propensities, and what weighting costs.

use hte_core::{Cohort, Result, gather};
use hte_metrics::effective_size;
use serde::Serialize;

use crate::Weighting;

const BINS: usize = 20;

/// How far the arms' propensities coincide. It holds no patient's value.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// The controls.
    pub control: ArmOverlap,
    /// The treated.
    pub treated: ArmOverlap,
    /// The area that the two arms' histograms share: 1 if they are alike, 0 if they never meet.
    pub shared: f64,
}

/// The propensities and weights of one arm.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArmOverlap {
    /// Its rows.
    pub rows: usize,
    /// Its rows in each twentieth of the propensity, from 0 to 1.
    pub histogram: Vec<usize>,
    /// The number of unweighted rows that would be as precise: (Σw)² / Σw².
    pub effective_size: f64,
    /// The largest weight, as a share of the arm's total.
    pub largest_share: f64,
}

impl Overlap {
    /// For a cohort with propensities, under `weighting`.
    pub fn of(cohort: &Cohort, weighting: Weighting) -> Result<Self> {
        let (weights, arms, e) =
            (weighting.weights(cohort)?, cohort.treated()?, cohort.propensity()?);
        let [control, treated] = [false, true].map(|arm| {
            let rows: Vec<usize> = (0..cohort.len()).filter(|&row| arms[row] == arm).collect();
            let (weights, mut histogram) = (gather(&weights, &rows), vec![0; BINS]);
            rows.iter()
                .for_each(|&row| histogram[((e[row] * BINS as f64) as usize).min(BINS - 1)] += 1);
            ArmOverlap {
                rows: rows.len(),
                histogram,
                effective_size: effective_size(weights.iter().copied()),
                largest_share: weights.iter().copied().fold(0., f64::max)
                    / weights.iter().sum::<f64>(),
            }
        });
        let share = |arm: &ArmOverlap, bin: usize| arm.histogram[bin] as f64 / arm.rows as f64;
        let shared = (0..BINS).map(|bin| share(&control, bin).min(share(&treated, bin))).sum();
        Ok(Self { control, treated, shared })
    }
}
