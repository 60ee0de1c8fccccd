//! Recognising the data that a model was fitted on, without keeping any of it.

use std::collections::{BTreeMap, HashMap, HashSet};

use hte_core::{Cohort, Column, Context, Result, Seed, folded, list};
use serde::{Deserialize, Serialize};

use crate::describe::datasets;

/// With fewer distinct rows, so few datasets may be possible that one could try them all.
const FEWEST_DISTINCT: usize = 20;
/// If 2⁴⁸ datasets are possible, 65,000 of them share each digest, so it identifies none.
const ENOUGH_BITS: f64 = 48.;

/// The groups and files of a study, and all of them together.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Development(Vec<Part>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Part {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    rows: usize,
    /// A digest of the outcome and the model's columns, whose 32 bits tell datasets apart and hold
    /// no row. A group that was set aside is listed even without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<u32>,
    /// Whether any of its rows reached the fit.
    fitted: bool,
}

impl Development {
    /// The parts of `cohort`, for a model of these `columns` that has seen the rows marked `fitted`.
    pub(crate) fn of(cohort: &Cohort, columns: &[String], fitted: &[bool]) -> Result<Self> {
        let hashes = row_hashes(cohort, columns)?;
        let named = cohort.groups().is_some();
        let groups = datasets(cohort).into_iter().map(|(name, rows)| (named.then_some(name), rows));
        let parts = groups.chain(files(cohort).into_iter().map(|rows| (None, rows)));
        let part = |(group, rows): (Option<String>, Vec<usize>)| {
            let fitted = rows.iter().any(|&row| fitted[row]);
            let digest = digest(&hashes, &rows).filter(|_| cohort.may_show(&rows));
            Part { group, rows: rows.len(), digest, fitted }
        };
        let informative =
            |part: &Part| part.digest.is_some() || (part.group.is_some() && !part.fitted);
        Ok(Self::default().and(parts.map(part).filter(informative)))
    }

    /// With the data of an `earlier` model that this one was built on.
    pub(crate) fn after(self, earlier: &Self) -> Self {
        self.and(earlier.0.iter().cloned())
    }

    fn and(self, others: impl Iterator<Item = Part>) -> Self {
        let mut seen = HashSet::new();
        let parts = self.0.into_iter().chain(others);
        let new = |part: &Part| part.digest.is_none_or(|digest| seen.insert((part.rows, digest)));
        Self(parts.filter(new).collect())
    }

    /// The names of the groups that were `fitted`, or of those that were set aside.
    fn groups(&self, fitted: bool) -> HashSet<&String> {
        self.0.iter().filter(|part| part.fitted == fitted).flat_map(|part| &part.group).collect()
    }

    /// The datasets of `cohort` that the model has seen, whatever they are called there.
    pub(crate) fn recognise(
        &self,
        cohort: &Cohort,
        columns: &[String],
        cx: &Context,
    ) -> HashSet<String> {
        let Some(Ok(hashes)) = (!self.0.is_empty()).then(|| row_hashes(cohort, columns)) else {
            return HashSet::new();
        };
        let known: HashMap<_, _> = self.0.iter().map(|p| ((p.rows, p.digest), p.fitted)).collect();
        let fitted =
            |rows: &[usize]| known.get(&(rows.len(), Some(digest(&hashes, rows)?))).copied();
        let mut in_fitted_file = vec![false; cohort.len()];
        for rows in files(cohort).into_iter().filter(|rows| fitted(rows) == Some(true)) {
            rows.into_iter().for_each(|row| in_fitted_file[row] = true);
        }

        let (set_aside, names) = (self.groups(false), self.groups(true));
        let (mut seen, mut namesakes) = (HashSet::new(), vec![]);
        for (name, rows) in datasets(cohort) {
            let by_file =
                || !set_aside.contains(&name) && rows.iter().any(|&row| in_fitted_file[row]);
            if fitted(&rows).unwrap_or_else(by_file) {
                seen.insert(name);
            } else if names.contains(&name) {
                namesakes.push(name);
            }
        }
        if !namesakes.is_empty() {
            cx.note(format!(
                "named like a group that the model was fitted on, but with other rows, and so taken \
                 as new patients: {}",
                list(namesakes)
            ));
        }
        seen
    }
}

/// The rows of each file, and then all rows.
fn files(cohort: &Cohort) -> Vec<Vec<usize>> {
    let mut files = BTreeMap::<&str, Vec<usize>>::new();
    for (row, &source) in cohort.rows().iter().enumerate() {
        if let Some((file, _)) = cohort.origin(source) {
            files.entry(file).or_default().push(row);
        }
    }
    files.into_values().chain([(0..cohort.len()).collect()]).collect()
}

/// The digest is a sum, so that the order of the rows is immaterial. It is mixed again before it is
/// cut short, so that one digest cannot be subtracted from another. No digest is written for so few
/// rows that they could be guessed from it.
fn digest(hashes: &[u64], rows: &[usize]) -> Option<u32> {
    let mut distinct = HashSet::new();
    let varied =
        rows.iter().any(|&row| distinct.insert(hashes[row]) && distinct.len() == FEWEST_DISTINCT);
    // n rows can be shared among d kinds in at least (n / d)^(d − 1) ways.
    let kinds = distinct.len() as f64;
    let bits = (kinds - 1.) * (rows.len() as f64 / kinds).log2();
    let sum = rows.iter().fold(0_u64, |sum, &row| sum.wrapping_add(hashes[row]));
    (varied || bits >= ENOUGH_BITS).then(|| (Seed(sum).nth(0).0 >> 32) as u32)
}

/// A hash of each row that is the same however its file orders the columns, cases the labels or types the codes.
fn row_hashes(cohort: &Cohort, columns: &[String]) -> Result<Vec<u64>> {
    // Single precision survives a file's being written again with fewer digits. Adding 0 turns −0 into 0.
    let number = |of: Seed, value: f64| match value.is_nan() {
        true => 0,
        false => of.nth((value as f32 + 0.).to_bits() as usize).0,
    };
    let mut sums = vec![0_u64; cohort.len()];
    for name in columns {
        let of = Seed(0).child(name);
        let cells: Vec<u64> = match cohort.covariates().column(name)? {
            Column::Numeric(values) => values.iter().map(|&value| number(of, value)).collect(),
            Column::Categorical(labels) => {
                let level = |text: &String| match text.parse() {
                    Ok(value) => number(of, value),
                    Err(_) => of.child(&folded(text)).0,
                };
                let levels: Vec<u64> = labels.levels().iter().map(level).collect();
                (0..cohort.len()).map(|row| labels.code(row).map_or(0, |at| levels[at])).collect()
            }
        };
        sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum = sum.wrapping_add(cell));
    }
    // An event is the same whether it is called adverse, or its absence desirable.
    let flipped = cohort.outcome().binary && cohort.outcome().sign() > 0.;
    let outcomes = cohort.y().iter().map(|&y| if flipped { 1. - y } else { y });
    Ok(sums.into_iter().zip(outcomes).map(|(sum, y)| number(Seed(sum), y)).collect())
}

#[cfg(test)]
mod tests {
    use hte_core::{Categorical, Frame};

    use super::*;

    /// Groups of 30, 30 and 3 rows.
    fn cohort(shift: f64) -> Cohort {
        let x = Frame::new([("x", (0..63).map(|row| f64::from(row) + shift).collect::<Vec<_>>())]);
        let cohort = Cohort::adverse(x.unwrap(), (0..63).map(|row| f64::from(row % 2))).unwrap();
        cohort.with_groups(Categorical::new((0..63).map(|row| ["a", "b", "c"][row / 30]))).unwrap()
    }

    fn seen(fitted: &[bool], cohort: &Cohort) -> String {
        let columns = ["x".to_owned()];
        let development = Development::of(&self::cohort(0.), &columns, fitted).unwrap();
        let mut seen = Vec::from_iter(development.recognise(cohort, &columns, &Context::default()));
        seen.sort();
        seen.concat()
    }

    #[test]
    fn rows_are_recognised_in_any_order_and_grouping_but_not_by_name() {
        let (all, same) = ([true; 63], cohort(0.));
        assert_eq!(seen(&all, &same.subset(&Vec::from_iter((0..63).rev()))), "(small groups)ab");
        assert_eq!(seen(&all, &same.subset(&Vec::from_iter(30..60))), "b");
        let regrouped = same.with_groups(Categorical::new((0..63).map(|r| ["p", "q"][r % 2])));
        assert_eq!(seen(&all, &regrouped.unwrap()), "pq");
        let coded = Frame::new([("x", same.covariates().labels("x").unwrap())]).unwrap();
        let turned = Cohort::desirable(coded, same.y().iter().map(|y| 1. - y)).unwrap();
        assert_eq!(seen(&all, &turned), "all");
        assert_eq!(seen(&all, &cohort(0.5)), "");
        let without_b: Vec<bool> = (0..63).map(|row| row / 30 != 1).collect();
        assert_eq!(seen(&without_b, &same), "(small groups)a");
        let without_tiny_c: Vec<bool> = (0..63).map(|row| row < 60).collect();
        assert_eq!(seen(&without_tiny_c, &same), "ab");
    }

    /// Later releases must compute the same digests as the files of this one hold.
    #[test]
    fn a_tiny_group_has_no_digest_and_the_others_are_fixed() {
        let development = Development::of(&cohort(0.), &["x".into()], &[true; 63]).unwrap();
        let parts: Vec<_> = development.0.iter().map(|part| (part.rows, part.digest)).collect();
        assert_eq!(parts, [(30, Some(570527580)), (30, Some(1293378042)), (63, Some(3843072147))]);
    }

    #[test]
    fn a_table_of_counts_that_could_be_guessed_has_no_digest() {
        let has_digest = |rows: usize| {
            let hashes: Vec<u64> = (0..rows as u64).map(|row| row % 8).collect();
            digest(&hashes, &Vec::from_iter(0..rows)).is_some()
        };
        assert!(!has_digest(30) && !has_digest(500) && has_digest(1000));
    }
}
