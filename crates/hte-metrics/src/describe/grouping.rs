//! The groups that a table compares.

use hte_core::{Categorical, Cohort, Error, Result, gather};
use serde::Serialize;

/// What divides a cohort into the groups of a table.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum By<'a> {
    /// `control`, then `treated`.
    Arm,
    /// `no event`, then `event`. The outcome must be binary.
    Outcome,
    /// Trial or site. A cohort without groups is the one group `all`.
    Group,
    /// One label per row, such as the predicted group. Rows with a gap are left out.
    Labels(&'a Categorical),
}

/// A group of a table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupSize {
    /// Its label, or `(small 1)` and so on for under five patients.
    pub name: String,
    /// Its rows.
    pub rows: usize,
}

/// The rows of each group.
pub(super) struct Grouping<'a> {
    pub cohort: &'a Cohort,
    pub sizes: Vec<GroupSize>,
    pub rows: Vec<Vec<usize>>,
    /// Each row's independent unit. Within a group, the rows of a unit are adjacent.
    pub units: Vec<usize>,
    patients: Vec<usize>,
    /// Whether a patient's group is their outcome.
    pub by_outcome: bool,
}

impl<'a> Grouping<'a> {
    pub(super) fn new(cohort: &'a Cohort, by: By) -> Result<Self> {
        let everyone = 0..cohort.len();
        let either = |names: [&str; 2], second: &dyn Fn(usize) -> bool| {
            let (yes, no): (Vec<_>, Vec<_>) = everyone.clone().partition(|&row| second(row));
            vec![(names[0].to_owned(), no), (names[1].to_owned(), yes)]
        };
        let mut parts = match (by, cohort.groups()) {
            (By::Arm, _) => {
                let treated = cohort.treated()?;
                either(["control", "treated"], &|row| treated[row])
            }
            (By::Outcome, _) if !cohort.outcome().binary => {
                return Err(Error::setting("a table by outcome", "needs a binary outcome"));
            }
            (By::Outcome, _) => either(["no event", "event"], &|row| cohort.y()[row] == 1.),
            (By::Group, None) => vec![("all".into(), everyone.collect())],
            (By::Group, Some(labels)) | (By::Labels(labels), _) => {
                cohort.check_length("labels", labels.codes().len())?;
                cohort.shown_partition(labels)
            }
        };
        let units = cohort.units().0;
        parts.iter_mut().for_each(|(_, rows)| rows.sort_by_key(|&row| units[row]));
        let size =
            |(name, rows): (String, Vec<usize>)| (GroupSize { name, rows: rows.len() }, rows);
        let (sizes, rows) = parts.into_iter().map(size).unzip();
        Ok(Self {
            cohort,
            sizes,
            rows,
            units,
            patients: cohort.patients().0,
            by_outcome: matches!(by, By::Outcome),
        })
    }

    /// Each group's rows that have a value; none where they are too few to show.
    pub(super) fn shown(&self, has_value: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let shown = |rows: &Vec<usize>| {
            let rows: Vec<usize> = rows.iter().copied().filter(|&row| has_value(row)).collect();
            if self.cohort.may_show(&rows) { rows } else { vec![] }
        };
        self.rows.iter().map(shown).collect()
    }

    /// The number of patients that `rows` are of.
    pub(super) fn patients(&self, rows: &[usize]) -> usize {
        let mut patients = gather(&self.patients, rows);
        patients.sort_unstable();
        patients.dedup();
        patients.len()
    }

    /// The sampling weights of `rows`, if the cohort has any.
    pub(super) fn weights(&self, rows: &[usize]) -> Option<Vec<f64>> {
        self.cohort.weights().map(|weights| gather(weights, rows))
    }

    /// The sampling weight of all `rows`.
    pub(super) fn weight(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.cohort.weight(row)).sum()
    }

    /// A group's rows, unit by unit.
    pub(super) fn by_unit<'r>(&self, rows: &'r [usize]) -> impl Iterator<Item = &'r [usize]> {
        rows.chunk_by(|&a, &b| self.units[a] == self.units[b])
    }
}
