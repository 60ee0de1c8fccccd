//! Weights that make the arms stand for one population, and samples drawn by them.

use hte_core::{Cohort, Context, Error, Result, require};
use hte_solve::quantile;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};

use crate::Target;

/// How propensities become weights. By default they are plain weights for the whole cohort.
///
/// ```
/// use hte_causal::{Target, Weighting};
/// use hte_core::{Cohort, Frame};
///
/// let cohort = Cohort::adverse(Frame::empty(2), [0., 1.])?.observational([true, false])?;
/// let cohort = cohort.with_propensity([0.25, 0.75])?;
/// assert_eq!(Weighting::default().weights(&cohort)?, [4., 4.]);
/// assert_eq!(Weighting::new(Target::Treated).weights(&cohort)?, [1., 3.]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Weighting {
    pub(crate) target: Target,
    stabilised: bool,
    trimmed: f64,
}

impl Weighting {
    /// Plain weights for the effect in `target`.
    pub fn new(target: Target) -> Self {
        Self { target, ..Self::default() }
    }

    /// Scales each arm's weights so that they average about 1: for the whole cohort, by the arm's
    /// share. This changes no average effect, but keeps the arms' sizes in a weighted fit.
    pub fn stabilised(self) -> Self {
        Self { stabilised: true, ..self }
    }

    /// Lowers the largest `share` of each arm's weights, under a half, to the next largest. This
    /// lowers the variance and lets some confounding back in.
    pub fn trimmed(self, share: f64) -> Self {
        Self { trimmed: share, ..self }
    }

    /// Each row's weight, times its sampling weight. The cohort must have propensities.
    pub fn weights(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        Ok(self.capped_weights(cohort)?.into_iter().map(|(weight, _)| weight).collect())
    }

    /// Each row's weight, and whether trimming lowered it.
    pub(crate) fn capped_weights(&self, cohort: &Cohort) -> Result<Vec<(f64, bool)>> {
        let trimmed = self.trimmed;
        require(
            (0. ..0.5).contains(&trimmed),
            "the trimmed share",
            "from 0 to under 0.5",
            trimmed,
        )?;
        let (treated, e) = (cohort.treated()?, cohort.propensity()?);
        let share = treated_share(cohort)?;
        let plain = |row: usize| self.target.weight(treated[row], e[row]);
        let caps = [false, true].map(|arm| {
            let rows = (0..cohort.len()).filter(|&row| treated[row] == arm);
            let cap = || quantile(&rows.map(plain).collect::<Vec<_>>(), 1. - trimmed);
            (trimmed > 0.).then(cap).flatten().unwrap_or(f64::INFINITY)
        });
        let weight = |row: usize| {
            let cap = caps[usize::from(treated[row])];
            let scale = if self.stabilised { self.target.weight(treated[row], share) } else { 1. };
            (cohort.weight(row) * plain(row).min(cap) / scale, plain(row) > cap)
        };
        Ok((0..cohort.len()).map(weight).collect())
    }
}

/// The share of the cohort that was treated, under its sampling weights. One arm alone is an error.
pub(crate) fn treated_share(cohort: &Cohort) -> Result<f64> {
    let treated = cohort.treated()?;
    if !(treated.contains(&true) && treated.contains(&false)) {
        return Err(Error::TooFew("there is one arm only".into()));
    }
    Ok(cohort.mean(&treated.iter().map(|&arm| arm.into()).collect::<Vec<_>>()))
}

/// Draws a cohort in which treatment is unrelated to the confounders: from each arm as many rows
/// as the whole cohort has, with replacement, in proportion to their inverse-probability weights.
///
/// The result has no weights, and a propensity of one half. Copies of a patient stay one patient,
/// so no later split parts them.
pub fn pseudo_population(cohort: &Cohort, cx: &Context) -> Result<Cohort> {
    treated_share(cohort)?;
    let (treated, weights) = (cohort.treated()?, cohort.allocation_weights()?);
    let mut rng = cx.child("pseudo-population").rng();
    let mut drawn = Vec::with_capacity(2 * cohort.len());
    for arm in [false, true] {
        let rows: Vec<usize> = (0..cohort.len()).filter(|&row| treated[row] == arm).collect();
        let draw = WeightedIndex::new(rows.iter().map(|&row| weights[row])).map_err(|error| {
            Error::setting("the weights", format!("cannot be drawn from: {error}"))
        })?;
        drawn.extend((0..cohort.len()).map(|_| rows[draw.sample(&mut rng)]));
    }
    drawn.sort_unstable();
    cohort.unweighted().subset(&drawn).with_propensity(vec![0.5; drawn.len()])
}
