//! Losses and their links.

use serde::{Deserialize, Serialize};

/// The loss of a regression, with its canonical link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// An outcome in [0, 1], whose log odds are the linear predictor.
    Logistic,
    /// A continuous outcome, whose mean is the linear predictor.
    Gaussian,
}

impl Family {
    /// The expected outcome at the linear predictor `eta`.
    #[inline]
    pub fn mean(self, eta: f64) -> f64 {
        match self {
            Self::Logistic => expit(eta),
            Self::Gaussian => eta,
        }
    }

    /// The [`mean`](Self::mean) at each of many predictors, several times faster and equal but for
    /// rounding.
    pub fn means(self, mut predictors: Vec<f64>) -> Vec<f64> {
        if self == Self::Logistic {
            crate::kernel::expit_all(&mut predictors);
        }
        predictors
    }

    /// The linear predictor at which the expected outcome is `mean`. Infinite for a risk of 0 or 1.
    #[inline]
    pub fn link(self, mean: f64) -> f64 {
        match self {
            Self::Logistic => logit(mean),
            Self::Gaussian => mean,
        }
    }

    /// One row's loss: log(1 + exp η) − yη in nats if logistic, (y − η)²/2 if Gaussian.
    #[inline]
    pub fn loss(self, y: f64, eta: f64) -> f64 {
        match self {
            Self::Logistic => eta.max(0.) - y * eta + (-eta.abs()).exp().ln_1p(),
            Self::Gaussian => 0.5 * (y - eta).powi(2),
        }
    }
}

/// The probability whose log odds are `eta`: 1 / (1 + exp(−η)).
#[inline]
pub fn expit(eta: f64) -> f64 {
    1. / (1. + (-eta).exp())
}

/// The log odds of a probability: log(p / (1 − p)). Infinite at 0 and 1.
#[inline]
pub fn logit(probability: f64) -> f64 {
    (probability / (1. - probability)).ln()
}
