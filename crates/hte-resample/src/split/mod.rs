//! Ways to part a cohort into training and held-out rows.

mod groups;
mod stratified;
#[cfg(test)]
mod tests;

use std::fmt;

use hte_core::{Cohort, Context, Error, Frame, Result, gather, require};
use serde::{Deserialize, Serialize};

use stratified::Sets;

/// How rows are held out. No split ever parts the rows of one patient or cluster.
///
/// In a cohort with clusters, a split by groups becomes a stratified one unless every group holds whole
/// clusters of both arms.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Split {
    /// Holds out each group in turn. With under three groups it becomes `KFold(10)`, and with over
    /// 20 `GroupedKFold(10)`.
    LeaveOneGroupOut,
    /// So many folds of patients, stratified by arm and by binary outcome. With fewer patients
    /// than folds, each patient is a fold. [Blocks](Cohort::blocks) stay whole, and there are no more
    /// folds than blocks, or than clusters in the smaller arm.
    KFold(usize),
    /// So many folds of whole groups, as equal in size as they allow.
    GroupedKFold(usize),
    /// Holds out this share of the patients once, stratified like `KFold`.
    Holdout(f64),
}

/// One set of held-out rows, and the rest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    /// The group held out, under a [name that may be shown](Cohort::shown_partition), or else the
    /// fold's number from 1.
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
        let split = match (self, groups) {
            (Self::LeaveOneGroupOut, 0..3) => Self::KFold(10),
            (Self::LeaveOneGroupOut, _) if !groups::can_be_held_out(cohort) => Self::KFold(10),
            (Self::GroupedKFold(k), _) if !groups::can_be_held_out(cohort) => Self::KFold(k),
            (Self::LeaveOneGroupOut, 21..) => Self::GroupedKFold(10),
            _ => self,
        };
        match split {
            Self::KFold(k) => Self::KFold(k.min(Sets::of(cohort).most_folds())),
            _ => split,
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
        self.folds_by(cohort, &[], cx)
    }

    /// The same, stratified also by each row's arm among several, if `levels` has those.
    pub(crate) fn folds_by(
        self,
        cohort: &Cohort,
        levels: &[usize],
        cx: &Context,
    ) -> Result<Vec<Fold>> {
        if cohort.units().1 < 2 {
            return Err(Error::TooFew(
                "holding out needs at least two patients or clusters".into(),
            ));
        }
        let numbered = |k: usize| (1..=k).map(|number| number.to_string()).collect();
        let (labels, assigned): (Vec<String>, Vec<usize>) = match self.resolve(cohort) {
            Self::LeaveOneGroupOut => groups::by_group(cohort)?,
            Self::GroupedKFold(k) => {
                require(k >= 2, "the number of folds", "at least 2", k)?;
                let (groups, assigned) = groups::by_group(cohort)?;
                let k = k.min(groups.len());
                (numbered(k), gather(&groups::pack(&assigned, groups.len(), k), &assigned))
            }
            Self::KFold(k) => {
                require(k >= 2, "the number of folds", "at least 2", k)?;
                let (assigned, k) = Sets::of(cohort).by_level(levels).folds(k, cx);
                (numbered(k), assigned)
            }
            Self::Holdout(share) => {
                require(share > 0. && share < 1., "the held-out share", "between 0 and 1", share)?;
                (numbered(1), Sets::of(cohort).by_level(levels).holdout(share, cx))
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
