//! One column of a table: numbers or categories, with gaps.

use std::sync::Arc;

use ndarray::{Array1, ArrayView1};

use crate::name::number;
use crate::{Categorical, Error, Result, gather};

/// The values of one variable. Clones share them.
///
/// Vectors, slices and `ndarray` arrays of numbers convert into it, and so do vectors of optional
/// numbers, of flags (as 1 and 0) and of text. NaN, `None` and empty text are gaps.
#[derive(Debug, Clone)]
pub enum Column {
    /// Numbers, with NaN for a gap.
    Numeric(Arc<Vec<f64>>),
    /// Labels.
    Categorical(Categorical),
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Categorical(labels) => labels.codes().len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `row` has no value.
    pub fn is_gap(&self, row: usize) -> bool {
        match self {
            Self::Numeric(values) => values[row].is_nan(),
            Self::Categorical(labels) => labels.codes()[row] == Categorical::GAP,
        }
    }

    /// A number that is the same for two rows exactly if their values are, or both are gaps.
    pub(crate) fn key(&self, row: usize) -> u64 {
        match self {
            Self::Numeric(values) if values[row].is_nan() => u64::MAX,
            // Adding zero turns −0 into 0.
            Self::Numeric(values) => (values[row] + 0.).to_bits(),
            Self::Categorical(labels) => labels.codes()[row].into(),
        }
    }

    /// The number of rows without a value.
    pub fn gaps(&self) -> usize {
        match self {
            Self::Numeric(values) => values.iter().filter(|value| value.is_nan()).count(),
            Self::Categorical(labels) => {
                labels.codes().iter().filter(|&&c| c == Categorical::GAP).count()
            }
        }
    }

    /// The given rows, in the given order.
    pub fn subset(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(values) => gather(values, rows).into(),
            Self::Categorical(labels) => labels.subset(rows).into(),
        }
    }

    /// The values as labels. Numbers become levels in rising order.
    pub fn to_categorical(&self) -> Categorical {
        match self {
            Self::Categorical(labels) => labels.clone(),
            Self::Numeric(values) => {
                let (codes, distinct) = ranked(values);
                Categorical::from_sorted(codes, distinct.iter().map(f64::to_string).collect())
            }
        }
    }

    /// The codes of [`to_categorical`](Self::to_categorical) and the number of its levels, without
    /// the work of spelling them.
    pub(crate) fn to_codes(&self) -> (Vec<u32>, usize) {
        match self {
            Self::Categorical(labels) => (labels.codes().to_vec(), labels.levels().len()),
            Self::Numeric(values) => {
                let (codes, distinct) = ranked(values);
                (codes, distinct.len())
            }
        }
    }

    /// The values as numbers. `name` is for the error, which gives the first label that is no number.
    pub fn to_numbers(&self, name: &str) -> Result<Arc<Vec<f64>>> {
        let labels = match self {
            Self::Numeric(values) => return Ok(values.clone()),
            Self::Categorical(labels) => labels,
        };
        let numbers: Vec<Option<f64>> = labels.levels().iter().map(|level| number(level)).collect();
        let convert = |row| match labels.code(row) {
            None => Ok(f64::NAN),
            Some(code) => numbers[code].ok_or_else(|| {
                Error::cell(
                    name,
                    row,
                    format!("{:?} is not a finite number", labels.levels()[code]),
                )
            }),
        };
        (0..self.len()).map(convert).collect::<Result<_>>().map(Arc::new)
    }
}

/// Each value's position among the distinct values, and those in rising order.
fn ranked(values: &[f64]) -> (Vec<u32>, Vec<f64>) {
    // Adding zero turns −0 into 0.
    let mut distinct: Vec<f64> = values.iter().filter(|v| !v.is_nan()).map(|v| v + 0.).collect();
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    let code = |&value: &f64| match value.is_nan() {
        true => Categorical::GAP,
        false => distinct.partition_point(|&level| level < value) as u32,
    };
    (values.iter().map(code).collect(), distinct)
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numeric(Arc::new(values))
    }
}

impl From<&[f64]> for Column {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}

impl From<Array1<f64>> for Column {
    fn from(values: Array1<f64>) -> Self {
        values.to_vec().into()
    }
}

impl From<ArrayView1<'_, f64>> for Column {
    fn from(values: ArrayView1<'_, f64>) -> Self {
        values.to_vec().into()
    }
}

impl From<Vec<Option<f64>>> for Column {
    fn from(values: Vec<Option<f64>>) -> Self {
        Vec::from_iter(values.into_iter().map(|value| value.unwrap_or(f64::NAN))).into()
    }
}

impl From<Vec<bool>> for Column {
    fn from(flags: Vec<bool>) -> Self {
        Vec::from_iter(flags.into_iter().map(f64::from)).into()
    }
}

impl From<Vec<&str>> for Column {
    fn from(labels: Vec<&str>) -> Self {
        Categorical::new(labels).into()
    }
}

impl From<Vec<String>> for Column {
    fn from(labels: Vec<String>) -> Self {
        Categorical::new(labels).into()
    }
}

impl From<Categorical> for Column {
    fn from(labels: Categorical) -> Self {
        Self::Categorical(labels)
    }
}
