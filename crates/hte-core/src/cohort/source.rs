//! What became of the rows and columns of the table that a cohort was made from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Cohort;
use crate::{Error, Result, gather};

/// What a column of the source table is in the cohort.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The outcome.
    Outcome,
    /// The arm.
    Treatment,
    /// The trial or site.
    Group,
    /// The unit that was assigned as a whole.
    Cluster,
    /// The patient's identifier.
    Patient,
    /// The sampling weight.
    Weight,
    /// The known probability of treatment.
    Propensity,
    /// A numeric covariate.
    Numeric,
    /// A categorical covariate.
    Categorical,
    /// Not used.
    Unused,
    /// The time to the outcome's event, or to the end of follow-up.
    Time,
}

/// How one column of the source table was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnUse {
    /// The column's name.
    pub name: String,
    /// What it became.
    pub role: Role,
    /// Its rows without a value.
    pub gaps: usize,
    /// Why it was left out unasked, or what the user should check.
    pub note: Option<String>,
}

/// A file, and a row's position in it.
pub(super) type Origin = (Arc<str>, usize);

/// Rows that were left out of a cohort.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    /// Why.
    pub reason: String,
    /// Their positions in the source table, from 0.
    pub rows: Vec<usize>,
}

impl Cohort {
    /// Leaves out the rows that `unwanted` picks, and records them with the `reason`.
    pub fn drop_where(&self, reason: &str, unwanted: impl Fn(usize) -> bool) -> Result<Self> {
        let (gone, kept): (Vec<usize>, Vec<usize>) =
            (0..self.len()).partition(|&row| unwanted(row));
        if gone.is_empty() {
            return Ok(self.clone());
        }
        if kept.is_empty() {
            return Err(Error::TooFew(format!("no rows are left: in all of them {reason}")));
        }
        let mut cohort = self.subset(&kept);
        Arc::make_mut(&mut cohort.dropped)
            .push(Dropped { reason: reason.into(), rows: gather(&self.rows, &gone) });
        Ok(cohort)
    }

    /// The same patients without these covariates, which are [recorded](Self::column_uses) as
    /// having another `role`.
    pub fn without_covariates<S: AsRef<str>>(&self, names: &[S], role: Role) -> Result<Self> {
        let mut cohort = self.with_covariates(self.covariates.without(names)?)?;
        for name in names {
            let name = self.covariates.resolve(name.as_ref())?;
            let uses = Arc::make_mut(&mut cohort.column_uses).iter_mut();
            uses.filter(|column| column.name == name).for_each(|column| column.role = role);
        }
        Ok(cohort)
    }

    /// Each row's position in the source table, from 0.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The rows of the source table that were left out.
    pub fn dropped(&self) -> &[Dropped] {
        &self.dropped
    }

    /// The file that a row of the source table is from and its position there, if they were
    /// [given](crate::CohortBuilder::origins).
    pub fn origin(&self, source_row: usize) -> Option<(&str, usize)> {
        self.origins.get(source_row).map(|(file, row)| (&**file, *row))
    }

    /// How the [builder](Self::builder) used each column of the source table.
    pub fn column_uses(&self) -> &[ColumnUse] {
        &self.column_uses
    }

    /// Makes an error about a cell of the covariates name its row in the source table.
    pub fn locate(&self, error: Error) -> Error {
        match error {
            Error::Cell { column, row, problem } if row < self.len() => {
                Error::Located(Box::new(Error::Cell { column, row: self.rows[row], problem }))
            }
            other => other,
        }
    }
}
