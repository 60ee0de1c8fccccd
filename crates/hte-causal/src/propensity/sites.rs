//! Sites as confounders: they differ in both their habits and their patients.

use hte_core::{Categorical, Cohort, Column, Frame, Result};
use hte_solve::logit;

use crate::positivity;

/// Clusters have indicators if they have at least so many patients on average, and are at most so many.
const FEWEST_IN_SITE: usize = 20;
const MOST_SITES: usize = 1_000;
/// From so many sites, with under so many patients on average, their indicators would be shrunk too
/// far to adjust for them.
const MANY_SITES: usize = 10;
const SMALL_SITE: usize = 100;
/// Sites differ in their habits if a χ² test says so with this z.
const CLEAR: f64 = 3.;

/// The `listed` covariates, or else all and the group and cluster. Many small sites that differ in
/// their habits are replaced by their [shares treated](shares_treated).
pub(super) fn confounders(cohort: &Cohort, listed: Option<&[String]>) -> Result<Frame> {
    let mut frame = cohort.covariates().select(listed.unwrap_or(cohort.covariates().names()))?;
    let mixed = !positivity::assigned_by_cluster(cohort)?;
    if listed.is_none() {
        let clusters = cohort.clusters().filter(|_| mixed);
        let adjustable =
            |sites: &&Categorical| are_large(cohort) || shares_treated(cohort, sites).is_some();
        for (name, sites) in [("group", cohort.strata()), ("cluster", clusters.filter(adjustable))]
        {
            let Some(sites) = sites.filter(|sites| sites.present().len() > 1) else { continue };
            let same = |(_, column)| matches!(column, Column::Categorical(own) if own == *sites);
            if !frame.columns().any(same) {
                frame = with_new(frame, name.into(), sites.clone())?;
            }
        }
    }

    // Where whole clusters chose, their rows are no separate evidence of a habit.
    let names = if mixed { frame.names().to_vec() } else { vec![] };
    for name in names {
        let Column::Categorical(sites) = frame.column(&name)? else { continue };
        if let Some(shares) = shares_treated(cohort, &sites) {
            frame = with_new(
                frame.without(&[&name])?,
                format!("{name}: log odds of treatment"),
                shares,
            )?;
        }
    }
    Ok(frame)
}

/// Whether the clusters have indicators, as sites in which treatment was chosen patient by patient.
pub(super) fn are_clusters(cohort: &Cohort) -> Result<bool> {
    Ok(cohort.clusters().is_some()
        && are_large(cohort)
        && !positivity::assigned_by_cluster(cohort)?)
}

fn are_large(cohort: &Cohort) -> bool {
    let count = cohort.units().1;
    count <= MOST_SITES && cohort.patients().1 >= FEWEST_IN_SITE * count
}

/// Each row's log odds of treatment within its site, if the sites are many and small, and clearly differ.
///
/// Given how many of a site's patients were treated, its habit says nothing more of which they were.
/// So this one column stands for the site, however few its patients are.
fn shares_treated(cohort: &Cohort, sites: &Categorical) -> Option<Vec<f64>> {
    let (treated, sites, patients) =
        (cohort.treated().ok()?, sites.partition(), cohort.patients().1);
    if sites.len() < MANY_SITES || patients >= SMALL_SITE * sites.len() {
        return None;
    }
    let count = |rows: &[usize]| rows.iter().filter(|&&row| treated[row]).count() as f64;
    let overall = treated.iter().filter(|&&arm| arm).count() as f64 / treated.len() as f64;
    let per_row = patients as f64 / treated.len() as f64;

    let (mut odds, mut statistic, mut variance) = (vec![logit(overall); treated.len()], 0., 0.);
    for (_, rows) in &sites {
        let (size, found, spread) = (rows.len() as f64, count(rows), overall * (1. - overall));
        statistic += per_row * (found - size * overall).powi(2) / (size * spread) - 1.;
        // The exact variance of a binomial's squared z, which is well above 2 for a rare treatment.
        variance += 2. + (1. - 6. * spread) / (size * spread);
        rows.iter().for_each(|&row| odds[row] = logit((found + 0.1) / (size + 0.2)));
    }
    (statistic > CLEAR * variance.max(1.).sqrt()).then_some(odds)
}

fn with_new(frame: Frame, mut name: String, column: impl Into<Column>) -> Result<Frame> {
    while frame.has(&name) {
        name.push('\'');
    }
    frame.with(name, column)
}
