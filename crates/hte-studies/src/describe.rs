//! The descriptive tables of a result, which stay small however many covariates there are.

use std::cmp::Reverse;

use hte_core::{Categorical, Cohort, Estimate, Result};
use hte_metrics::{Baseline, By, Characteristic, Distribution, Missingness, Profiles};

/// The most covariates in one table.
pub(crate) const MOST_DESCRIBED: usize = 100;

/// What a result calls the groups that are too small to be named, and a cohort without groups.
const SMALL_GROUPS: &str = "(small groups)";
const EVERYONE: &str = "all";

/// Each group with its rows. Those of under five patients come last, as one, without their names.
pub(crate) fn named_groups(cohort: &Cohort, groups: &Categorical) -> Vec<(String, Vec<usize>)> {
    let (mut named, mut small) = (vec![], vec![]);
    for (name, rows) in groups.partition() {
        match cohort.may_show(&rows) {
            true => named.push((name.to_owned(), rows)),
            false => small.extend(rows),
        }
    }
    small.sort_unstable();
    named.extend((!small.is_empty()).then(|| (SMALL_GROUPS.to_owned(), small)));
    named
}

/// The parts of a cohort that can be judged by themselves, with their rows.
pub(crate) fn datasets(cohort: &Cohort) -> Vec<(String, Vec<usize>)> {
    match cohort.strata() {
        Some(groups) => named_groups(cohort, groups),
        None => vec![(EVERYONE.into(), (0..cohort.len()).collect())],
    }
}

/// The baseline table, of the covariates that differ most if they are many.
pub(crate) fn baseline(cohort: &Cohort, by: By) -> Result<Baseline> {
    let size = |difference: &Estimate| difference.value().map_or(0., f64::abs);
    let largest = |own: &Characteristic| match &own.distribution {
        Distribution::Continuous { difference, .. } => size(difference),
        Distribution::Categorical { levels } => {
            levels.iter().map(|level| size(&level.difference)).fold(0., f64::max)
        }
    };
    let cohort = if let By::Outcome = by { &cohort.observed_only() } else { cohort };
    let mut table = hte_metrics::baseline(cohort, by)?;
    if table.characteristics.len() > MOST_DESCRIBED {
        table.characteristics.sort_by(|a, b| largest(b).total_cmp(&largest(a)));
        table.characteristics.truncate(MOST_DESCRIBED);
    }
    Ok(table)
}

/// The baseline table by trial or site, unless that would have one column or over 20.
pub(crate) fn baseline_by_group(cohort: &Cohort) -> Result<Option<Baseline>> {
    let groups = cohort.groups().map_or(0, |groups| groups.present().len());
    (2..=20).contains(&groups).then(|| baseline(cohort, By::Group)).transpose()
}

/// The gaps by group, of the covariates that have most if they are many.
pub(crate) fn missingness(cohort: &Cohort) -> Result<Missingness> {
    let mut table = hte_metrics::missingness(cohort, By::Group)?;
    if table.columns.len() > MOST_DESCRIBED {
        table.columns.sort_by_cached_key(|column| Reverse(column.gaps.iter().sum::<usize>()));
        table.columns.truncate(MOST_DESCRIBED);
    }
    Ok(table)
}

/// The patients whom `scores` would treat beside the others: their baseline table and z-scores.
pub(crate) fn by_advice(
    cohort: &Cohort,
    scores: &[f64],
    threshold: f64,
) -> Result<(Baseline, Profiles)> {
    let label = |&score: &f64| if score > threshold { "treat" } else { "do not treat" };
    let advice = Categorical::new(scores.iter().map(label));
    let mut profiles = hte_metrics::z_profiles(cohort, By::Labels(&advice))?;
    profiles.profiles.truncate(MOST_DESCRIBED);
    Ok((baseline(cohort, By::Labels(&advice))?, profiles))
}

#[cfg(test)]
mod tests {
    use hte_core::Frame;

    use super::*;

    #[test]
    fn of_many_covariates_the_telling_ones_are_kept() {
        let column = |at: usize| {
            let value = |row: usize| match (at, row) {
                (298, 0) => f64::NAN,
                (299, _) => row as f64,
                _ => (row % 5) as f64,
            };
            (format!("x{at}"), (0..40).map(value).collect::<Vec<_>>())
        };
        let events = (0..40).map(|row| f64::from(row >= 20));
        let cohort = Cohort::adverse(Frame::new((0..300).map(column)).unwrap(), events).unwrap();
        let table = baseline(&cohort, By::Outcome).unwrap().characteristics;
        assert_eq!((table.len(), &table[0].name[..]), (100, "x299"));
        let gaps = missingness(&cohort).unwrap().columns;
        assert_eq!((gaps.len(), &gaps[0].name[..]), (100, "x298"));
    }
}
