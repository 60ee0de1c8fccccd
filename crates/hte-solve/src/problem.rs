//! What is fitted, and what comes of it.

use std::sync::Arc;

use hte_core::{Error, Result, first_failing};
use ndarray::{Array1, ArrayBase, ArrayView2, Ix2, ViewRepr};
use serde::{Deserialize, Serialize};

use crate::Family;
use crate::cox::RiskSets;

/// The data of a regression: the linear predictor of a row is offset + intercept + x·weights.
///
/// Coefficients and penalties refer to the columns as given. Any memory layout will do, and
/// column-major saves a copy. The data are checked when they are fitted.
#[derive(Debug, Clone, Copy)]
pub struct Problem<'a> {
    /// An `ArrayView2`, spelled out because the alias would make the lifetime invariant.
    pub(crate) x: ArrayBase<ViewRepr<&'a f64>, Ix2, f64>,
    pub(crate) y: &'a [f64],
    pub(crate) family: Family,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) offset: Option<&'a [f64]>,
    pub(crate) intercept: bool,
    /// If present, the loss is Cox's partial likelihood and `y` is the status.
    pub(crate) risk_sets: Option<&'a Arc<RiskSets>>,
}

impl<'a> Problem<'a> {
    /// One row of `x` for each outcome in `y`, which may be any value in [0, 1] if logistic.
    pub fn new(x: ArrayView2<'a, f64>, y: &'a [f64], family: Family) -> Self {
        Self { x, y, family, weights: None, offset: None, intercept: true, risk_sets: None }
    }

    /// The weight of each row, at least 0. By default 1.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// A known part of each row's linear predictor. By default 0.
    pub fn offset(self, offset: &'a [f64]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Whether to fit an intercept, which is never penalised. By default true.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Checks all but the values of `x`, which are checked as they are first read.
    pub(crate) fn check(&self) -> Result<()> {
        let (low, high, range) = match self.family {
            Family::Logistic => (0., 1., "between 0 and 1"),
            Family::Gaussian => (-LARGEST, LARGEST, FINITE),
        };
        let rows = self.x.nrows();
        check_values("outcome", self.y, rows, low..=high, range)?;
        if let Some(weights) = self.weights {
            check_values("weight", weights, rows, 0.0..=LARGEST, "between 0 and 1e100")?;
        }
        if let Some(offset) = self.offset {
            check_values("offset", offset, rows, -LARGEST..=LARGEST, FINITE)?;
        }
        Ok(())
    }
}

/// Sums of squares of values up to this size cannot overflow.
const LARGEST: f64 = 1e100;
const FINITE: &str = "finite and within ±1e100";

pub(crate) fn check_values(
    name: &str,
    values: &[f64],
    rows: usize,
    range: std::ops::RangeInclusive<f64>,
    requirement: &str,
) -> Result<()> {
    if values.len() != rows {
        return Err(Error::Mismatch(format!("there are {} {name}s for {rows} rows", values.len())));
    }
    let (low, high) = range.into_inner();
    let outside = |value| !((low <= value) & (value <= high));
    let Some(row) = first_failing(values, outside) else { return Ok(()) };
    let value = values[row];
    Err(Error::Mismatch(format!("row {}: the {name} must be {requirement}, not {value}", row + 1)))
}

/// A fitted linear predictor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coefficients {
    /// The predictor where every column is 0. It is 0 if none was fitted.
    pub intercept: f64,
    /// The change in the predictor per unit of each column.
    pub weights: Vec<f64>,
}

impl Coefficients {
    /// The linear predictor of each row of `x`, without any offset.
    pub fn predictor(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        if x.ncols() != self.weights.len() {
            let (columns, weights) = (x.ncols(), self.weights.len());
            return Err(Error::Mismatch(format!(
                "there are {columns} columns for {weights} weights"
            )));
        }
        let mut predictor = Array1::from_elem(x.nrows(), self.intercept);
        for (column, &weight) in x.columns().into_iter().zip(&self.weights) {
            if weight != 0. {
                predictor.scaled_add(weight, &column);
            }
        }
        Ok(predictor)
    }
}
