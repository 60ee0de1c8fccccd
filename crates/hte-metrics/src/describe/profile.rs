//! What sets groups apart, on one scale.

use hte_core::{Cohort, Column, Result, gather};
use hte_solve::{Moments, is_continuous};
use rayon::prelude::*;
use serde::Serialize;

use super::grouping::{By, GroupSize, Grouping};
use super::summary::Summary;

/// The continuous covariates as z-scores, group by group.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profiles {
    /// The groups compared.
    pub groups: Vec<GroupSize>,
    /// The covariates, the most distinctive first.
    pub profiles: Vec<Profile>,
}

/// One covariate of [`Profiles`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The column's name.
    pub name: String,
    /// The cohort's mean, in the column's unit: z-score 0.
    pub mean: f64,
    /// The cohort's population standard deviation, in the column's unit: one step in z-score.
    pub sd: f64,
    /// Each group's z-scores, absent if under five of its patients have a value.
    pub groups: Vec<Option<Summary>>,
    /// The highest mean z-score of a group minus the lowest.
    pub separation: f64,
}

/// Describes groups, such as those of predicted harm and benefit, by the z-scores of each continuous
/// covariate relative to the whole cohort, as in Figure 4 of Smit et al.
pub fn z_profiles(cohort: &Cohort, by: By) -> Result<Profiles> {
    let grouping = Grouping::new(cohort, by)?;
    let describe = |name: &String| match cohort.covariates().column(name).ok()? {
        Column::Numeric(values) if is_continuous(&values) => profile(name, &values, &grouping),
        _ => None,
    };
    let mut profiles: Vec<_> =
        cohort.covariates().names().par_iter().filter_map(describe).collect();
    profiles.sort_by(|a, b| b.separation.total_cmp(&a.separation));
    Ok(Profiles { groups: grouping.sizes, profiles })
}

fn profile(name: &str, values: &[f64], grouping: &Grouping) -> Option<Profile> {
    let shown = grouping.shown(|row| !values[row].is_nan());
    let everyone = shown.concat();
    let moments = Moments::of(&gather(values, &everyone), grouping.weights(&everyone).as_deref());
    let Moments { mean, sd } = moments.filter(|moments| moments.sd > 0.)?;
    let z: Vec<f64> = values.iter().map(|value| value / sd - mean / sd).collect();
    let groups: Vec<_> = shown.iter().map(|rows| Summary::of(&z, rows, grouping)).collect();
    let means = || groups.iter().flatten().map(|summary| summary.mean);
    let separation = means().reduce(f64::max)? - means().reduce(f64::min)?;
    Some(Profile { name: name.into(), mean, sd, groups, separation })
}
