//! Folds of whole groups.

use hte_core::{Cohort, Error, Result};

/// Whether holding out whole groups keeps every cluster whole, and both arms in every fold.
pub(super) fn can_be_held_out(cohort: &Cohort) -> bool {
    if cohort.clusters().is_none() {
        return true;
    }
    let Some(strata) = cohort.strata().filter(|strata| strata.present().len() > 1) else {
        return false;
    };
    let ((units, count), arms) = (cohort.units(), cohort.unit_arms().ok());
    let mut stratum_of = vec![None; count];
    let whole = |(&unit, &code): (&usize, &u32)| *stratum_of[unit].get_or_insert(code) == code;
    let has_both_arms = |rows: &[usize]| {
        let has = |arm: bool| {
            arms.as_ref().is_none_or(|arms| rows.iter().any(|&row| arms[units[row]] != Some(!arm)))
        };
        has(true) && has(false)
    };
    units.iter().zip(strata.codes()).all(whole)
        && strata.partition().iter().all(|(_, rows)| has_both_arms(rows))
}

/// The groups, and each row's position among them.
pub(super) fn by_group(cohort: &Cohort) -> Result<(Vec<String>, Vec<usize>)> {
    let (units, _) = cohort.units();
    let groups = cohort
        .groups()
        .map(|groups| cohort.shown_partition(groups))
        .filter(|groups| groups.len() >= 2);
    let groups = groups
        .ok_or_else(|| Error::TooFew("folds of whole groups need at least two groups".into()))?;
    let (mut assigned, mut group_of_unit) = (vec![0; cohort.len()], vec![None; cohort.len()]);
    for (index, (label, rows)) in groups.iter().enumerate() {
        for &row in rows {
            assigned[row] = index;
            let first = *group_of_unit[units[row]].get_or_insert(index);
            if first != index {
                return Err(Error::Mismatch(format!(
                    "the patient of row {} is in the groups {:?} and {label:?}, so neither can be \
                     held out; if identifiers repeat between groups, make them differ",
                    cohort.rows()[row] + 1,
                    groups[first].0
                )));
            }
        }
    }
    Ok((groups.iter().map(|(label, _)| label.to_string()).collect(), assigned))
}

/// Each group's fold: the largest group first, into the fold that is smallest so far.
pub(super) fn pack(group_of_row: &[usize], groups: usize, k: usize) -> Vec<usize> {
    let mut sizes = vec![0; groups];
    group_of_row.iter().for_each(|&group| sizes[group] += 1);
    let mut order: Vec<usize> = (0..groups).collect();
    order.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
    let (mut folds, mut filled) = (vec![0; groups], vec![0; k]);
    for group in order {
        folds[group] = (0..k).min_by_key(|&fold| filled[fold]).unwrap_or(0);
        filled[folds[group]] += sizes[group];
    }
    folds
}
