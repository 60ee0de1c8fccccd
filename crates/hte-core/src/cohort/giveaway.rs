//! Catches covariates that were recorded after the treatment or the outcome.

use super::Cohort;
use super::screen::spread;
use crate::{Categorical, Column, Error, Result, gather};

/// Refuses a covariate whose values or gaps all but determine the arm or the outcome. It was
/// most likely recorded afterwards.
pub(super) fn refuse_giveaways(cohort: &Cohort) -> Result<()> {
    let events: Vec<bool> = cohort.y().iter().map(|&y| y == 1.).collect();
    let arms = cohort.treated().ok().map(|treated| (treated, balanced_sample(treated)));
    let events = cohort.outcome().binary.then(|| (&events[..], balanced_sample(&events)));
    let reveals = |name: &str, classes: &Option<(&[bool], Vec<usize>)>| -> Result<bool> {
        let Some((classes, rows)) = classes else { return Ok(false) };
        Ok(separates(
            &cohort.covariates().select(&[name])?.subset(rows).column(name)?,
            &gather(classes, rows),
        ))
    };
    for name in cohort.covariates().names() {
        let what = if reveals(name, &arms)? {
            "the arm, so the arms have no overlap in it"
        } else if reveals(name, &events)? || (events.is_none() && copies_outcome(cohort, name)?) {
            "the outcome"
        } else {
            continue;
        };
        let advice =
            "ignore it or, if it really was known beforehand, list it among the covariates";
        return Err(Error::column(name, format!("all but determines {what}; {advice}")));
    }
    Ok(())
}

/// A [`spread`] of the rows of each class.
fn balanced_sample(classes: &[bool]) -> Vec<usize> {
    let sample = |class: bool| {
        let rows: Vec<usize> = (0..classes.len()).filter(|&row| classes[row] == class).collect();
        gather(&rows, &spread(rows.len()))
    };
    [sample(false), sample(true)].concat()
}

/// Whether a threshold, or a grouping of a few levels, with gaps on their better side, puts 98% of
/// each class on its own side, on average.
fn separates(column: &Column, classes: &[bool]) -> bool {
    let positives = classes.iter().filter(|&&class| class).count();
    let smaller = positives.min(classes.len() - positives);
    if smaller < 10 {
        return false;
    }
    // Per level, its share of the positives minus its share of the negatives.
    let (codes, levels) = column.to_codes();
    let (mut leans, mut gap_lean) = (vec![0.; levels], 0.);
    for (&code, &class) in codes.iter().zip(classes) {
        let lean = leans.get_mut(code as usize).unwrap_or(&mut gap_lean);
        *lean +=
            if class { 1. / positives as f64 } else { -1. / (classes.len() - positives) as f64 };
    }
    let mut present = vec![false; levels];
    codes
        .iter()
        .filter(|&&code| code != Categorical::GAP)
        .for_each(|&code| present[code as usize] = true);
    let distance = if present.iter().filter(|&&present| present).count() <= smaller / 2 {
        leans.iter().map(|lean: &f64| lean.abs()).sum()
    } else {
        let below = leans.iter().scan(0., |sum, lean| {
            *sum += lean;
            Some(*sum)
        });
        below.map(|below| below.abs() + (below + gap_lean).abs()).fold(0., f64::max)
    };
    (distance + gap_lean.abs()) / 2. >= 0.96
}

/// Whether a numeric covariate correlates with a continuous outcome beyond 0.995.
fn copies_outcome(cohort: &Cohort, name: &str) -> Result<bool> {
    let rows = spread(cohort.len());
    let Column::Numeric(x) = cohort.covariates().select(&[name])?.subset(&rows).column(name)?
    else {
        return Ok(false);
    };
    let pairs: Vec<(f64, f64)> =
        x.iter().copied().zip(gather(cohort.y(), &rows)).filter(|(x, _)| !x.is_nan()).collect();
    let mean = |f: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(x, y)| f(x, y)).sum::<f64>() / pairs.len() as f64
    };
    let (mx, my) = (mean(&|x, _| x), mean(&|_, y| y));
    let spreads = mean(&|x, _| (x - mx).powi(2)) * mean(&|_, y| (y - my).powi(2));
    Ok(pairs.len() >= 20 && mean(&|x, y| (x - mx) * (y - my)).abs() > 0.995 * spreads.sqrt())
}
