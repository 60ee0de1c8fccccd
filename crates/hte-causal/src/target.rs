//! The population whose effect is estimated.

use std::fmt;
use std::str::FromStr;

use hte_core::{Cohort, Error, Result};
use serde::{Deserialize, Serialize};

/// The patients over whom an effect is averaged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// The whole cohort. With e the propensity, the treated weigh 1/e and controls 1/(1 − e).
    #[default]
    Everyone,
    /// Those who were treated. They weigh 1, and controls e/(1 − e).
    Treated,
    /// Those who could have had either treatment. The treated weigh 1 − e, and controls e.
    Overlap,
}

impl Target {
    /// The names of the targets, as settings give them.
    pub const NAMES: [&str; 3] = ["everyone", "treated", "overlap"];
    pub(crate) const ALL: [Self; 3] = [Self::Everyone, Self::Treated, Self::Overlap];

    /// The cohort under sampling weights by which it stands for this target: its own, times 1, e or
    /// e(1 − e). Its [allocation weights](Cohort::allocation_weights) are then the target's weights.
    pub fn population(self, cohort: &Cohort) -> Result<Cohort> {
        if self == Self::Everyone {
            return Ok(cohort.clone());
        }
        let e = cohort.propensity()?;
        cohort.with_weights((0..cohort.len()).map(|row| cohort.weight(row) * self.tilt(e[row])))
    }

    /// Whether the target holds patients who can only be in the other arm, and so needs patients
    /// like them in `arm`.
    pub(crate) fn needs(self, arm: bool) -> bool {
        match self {
            Self::Everyone => true,
            Self::Treated => !arm,
            Self::Overlap => false,
        }
    }

    /// The density of the target population over that of the cohort, at the propensity `e`.
    pub(crate) fn tilt(self, e: f64) -> f64 {
        match self {
            Self::Everyone => 1.,
            Self::Treated => e,
            Self::Overlap => e * (1. - e),
        }
    }

    /// The derivative of the tilt by the propensity.
    fn slope(self, e: f64) -> f64 {
        match self {
            Self::Everyone => 0.,
            Self::Treated => 1.,
            Self::Overlap => 1. - 2. * e,
        }
    }

    pub(crate) fn weight(self, treated: bool, e: f64) -> f64 {
        self.tilt(e) / if treated { e } else { 1. - e }
    }

    /// The derivative of the weight's logarithm by the log odds of treatment.
    pub(crate) fn sensitivity(self, treated: bool, e: f64) -> f64 {
        self.slope(e) * e * (1. - e) / self.tilt(e) + e - f64::from(treated)
    }

    /// The tilt, corrected to first order for an error in the propensity.
    pub(crate) fn membership(self, treated: bool, e: f64) -> f64 {
        self.tilt(e) + self.slope(e) * (f64::from(treated) - e)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        found.map(|at| Self::ALL[at]).ok_or_else(|| Error::unknown("target", text, &Self::NAMES))
    }
}
