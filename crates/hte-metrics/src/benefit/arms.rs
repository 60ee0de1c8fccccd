//! Observed benefit: the comparison of the arms, adjusted for allocation.

use std::sync::Arc;

use hte_core::{Benefit, Cohort, Design, Error, Estimate, Result, Undefined, Z_95, two_sided_p};

use crate::influence::{Average, Influence, Units};
use crate::proportion::Proportion;
use crate::{Evaluation, Patients};

/// How the arms are made comparable.
#[derive(Debug, Clone)]
pub(crate) enum Adjustment {
    /// By the allocation weights.
    Allocation,
    /// Not at all.
    Published,
    /// By these doubly robust scores.
    DoublyRobust(Arc<Vec<f64>>),
}

/// The observed benefit of the whole cohort: [`Arms::average`].
pub fn average_benefit(cohort: &(impl Patients + ?Sized)) -> Result<Estimate> {
    Ok(Arms::new(&cohort.to_cohort()?)?.average())
}

/// The two arms of a cohort, to be compared overall or in any set of rows.
///
/// Each arm's mean is weighted by [`Cohort::allocation_weights`]. Intervals keep the rows of a
/// [unit](Cohort::units) together, and hold propensities that were given fixed.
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
    pub(super) robust: Option<Arc<Vec<f64>>>,
    pub(super) units: Arc<Units>,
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
        Self::adjusted(cohort, &Adjustment::Allocation, Arc::new(Units::of(cohort)))
    }

    /// The arms without allocation weights, as Smit et al. pool them. That is biased where trials
    /// allocate differently, and an error for an observational cohort.
    pub fn published(cohort: &Cohort) -> Result<Self> {
        Self::adjusted(cohort, &Adjustment::Published, Arc::new(Units::of(cohort)))
    }

    /// Takes each benefit as the mean of doubly robust `scores`, one per row with the benefit's sign.
    /// The arms' own means and the odds ratio keep to the allocation weights.
    pub fn doubly_robust(cohort: &Cohort, scores: &[f64]) -> Result<Self> {
        Self::adjusted(cohort, &Adjustment::robust(cohort, scores)?, Arc::new(Units::of(cohort)))
    }

    fn adjusted(cohort: &Cohort, adjustment: &Adjustment, units: Arc<Units>) -> Result<Self> {
        let treated = cohort.treated()?.to_vec();
        let weights = match adjustment {
            Adjustment::Published if cohort.design() == Some(Design::Observational) => {
                return Err(Error::data("the published form needs a randomised cohort"));
            }
            Adjustment::Published => {
                // One share for all trials leaves each arm's mean crude.
                let share = cohort.mean(&treated.iter().map(|&arm| arm.into()).collect::<Vec<_>>());
                let arm_share = |row: usize| if treated[row] { share } else { 1. - share };
                (0..cohort.len()).map(|row| cohort.weight(row) / arm_share(row)).collect()
            }
            _ => cohort.allocation_weights()?,
        };
        let robust = match adjustment {
            Adjustment::DoublyRobust(scores) => Some(scores.clone()),
            _ => None,
        };
        Ok(Self { cohort: cohort.clone(), treated, weights, robust, units })
    }

    /// The average benefit, in the outcome's unit, with the test of no effect.
    ///
    /// With several trials it is the mean of their benefits, weighted by their sizes, and the interval
    /// is stratified. That is Newcombe's interval for a binary outcome, and Welch's otherwise.
    pub fn average(&self) -> Estimate {
        self.benefit_estimate(&self.contrast(&self.rows_where(|_| true)))
    }

    pub(super) fn rows_where(&self, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.cohort.len()).filter(|&row| keep(row)).collect()
    }

    pub(super) fn binary(&self) -> bool {
        self.cohort.outcome().binary
    }

    /// The row, weight and outcome of each of `rows` that is in `arm`.
    fn in_arm(&self, rows: &[usize], arm: bool) -> impl Iterator<Item = (usize, f64, f64)> {
        let rows = rows.iter().filter(move |&&row| self.treated[row] == arm);
        rows.map(|&row| (row, self.weights[row], self.cohort.y()[row]))
    }

    pub(super) fn contrast(&self, rows: &[usize]) -> Contrast {
        let [control, treated] = [false, true].map(|arm| match self.binary() {
            true => self.units.rate(self.in_arm(rows, arm)),
            false => self.units.mean(self.in_arm(rows, arm)),
        });
        let benefit = control.as_ref().zip(treated.as_ref()).and_then(|(control, treated)| {
            if let Some(scores) = &self.robust {
                let terms = rows.iter().map(|&row| (row, self.cohort.weight(row), scores[row]));
                return self.units.mean(terms).map(|mean| mean.influence);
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
        let codes = self.cohort.groups()?.codes();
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
                (Ok(benefit), Some(control), Some(treated))
                    if self.binary() && self.robust.is_none() =>
                {
                    (benefit, control, treated)
                }
                (Ok(benefit), ..) => return benefit.tested(),
            };
        let (variance, value) = (benefit.variance(), benefit.value);
        let apart = control.influence.variance() + treated.influence.variance();
        let scale = if variance > 1e-9 * apart { (variance / apart).sqrt() } else { 1. };
        let (control, treated) = (Proportion::of(control).reach(), Proportion::of(treated).reach());
        let (down, up) = (scale * treated.0.hypot(control.1), scale * treated.1.hypot(control.0));
        let (down, up) = if self.cohort.outcome().sign() > 0. { (down, up) } else { (up, down) };
        let towards_zero = if value > 0. { down } else { up };
        Estimate::between(value, (value - down).max(-1.), (value + up).min(1.))
            .with_se(if variance > 0. { variance.sqrt() } else { down.midpoint(up) / Z_95 })
            .with_p(two_sided_p(Z_95 * value / towards_zero))
    }
}

impl Adjustment {
    fn robust(cohort: &Cohort, scores: &[f64]) -> Result<Self> {
        let checked = hte_core::Scored::new(cohort, scores.to_vec(), None);
        let checked = checked.map_err(|error| error.within("doubly robust scores"))?;
        Ok(Self::DoublyRobust(Arc::new(checked.scores)))
    }
}

impl Evaluation<Benefit> {
    /// Judges as Smit et al. do: no allocation weights, ranks [pooled](Self::pooled) over folds, and
    /// tied scores wholly at or below a percentile of the AUC-benefit.
    pub fn published(mut self) -> Self {
        self.adjustment = Adjustment::Published;
        self.pooled()
    }

    /// Makes every observed benefit a mean of doubly robust `scores`, one per row with the benefit's
    /// sign. `ArmMeans::scores` of `hte-causal` makes them from cross-fitted outcomes under each arm.
    pub fn doubly_robust(mut self, scores: &[f64]) -> Result<Self> {
        self.adjustment = Adjustment::robust(self.cohort(), scores)?;
        Ok(self)
    }

    pub(super) fn is_doubly_robust(&self) -> bool {
        matches!(self.adjustment, Adjustment::DoublyRobust(_))
    }

    /// The cohort's rate of good outcomes, if the outcome is binary.
    pub(super) fn good_rate(&self) -> Option<f64> {
        let (cohort, outcome) = (self.cohort(), self.cohort().outcome());
        outcome.binary.then(|| 0.5 + outcome.sign() * (cohort.mean(cohort.y()) - 0.5))
    }

    /// The arms under this evaluation's adjustment.
    pub fn arms(&self) -> Result<Arms> {
        Arms::adjusted(self.cohort(), &self.adjustment, self.units().clone())
    }
}
