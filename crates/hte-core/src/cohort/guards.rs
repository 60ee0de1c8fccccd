//! The checks that a table's columns are what their roles say, once the design is known.

use std::collections::HashSet;
use std::sync::Arc;

use super::identifiers::refuse_repeats;
use super::imbalance::refuse_imbalance;
use super::leakage::refuse_leaks;
use super::sites::Assigned;
use super::timed::refuse_follow_up;
use super::units::same_partition;
use super::{Cohort, ColumnUse, Role};
use crate::{Column, Frame, Names, Result};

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
    let left_out = open.iter().map(|own| (own.name.as_str(), own.role == Role::Unused && !listed));
    refuse_repeats(table, left_out, &enrolled)?;

    if listed {
        // Leaving a column of sites off the list does not make their allocations equal.
        let sites = unlisted_sites(&enrolled, table, &open)?;
        check_balance(&mut enrolled, &sites)?;
    } else {
        leave_out(&mut enrolled, "it names the clusters again", restates_clusters)?;
        let observed = enrolled.observed_only();
        refuse_follow_up(&enrolled, &observed)?;
        refuse_leaks(&enrolled, &observed)?;
        if enrolled.is_randomised() {
            let (covariates, _) = with_codes_as_labels(&enrolled)?;
            check_balance(&mut enrolled, &covariates)?;
        }
        leave_out(&mut enrolled, "it parts the clusters exactly as the arms do", restates_arms)?;
    }
    if !enrolled.is_randomised() {
        read_codes_as_categories(&mut enrolled)?;
    }
    Ok(enrolled)
}

/// The labels of those `unlisted` columns of `table` within which a trial may have been allocated.
fn unlisted_sites(cohort: &Cohort, table: &Frame, unlisted: &[ColumnUse]) -> Result<Frame> {
    let mut sites = vec![];
    if let Some(assigned) = Assigned::of(cohort).filter(|_| cohort.is_randomised()) {
        for ColumnUse { name, .. } in unlisted {
            let column = table.column(name)?.subset(cohort.rows());
            if assigned.may_be_allocated_by(name, &column) {
                sites.push((name, column.to_categorical()));
            }
        }
    }
    Frame::of_length(cohort.len(), sites)
}

/// The covariates with the numbers that behave like codes of sites as labels, and the names of those.
fn with_codes_as_labels(cohort: &Cohort) -> Result<(Frame, Names)> {
    let (mut covariates, mut names) = (cohort.covariates().clone(), vec![]);
    if let Some(assigned) = Assigned::of(cohort) {
        for (name, column) in
            cohort.covariates().columns().filter(|own| assigned.is_coded_by(&own.1))
        {
            covariates = covariates.with(name, column.to_categorical())?;
            names.push(name.to_owned());
        }
    }
    Ok((covariates, names))
}

/// A line through the codes of sites would not adjust for them.
fn read_codes_as_categories(cohort: &mut Cohort) -> Result<()> {
    let (covariates, names) = with_codes_as_labels(cohort)?;
    *cohort = cohort.with_covariates(covariates)?;
    let uses = Arc::make_mut(&mut cohort.column_uses).iter_mut();
    for column in uses.filter(|column| names.contains(&column.name)) {
        let note = "the share treated jumps from one number to the next, as between sites, so they \
            are read as categories";
        (column.role, column.note) = (Role::Categorical, Some(note.into()));
    }
    Ok(())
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
    let key = |row: usize| column.key(row);
    let mut of_arm = [None; 2];
    let alike = |row: usize| *of_arm[usize::from(treated[row])].get_or_insert(key(row)) == key(row);
    (0..cohort.len()).all(alike) && of_arm[0] != of_arm[1]
}
