//! Catches identifiers that repeat, whose rows would otherwise pass for independent patients.

use std::collections::HashSet;
use std::hash::Hash;

use super::screen::is_date;
use super::units::{first_straddling, widened};
use super::words::Words;
use super::{Cohort, FEW};
use crate::{Categorical, Column, Error, Frame, Result, gather};

/// A column whose name says nothing is taken for an identifier only with at least so many values,
/// each in at most so many rows on average.
const FEWEST_UNNAMED: usize = 20;
const MOST_ROWS_EACH: usize = 20;
/// The pairs of rows, and the other columns, that are compared to see whether rows are of one patient.
const PAIRS: std::ops::RangeInclusive<usize> = 10..=200;
const MOST_COMPARED: usize = 50;
/// The fewest pairs of rows that chance would put in different arms, for their absence to count.
const FEWEST_DIFFERING: f64 = 20.;

/// Refuses the column `name` of `table` if it identifies patients, or sets of them, that `cohort`
/// takes for independent. `left_out` says whether screening found it to be no covariate.
pub(super) fn refuse_repeats(
    table: &Frame,
    name: &str,
    left_out: bool,
    cohort: &Cohort,
) -> Result<()> {
    let words = Words::of(name);
    if words.name_sites() && !left_out {
        return Ok(());
    }
    let named = words.name_identifiers() || words.name_sites();
    let Some((codes, levels)) = candidate_codes(&table.column(name)?, named) else { return Ok(()) };
    if levels < if named { 3 } else { FEWEST_UNNAMED } {
        return Ok(());
    }
    let codes = gather(&codes, cohort.rows());
    let repeats = Repeats::of(&codes, levels, cohort);
    if repeats.pairs.is_empty() || is_in_the_design(&codes, cohort) {
        return Ok(());
    }

    let same_patients = repeats.agree_elsewhere(&table.subset(cohort.rows()), name)?;
    let suspect = if named {
        repeats.values > FEW || (words.name_patients() && repeats.values > 2)
    } else {
        let plausible = repeats.values >= FEWEST_UNNAMED
            && repeats.pairs.len() < MOST_ROWS_EACH * repeats.values;
        let nearly_all_repeat = 5 * repeats.repeated >= 4 * repeats.values;
        plausible
            && (same_patients || repeats.share_arms(cohort) || (left_out && nearly_all_repeat))
    };
    if !suspect || starts_again(&codes, cohort, same_patients) {
        return Ok(());
    }

    let (first, again) = repeats.pairs[0];
    let problem = format!(
        "looks like an identifier, but repeats (as in rows {} and {}), so the rows may not be \
         independent. Give it as --id if it is the patient, as --cluster if it is the unit that was \
         assigned, or as --group if it is the trial, site or block; otherwise --ignore it",
        cohort.rows()[first] + 1,
        cohort.rows()[again] + 1
    );
    Err(Error::column(name, problem))
}

/// Whether `labels` part the rows exactly as `other` does.
pub(super) fn same_partition(labels: &[u32], other: &[u32]) -> bool {
    determines(labels, other) && determines(other, labels)
}

/// Whether rows with one value of `labels` all have one value of `other`.
fn determines(labels: &[u32], other: &[u32]) -> bool {
    first_straddling(&widened(labels), other).is_none()
}

/// Whether the groups or clusters already keep together, or adjust for, the rows of each value.
fn is_in_the_design(codes: &[u32], cohort: &Cohort) -> bool {
    cohort.groups().is_some_and(|groups| determines(groups.codes(), codes))
        || cohort.clusters().is_some_and(|clusters| same_partition(clusters.codes(), codes))
}

/// Whether the codes repeat only because their numbering starts again in each file or, unless they look
/// like the `same_patients`, in each group or cluster.
fn starts_again(codes: &[u32], cohort: &Cohort, same_patients: bool) -> bool {
    let file = |row: usize| cohort.origin(cohort.rows[row]).map(|(file, _)| file);
    let within = |labels: &Categorical| is_unique_within(codes, cohort, |row| labels.code(row));
    (!cohort.origins.is_empty() && is_unique_within(codes, cohort, file))
        || (!same_patients && cohort.groups().into_iter().chain(cohort.clusters()).any(within))
}

/// Whether no two patients with the same `label` share a code.
fn is_unique_within<L: Hash + Eq>(
    codes: &[u32],
    cohort: &Cohort,
    label: impl Fn(usize) -> L,
) -> bool {
    let (mut of_patient, mut of_label) = (HashSet::new(), HashSet::new());
    (0..codes.len())
        .filter(|&row| codes[row] != Categorical::GAP)
        .filter(|&row| of_patient.insert((cohort.patients[row], codes[row])))
        .all(|row| of_label.insert((label(row), codes[row])))
}

/// The column's codes and their number, if it could hold identifiers. Numbers that are not `named` so
/// must count up from 0 or 1, or from a round number such as 1001, and skip none.
fn candidate_codes(column: &Column, named: bool) -> Option<(Vec<u32>, usize)> {
    let values = match column {
        Column::Numeric(values) => values,
        Column::Categorical(labels) => {
            let is_other = |level: &String| is_date(level) || level.split_whitespace().count() > 5;
            let others = labels.levels().iter().take(FEW).filter(|level| is_other(level)).count();
            return (named || 2 * others <= FEW).then(|| column.to_codes());
        }
    };
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    if present().any(|value| value.fract() != 0.) {
        return None;
    }
    if named {
        return Some(column.to_codes());
    }
    let (low, high) = (present().reduce(f64::min)?, present().reduce(f64::max)?);
    let span = high - low + 1.;
    if low < 0. || low % 100. > 1. || span < FEWEST_UNNAMED as f64 || span > values.len() as f64 {
        return None;
    }
    let mut seen = vec![false; span as usize];
    present().for_each(|value| seen[(value - low) as usize] = true);
    let code = |value: &f64| if value.is_nan() { Categorical::GAP } else { (value - low) as u32 };
    (!seen.contains(&false)).then(|| (values.iter().map(code).collect(), seen.len()))
}

/// Where a column's values recur in rows that the cohort takes for different patients.
struct Repeats {
    /// The first row with a value, and a later one of another patient.
    pairs: Vec<(usize, usize)>,
    /// The distinct values, and how many of them recur.
    values: usize,
    repeated: usize,
}

impl Repeats {
    fn of(codes: &[u32], levels: usize, cohort: &Cohort) -> Self {
        let (mut first, mut recurs, mut pairs) = (vec![None; levels], vec![false; levels], vec![]);
        for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code != Categorical::GAP)
        {
            let first = *first[code as usize].get_or_insert(row);
            if cohort.patients[first] != cohort.patients[row] {
                recurs[code as usize] = true;
                pairs.push((first, row));
            }
        }
        let repeated = recurs.iter().filter(|&&recurs| recurs).count();
        Self { pairs, values: first.iter().flatten().count(), repeated }
    }

    /// Whether patients with the same value all but always share their arm, as those of a cluster do.
    fn share_arms(&self, cohort: &Cohort) -> bool {
        let Ok(treated) = cohort.treated() else { return false };
        let share = treated.iter().filter(|&&arm| arm).count() as f64 / treated.len() as f64;
        let expected = 2. * share * (1. - share) * self.pairs.len() as f64;
        let differing =
            self.pairs.iter().filter(|&&(a, b)| treated[a] != treated[b]).count() as f64;
        // Further rows of a known patient or cluster share the arm as a matter of course.
        cohort.units().1 == cohort.len()
            && expected >= FEWEST_DIFFERING
            && differing <= expected / 10.
    }

    /// Whether rows with the same value also agree in at least half of the other columns that tell
    /// rows apart, as the rows of one patient do.
    fn agree_elsewhere(&self, table: &Frame, name: &str) -> Result<bool> {
        if self.pairs.len() < *PAIRS.start() {
            return Ok(false);
        }
        let sample = self.pairs.iter().step_by(self.pairs.len().div_ceil(*PAIRS.end()));
        let (first, again): (Vec<usize>, Vec<usize>) = sample.copied().unzip();
        let (count, rows) = (first.len(), table.subset(&[first, again].concat()));
        let (mut informative, mut agreeing) = (0, 0);
        for other in table.names().iter().filter(|other| *other != name).take(MOST_COMPARED) {
            let (codes, _) = rows.column(other)?.to_codes();
            let (first, again) = codes.split_at(count);
            let matches = |code: &u32| again.iter().filter(|other| *other == code).count();
            let by_chance =
                first.iter().map(matches).sum::<usize>() as f64 / (count * count) as f64;
            if by_chance <= 0.6 {
                let agree = first.iter().zip(again).filter(|(a, b)| a == b).count();
                informative += 1;
                agreeing += usize::from(agree as f64 >= 0.95 * count as f64);
            }
        }
        Ok(agreeing >= 2 && 2 * agreeing >= informative)
    }
}
