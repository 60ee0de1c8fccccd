//! Observed benefit: the comparison of the arms, adjusted for allocation.

use std::sync::Arc;

use hte_core::{
    Categorical, Cohort, Design, Error, Estimate, Result, Undefined, Z_95, two_sided_p,
};

use super::fitting::bounded;
use crate::Patients;
use crate::influence::{Average, Influence, Units, critical_value};
use crate::proportion::Proportion;

/// How the arms are made comparable.
#[derive(Debug, Clone)]
pub(crate) enum Adjustment {
    /// By the allocation weights.
    Allocation,
    /// Not at all.
    Crude,
    /// By these doubly robust scores.
    DoublyRobust(Robust),
}

/// One doubly robust score per row.
#[derive(Debug, Clone)]
pub(crate) struct Robust {
    pub(super) benefit: Arc<Vec<f64>>,
    /// Of the outcome under control, if they were given.
    pub(super) control: Option<Arc<Vec<f64>>>,
}

/// The observed benefit of the whole cohort: [`Arms::average`].
pub fn average_benefit(cohort: &(impl Patients + ?Sized)) -> Result<Estimate> {
    Ok(Arms::new(&cohort.to_cohort()?)?.average())
}

/// The two arms of a cohort, to be compared overall or in any set of rows.
///
/// Each arm's mean is weighted by [`Cohort::allocation_weights`]. Intervals keep the rows of a
/// [unit](Cohort::units) or a small block together, and hold propensities that were given fixed.
///
/// ```
/// use hte_core::{Cohort, Frame};
/// use hte_metrics::Arms;
///
/// // 4 of 10 treated and 2 of 10 controls recover.
/// let recovered = (0..20).map(|row| f64::from(row < 4 || row >= 18));
/// let trial = Cohort::desirable(Frame::empty(20), recovered)?.randomised((0..20).map(|row| row < 10))?;
/// let comparison = Arms::new(&trial)?.compare(|_| true);
/// assert_eq!(format!("{:.2}", comparison.benefit), "0.20 (-0.19 to 0.52), p = 0.311");
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Arms {
    pub(super) cohort: Cohort,
    pub(super) treated: Vec<bool>,
    pub(super) weights: Vec<f64>,
    pub(super) robust: Option<Robust>,
    pub(super) units: Arc<Units>,
    /// The trials or sites, unless they are so small that each is a unit.
    strata: Option<Categorical>,
}

/// The two arms' means within some rows, and the benefit.
pub(super) struct Contrast {
    pub control: Option<Average>,
    pub treated: Option<Average>,
    pub benefit: Result<Influence, Undefined>,
}

impl Arms {
    /// The arms under their allocation weights. An observational cohort needs propensities.
    pub fn new(cohort: &Cohort) -> Result<Self> {
        Self::adjusted(cohort, &Adjustment::Allocation)
    }

    /// Takes each benefit as the mean of doubly robust `scores`, one per row with the benefit's sign.
    /// The arms' own means and the odds ratio keep to the allocation weights.
    pub fn doubly_robust(cohort: &Cohort, scores: &[f64]) -> Result<Self> {
        Self::adjusted(cohort, &Adjustment::robust(cohort, scores)?)
    }

    pub(crate) fn adjusted(cohort: &Cohort, adjustment: &Adjustment) -> Result<Self> {
        let treated = cohort.treated()?.to_vec();
        let weights = match adjustment {
            Adjustment::Crude if cohort.design() == Some(Design::Observational) => {
                return Err(Error::setting(
                    "the crude comparison of arms",
                    "needs a randomised cohort",
                ));
            }
            Adjustment::Crude => {
                // One share for all trials leaves each arm's mean crude.
                let share = cohort.mean(&treated.iter().map(|&arm| arm.into()).collect::<Vec<_>>());
                let arm_share = |row: usize| if treated[row] { share } else { 1. - share };
                (0..cohort.len())
                    .map(|row| cohort.weight(row) * cohort.observation_weight(row) / arm_share(row))
                    .collect()
            }
            _ => cohort.allocation_weights()?,
        };
        let robust = match adjustment {
            Adjustment::DoublyRobust(scores) => Some(scores.clone()),
            _ => None,
        };
        let units = Units::with_blocks(cohort).into();
        let strata = cohort.strata().filter(|_| cohort.blocks().is_none()).cloned();
        Ok(Self { cohort: cohort.clone(), treated, weights, robust, units, strata })
    }

    /// The average benefit, in the outcome's unit, with the test of no effect.
    ///
    /// With several trials it is the mean of their benefits, weighted by their sizes, and the interval
    /// is stratified. That is Newcombe's interval for a binary outcome, and Welch's otherwise.
    pub fn average(&self) -> Estimate {
        self.benefit_estimate(&self.contrast(&self.rows_where(|_| true)))
    }

    /// The degrees of freedom of the average benefit.
    pub(crate) fn freedom(&self) -> f64 {
        self.contrast(&self.rows_where(|_| true)).benefit.map_or(f64::INFINITY, |own| own.freedom)
    }

    pub(super) fn rows_where(&self, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.cohort.len()).filter(|&row| keep(row)).collect()
    }

    pub(super) fn binary(&self) -> bool {
        self.cohort.outcome().binary
    }

    /// The share of the cohort that `rows` are.
    pub(super) fn share(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.cohort.weight(row)).sum::<f64>() / self.cohort.len() as f64
    }

    /// The row, weight and outcome of each of `rows` that is in `arm` and has an outcome.
    pub(super) fn in_arm(
        &self,
        rows: &[usize],
        arm: bool,
    ) -> impl Iterator<Item = (usize, f64, f64)> {
        let rows =
            rows.iter().filter(move |&&row| self.treated[row] == arm && self.weights[row] > 0.);
        rows.map(|&row| (row, self.weights[row], self.cohort.y()[row]))
    }

    pub(super) fn contrast(&self, rows: &[usize]) -> Contrast {
        let [control, treated] = [false, true].map(|arm| match self.binary() {
            true => self.units.rate(self.in_arm(rows, arm)),
            false => self.units.mean(self.in_arm(rows, arm)),
        });
        let benefit = control.as_ref().zip(treated.as_ref()).and_then(|(control, treated)| {
            if let Some(Robust { benefit, .. }) = &self.robust {
                let terms = rows.iter().map(|&row| (row, self.cohort.weight(row), benefit[row]));
                let mut mean = self.units.mean(terms)?.influence;
                // A small arm's variance rests on its own few units.
                mean.freedom =
                    mean.freedom.min(treated.influence.minus(&control.influence).freedom);
                return Some(mean);
            }
            let difference = self.stratified(rows, [control, treated]);
            let difference =
                difference.unwrap_or_else(|| treated.influence.minus(&control.influence));
            let sign = self.cohort.outcome().sign();
            Some(Influence::combine(sign * difference.value + 0., [(sign, &difference)]))
        });
        let reason =
            if rows.is_empty() { "there are no patients" } else { "there is one arm only" };
        Contrast { control, treated, benefit: benefit.ok_or_else(|| Undefined(reason.into())) }
    }

    /// Treated less control, with the error of a stratified estimate, if each trial has the same
    /// share of both arms' weights. Differences between trials in prognosis then add no error.
    fn stratified(&self, rows: &[usize], arms: [&Average; 2]) -> Option<Influence> {
        let codes = self.strata.as_ref()?.codes();
        let mut rows = rows.to_vec();
        rows.sort_by_key(|&row| codes[row]);
        let trials: Vec<&[usize]> = rows.chunk_by(|&a, &b| codes[a] == codes[b]).collect();
        if trials.len() < 2 {
            return None;
        }
        let weight = |rows: &[usize]| rows.iter().map(|&row| self.cohort.weight(row)).sum::<f64>();
        let (total, overall) = (weight(&rows), arms[1].influence.value - arms[0].influence.value);
        let (mut terms, mut between) = (vec![], vec![]);
        for trial in trials {
            let share = weight(trial) / total;
            let cell = |arm: usize| {
                let cell = self.units.mean(self.in_arm(trial, arm == 1));
                cell.filter(|cell| (cell.weight / arms[arm].weight / share - 1.).abs() < 1e-9)
            };
            let cells = [cell(0)?, cell(1)?];
            let gap = cells[1].influence.value - cells[0].influence.value - overall;
            between.extend(trial.iter().map(|&row| (row, self.cohort.weight(row) / total * gap)));
            let size = cells[0].size + cells[1].size;
            for (arm, (cell, sign)) in cells.into_iter().zip([-1., 1.]).enumerate() {
                // The trial's gap holds some of the cell's error already.
                let slope = sign * share * (1. - size.recip()).sqrt();
                // A lone patient has no spread, so the distance from the whole arm stands in.
                let distance = cell.influence.value - arms[arm].influence.value;
                let lone = Influence::independent(0., distance * distance);
                terms.push((slope, if cell.size > 1. { cell.influence } else { lone }));
            }
        }
        terms.push((1., self.units.sum(0., between)));
        Some(Influence::combine(overall, terms.iter().map(|(slope, term)| (*slope, term))))
    }

    /// The benefit with its interval and test. A difference of rates joins the arms' Wilson intervals
    /// as Newcombe does, so that it holds with few events or none.
    pub(super) fn benefit_estimate(&self, contrast: &Contrast) -> Estimate {
        let (benefit, control, treated) =
            match (&contrast.benefit, &contrast.control, &contrast.treated) {
                (Err(undefined), ..) => return undefined.clone().into(),
                (Ok(benefit), Some(control), Some(treated)) if self.binary() => {
                    (benefit, control, treated)
                }
                (Ok(benefit), ..) => return benefit.tested(),
            };
        let (variance, value) = (benefit.variance(), benefit.value.clamp(-1., 1.));
        if !variance.is_finite() {
            return bounded(benefit.tested(), (-1., 1.));
        }

        // Adjustment shrinks the arms' intervals in proportion, or adds its variance to them.
        let apart = control.influence.variance() + treated.influence.variance();
        let scale = if variance > 1e-9 * apart { (variance / apart).min(1.).sqrt() } else { 1. };
        let added = critical_value(benefit.freedom) * (variance - apart).max(0.).sqrt();
        let reach = |a: f64, b: f64| (scale * a.hypot(b)).hypot(added);
        let (control, treated) = (Proportion::of(control).reach(), Proportion::of(treated).reach());
        let (down, up) = (reach(treated.0, control.1), reach(treated.1, control.0));
        let (down, up) = if self.cohort.outcome().sign() > 0. { (down, up) } else { (up, down) };
        let towards_zero = if value > 0. { down } else { up };
        Estimate::between(value, (value - down).max(-1.), (value + up).min(1.))
            .with_se(if variance > 0. { variance.sqrt() } else { down.midpoint(up) / Z_95 })
            .with_p(two_sided_p(Z_95 * value / towards_zero))
    }
}

impl Adjustment {
    pub(super) fn robust(cohort: &Cohort, scores: &[f64]) -> Result<Self> {
        Ok(Self::DoublyRobust(Robust { benefit: checked(cohort, scores)?, control: None }))
    }
}

pub(super) fn checked(cohort: &Cohort, scores: &[f64]) -> Result<Arc<Vec<f64>>> {
    let scored = hte_core::Scored::new(cohort, scores.to_vec(), None);
    Ok(Arc::new(scored.map_err(|error| error.within("doubly robust scores"))?.scores))
}
