//! Which rows a study trains on, and which judge it.

use hte_core::{Cohort, Context, Error, Result, find_name, gather};
use hte_resample::{Fold, Split};
use serde::Serialize;

use super::RiskStudy;

/// With more rows than this, a model of four fifths of them is as good as one of nine tenths.
const TEN_FOLD_ROWS: usize = 10_000;

/// How a cohort stands to the model that it judges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CohortKind {
    /// The model was fitted on it, so its figures are optimistic.
    Training,
    /// Each patient is predicted by a model fitted on the other folds.
    CrossValidated,
    /// Patients set aside at random from the groups that were trained on.
    Internal,
    /// Whole groups set aside.
    External,
}

/// The rows of the final model, and those that judge it.
pub(super) struct Plan {
    pub training: Vec<usize>,
    /// The validation cohorts, each with its name and rows.
    pub cohorts: Vec<(CohortKind, String, Vec<usize>)>,
    /// The cross-validation, if there is no validation cohort.
    pub split: Option<Split>,
    pub folds: Vec<Fold>,
}

impl Plan {
    pub(super) fn of(study: &RiskStudy, cohort: &Cohort, cx: &Context) -> Result<Self> {
        let mut cohorts = external(&study.external, cohort)?;
        let mut training = rest(cohort, &cohorts)?;
        let internal = match study.split_for(cohort) {
            Some(Split::Holdout(share)) => Some(share),
            _ => study.internal,
        };
        if let Some(share) = internal {
            let fold = Split::Holdout(share).folds(&cohort.subset(&training), cx)?.swap_remove(0);
            let rows = gather(&training, &fold.held_out);
            cohorts.insert(0, (CohortKind::Internal, "internal".into(), rows));
            training = gather(&training, &fold.training);
        }
        let split = cohorts
            .is_empty()
            .then(|| study.split_for(cohort).unwrap_or(usual(cohort)).resolve(cohort));
        let folds = split.map_or(Ok(vec![]), |split| split.folds(cohort, cx))?;
        Ok(Self { training, cohorts, split, folds })
    }

    /// The rows of the external cohorts, numbered among those of `cohort` whose outcome is known.
    pub(super) fn external(&self, cohort: &Cohort) -> Vec<usize> {
        let mut is_external = vec![false; cohort.len()];
        for (.., rows) in self.cohorts.iter().filter(|(kind, ..)| *kind == CohortKind::External) {
            rows.iter().for_each(|&row| is_external[row] = true);
        }
        let observed = (0..cohort.len()).filter(|&row| cohort.observation_weight(row) > 0.);
        observed.enumerate().filter(|&(_, row)| is_external[row]).map(|(at, _)| at).collect()
    }
}

fn usual(cohort: &Cohort) -> Split {
    match Split::LeaveOneGroupOut.resolve(cohort) {
        Split::KFold(_) if cohort.len() > TEN_FOLD_ROWS => Split::KFold(5),
        split => split,
    }
}

fn external(names: &[String], cohort: &Cohort) -> Result<Vec<(CohortKind, String, Vec<usize>)>> {
    if !names.is_empty() && cohort.groups().is_none() {
        return Err(Error::setting("an external cohort", "is a group, and there are no groups"));
    }
    let groups = cohort.groups().map(|groups| groups.partition()).unwrap_or_default();
    let known: Vec<&str> = groups.iter().map(|(name, _)| *name).collect();
    let find = |name: &String| {
        find_name(&known, name).ok_or_else(|| Error::unknown("group", name, &known))
    };
    let mut found = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    found.sort_unstable();
    found.dedup();
    let cohort =
        |at: usize| (CohortKind::External, format!("external {}", known[at]), groups[at].1.clone());
    Ok(found.into_iter().map(cohort).collect())
}

/// The rows outside the `external` cohorts, none of whose patients may be inside them too.
fn rest(cohort: &Cohort, external: &[(CohortKind, String, Vec<usize>)]) -> Result<Vec<usize>> {
    let (units, count) = cohort.units();
    let (mut row_aside, mut unit_aside) = (vec![false; cohort.len()], vec![false; count]);
    for &row in external.iter().flat_map(|(.., rows)| rows) {
        (row_aside[row], unit_aside[units[row]]) = (true, true);
    }
    let rest: Vec<usize> = (0..cohort.len()).filter(|&row| !row_aside[row]).collect();
    match rest.iter().find(|&&row| unit_aside[units[row]]) {
        Some(&row) => Err(Error::Mismatch(format!(
            "the patient of row {} is also in an external cohort; if identifiers repeat between \
             groups, make them differ",
            cohort.rows()[row] + 1
        ))),
        None if rest.is_empty() => {
            Err(Error::TooFew("every group is external, so none is left to train on".into()))
        }
        None => Ok(rest),
    }
}
