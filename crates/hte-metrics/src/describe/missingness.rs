//! Gaps by column and group.

use hte_core::{Cohort, Column, Result};
use serde::Serialize;

use super::grouping::{By, GroupSize, Grouping};

/// The gaps of every covariate, group by group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Missingness {
    /// The groups, with their sizes.
    pub groups: Vec<GroupSize>,
    /// The covariates, in the cohort's order.
    pub columns: Vec<ColumnGaps>,
}

/// The gaps of one covariate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ColumnGaps {
    /// The column's name.
    pub name: String,
    /// Each group's rows without a value.
    pub gaps: Vec<usize>,
}

/// Counts the rows without a value, by covariate and group.
pub fn missingness(cohort: &Cohort, by: By) -> Result<Missingness> {
    let grouping = Grouping::new(cohort, by)?;
    let count = |(name, column): (&str, Column)| ColumnGaps {
        name: name.into(),
        gaps: gaps_by_group(&column, &grouping),
    };
    let columns = cohort.covariates().columns().map(count).collect();
    Ok(Missingness { groups: grouping.sizes, columns })
}

pub(super) fn gaps_by_group(column: &Column, grouping: &Grouping) -> Vec<usize> {
    grouping.rows.iter().map(|rows| rows.iter().filter(|&&r| column.is_gap(r)).count()).collect()
}
