//! Forests, boosting and causal forests. They read numeric columns, which may have gaps.

mod boosting;
mod causal;
mod forest;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hte_core::{Cohort, Error, Frame, PatientRows, Result};
use hte_solve::FEWEST_PATIENTS;
use hte_solve::tree::Rows;

pub use boosting::{Boosting, BoostingModel};
pub use causal::{CausalForest, CausalForestModel};
pub use forest::Forest;
pub(crate) use forest::ForestModel;

/// Calls `work` with the named columns of `frame`.
fn with_columns<T>(
    frame: &Frame,
    names: &[String],
    work: impl FnOnce(&[&[f64]]) -> Result<T>,
) -> Result<T> {
    let columns: Vec<Arc<Vec<f64>>> =
        names.iter().map(|name| frame.numbers(name)).collect::<Result<_>>()?;
    work(&columns.iter().map(|column| column.as_slice()).collect::<Vec<_>>())
}

/// Calls `work` with the cohort as the grower sees it.
fn with_rows<T>(cohort: &Cohort, work: impl FnOnce(&Rows) -> Result<T>) -> Result<T> {
    let weights: Vec<f64> = (0..cohort.len()).map(|row| cohort.weight(row)).collect();
    let (patients, units) = (cohort.patients().0, cohort.units().0);
    with_columns(cohort.covariates(), cohort.covariates().names(), |columns| {
        work(&Rows { columns, weights: &weights, patients: &patients, units: &units })
    })
    .map_err(|error| cohort.locate(error))
}

/// Refuses to save leaves from which a patient's outcome could be read.
fn check_private(min_leaf: usize, rows: PatientRows) -> Result<()> {
    if min_leaf >= FEWEST_PATIENTS || rows == PatientRows::Keep {
        return Ok(());
    }
    let problem = format!(
        "is under {FEWEST_PATIENTS} patients, whose outcomes the leaves would give away; raise it, or \
         save the model with its patients' rows"
    );
    Err(Error::setting("smallest_leaf", problem))
}

/// Passes on finite values. Only extreme numbers in a damaged model give others.
fn finite(values: Vec<f64>) -> Result<Vec<f64>> {
    if values.iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    Err(Error::Malformed("the trees' values are too large to add up".into()))
}
