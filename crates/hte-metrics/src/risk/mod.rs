//! Metrics of risk: does a score predict the outcome?

mod calibration;
mod classification;
mod concordance;
mod decision;
mod loss;
mod performance;
#[cfg(test)]
mod tests;

pub use calibration::{CalibrationIntercept, RiskGroup, calibration_intercept, calibration_slope};
pub use classification::Classification;
pub use concordance::{CStatistic, RocPoint, c_statistic};
pub use decision::{NetBenefit, WrongDecisions};
pub use loss::{
    Brier, LogLoss, Loss, ObservedOverExpected, ScaledBrier, brier, log_loss,
    observed_over_expected,
};
pub use performance::RiskPerformance;

use hte_core::{Cohort, Error, Estimate, Mean, Result};

use crate::Evaluation;
use crate::influence::{Average, Influence};
use crate::proportion::Proportion;

/// Passes on `predictions` of the cohort's outcome, unless that is binary and they are no probabilities.
fn checked<'a>(predictions: &'a [f64], cohort: &Cohort) -> Result<&'a [f64]> {
    let improper = predictions.iter().position(|risk| !(0. ..=1.).contains(risk));
    match improper.filter(|_| cohort.outcome().binary) {
        None => Ok(predictions),
        Some(row) => Err(Error::cell("risk", cohort.rows()[row], "must be from 0 to 1")),
    }
}

impl Evaluation<Mean> {
    /// Fails unless the outcome is binary, as `what` needs it to be.
    fn require_binary(&self, what: &str) -> Result<()> {
        let outcome = self.cohort().outcome();
        if outcome.binary {
            return Ok(());
        }
        Err(Error::data(format!("{what} needs a binary outcome, and {} is not one", outcome.name)))
    }

    /// The scores, which for a binary outcome must be probabilities.
    fn predictions(&self) -> Result<&[f64]> {
        checked(self.scores(), self.cohort())
    }

    /// The mean of `value` over the rows, under the sampling weights.
    fn average(&self, value: impl Fn(usize) -> f64) -> Option<Influence> {
        let terms =
            (0..self.cohort().len()).map(|row| (row, self.cohort().weight(row), value(row)));
        self.units().mean(terms).map(|mean: Average| mean.influence)
    }

    /// The weighted share of `rows` for which something `holds`, with the Clopper–Pearson interval.
    fn share(&self, rows: impl Iterator<Item = usize>, holds: impl Fn(usize) -> bool) -> Estimate {
        match self.units().rate(rows.map(|row| (row, self.cohort().weight(row), holds(row).into())))
        {
            Some(rate) => Proportion::of(&rate).exact(),
            None => Estimate::undefined("there are no such patients"),
        }
    }

    /// The weighted mean of `values` in the resample that holds each row `counts` times.
    fn drawn_mean(&self, values: &[f64], counts: &[u32]) -> f64 {
        let weight = |row: usize| f64::from(counts[row]) * self.cohort().weight(row);
        let add = |(sum, total), (row, value)| (sum + weight(row) * value, total + weight(row));
        let (sum, total) = values.iter().copied().enumerate().fold((0., 0.), add);
        sum / total
    }
}
