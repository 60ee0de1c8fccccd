//! Catches covariates that all but determine the arm or the outcome, and so were recorded afterwards.

use statrs::function::factorial::ln_binomial;

use super::{Cohort, evenly_spaced};
use crate::{Categorical, Column, Error, Result, gather};

/// With fewer patients or clusters in a class, no separation is taken for a leak.
const FEWEST_IN_CLASS: usize = 10;
/// The least total variation distance between the classes that counts as separating them. At it, 98% of
/// each class are on their own side, on average.
const SEPARATED: f64 = 0.96;
/// The chance that may be left of randomisation itself separating the arms in some covariate.
const BY_CHANCE: f64 = 1e-5;

/// Refuses a covariate whose values or gaps all but determine the arm, in everybody `enrolled`, or the
/// outcome, in those `observed`.
pub(super) fn refuse_leaks(enrolled: &Cohort, observed: &Cohort) -> Result<()> {
    let names = enrolled.covariates().names();
    if let Ok(treated) = enrolled.treated() {
        refuse_leaks_of_arm(&Classes::of_arms(enrolled, treated), names)?;
    }
    let events = observed.outcome().binary.then(|| Classes::of_events(observed));
    for name in names {
        let reveals_outcome = match &events {
            Some(events) => events.are_separated_by(name)?,
            None => copies_outcome(observed, name)?,
        };
        if reveals_outcome {
            let problem = "all but determines the outcome; ignore it or, if it really was known \
                beforehand, list it among the covariates";
            return Err(Error::column(name, problem));
        }
    }
    Ok(())
}

fn refuse_leaks_of_arm(arms: &Classes, names: &[String]) -> Result<()> {
    let mut found = vec![];
    for name in names {
        if arms.are_separated_by(name)? {
            found.push((name, arms.sample.covariates().column(name)?));
        }
    }
    // Every property of an undeclared cluster is found too, but its label is the column to name.
    let labels = |column: &Column| match column {
        Column::Categorical(labels) => labels.present().len(),
        Column::Numeric(_) => 0,
    };
    let Some((name, _)) = found.iter().rev().max_by_key(|(_, column)| labels(column)) else {
        return Ok(());
    };
    let problem = "all but determines the arm, so the arms have no overlap in it. Give it as --cluster \
        if it is the unit that was assigned, or as --id if it is the patient. Otherwise --ignore it or, \
        if it really was known beforehand, list it among the covariates";
    Err(Error::column(name, problem))
}

/// A sample of the rows of each of two classes.
struct Classes {
    sample: Cohort,
    class_of: Vec<bool>,
    /// The rows of each class in the sample, and the independent patients or clusters behind them.
    rows: [usize; 2],
    independent: [usize; 2],
    /// The logarithm of the number of ways of parting the sample that a covariate may be tried in,
    /// before one of them could match the classes by chance.
    allowance: f64,
}

impl Classes {
    fn of_events(cohort: &Cohort) -> Self {
        let events: Vec<bool> = cohort.y().iter().map(|&y| y == 1.).collect();
        Self::new(cohort, &events, |rows| rows.patients().1)
    }

    fn of_arms(cohort: &Cohort, treated: &[bool]) -> Self {
        let by_cluster = cohort.is_assigned_by_unit();
        let count = |rows: &Cohort| if by_cluster { rows.units().1 } else { rows.patients().1 };
        let mut classes = Self::new(cohort, treated, count);
        if cohort.is_randomised() {
            let [controls, treated] = classes.independent.map(|count| count as u64);
            let columns = cohort.covariates().names().len() as f64;
            classes.allowance =
                ln_binomial(controls + treated, treated) + (BY_CHANCE / columns).ln();
        }
        classes
    }

    fn new(cohort: &Cohort, class_of: &[bool], count: impl Fn(&Cohort) -> usize) -> Self {
        let samples = [false, true].map(|class| {
            let rows: Vec<usize> =
                (0..cohort.len()).filter(|&row| class_of[row] == class).collect();
            gather(&rows, &evenly_spaced(rows.len()))
        });
        let both = samples.concat();
        Self {
            sample: cohort.subset(&both),
            class_of: gather(class_of, &both),
            rows: samples.each_ref().map(Vec::len),
            independent: samples.each_ref().map(|rows| count(&cohort.subset(rows))),
            allowance: f64::INFINITY,
        }
    }

    /// Whether a threshold, or a grouping of a few levels, separates the classes. Gaps go to the side
    /// that they fit better.
    fn are_separated_by(&self, name: &str) -> Result<bool> {
        let smaller = self.independent[0].min(self.independent[1]);
        if smaller < FEWEST_IN_CLASS || self.allowance < 4_f64.ln() {
            return Ok(false);
        }
        // For each level, its share of the second class minus its share of the first.
        let (codes, levels) = self.sample.covariates().column(name)?.to_codes();
        let (mut excess, mut gap_excess) = (vec![None; levels], 0_f64);
        for (&code, &class) in codes.iter().zip(&self.class_of) {
            let step = if class { 1. / self.rows[1] as f64 } else { -1. / self.rows[0] as f64 };
            match code {
                Categorical::GAP => gap_excess += step,
                code => *excess[code as usize].get_or_insert(0.) += step,
            }
        }
        let excess: Vec<f64> = excess.into_iter().flatten().collect();

        let few_levels =
            excess.len() <= smaller / 2 && excess.len() as f64 * 2_f64.ln() <= self.allowance;
        let distance = if few_levels {
            excess.iter().map(|excess| excess.abs()).sum()
        } else {
            let (mut below, mut best) = (0_f64, 0.);
            for excess in excess {
                below += excess;
                best = f64::max(best, below.abs() + (below + gap_excess).abs());
            }
            best
        };
        Ok((distance + gap_excess.abs()) / 2. >= SEPARATED)
    }
}

/// Whether a numeric covariate correlates with a continuous outcome beyond 0.995.
fn copies_outcome(cohort: &Cohort, name: &str) -> Result<bool> {
    let rows = evenly_spaced(cohort.len());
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
    let enough = pairs.len() >= 20 && cohort.patients().1 >= 20;
    Ok(enough && mean(&|x, y| (x - mx) * (y - my)).abs() > 0.995 * spreads.sqrt())
}
