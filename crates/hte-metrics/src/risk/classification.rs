//! A risk cut at a threshold, as a test for the event.

use hte_core::{Estimate, Mean, Result, require};
use serde::{Deserialize, Serialize};

use super::at_least;
use crate::Evaluation;
use crate::influence::{Influence, Range};

/// How well "the score is at or above the threshold" tells who has the event.
///
/// Proportions have Clopper–Pearson intervals, on the effective sample size under weights or clusters.
/// Kappa and F1 have delta-method intervals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classification {
    /// The least score that is positive.
    pub threshold: f64,
    /// The positive rows with the event.
    pub true_positives: usize,
    /// The positive rows without it.
    pub false_positives: usize,
    /// The negative rows without the event.
    pub true_negatives: usize,
    /// The negative rows with it.
    pub false_negatives: usize,
    /// The share of all patients who are classed rightly.
    pub accuracy: Estimate,
    /// The share of patients with the event who are positive.
    pub sensitivity: Estimate,
    /// The share of patients without the event who are negative.
    pub specificity: Estimate,
    /// The positive predictive value: the share of positive patients who have the event.
    pub ppv: Estimate,
    /// The negative predictive value: the share of negative patients who do not.
    pub npv: Estimate,
    /// Cohen's kappa: accuracy beyond chance, as a share of the most that it could be.
    pub kappa: Estimate,
    /// The harmonic mean of sensitivity and positive predictive value.
    pub f1: Estimate,
}

impl Evaluation<Mean> {
    /// Classes patients at or above `threshold` as positive. Any score will do, not only a probability.
    pub fn classification(&self, threshold: f64) -> Result<Classification> {
        self.require_binary("classification")?;
        require(threshold.is_finite(), "the threshold", "finite", threshold)?;
        let positive = |row: usize| self.scores()[row] >= threshold;
        let event = |row: usize| self.cohort().y()[row] == 1.;
        let rows = || 0..self.cohort().len();
        let right = |row| positive(row) == event(row);
        let count = |cell| rows().filter(|&row| (positive(row), event(row)) == cell).count();
        let [kappa, f1] = self.agreement(positive, event).map(|figure| match figure {
            Some(figure) if figure.value.is_finite() => figure.estimate(),
            _ => Estimate::undefined("every patient has the same class and outcome"),
        });
        Ok(Classification {
            threshold,
            true_positives: count((true, true)),
            false_positives: count((true, false)),
            true_negatives: count((false, false)),
            false_negatives: count((false, true)),
            accuracy: self.share(rows(), right),
            sensitivity: self.share(rows().filter(|&row| event(row)), right),
            specificity: self.share(rows().filter(|&row| !event(row)), right),
            ppv: self.share(rows().filter(|&row| positive(row)), right),
            npv: self.share(rows().filter(|&row| !positive(row)), right),
            kappa,
            f1,
        })
    }

    /// Kappa and F1. Each is a function of the shares that are positive, have the event, and both.
    fn agreement(
        &self,
        positive: impl Fn(usize) -> bool,
        event: impl Fn(usize) -> bool,
    ) -> [Option<Influence>; 2] {
        let both = self.average(|row| (positive(row) && event(row)).into());
        let margins =
            self.average(|row| positive(row).into()).zip(self.average(|row| event(row).into()));
        let Some((both, (positive, event))) = both.zip(margins) else { return [None, None] };
        let (a, b) = (positive.value, event.value);
        let beyond_chance =
            Influence::combine(both.value - a * b, [(1., &both), (-b, &positive), (-a, &event)]);
        let room =
            Influence::combine(a.midpoint(b) - a * b, [(0.5 - b, &positive), (0.5 - a, &event)]);
        let margin = Influence::combine(a.midpoint(b), [(0.5, &positive), (0.5, &event)]);
        // One misclassified patient in n takes 1 / 2n from a perfect numerator, and a patient who is
        // rightly positive adds 1 / n to one of 0.
        let ratio = |numerator: &Influence, denominator: &Influence, least: f64| {
            let ratio = numerator.over(denominator);
            let step = if ratio.value > 0.5 { 0.5 } else { 1. };
            at_least(ratio, || step * self.unseen_share() / denominator.value)
                .within(Range::Between(least, 1.))
        };
        [Some(ratio(&beyond_chance, &room, -1.)), Some(ratio(&both, &margin, 0.))]
    }
}
