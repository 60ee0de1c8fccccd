//! Catches identifiers that repeat, whose rows would otherwise pass for independent patients.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::screen::{is_date, whole_range};
use super::units::{determines, same_partition};
use super::words::Words;
use super::{Cohort, FEW};
use crate::{Categorical, Column, Error, Frame, Result, gather};

/// A column whose name says nothing is taken for an identifier only with at least so many values.
const FEWEST_UNNAMED: usize = 20;
/// With more rows for each value on average, its rows must agree in nearly everything else.
const MOST_ROWS_EACH: usize = 20;
/// The pairs of rows, and the other columns, that are compared to see whether rows are of one patient.
const PAIRS: std::ops::RangeInclusive<usize> = 10..=200;
const MOST_COMPARED: usize = 50;
/// The fewest pairs of rows that chance would put in different arms, for their absence to count.
const FEWEST_DIFFERING: f64 = 20.;

/// Refuses a column of `table` that identifies patients, or sets of them, that `cohort` takes for
/// independent. Each of the `columns` comes with whether screening found it to be no covariate.
pub(super) fn refuse_repeats<'a>(
    table: &Frame,
    columns: impl Iterator<Item = (&'a str, bool)>,
    cohort: &Cohort,
) -> Result<()> {
    let table = table.subset(cohort.rows());
    let mut found = vec![];
    for (name, left_out) in columns {
        found.extend(suspect_repeats(&table, name, left_out, cohort)?.map(|own| (name, own)));
    }
    // A measurement of the patient repeats with them, but the identifier has more values.
    let Some((name, repeats)) = found.iter().rev().max_by_key(|(_, own)| own.sizes.len()) else {
        return Ok(());
    };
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

/// The repeats in the column `name`, if they are those of an identifier that has no role.
fn suspect_repeats(
    table: &Frame,
    name: &str,
    left_out: bool,
    cohort: &Cohort,
) -> Result<Option<Repeats>> {
    let words = Words::of(name);
    if words.name_sites() && !left_out {
        return Ok(None);
    }
    let (named, column) = (words.name_identifiers() || words.name_sites(), table.column(name)?);
    if !could_identify(&column, named) {
        return Ok(None);
    }
    let (codes, levels) = column.to_codes();
    let repeats = Repeats::of(&codes, levels, cohort);
    let values = repeats.sizes.len();
    if repeats.pairs.is_empty() || values < if named { 3 } else { FEWEST_UNNAMED } {
        return Ok(None);
    }

    let agreement = repeats.agreement_elsewhere(table, name, &codes)?;
    let (same_patients, small) = (agreement >= 0.5, repeats.pairs.len() < MOST_ROWS_EACH * values);
    let rows_belong_together = if small { same_patients } else { agreement >= 0.75 };
    let suspect = if named {
        values > FEW || words.name_patients()
    } else if may_be_measured(&column, values) {
        rows_belong_together && !cohort.has_labels_that_determine(&codes)
    } else {
        rows_belong_together
            || (small && (repeats.share_arms(cohort) || (left_out && repeats.are_even())))
    };
    let explained =
        || is_in_the_design(&codes, cohort) || starts_again(&codes, cohort, same_patients);
    Ok((suspect && !explained()).then_some(repeats))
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

/// Whether the column has whole numbers, or labels that are `named` like identifiers or are neither
/// dates nor free text.
fn could_identify(column: &Column, named: bool) -> bool {
    match column {
        Column::Numeric(values) => {
            let least_span = if named { 0. } else { FEWEST_UNNAMED as f64 - 1. };
            whole_range(values).is_some_and(|(low, high)| high - low >= least_span)
        }
        Column::Categorical(labels) => {
            let is_other = |level: &&String| is_date(level) || level.split_whitespace().count() > 5;
            named || 2 * labels.levels().iter().take(FEW).filter(is_other).count() <= FEW
        }
    }
}

/// Whether a column with so many `distinct` values could be a measurement. Labels cannot, nor can
/// numbers that count up from 0 or 1, or from a round number such as 1001, and skip none.
fn may_be_measured(column: &Column, distinct: usize) -> bool {
    let Column::Numeric(values) = column else { return false };
    whole_range(values)
        .is_none_or(|(low, high)| low < 0. || low % 100. > 1. || high - low >= distinct as f64)
}

/// Where a column's values recur in rows that the cohort takes for different patients.
struct Repeats {
    /// The first row with a value, and a later one of another patient.
    pairs: Vec<(usize, usize)>,
    /// The number of rows with each value.
    sizes: Vec<usize>,
}

impl Repeats {
    fn of(codes: &[u32], levels: usize, cohort: &Cohort) -> Self {
        let (mut first, mut sizes, mut pairs) = (vec![None; levels], vec![0; levels], vec![]);
        for (row, &code) in codes.iter().enumerate().filter(|&(_, &code)| code != Categorical::GAP)
        {
            let first = *first[code as usize].get_or_insert(row);
            sizes[code as usize] += 1;
            if cohort.patients[first] != cohort.patients[row] {
                pairs.push((first, row));
            }
        }
        sizes.retain(|&size| size > 0);
        Self { pairs, sizes }
    }

    /// Whether four values in five have the same number of rows, as planned visits give and chance
    /// does not.
    fn are_even(&self) -> bool {
        let repeated = self.sizes.iter().filter(|&&size| size > 1);
        tally(repeated).values().any(|count| 5 * count >= 4 * self.sizes.len())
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

    /// The share of the other columns that tell rows apart in which rows with the same value agree, as
    /// the rows of one patient do. It is 0 unless two agree. Columns that were derived from this one,
    /// whose `codes` are given, do not count.
    fn agreement_elsewhere(&self, table: &Frame, name: &str, codes: &[u32]) -> Result<f64> {
        if self.pairs.len() < *PAIRS.start() {
            return Ok(0.);
        }
        let sample = self.pairs.iter().step_by(self.pairs.len().div_ceil(*PAIRS.end()));
        let mut sample: Vec<(usize, usize)> = sample.copied().collect();
        sample.sort_by_key(|&(first, _)| codes[first]);
        let (first, again): (Vec<usize>, Vec<usize>) = sample.into_iter().unzip();
        let (count, values) = (first.len(), tally(gather(codes, &first)).len());
        let rows = table.subset(&[first, again].concat());

        let (mut agreeing, mut differing) = (vec![], vec![]);
        for other in table.names().iter().filter(|other| *other != name).take(MOST_COMPARED) {
            let column = rows.column(other)?;
            let alike = (0..count).filter(|&at| column.key(at) == column.key(count + at)).count();
            if 20 * alike >= 19 * count { &mut agreeing } else { &mut differing }.push(column);
        }
        agreeing.retain(|column| tells_rows_apart(column) && 5 * turns(column, count) >= values);
        if agreeing.len() < 2 {
            return Ok(0.);
        }
        differing.retain(tells_rows_apart);
        Ok(agreeing.len() as f64 / (agreeing.len() + differing.len()) as f64)
    }
}

/// Whether two rows taken at random differ in the column at least four times in ten.
fn tells_rows_apart(column: &Column) -> bool {
    let counts = tally((0..column.len()).map(|row| column.key(row)));
    10 * counts.values().map(|count| count * count).sum::<usize>() <= 6 * column.len().pow(2)
}

/// How often the column changes between rising and falling in its first `rows`. In the order of a
/// measurement, its bands and powers hardly ever do.
fn turns(column: &Column, rows: usize) -> usize {
    let mut codes = column.to_codes().0;
    codes.truncate(rows);
    codes.dedup();
    codes.windows(3).filter(|three| (three[0] < three[1]) != (three[1] < three[2])).count()
}

fn tally<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
