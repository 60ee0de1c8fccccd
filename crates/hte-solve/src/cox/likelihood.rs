//! The partial likelihood and its derivative by each row's predictor, in two sweeps over time.

use std::sync::Arc;

use super::RiskSets;
use crate::kernel::{Real, exp_all};

/// The loss of a Cox regression, and what its latest evaluation found.
pub(crate) struct PartialLikelihood {
    pub(super) risk_sets: Arc<RiskSets>,
    /// For each row in order, weight × exp(predictor − the level of the first set that holds it).
    pub(super) risks: Vec<f64>,
    /// For each row in order, weight × its cumulative hazard.
    pub(super) expected: Vec<f64>,
    pub(super) fits: Vec<SetFit>,
}

/// The sums of one risk set. They are relative to its own largest risk, so none can overflow.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct SetFit {
    /// The largest predictor in the set.
    pub level: f64,
    /// The factor that brings sums of the set before to this level, or 0 across strata.
    pub carry: f64,
    /// The total risk of those who survive this time, and of those who do not.
    pub survivors: f64,
    pub events: f64,
    /// The hazard that this time adds per unit of risk, for a survivor and for an event.
    pub survivor_hazard: f64,
    pub event_hazard: f64,
}

impl PartialLikelihood {
    pub(crate) fn new(risk_sets: &Arc<RiskSets>) -> Self {
        let per_row = || vec![0.; risk_sets.rows.len()];
        let fits = vec![SetFit::default(); risk_sets.sets.len()];
        Self { risk_sets: risk_sets.clone(), risks: per_row(), expected: per_row(), fits }
    }

    /// Turns each row's predictor into weight × (cumulative hazard − status), which is the
    /// derivative of the loss. Returns the mean loss above that of a perfect fit.
    pub(crate) fn respond<T: Real>(&mut self, predictors: &mut [T]) -> f64 {
        let of_events = self.relative_risks(predictors);
        let of_sets = self.sum_risk_sets();
        self.residuals(predictors);
        (of_sets - of_events - self.risk_sets.saturated).clamp(0., f64::INFINITY)
    }

    /// Finds the levels and the risks. Returns the weighted sum of the events' log risks.
    fn relative_risks<T: Real>(&mut self, predictors: &[T]) -> f64 {
        let RiskSets { rows, weights, sets, .. } = &*self.risk_sets;
        let risks = &mut self.risks[..];
        risks.iter_mut().zip(rows).for_each(|(risk, &row)| *risk = predictors[row].into());
        let (mut level, mut sum) = (f64::NEG_INFINITY, 0.);
        for (set, fit) in sets.iter().zip(&mut self.fits) {
            let before = if set.is_last { f64::NEG_INFINITY } else { level };
            let joining = &mut risks[set.censored.start..set.events.end];
            level = joining.iter().fold(before, |a, &b| if b > a { b } else { a });
            joining.iter_mut().for_each(|risk| *risk -= level);
            fit.level = level;
            fit.carry = if level == before { 1. } else { (before - level).exp() };
            sum += set.events.clone().map(|at| weights[at] * risks[at]).sum::<f64>();
        }
        exp_all(risks);
        risks.iter_mut().zip(weights).for_each(|(risk, weight)| *risk *= weight);
        sum
    }

    /// Finds the hazards. Returns the weighted sum of the logs of the sets' total risks.
    fn sum_risk_sets(&mut self) -> f64 {
        let (mut at_risk, mut sum) = (0., 0.);
        for (set, fit) in self.risk_sets.sets.iter().zip(&mut self.fits) {
            let censored: f64 = self.risks[set.censored.clone()].iter().sum();
            fit.survivors = at_risk * fit.carry + censored;
            fit.events = self.risks[set.events.clone()].iter().sum();
            at_risk = fit.survivors + fit.events;
            (fit.survivor_hazard, fit.event_hazard) = (0., 0.);
            for share in set.remaining() {
                let total = fit.survivors + share * fit.events;
                let hazard = set.part_weight / total;
                fit.survivor_hazard += hazard;
                fit.event_hazard += share * hazard;
                sum += set.part_weight * total.ln();
            }
        }
        sum
    }

    fn residuals<T: Real>(&mut self, residuals: &mut [T]) {
        let RiskSets { rows, weights, sets, .. } = &*self.risk_sets;
        residuals.fill(T::of(0.));
        let mut hazard = 0.;
        for (set, fit) in sets.iter().zip(&self.fits).rev() {
            for at in set.events.clone() {
                self.expected[at] = self.risks[at] * (hazard + fit.event_hazard);
                residuals[rows[at]] = T::of(self.expected[at] - weights[at]);
            }
            hazard += fit.survivor_hazard;
            for at in set.censored.clone() {
                self.expected[at] = self.risks[at] * hazard;
                residuals[rows[at]] = T::of(self.expected[at]);
            }
            hazard *= fit.carry;
        }
    }
}
