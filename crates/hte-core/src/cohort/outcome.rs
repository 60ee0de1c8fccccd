//! What an outcome is, and which way is good.

use serde::{Deserialize, Serialize};

/// Which way an outcome is good.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Less is better, as with death.
    Adverse,
    /// More is better, as with recovery.
    Desirable,
}

/// The description of an outcome.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Its name, with the event's level if one was named.
    pub name: String,
    /// Which way it is good.
    pub direction: Direction,
    /// Whether it is an event (0 or 1) rather than a measurement.
    pub binary: bool,
}

impl Outcome {
    /// A measurement of which more is better, such as a residual or a score of benefit.
    pub fn continuous(name: &str) -> Self {
        Self { name: name.into(), direction: Direction::Desirable, binary: false }
    }

    /// Describes the values `y`: binary if every one is 0 or 1.
    pub fn of(name: &str, direction: Direction, y: &[f64]) -> Self {
        Self {
            name: name.into(),
            direction,
            binary: crate::first_failing(y, |value| !is_binary(value)).is_none(),
        }
    }

    /// The factor that turns "treated minus control" into a benefit: −1 if adverse, 1 if desirable.
    pub fn sign(&self) -> f64 {
        match self.direction {
            Direction::Adverse => -1.,
            Direction::Desirable => 1.,
        }
    }
}

/// Whether a value is 0 or 1, without a branch that chance would decide.
pub(super) fn is_binary(value: f64) -> bool {
    value * (1. - value) == 0.
}
