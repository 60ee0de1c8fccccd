//! A figure with its uncertainty, or the reason why there is none.

use std::fmt;

use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc;

/// The normal quantile for a two-sided 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The two-sided p-value of a standard normal statistic.
pub fn two_sided_p(z: f64) -> f64 {
    erfc(z.abs() / std::f64::consts::SQRT_2)
}

/// Why a figure could not be computed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("undefined: {0}")]
pub struct Undefined(pub String);

/// A figure with its 95% interval and, for a test, its p-value.
///
/// It never holds NaN or an infinity. What could not be computed, the figure or only its interval,
/// is absent (`null` in JSON), with the reason beside it.
///
/// ```
/// use hte_core::Estimate;
///
/// let odds_ratio = Estimate::normal(-0.7, 0.25).tested().map(f64::exp);
/// assert_eq!(format!("{odds_ratio:.2}"), "0.50 (0.30 to 0.81), p = 0.0051");
/// assert!(Estimate::point(0. / 0.).value().is_err());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    estimate: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    se: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    p: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    undefined: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    undefined_resamples: Option<usize>,
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

impl Estimate {
    /// A figure that could not be computed.
    pub fn undefined(reason: impl Into<String>) -> Self {
        let undefined = Some(reason.into());
        Self {
            estimate: None,
            low: None,
            high: None,
            se: None,
            p: None,
            undefined,
            undefined_resamples: None,
        }
    }

    /// A figure without an interval.
    pub fn point(value: f64) -> Self {
        let none = Self::undefined("the value is not finite");
        if value.is_finite() {
            Self { estimate: Some(value), undefined: None, ..none }
        } else {
            none
        }
    }

    /// A figure and the ends of its interval.
    pub fn between(value: f64, low: f64, high: f64) -> Self {
        let point = Self::point(value);
        match (point.estimate, finite(low), finite(high)) {
            (None, ..) => point,
            (_, Some(low), Some(high)) => {
                Self { low: Some(low.min(high)), high: Some(low.max(high)), ..point }
            }
            _ => point.without_interval("the interval is not finite"),
        }
    }

    /// A figure with the interval of 1.96 standard errors to each side.
    pub fn normal(value: f64, se: f64) -> Self {
        Self::between(value, value - Z_95 * se, value + Z_95 * se).with_se(se)
    }

    /// The same figure, with the reason why it has no interval.
    pub fn without_interval(self, reason: impl Into<String>) -> Self {
        let undefined = self.undefined.or(Some(reason.into()));
        Self { low: None, high: None, se: None, undefined, ..self }
    }

    /// Adds the standard error.
    pub fn with_se(self, se: f64) -> Self {
        Self { se: self.estimate.and(finite(se)), ..self }
    }

    /// Adds a p-value.
    pub fn with_p(self, p: f64) -> Self {
        Self { p: finite(p), ..self }
    }

    /// Adds the two-sided Wald test of "the figure is 0", from the standard error.
    pub fn tested(self) -> Self {
        let z = self.estimate.zip(self.se).map(|(value, se)| value / se).filter(|z| z.is_finite());
        Self { p: z.map(two_sided_p), ..self }
    }

    /// Records on how many resamples the figure was undefined.
    pub fn with_undefined_resamples(self, count: usize) -> Self {
        Self { undefined_resamples: (count > 0).then_some(count), ..self }
    }

    /// Carries the figure and its interval through a monotone function. The p-value stays, and the
    /// standard error goes.
    pub fn map(self, f: impl Fn(f64) -> f64) -> Self {
        let mapped = match (self.estimate, self.low.zip(self.high)) {
            (None, _) => return self,
            (Some(value), None) => Self::point(f(value)),
            (Some(value), Some((low, high))) => Self::between(f(value), f(low), f(high)),
        };
        let undefined = mapped.undefined.or(self.undefined);
        Self { p: self.p, undefined, undefined_resamples: self.undefined_resamples, ..mapped }
    }

    /// The figure.
    pub fn value(&self) -> Result<f64, Undefined> {
        self.estimate.ok_or_else(|| self.reason())
    }

    /// The ends of the 95% interval.
    pub fn interval(&self) -> Result<(f64, f64), Undefined> {
        self.low.zip(self.high).ok_or_else(|| self.reason())
    }

    /// Whether the interval holds `value`.
    pub fn covers(&self, value: f64) -> Result<bool, Undefined> {
        self.interval().map(|(low, high)| low <= value && value <= high)
    }

    /// The standard error, where there is one.
    pub fn se(&self) -> Option<f64> {
        self.se
    }

    /// The p-value, where the figure comes with a test.
    pub fn p(&self) -> Option<f64> {
        self.p
    }

    /// On how many resamples the figure was undefined.
    pub fn undefined_resamples(&self) -> usize {
        self.undefined_resamples.unwrap_or(0)
    }

    fn reason(&self) -> Undefined {
        Undefined(self.undefined.clone().unwrap_or_else(|| "no interval was computed".into()))
    }
}

impl From<Undefined> for Estimate {
    fn from(Undefined(reason): Undefined) -> Self {
        Self::undefined(reason)
    }
}

/// Shows three decimals unless the format gives a precision.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = f.precision().unwrap_or(3);
        match self.value() {
            Ok(value) => write!(f, "{value:.digits$}")?,
            Err(undefined) => write!(f, "{undefined}")?,
        }
        if let Ok((low, high)) = self.interval() {
            write!(f, " ({low:.digits$} to {high:.digits$})")?;
        }
        match self.p {
            None => Ok(()),
            Some(p) if p < 1e-4 => write!(f, ", p < 0.0001"),
            Some(p) if p < 0.01 => write!(f, ", p = {p:.4}"),
            Some(p) => write!(f, ", p = {p:.3}"),
        }
    }
}

/// `value` rounded to so many significant `digits`, for showing it.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value)
}
