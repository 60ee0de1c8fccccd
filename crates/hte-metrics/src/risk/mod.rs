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

use crate::influence::{Average, Influence};
use crate::proportion::Proportion;
use crate::{Evaluation, critical_value, effective_size};

/// Passes on `predictions` of the cohort's outcome, unless that is binary and they are no probabilities.
fn checked<'a>(predictions: &'a [f64], cohort: &Cohort) -> Result<&'a [f64]> {
    let improper = predictions.iter().position(|risk| !(0. ..=1.).contains(risk));
    match improper.filter(|_| cohort.outcome().binary) {
        None => Ok(predictions),
        Some(row) => Err(Error::cell("risk", cohort.rows()[row], "must be from 0 to 1")),
    }
}

/// Gives an interval that reaches so far to a `figure` that has no variance because all patients agree,
/// as under perfect predictions. That they did is no proof that the next patient will.
fn at_least(figure: Influence, reach: impl FnOnce() -> f64) -> Influence {
    if figure.variance() >= 1e-24 || figure.variance().is_nan() {
        return figure;
    }
    let se = reach() / critical_value(figure.freedom);
    figure.plus_variance(se * se)
}

impl Evaluation<Mean> {
    /// Fails unless the outcome is binary, as `what` needs it to be.
    fn require_binary(&self, what: &str) -> Result<()> {
        let outcome = self.cohort().outcome();
        if outcome.binary {
            return Ok(());
        }
        Err(Error::setting(
            what,
            format!("needs a binary outcome, and {} is not one", outcome.name),
        ))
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

    /// The largest share of patients that could differ from all those seen: the upper limit for none
    /// among the effective number of units.
    fn unseen_share(&self) -> f64 {
        let mut weights = vec![0.; self.units().count];
        let units = self.units().of_row.iter().enumerate();
        units.for_each(|(row, &unit)| weights[unit] += self.cohort().weight(row));
        1. - 0.025_f64.powf(1. / effective_size(weights))
    }

    /// The weighted mean of `values` in the resample that holds each row `counts` times.
    fn drawn_mean(&self, values: &[f64], counts: &[u32]) -> f64 {
        let weight = |row: usize| f64::from(counts[row]) * self.cohort().weight(row);
        let add = |(sum, total), (row, value)| (sum + weight(row) * value, total + weight(row));
        let (sum, total) = values.iter().copied().enumerate().fold((0., 0.), add);
        sum / total
    }
}
