//! The rows that belong together: those of a patient, or of a randomised cluster.

use std::sync::Arc;

use super::{Cohort, Design};
use crate::{Categorical, Column, Error, Result};

impl Cohort {
    /// Says which patient each row is from. No split or resample ever parts a patient's rows.
    pub fn with_patients(&self, patients: impl Into<Column>) -> Result<Self> {
        let (codes, _) = patients.into().to_codes();
        self.check_length("patient identifiers", codes.len())?;
        if let Some(row) = codes.iter().position(|&code| code == Categorical::GAP) {
            return Err(Error::cell("patient", self.rows[row], "the identifier is missing"));
        }
        let patients = Arc::new(widened(&codes));
        Ok(Self { units: patients.clone(), patients, ..self.clone() }.with_clusters_as_units())
    }

    /// Each row's independent unit, numbered from 0 in order of appearance, and the number of units.
    ///
    /// The unit is the patient or, in a cluster-randomised trial, the group. Splits, resamples and
    /// standard errors keep the rows of a unit together.
    pub fn units(&self) -> (Vec<usize>, usize) {
        renumber(&self.units)
    }

    /// Each row's patient, numbered like the [`units`](Self::units), and the number of patients.
    pub fn patients(&self) -> (Vec<usize>, usize) {
        renumber(&self.patients)
    }

    pub(super) fn with_clusters_as_units(mut self) -> Self {
        if let (Some(Design::ClusterRandomised), Some(groups)) = (self.design(), &self.groups) {
            self.units = Arc::new(widened(groups.codes()));
        }
        self
    }
}

fn widened(codes: &[u32]) -> Vec<usize> {
    codes.iter().map(|&code| code as usize).collect()
}

/// Numbers identifiers from 0 in order of appearance, and counts them.
fn renumber(ids: &[usize]) -> (Vec<usize>, usize) {
    let span = ids.iter().max().map_or(0, |largest| largest + 1);
    if span > 32 * ids.len() {
        // One of many small groups must not cost as much as the whole cohort.
        let mut sorted = ids.to_vec();
        sorted.sort_unstable();
        let rank = |id: &usize| sorted.partition_point(|other| other < id);
        return renumber(&Vec::from_iter(ids.iter().map(rank)));
    }
    let (mut numbers, mut count) = (vec![usize::MAX; span], 0);
    let number = |&id: &usize| {
        if numbers[id] == usize::MAX {
            (numbers[id], count) = (count, count + 1);
        }
        numbers[id]
    };
    (ids.iter().map(number).collect(), count)
}
