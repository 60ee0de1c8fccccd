//! The mixed-effects logistic test of an effect modifier.

mod laplace;
mod newton;
mod sandwich;
#[cfg(test)]
mod tests;
mod trials;

use hte_core::{Cohort, Estimate, Result};
use hte_solve::expit;
use ndarray::{Array2, aview1};
use serde::{Deserialize, Serialize};

use trials::Trials;

/// A standard deviation of log odds below this is reported as exactly zero.
const NO_SPREAD: f64 = 1e-4;

/// What the modifier is measured from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Centring {
    /// From its trial's mean, which enters as a term of its own with its own interaction. So
    /// differences between trials cannot pass for differences between patients.
    #[default]
    WithinTrial,
    /// From zero, as in Smit et al. The interaction mixes both kinds of difference.
    None,
}

/// Whom a prediction of a mixed model is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Population {
    /// A patient of the typical group, whose random effects are zero.
    TypicalGroup,
    /// The average over groups, which lies nearer to one half.
    AllGroups,
}

/// A logistic model of treatment, a modifier and their product, with a correlated random intercept
/// and treatment slope per trial.
///
/// Coefficients are log odds ratios of the event in the typical trial, per unit of the modifier,
/// with Wald intervals and tests. They are not benefits: for an adverse outcome, a negative
/// interaction means that treatment does more good as the modifier rises.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MixedInteraction {
    /// What the modifier is measured from.
    pub centring: Centring,
    /// The rows that have the modifier.
    pub rows: usize,
    /// The trials among them.
    pub trials: usize,
    /// The log odds of a control whose modifier and trial mean are zero.
    pub intercept: Estimate,
    /// The effect of treatment there.
    pub treatment: Estimate,
    /// The modifier's own slope, in controls.
    pub modifier: Estimate,
    /// The change in the effect of treatment per unit of the modifier: the test.
    pub interaction: Estimate,
    /// The slope of the trial's mean and its interaction, if centred and the means differ.
    pub between_trials: Option<[Estimate; 2]>,
    /// The covariance over trials of intercept and treatment slope. Zero is a result: the trials
    /// differ no more than chance explains.
    pub random_covariance: [[f64; 2]; 2],
    /// The Laplace approximation of the log-likelihood at its maximum.
    pub log_likelihood: f64,
}

/// Tests whether `modifier`, one value per row, changes the odds ratio of treatment across the
/// cohort's groups (Smit et al., section 5.4). Rows with a gap (NaN) are left out.
///
/// The fit maximises the Laplace approximation, and standard errors hold the variances at their
/// estimates. Sampling weights, and propensities that vary within a trial as in an observational
/// cohort, weight the rows; standard errors are then from a sandwich, as they are with repeated
/// patients. With one group this is ordinary logistic regression.
pub fn mixed_interaction(
    cohort: &Cohort,
    modifier: &[f64],
    centring: Centring,
) -> Result<MixedInteraction> {
    let trials = Trials::new(cohort, modifier, centring)?;
    let optimum = newton::maximise(&trials)?;
    let (fixed, factor) = laplace::split(&optimum.parameters);
    let covariance = match trials.needs_sandwich {
        true => sandwich::covariance(&trials, &optimum)?,
        false => optimum.covariance()?,
    };
    let to_units: Array2<f64> = trials.to_units();
    let (fixed, covariance) =
        (to_units.dot(&aview1(fixed)), to_units.dot(&covariance).dot(&to_units.t()));
    let term = |j: usize| Estimate::normal(fixed[j], covariance[[j, j]].sqrt()).tested();
    Ok(MixedInteraction {
        centring,
        rows: trials.arms().map(|arm| arm.rows.len()).sum(),
        trials: trials.all.len(),
        intercept: term(0),
        treatment: term(1),
        modifier: term(2),
        interaction: term(3),
        between_trials: (fixed.len() > 4).then(|| [term(4), term(5)]),
        random_covariance: random_covariance(factor),
        log_likelihood: -optimum.loss,
    })
}

/// From the factor of the two arms' random shifts, to the covariance of intercept and slope.
fn random_covariance([control, treated]: laplace::Square) -> [[f64; 2]; 2] {
    let slope = [treated[0] - control[0], treated[1] - control[1]];
    let rows =
        [control, slope].map(|row| if row[0].hypot(row[1]) < NO_SPREAD { [0.; 2] } else { row });
    rows.map(|a| rows.map(|b| laplace::dot(a, b) + 0.))
}

impl MixedInteraction {
    /// The probability of the event for a patient with this value of the modifier, in a trial where
    /// it averages `trial_mean`. That mean matters only under [`Centring::WithinTrial`].
    pub fn risk(
        &self,
        treated: bool,
        modifier: f64,
        trial_mean: f64,
        whom: Population,
    ) -> Result<f64> {
        let t = f64::from(treated);
        let in_arm = |own: &Estimate, with_treatment: &Estimate| -> Result<f64> {
            Ok(own.value()? + t * with_treatment.value()?)
        };
        let origin = if self.centring == Centring::WithinTrial { trial_mean } else { 0. };
        let mut log_odds = in_arm(&self.intercept, &self.treatment)?
            + in_arm(&self.modifier, &self.interaction)? * (modifier - origin);
        if let Some([own, with_treatment]) = &self.between_trials {
            log_odds += in_arm(own, with_treatment)? * trial_mean;
        }
        let [[intercept, both], [_, slope]] = self.random_covariance;
        let sd = match whom {
            Population::TypicalGroup => 0.,
            Population::AllGroups => (intercept + t * (2. * both + slope)).max(0.).sqrt(),
        };
        // The trapezoid rule is all but exact for a smooth function under the normal curve.
        let nodes = (-80..=80).map(|step| f64::from(step) / 10.).map(|z| (z, (-z * z / 2.).exp()));
        let risk: f64 = nodes.clone().map(|(z, weight)| weight * expit(log_odds + sd * z)).sum();
        Ok(Estimate::point(risk / nodes.map(|(_, weight)| weight).sum::<f64>()).value()?)
    }
}
