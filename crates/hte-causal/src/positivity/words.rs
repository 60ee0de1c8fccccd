//! Saying who lacks overlap.

use hte_core::{Cohort, Result, list, significant};
use hte_metrics::{FEWEST_SHOWN, Spread, StandardisedDifference};

use super::regions::Region;
use super::{mask, patients, picked};
use crate::balance::features;

/// How many patients a region has, and how many of them were treated.
pub(crate) fn one_armed(cohort: &Cohort, region: &Region) -> Result<String> {
    let (size, all) = (patients(cohort, region.rows.iter().copied()), cohort.patients().1);
    let count = treated_among(cohort, &region.rows)?;
    Ok(format!(
        "of the {size} patients (among {all}) {}, {count} {} treated",
        region.label,
        were(count)
    ))
}

/// The same for an end of the propensities, with the covariates that mark it.
pub(super) fn one_armed_end(cohort: &Cohort, region: &Region) -> Result<String> {
    Ok(one_armed(cohort, region)? + &marks(cohort, &region.rows)?)
}

/// The patients in `rows`, who had next to no chance of the arm that they `lack`.
pub(super) fn all_but_certain(cohort: &Cohort, rows: &[usize], lack: bool) -> Result<String> {
    Ok(format!(
        "{} of {} patients were all but certain to be {}{}",
        patients(cohort, rows.iter().copied()),
        cohort.patients().1,
        if lack { "controls" } else { "treated" },
        marks(cohort, rows)?
    ))
}

/// The `trimmed` patients at each end of the propensities `e`.
pub(crate) fn trimmed(cohort: &Cohort, e: &[f64], trimmed: &[bool]) -> Result<String> {
    let kept = || (0..e.len()).filter(|&row| !trimmed[row]).map(|row| e[row]);
    let (low, high) = (kept().fold(1., f64::min), kept().fold(0., f64::max));
    let (below, above): (Vec<usize>, Vec<usize>) =
        picked(trimmed).into_iter().partition(|&row| e[row] < low);
    let sides = [
        (below, format!("below {}", significant(low, 2))),
        (above, format!("above {}", significant(high, 3))),
    ];
    let describe = |(rows, side): (Vec<usize>, String)| {
        let count = treated_among(cohort, &rows)?;
        Ok(format!(
            "{} of {} patients had a propensity {side}, and {count} of them {} treated{}",
            patients(cohort, rows.iter().copied()),
            cohort.patients().1,
            were(count),
            marks(cohort, &rows)?
        ))
    };
    let sides = sides.into_iter().filter(|(rows, _)| !rows.is_empty()).map(describe);
    Ok(sides.collect::<Result<Vec<_>>>()?.join("; "))
}

fn were(count: usize) -> &'static str {
    if count == 1 { "was" } else { "were" }
}

fn treated_among(cohort: &Cohort, rows: &[usize]) -> Result<usize> {
    let treated = cohort.treated()?;
    Ok(patients(cohort, rows.iter().copied().filter(|&row| treated[row])))
}

/// A clause that says how the patients in `rows` differ most from the rest, unless they are too few.
fn marks(cohort: &Cohort, rows: &[usize]) -> Result<String> {
    let shown = patients(cohort, rows.iter().copied()) >= FEWEST_SHOWN;
    let Some(contrast) = cohort.observational(mask(cohort.len(), rows)).ok().filter(|_| shown)
    else {
        return Ok(String::new());
    };
    let mut marks = vec![];
    for (name, column) in cohort.covariates().columns() {
        for (label, values) in features(cohort, name, &column) {
            let difference = StandardisedDifference::new(&contrast, &values, Spread::Pooled)?;
            marks.extend(difference.before().value().map(|difference| (difference, label)));
        }
    }
    marks.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let strongest = marks.first().map_or(0., |mark| mark.0.abs());
    let marks = marks.iter().take(3).filter(|mark| mark.0.abs() >= strongest / 3.);
    let side = |difference: f64| if difference > 0. { "high" } else { "low" };
    let marks = list(marks.map(|(difference, label)| format!("{} {label:?}", side(*difference))));
    Ok(if marks.is_empty() { marks } else { format!(" (marked by {marks})") })
}
