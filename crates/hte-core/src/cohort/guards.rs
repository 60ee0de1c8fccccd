//! The checks that a table's columns are what their roles say, once the design is known.

use std::collections::HashSet;
use std::sync::Arc;

use super::identifiers::{refuse_repeats, same_partition};
use super::imbalance::refuse_imbalance;
use super::leakage::refuse_leaks;
use super::words::Words;
use super::{Cohort, ColumnUse, Role};
use crate::{Column, Frame, Result};

/// Checks the columns of `table` that the user has not `vouched` for by listing or ignoring them, and
/// leaves out the covariates that only restate the design. `listed` says whether they gave a list.
pub(super) fn checked(
    mut enrolled: Cohort,
    table: &Frame,
    vouched: &HashSet<&str>,
    listed: bool,
) -> Result<Cohort> {
    let is_open = |column: &&ColumnUse| {
        matches!(column.role, Role::Numeric | Role::Categorical | Role::Unused)
            && !vouched.contains(column.name.as_str())
    };
    let open: Vec<ColumnUse> = enrolled.column_uses().iter().filter(is_open).cloned().collect();
    for column in &open {
        let left_out = column.role == Role::Unused && !listed;
        refuse_repeats(table, &column.name, left_out, &enrolled)?;
    }
    if listed {
        // Leaving a column of sites off the list does not make their allocations equal.
        let names = open.iter().map(|column| column.name.as_str());
        let sites: Vec<&str> = names.filter(|name| Words::of(name).name_sites()).collect();
        let labels =
            sites.iter().map(|&name| Ok((name, table.labels(name)?.subset(enrolled.rows()))));
        let sites = Frame::of_length(enrolled.len(), labels.collect::<Result<Vec<_>>>()?)?;
        return check_balance(&mut enrolled, &sites).map(|()| enrolled);
    }

    leave_out(&mut enrolled, "it names the clusters again", restates_clusters)?;
    refuse_leaks(&enrolled, &enrolled.observed_only())?;
    let covariates = enrolled.covariates().clone();
    check_balance(&mut enrolled, &covariates)?;
    leave_out(&mut enrolled, "it parts the clusters exactly as the arms do", restates_arms)?;
    Ok(enrolled)
}

fn check_balance(cohort: &mut Cohort, columns: &Frame) -> Result<()> {
    if cohort.is_randomised() && !columns.names().is_empty() {
        let slight = refuse_imbalance(cohort, columns)?;
        let note = "it differs between the arms slightly, but by more than chance; if it was measured \
            after treatment, ignore it";
        add_note(cohort, &slight, note);
    }
    Ok(())
}

/// In a cohort with clusters, leaves out the covariates that are `unwanted`, and notes the `reason`.
fn leave_out(
    cohort: &mut Cohort,
    reason: &str,
    unwanted: fn(&Cohort, &Column) -> bool,
) -> Result<()> {
    if cohort.clusters().is_none() {
        return Ok(());
    }
    let columns = cohort.covariates().columns().filter(|(_, column)| unwanted(cohort, column));
    let names: Vec<String> = columns.map(|(name, _)| name.to_owned()).collect();
    *cohort = cohort.without_covariates(&names, Role::Unused)?;
    add_note(cohort, &names, &format!("{reason}; to use it, list it as a covariate"));
    Ok(())
}

fn add_note(cohort: &mut Cohort, names: &[String], note: &str) {
    let uses = Arc::make_mut(&mut cohort.column_uses).iter_mut();
    for column in uses.filter(|column| names.contains(&column.name)) {
        let earlier = column.note.take().map(|earlier| earlier + "; ");
        column.note = Some(earlier.unwrap_or_default() + note);
    }
}

fn restates_clusters(cohort: &Cohort, column: &Column) -> bool {
    matches!((column, cohort.clusters()), (Column::Categorical(labels), Some(clusters))
        if same_partition(labels.codes(), clusters.codes()))
}

/// Among a few clusters a covariate can coincide with the arms by chance, so it stops no study. But
/// its effect cannot be told from that of treatment.
fn restates_arms(cohort: &Cohort, column: &Column) -> bool {
    let Ok(treated) = cohort.treated() else { return false };
    let key = |row: usize| match column {
        Column::Numeric(values) => values[row].to_bits(),
        Column::Categorical(labels) => labels.codes()[row].into(),
    };
    let mut of_arm = [None; 2];
    let alike = |row: usize| *of_arm[usize::from(treated[row])].get_or_insert(key(row)) == key(row);
    (0..cohort.len()).all(alike) && of_arm[0] != of_arm[1]
}
