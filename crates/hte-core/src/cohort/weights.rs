//! Sampling weights, and the refusal of those that leave nothing to estimate.

use std::borrow::Borrow;
use std::sync::Arc;

use super::{Cohort, owned};
use crate::{Error, Result};

/// A weight this much smaller than another is lost to rounding when the two are added.
const NEGLIGIBLE: f64 = 1e-15;
/// Weights are raised to this share of the largest, so that their powers do not underflow.
const SMALLEST: f64 = 1e-60;
/// The fewest units that the weights of a table may leave an arm, in effect.
const FEWEST_EFFECTIVE: f64 = 4.;

impl Cohort {
    /// Replaces the sampling weights. Rows of weight zero are dropped, and the rest rescaled to mean 1.
    ///
    /// Propensities stay as they are, so give weights before the arms if their shares are to be weighted.
    /// It is an error if most weights vanish beside the largest.
    pub fn with_weights(&self, weights: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        self.with_weights_named("weight", owned(weights))
    }

    /// The same patients without sampling weights.
    pub fn unweighted(&self) -> Self {
        Self { weights: None, ..self.derived() }
    }

    pub(super) fn with_weights_named(&self, name: &str, mut weights: Vec<f64>) -> Result<Self> {
        self.check_length("weights", weights.len())?;
        let rule = "finite and not negative, as a weight";
        self.check_values(name, &weights, rule, |weight| weight.is_finite() && weight >= 0.)?;
        let cohort = self.drop_where("the weight is zero", |row| weights[row] == 0.)?;
        weights.retain(|&weight| weight > 0.);

        let largest = weights.iter().copied().fold(0., f64::max);
        let negligible = weights.iter().filter(|&&weight| weight < NEGLIGIBLE * largest).count();
        if 2 * negligible > weights.len() {
            let row = weights.iter().position(|&weight| weight == largest).unwrap_or(0);
            let problem = "the weight is so large that most other rows count for nothing";
            return Err(Error::cell(name, cohort.rows[row], problem));
        }
        weights.iter_mut().for_each(|weight| *weight = weight.max(SMALLEST * largest));
        Ok(Self { weights: Some(Arc::new(mean_one(weights))), ..cohort.derived() })
    }

    /// Refuses the weights in column `name` if so few units hold nearly all of an arm's weight that
    /// its variance cannot be estimated.
    pub(super) fn refuse_dominant_weights(&self, name: &str) -> Result<()> {
        let parts = match self.treatment {
            Some(_) => vec![("controls", self.arm(false)?), ("treated", self.arm(true)?)],
            None => vec![("cohort", self.clone())],
        };
        for (part, cohort) in parts {
            let (units, count) = cohort.units();
            let mut sums = vec![(0., 0.); count];
            for (row, &unit) in units.iter().enumerate() {
                sums[unit] = (sums[unit].0 + cohort.weight(row), sums[unit].1 + 1.);
            }
            let means = || sums.iter().map(|(weight, rows): &(f64, f64)| weight / rows);
            let effective = means().sum::<f64>().powi(2) / means().map(|w| w * w).sum::<f64>();
            if effective < FEWEST_EFFECTIVE.min(count as f64 / 2.) {
                let units = self.unit_name();
                let problem = format!(
                    "has weights so unequal that the {count} {units} of the {part} count as \
                     {effective:.1}, from which nothing can be estimated; correct or cap the largest"
                );
                return Err(Error::column(name, problem));
            }
        }
        Ok(())
    }
}

pub(super) fn mean_one(mut weights: Vec<f64>) -> Vec<f64> {
    let count = weights.len() as f64;
    let mut mean: f64 = weights.iter().map(|weight| weight / count).sum();
    if !mean.is_normal() {
        // The weights are at an end of the floating-point range.
        let largest = weights.iter().copied().fold(0., f64::max);
        weights.iter_mut().for_each(|weight| *weight /= largest);
        mean = weights.iter().sum::<f64>() / count;
    }
    weights.iter_mut().for_each(|weight| *weight /= mean);
    weights
}
