//! The rows that belong together: those of a patient, of a cluster or of a block.

use std::sync::Arc;

use super::{Cohort, FEW};
use crate::{Categorical, Column, Error, Result};

/// A unit is of one arm if it has at most this part of its share of the other.
const STRAY: f64 = 0.4;
/// Groups are blocks if there are at least so many, and they have at most so many units on average.
const FEWEST_BLOCKS: usize = 5;
const LARGEST_BLOCK: usize = 8;

impl Cohort {
    /// Says which patient each row is from. No split or resample ever parts a patient's rows.
    pub fn with_patients(&self, patients: impl Into<Column>) -> Result<Self> {
        let (codes, _) = patients.into().to_codes();
        self.check_length("patient identifiers", codes.len())?;
        if let Some(row) = codes.iter().position(|&code| code == Categorical::GAP) {
            return Err(Error::cell("patient", self.rows[row], "the identifier is missing"));
        }
        let cohort = Self { patients: Arc::new(widened(&codes)), ..self.derived() };
        cohort.refuse_patient_in_two_clusters()?;
        Ok(cohort.with_units())
    }

    /// Says which cluster each row is from: the class, ward or village that was assigned as a whole.
    /// The clusters become the [units](Self::units), and a trial [cluster-randomised](crate::Design).
    ///
    /// Clusters may lie within groups, and are then given before the arms. A label that recurs in
    /// several groups is one cluster, unless the labels are evidently numbers within each group: their
    /// arms differ between groups, or there are under ten of them and no more than there are groups.
    pub fn with_clusters(&self, clusters: impl Into<Column>) -> Result<Self> {
        let clusters = clusters.into().to_categorical();
        self.check_length("cluster labels", clusters.codes().len())?;
        let clustered = Self { clusters: Some(clusters.clone()), ..self.derived() };
        let is_missing = |row| clusters.code(row).is_none();
        clustered.drop_where("the cluster is missing", is_missing)?.with_design_resolved()
    }

    /// Each row's cluster, if clusters were given or every group of a trial has one arm.
    pub fn clusters(&self) -> Option<&Categorical> {
        self.clusters.as_ref()
    }

    /// The groups within which arms were allocated. There are none if the cohort has no groups, or
    /// if they are themselves the clusters.
    pub fn strata(&self) -> Option<&Categorical> {
        self.groups().filter(|_| !self.groups_are_clusters)
    }

    /// The [strata](Self::strata) of a trial if they are pairs or small blocks rather than trials or
    /// sites: five or more, of at most eight units on average, with no unit in two.
    pub fn blocks(&self) -> Option<&Categorical> {
        let strata = self.strata().filter(|_| self.is_randomised())?;
        let (blocks, (units, count)) = (strata.present().len(), self.units());
        let small = blocks >= FEWEST_BLOCKS && count <= LARGEST_BLOCK * blocks;
        (small && first_straddling(&units, strata.codes()).is_none()).then_some(strata)
    }

    /// Each row's independent unit, numbered from 0 in order of appearance, and the number of units.
    ///
    /// The unit is the cluster if there are clusters, and otherwise the patient. Splits, resamples and
    /// standard errors keep the rows of a unit together.
    pub fn units(&self) -> (Vec<usize>, usize) {
        renumber(&self.units)
    }

    /// Each row's patient, numbered like the [`units`](Self::units), and the number of patients.
    pub fn patients(&self) -> (Vec<usize>, usize) {
        renumber(&self.patients)
    }

    /// Whether each of the [`units`](Self::units) was treated, or `None` for one that mixes the arms.
    /// A few stray rows of the other arm do not make a unit mixed.
    pub fn unit_arms(&self) -> Result<Vec<Option<bool>>> {
        let (units, count) = self.units();
        Ok(arms_of(&units, count, self.treated()?))
    }

    /// One row for each time that an arm was assigned: the first of each cluster if most clusters have
    /// one arm, and otherwise the first of each patient.
    pub(super) fn assignments(&self) -> Vec<usize> {
        let ids = if self.is_assigned_by_unit() { self.units().0 } else { self.patients().0 };
        let mut seen = 0;
        let is_first = |&row: &usize| {
            let is_first = ids[row] == seen;
            seen += usize::from(is_first);
            is_first
        };
        (0..self.len()).filter(is_first).collect()
    }

    /// Whether most units have one arm. Clusters that mix the arms were not assigned as wholes.
    pub(super) fn is_assigned_by_unit(&self) -> bool {
        self.unit_arms().is_ok_and(|arms| 2 * arms.iter().flatten().count() > arms.len())
    }

    /// Whether `codes` are a property of the groups, the clusters or the levels of a covariate, as a
    /// hospital's number of beds is.
    pub(super) fn has_labels_that_determine(&self, codes: &[u32]) -> bool {
        let covariates = self.covariates.columns().filter_map(|(_, column)| match column {
            Column::Categorical(labels) => Some(labels),
            Column::Numeric(_) => None,
        });
        let design = self.groups.iter().chain(&self.clusters).cloned();
        design.chain(covariates).any(|labels| determines(labels.codes(), codes))
    }

    /// What messages call the units.
    pub(super) fn unit_name(&self) -> &'static str {
        if self.clusters.is_some() { "clusters" } else { "patients" }
    }

    /// Derives the units and the allocation, after a change to the groups, clusters or arms.
    pub(super) fn with_design_resolved(mut self) -> Result<Self> {
        if let Some((groups, clusters)) = self.groups.clone().zip(self.clusters.clone()) {
            self.groups_are_clusters = lie_within(&groups, &clusters);
            if !self.groups_are_clusters && !lie_within(&clusters, &groups) {
                self.clusters = Some(self.read_recurring_labels(&groups, clusters));
            }
        }
        self.refuse_patient_in_two_clusters()?;
        self.with_units().allocated()
    }

    pub(super) fn with_units(self) -> Self {
        let units = match &self.clusters {
            Some(clusters) => Arc::new(widened(clusters.codes())),
            None => self.patients.clone(),
        };
        Self { units, ..self }
    }

    /// The clusters, where a label recurs in several groups. [`with_clusters`](Self::with_clusters)
    /// has the rule. In doubt the label is one cluster, which gives the wider intervals.
    fn read_recurring_labels(&self, groups: &Categorical, labels: Categorical) -> Categorical {
        let within_group = |row| format!("{:?} {:?}", groups.code(row), labels.code(row));
        let nested = Categorical::new((0..self.len()).map(within_group));
        let mostly_mixed = |clusters: &Categorical, treated: &[bool]| {
            let (units, count) = renumber(&widened(clusters.codes()));
            let arms = arms_of(&units, count, treated);
            4 * units.iter().filter(|&&unit| arms[unit].is_none()).count() > units.len()
        };
        let arms_differ = self
            .treated()
            .is_ok_and(|treated| mostly_mixed(&labels, treated) && !mostly_mixed(&nested, treated));
        let count = labels.present().len();
        if arms_differ || (count < FEW && count <= groups.present().len()) {
            nested
        } else {
            labels
        }
    }

    fn refuse_patient_in_two_clusters(&self) -> Result<()> {
        let Some(clusters) = &self.clusters else { return Ok(()) };
        match first_straddling(&self.patients().0, clusters.codes()) {
            None => Ok(()),
            Some(row) => Err(Error::Mismatch(format!(
                "the patient of row {} is in two clusters; if identifiers repeat between clusters, \
                 make them differ",
                self.rows[row] + 1
            ))),
        }
    }
}

fn arms_of(units: &[usize], count: usize, treated: &[bool]) -> Vec<Option<bool>> {
    let (mut by_unit, mut overall) = (vec![[0.; 2]; count], [0.; 2]);
    for (&unit, &arm) in units.iter().zip(treated) {
        by_unit[unit][usize::from(arm)] += 1.;
        overall[usize::from(arm)] += 1. / units.len() as f64;
    }
    let arm = |rows: &[f64; 2]| {
        let lacks = |arm: usize| rows[arm] <= STRAY * overall[arm] * (rows[0] + rows[1]);
        if lacks(0) { Some(true) } else { lacks(1).then_some(false) }
    };
    by_unit.iter().map(arm).collect()
}

/// Whether the rows of each level of `inner` all have one level of `outer`.
pub(super) fn lie_within(inner: &Categorical, outer: &Categorical) -> bool {
    determines(inner.codes(), outer.codes())
}

/// Whether rows with one value of `labels` all have one value of `other`.
pub(super) fn determines(labels: &[u32], other: &[u32]) -> bool {
    first_straddling(&widened(labels), other).is_none()
}

/// Whether `labels` part the rows exactly as `other` does.
pub(super) fn same_partition(labels: &[u32], other: &[u32]) -> bool {
    determines(labels, other) && determines(other, labels)
}

/// The first row whose code differs from that of an earlier row with the same identifier.
fn first_straddling(ids: &[usize], codes: &[u32]) -> Option<usize> {
    let (ids, count) = renumber(ids);
    let mut first = vec![None; count];
    ids.iter().zip(codes).position(|(&id, &code)| *first[id].get_or_insert(code) != code)
}

fn widened(codes: &[u32]) -> Vec<usize> {
    codes.iter().map(|&code| code as usize).collect()
}

/// Numbers identifiers from 0 in order of appearance, and counts them.
fn renumber(ids: &[usize]) -> (Vec<usize>, usize) {
    let span = ids.iter().max().map_or(0, |largest| largest + 1);
    if span > 32 * ids.len() {
        // Ranks keep the table below as small as this subset, however large the whole cohort is.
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
