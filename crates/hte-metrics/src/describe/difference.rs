//! The standardised difference between groups.

use hte_core::{Cohort, Estimate, Result, Undefined, gather};
use hte_solve::{Moments, is_continuous};
use serde::{Deserialize, Serialize};

/// The standard deviation in which a difference between arms is measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Spread {
    /// The root of the mean of the two arms' variances, whatever their sizes.
    #[default]
    Pooled,
    /// That of the treated, for the effect in the treated.
    Treated,
}

/// The mean of the treated minus the mean of the controls, in standard deviations.
///
/// Variances are sample variances, or p(1 − p) for a column of two values. They are taken once,
/// under the cohort's sampling weights, so that a change [after](Self::after) weighting is a change
/// in the means alone. Gaps are skipped.
///
/// ```
/// use hte_core::{Cohort, Frame};
/// use hte_metrics::{Spread, StandardisedDifference};
///
/// let cohort = Cohort::adverse(Frame::empty(4), [0., 1., 0., 1.])?;
/// let cohort = cohort.observational([true, true, false, false])?;
/// let difference = StandardisedDifference::new(&cohort, &[-1., 3., -4., 4.], Spread::Pooled)?;
/// assert_eq!(difference.before().to_string(), "0.224");
/// assert_eq!(difference.after(&[1., 1., 3., 5.])?.to_string(), "0.000");
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct StandardisedDifference<'a> {
    cohort: &'a Cohort,
    values: &'a [f64],
    /// The controls and the treated who have a value.
    arms: [Vec<usize>; 2],
    sd: Result<f64, Undefined>,
}

impl<'a> StandardisedDifference<'a> {
    /// For one value per row of `cohort`, which must have a treatment.
    pub fn new(cohort: &'a Cohort, values: &'a [f64], spread: Spread) -> Result<Self> {
        cohort.check_length("values", values.len())?;
        let treated = cohort.treated()?;
        let arms = [false, true].map(|arm| {
            (0..cohort.len()).filter(|&r| treated[r] == arm && !values[r].is_nan()).collect()
        });
        let measured = &arms[usize::from(spread == Spread::Treated)..];
        let sd = pooled_sd(values, measured, cohort.weights());
        Ok(Self { cohort, values, arms, sd })
    }

    /// The difference under the cohort's sampling weights.
    pub fn before(&self) -> Estimate {
        contrast(self.values, &self.arms, self.cohort.weights(), self.sd.clone())
    }

    /// The difference under `weights`, one per row, which replace the sampling weights.
    pub fn after(&self, weights: &[f64]) -> Result<Estimate> {
        self.cohort.check_length("weights", weights.len())?;
        Ok(contrast(self.values, &self.arms, Some(weights), self.sd.clone()))
    }
}

/// The difference among `groups` of rows, in pooled standard deviations. Empty groups are skipped.
pub(super) fn among(values: &[f64], groups: &[Vec<usize>], weights: Option<&[f64]>) -> Estimate {
    contrast(values, groups, weights, pooled_sd(values, groups, weights))
}

/// The difference among the `shares` of a level, in those of so many `groups` that have one.
pub(super) fn among_shares(shares: &[f64], groups: usize) -> Estimate {
    let sds: Vec<f64> = shares.iter().map(|share| (share * (1. - share)).sqrt()).collect();
    standardised(shares, groups, root_mean_square(&sds))
}

fn contrast(
    values: &[f64],
    groups: &[Vec<usize>],
    weights: Option<&[f64]>,
    sd: Result<f64, Undefined>,
) -> Estimate {
    let mean = |rows: &Vec<usize>| {
        let weights = weights.map(|weights| gather(weights, rows));
        Moments::of(&gather(values, rows), weights.as_deref()).map(|moments| moments.mean)
    };
    let means: Vec<f64> = groups.iter().filter_map(mean).collect();
    standardised(&means, groups.len(), sd)
}

/// With two groups, the second mean minus the first; with more, the greatest minus the least.
fn standardised(means: &[f64], groups: usize, sd: Result<f64, Undefined>) -> Estimate {
    let difference = match *means {
        [] | [_] => return Estimate::undefined("under two groups have enough values"),
        [first, second] if groups == 2 => second - first,
        [first, ..] => {
            let extreme = |pick: fn(f64, f64) -> f64| means.iter().copied().fold(first, pick);
            extreme(f64::max) - extreme(f64::min)
        }
    };
    sd.map_or_else(Estimate::from, |sd| Estimate::point(difference / sd))
}

fn pooled_sd(
    values: &[f64],
    groups: &[Vec<usize>],
    weights: Option<&[f64]>,
) -> Result<f64, Undefined> {
    let continuous = is_continuous(values);
    let sd = |rows: &Vec<usize>| {
        let weights = weights.map(|weights| gather(weights, rows));
        let moments = Moments::of(&gather(values, rows), weights.as_deref())?;
        if continuous {
            sample_sd(moments, rows.len(), weights.as_deref())
        } else {
            Some(moments.sd)
        }
    };
    root_mean_square(&groups.iter().filter_map(sd).collect::<Vec<_>>())
}

fn root_mean_square(sds: &[f64]) -> Result<f64, Undefined> {
    let pooled = sds.iter().copied().fold(0., f64::hypot) / (sds.len() as f64).sqrt();
    (pooled > 0.)
        .then_some(pooled)
        .ok_or_else(|| Undefined("the values do not vary in a group".into()))
}

/// The standard deviation with Bessel's correction, at the effective number of rows.
pub(super) fn sample_sd(moments: Moments, rows: usize, weights: Option<&[f64]>) -> Option<f64> {
    let size = weights.map_or(rows as f64, |weights| effective_size(weights.iter().copied()));
    (size > 1.).then(|| moments.sd * (size / (size - 1.)).sqrt())
}

/// Kish's effective sample size: (Σw)² / Σw².
pub fn effective_size(weights: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, squares) = weights.into_iter().fold((0., 0.), |(s, q), w| (s + w, q + w * w));
    if squares > 0. { sum * sum / squares } else { 0. }
}
