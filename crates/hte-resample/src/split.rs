//! Ways to part a cohort into training and held-out rows.

use std::fmt;

use hte_core::{Cohort, Context, Error, Frame, Result, require};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

/// How rows are held out. No split ever parts the rows of one patient.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// Holds out each group in turn. With under three groups it becomes `KFold(10)`, and with over
    /// 20 `GroupedKFold(10)`.
    LeaveOneGroupOut,
    /// So many folds of patients, stratified by arm and by binary outcome. With fewer patients
    /// than folds, each patient is a fold.
    KFold(usize),
    /// So many folds of whole groups, as equal in size as they allow.
    GroupedKFold(usize),
    /// Holds out this share of the patients once, stratified like `KFold`.
    Holdout(f64),
}

/// One set of held-out rows, and the rest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    /// The group held out, or else the fold's number from 1.
    pub label: String,
    /// The rows to fit on, in rising order.
    pub training: Vec<usize>,
    /// The rows to predict, in rising order.
    pub held_out: Vec<usize>,
}

impl Split {
    /// The split that this one becomes on `cohort`.
    pub fn resolve(self, cohort: &Cohort) -> Self {
        let groups = cohort.groups().map_or(0, |groups| groups.present().len());
        match (self, groups) {
            (Self::LeaveOneGroupOut, 0..3) => Self::KFold(10),
            (Self::LeaveOneGroupOut, 21..) => Self::GroupedKFold(10),
            _ => self,
        }
    }

    /// Also drops, in each fold, the covariates that under `share` of its held-out rows have.
    ///
    /// This looks at the held-out covariates' gaps, which no learner may do.
    pub fn dropping_unavailable(self, share: f64) -> Validation {
        Validation { split: self, available: Some(share) }
    }

    /// The folds of `cohort`.
    pub fn folds(self, cohort: &Cohort, cx: &Context) -> Result<Vec<Fold>> {
        let (units, count) = cohort.units();
        if count < 2 {
            return Err(Error::data("holding out needs at least two patients"));
        }
        let numbered = |k: usize| (1..=k).map(|number| number.to_string()).collect();
        let per_row = |per_unit: Vec<usize>| hte_core::gather(&per_unit, &units);
        let (labels, assigned): (Vec<String>, Vec<usize>) = match self.resolve(cohort) {
            Self::LeaveOneGroupOut => by_group(cohort, &units)?,
            Self::GroupedKFold(k) => {
                require(k >= 2, "the number of folds", "at least 2", k)?;
                let (groups, assigned) = by_group(cohort, &units)?;
                let k = k.min(groups.len());
                (numbered(k), hte_core::gather(&pack(&assigned, groups.len(), k), &assigned))
            }
            Self::KFold(k) => {
                require(k >= 2, "the number of folds", "at least 2", k)?;
                let k = k.min(count);
                (
                    numbered(k),
                    per_row(places(cohort, &units, count, cx).iter().map(|at| at % k).collect()),
                )
            }
            Self::Holdout(share) => {
                require(share > 0. && share < 1., "the held-out share", "between 0 and 1", share)?;
                let size = ((share * count as f64).round() as usize).clamp(1, count - 1);
                let is_training =
                    |&at: &usize| usize::from((at + 1) * size / count == at * size / count);
                (
                    numbered(1),
                    per_row(places(cohort, &units, count, cx).iter().map(is_training).collect()),
                )
            }
        };
        let fold = |(index, label)| {
            let (held_out, training) = (0..cohort.len()).partition(|&row| assigned[row] == index);
            Fold { label, training, held_out }
        };
        Ok(labels.into_iter().enumerate().map(fold).collect())
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LeaveOneGroupOut => write!(f, "leave-one-group-out cross-validation"),
            Self::KFold(k) => write!(f, "stratified {k}-fold cross-validation"),
            Self::GroupedKFold(k) => write!(f, "{k}-fold cross-validation of whole groups"),
            Self::Holdout(share) => write!(f, "a stratified holdout of {:.0}%", 100. * share),
        }
    }
}

/// The groups, and each row's position among them.
fn by_group(cohort: &Cohort, units: &[usize]) -> Result<(Vec<String>, Vec<usize>)> {
    let groups =
        cohort.groups().map(|groups| groups.partition()).filter(|groups| groups.len() >= 2);
    let groups =
        groups.ok_or_else(|| Error::data("folds of whole groups need at least two groups"))?;
    let (mut assigned, mut group_of_unit) = (vec![0; cohort.len()], vec![None; cohort.len()]);
    for (index, (label, rows)) in groups.iter().enumerate() {
        for &row in rows {
            assigned[row] = index;
            let first = *group_of_unit[units[row]].get_or_insert(index);
            if first != index {
                return Err(Error::data(format!(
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
fn pack(group_of_row: &[usize], groups: usize, k: usize) -> Vec<usize> {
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

/// Each unit's place in a random order that keeps every stratum together, so that evenly spaced
/// places are a stratified sample.
fn places(cohort: &Cohort, units: &[usize], count: usize, cx: &Context) -> Vec<usize> {
    let treated = cohort.treated().ok();
    let mut strata = vec![(false, false); count];
    for (row, &unit) in units.iter().enumerate() {
        let event = cohort.outcome().binary && cohort.y()[row] == 1.;
        // Clusters are few, and nearly all have an event.
        let event = event && cohort.design() != Some(hte_core::Design::ClusterRandomised);
        strata[unit] = (strata[unit].0 | event, treated.is_some_and(|treated| treated[row]));
    }
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut cx.child("split").rng());
    order.sort_by_key(|&unit| strata[unit]);
    let mut places = vec![0; count];
    order.iter().enumerate().for_each(|(place, &unit)| places[unit] = place);
    places
}

/// A [`Split`] with its options. Wherever one is asked for, a plain split will do.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Validation {
    pub(crate) split: Split,
    available: Option<f64>,
}

impl From<Split> for Validation {
    fn from(split: Split) -> Self {
        Self { split, available: None }
    }
}

impl Validation {
    /// The cohort to fit on, and the covariates to predict from, in which unseen levels are gaps.
    pub(crate) fn sides(&self, cohort: &Cohort, fold: &Fold) -> Result<(Cohort, Frame)> {
        let mut training = cohort.subset(&fold.training);
        let held_out = cohort.covariates().subset(&fold.held_out);
        if let Some(share) = self.available {
            let available = held_out.available(share)?;
            training = training.with_covariates(training.covariates().select(&available)?)?;
        }
        let held_out = held_out.with_levels_of(training.covariates())?;
        Ok((training, held_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cohort(groups: usize) -> Cohort {
        let cohort =
            Cohort::adverse(Frame::empty(200), (0..200).map(|i| f64::from(i % 10 == 0))).unwrap();
        cohort.with_groups((0..200).map(|i| (i / 4 % groups) as f64).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn the_number_of_groups_picks_the_split() {
        let resolved =
            [2, 3, 20, 21].map(|groups| Split::LeaveOneGroupOut.resolve(&cohort(groups)));
        assert_eq!(
            resolved,
            [
                Split::KFold(10),
                Split::LeaveOneGroupOut,
                Split::LeaveOneGroupOut,
                Split::GroupedKFold(10)
            ]
        );
    }

    #[test]
    fn folds_and_holdouts_are_stratified() {
        let cohort = cohort(1);
        for split in [Split::KFold(4), Split::Holdout(0.25)] {
            for fold in split.folds(&cohort, &Context::default()).unwrap() {
                let events: f64 = fold.held_out.iter().map(|&row| cohort.y()[row]).sum();
                assert_eq!((fold.held_out.len(), events), (50, 5.));
            }
        }
    }

    #[test]
    fn no_split_parts_the_copies_of_a_patient() {
        let copies = cohort(25).subset(&(0..600).map(|i| i * 7 % 200).collect::<Vec<_>>());
        for split in
            [Split::LeaveOneGroupOut, Split::KFold(7), Split::GroupedKFold(3), Split::Holdout(0.3)]
        {
            for fold in split.folds(&copies, &Context::default()).unwrap() {
                let trained = hte_core::gather(copies.rows(), &fold.training);
                assert_eq!(fold.training.len() + fold.held_out.len(), 600);
                assert!(fold.held_out.iter().all(|&row| !trained.contains(&copies.rows()[row])));
            }
        }
    }

    #[test]
    fn a_patient_in_two_groups_is_refused() {
        let shared = cohort(3)
            .with_patients((0..200).map(|i| (i % 100) as f64).collect::<Vec<_>>())
            .unwrap();
        let error = Split::LeaveOneGroupOut.folds(&shared, &Context::default()).unwrap_err();
        assert!(error.to_string().contains("is in the groups"));
    }
}
