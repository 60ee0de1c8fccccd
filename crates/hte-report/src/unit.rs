//! How numbers are written.

use std::borrow::Cow;

use hte_core::{Estimate, Outcome};
use hte_metrics::{BenefitPerformance, Summary};

/// The unit in which a quantity is shown. Values are always passed as the library gives them, so
/// 0.078 reads as 7.8 in [`POINTS`](Self::POINTS).
#[derive(Debug, Clone, PartialEq)]
pub struct Unit {
    name: Cow<'static, str>,
    factor: f64,
    /// The fewest decimals and the fewest significant digits.
    digits: (i32, i32),
}

impl Unit {
    /// A number as it is, to three significant digits.
    pub const PLAIN: Self = Self { name: Cow::Borrowed(""), factor: 1., digits: (0, 3) };
    /// A ratio, to two decimals.
    pub(crate) const RATIO: Self = Self { name: Cow::Borrowed(""), factor: 1., digits: (2, 2) };
    /// A share or risk, in per cent.
    pub const PERCENT: Self = Self { name: Cow::Borrowed("%"), factor: 100., digits: (1, 2) };
    /// A difference of risks, in percentage points.
    pub const POINTS: Self =
        Self { name: Cow::Borrowed("percentage points"), factor: 100., digits: (1, 2) };

    /// A number as it is, in the unit called `name`.
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into().into(), ..Self::PLAIN }
    }

    /// The unit of a benefit: percentage points for a binary outcome, else the outcome's own.
    pub fn benefit(outcome: &Outcome) -> Self {
        if outcome.binary { Self::POINTS } else { Self::outcome(outcome) }
    }

    /// The unit of a score of benefit: that of a benefit, or none if it has its own.
    pub(crate) fn score(performance: &BenefitPerformance, outcome: &Outcome) -> Self {
        if performance.arbitrary_unit { Self::PLAIN } else { Self::benefit(outcome) }
    }

    /// The unit of a mean outcome: per cent for a binary outcome, else the outcome's own.
    pub fn outcome(outcome: &Outcome) -> Self {
        if outcome.binary {
            Self::PERCENT
        } else {
            Self::named(format!("units of {}", outcome.name))
        }
    }

    /// The bare number, for a table: `7.8`.
    pub fn number(&self, value: f64) -> String {
        self.beside(value, value)
    }

    /// The number with its unit, for a sentence: `7.8 percentage points`, `7.8%`.
    pub(crate) fn amount(&self, value: f64) -> String {
        self.with_name(self.number(value))
    }

    /// For a table: `7.8 (2.5 to 13.1)`, or `undefined` with the reason.
    pub fn estimate(&self, estimate: &Estimate) -> String {
        match self.parts(estimate) {
            Ok((value, Some(interval))) => format!("{value} ({interval})"),
            Ok((value, None)) | Err(value) => value,
        }
    }

    /// For a sentence: `7.8 percentage points (95% CI 2.5 to 13.1)`.
    pub fn prose(&self, estimate: &Estimate) -> String {
        match self.parts(estimate) {
            Ok((value, Some(interval))) => format!("{} (95% CI {interval})", self.with_name(value)),
            Ok((value, None)) => self.with_name(value),
            Err(undefined) => undefined,
        }
    }

    /// A median with its quartiles, for a table: `67.4 (56.5 to 79.1)`.
    pub(crate) fn quartiles(&self, summary: &Summary) -> String {
        let [low, median, high] = summary.quartiles.map(|value| self.number(value));
        format!("{median} ({low} to {high})")
    }

    /// For a header: `Benefit (percentage points)`.
    pub fn label(&self, quantity: &str) -> String {
        if self.name.is_empty() { quantity.into() } else { format!("{quantity} ({})", self.name) }
    }

    pub(crate) fn factor(&self) -> f64 {
        self.factor
    }

    fn with_name(&self, number: String) -> String {
        match &*self.name {
            "" | "%" => number + &self.name,
            name => format!("{number} {name}"),
        }
    }

    fn parts(&self, estimate: &Estimate) -> Result<(String, Option<String>), String> {
        let value = estimate.value().map_err(|undefined| undefined.to_string())?;
        let Ok((low, high)) = estimate.interval() else { return Ok((self.number(value), None)) };
        // A ratio's upper end can be huge, and must not cost the others their digits.
        let size = if low > 0. { value } else { low.abs().max(high.abs()) };
        let [value, low, high] = [value, low, high].map(|number| self.beside(number, size));
        Ok((value, Some(format!("{low} to {high}"))))
    }

    /// Writes `value` with the decimals that suit a number of this `size`.
    fn beside(&self, value: f64, size: f64) -> String {
        let (value, size) = (value * self.factor, (size * self.factor).abs());
        let (decimals, significant) = self.digits;
        if !value.is_finite() {
            "undefined".into()
        } else if size == 0. || (size < 1e-12 && self.factor != 1.) {
            fixed(value, decimals as usize)
        } else if size < 1e-4 || value.abs() >= 1e9 {
            format!("{value:.2e}")
        } else {
            fixed(value, decimals.max(significant - 1 - size.log10().floor() as i32) as usize)
        }
    }
}

/// Writes `value` to so many decimals, and a zero without a sign.
pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.chars().all(|c| "-0.".contains(c)) { text.replace('-', "") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_and_its_interval_share_their_decimals() {
        let benefit = Estimate::between(0.078, -0.0002, 0.131);
        assert_eq!(Unit::POINTS.estimate(&benefit), "7.8 (0.0 to 13.1)");
        assert_eq!(Unit::PERCENT.prose(&benefit), "7.8% (95% CI 0.0 to 13.1)");
        assert_eq!(Unit::PLAIN.estimate(&benefit), "0.078 (0.000 to 0.131)");
        assert_eq!(
            Unit::RATIO.estimate(&Estimate::between(0.5, 0.03, 40.)),
            "0.50 (0.03 to 40.00)"
        );
        assert_eq!(Unit::PLAIN.estimate(&Estimate::undefined("one arm")), "undefined: one arm");
    }

    #[test]
    fn small_and_large_numbers_keep_their_digits() {
        let written = [0., 1234.5, 0.00123, 1.5e-7, 2e12].map(|value| Unit::PLAIN.number(value));
        assert_eq!(written, ["0", "1234", "0.00123", "1.50e-7", "2.00e12"]);
        assert_eq!(Unit::POINTS.number(0.0004), "0.040");
    }
}
