//! What may be shown of a cohort without pointing to a patient.

use super::Cohort;
use crate::Categorical;

/// The fewest patients whose label, outcome or summary may be shown.
pub const FEWEST_SHOWN: usize = 5;

impl Cohort {
    /// Whether `rows` are those of at least [`FEWEST_SHOWN`] patients. Many rows of one patient are not.
    pub fn may_show(&self, rows: &[usize]) -> bool {
        let mut patients = Vec::with_capacity(FEWEST_SHOWN);
        rows.iter().any(|&row| {
            if !patients.contains(&self.patients[row]) {
                patients.push(self.patients[row]);
            }
            patients.len() >= FEWEST_SHOWN
        })
    }

    /// The [partition](Categorical::partition) of `labels`, one per row, under names that may be shown.
    /// The levels of under five patients are called `(small 1)`, `(small 2)` and so on.
    pub fn shown_partition(&self, labels: &Categorical) -> Vec<(String, Vec<usize>)> {
        let mut small = 0;
        let named = |(label, rows): (&str, Vec<usize>)| {
            if self.may_show(&rows) {
                return (label.to_owned(), rows);
            }
            small += 1;
            (format!("(small {small})"), rows)
        };
        labels.partition().into_iter().map(named).collect()
    }
}
