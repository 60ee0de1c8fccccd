//! The baseline hazard of a fitted model, and its likelihood on any data.

use std::collections::BTreeMap;
use std::sync::Arc;

use hte_core::{Error, Result};

use super::{CoxProblem, PartialLikelihood, RiskSets};
use crate::Coefficients;

/// The cumulative hazard of a patient whose linear predictor is 0, in one stratum.
///
/// It is Breslow's estimate, with Efron's correction if the problem has Efron's ties.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct BaselineHazard {
    /// The distinct times of the events, in order.
    pub times: Vec<f64>,
    /// The cumulative hazard from each of the times until the next.
    pub cumulative: Vec<f64>,
}

impl BaselineHazard {
    /// The cumulative hazard at `time`. It stays level after the last event.
    pub fn at(&self, time: f64) -> f64 {
        let passed = self.times.partition_point(|&event| event <= time);
        self.cumulative[..passed].last().copied().unwrap_or(0.)
    }

    /// The chance of no event until `time`, at a linear `predictor`.
    pub fn survival(&self, time: f64, predictor: f64) -> f64 {
        (-(self.at(time).ln() + predictor).exp()).exp()
    }
}

/// The baseline hazard of each stratum, by its label. Without strata the one label is 0.
pub type Baselines = BTreeMap<usize, BaselineHazard>;

impl CoxProblem<'_> {
    /// The baseline hazards under `coefficients`.
    pub fn baseline(&self, coefficients: &Coefficients) -> Result<Baselines> {
        self.with_problem(|_, risk_sets| self.hazards(risk_sets, coefficients))
    }

    /// The [`baseline`](Self::baseline) under each fit of a `path`, for which the times are sorted once.
    pub fn baselines(&self, path: &[Coefficients]) -> Result<Vec<Baselines>> {
        self.with_problem(|_, risk_sets| {
            path.iter().map(|fit| self.hazards(risk_sets, fit)).collect()
        })
    }

    fn hazards(&self, risk_sets: &Arc<RiskSets>, coefficients: &Coefficients) -> Result<Baselines> {
        let (likelihood, _) = self.evaluate(risk_sets, coefficients)?;
        let mut strata = Baselines::new();
        for &label in self.strata.unwrap_or(&[0]) {
            strata.entry(label).or_default();
        }
        for (set, fit) in risk_sets.sets.iter().zip(&likelihood.fits).rev() {
            let baseline = strata.entry(set.stratum).or_default();
            let before = baseline.cumulative.last().copied().unwrap_or(0.);
            baseline.cumulative.push(before + fit.survivor_hazard * (-fit.level).exp());
            baseline.times.push(set.time);
        }
        Ok(strata)
    }

    /// The log partial likelihood of these data under `coefficients`, which may come from others.
    pub fn log_likelihood(&self, coefficients: &Coefficients) -> Result<f64> {
        self.with_problem(|_, risk_sets| {
            let (_, loss) = self.evaluate(risk_sets, coefficients)?;
            Ok(if risk_sets.sets.is_empty() { 0. } else { risk_sets.log_likelihood(loss) })
        })
    }

    fn evaluate(
        &self,
        risk_sets: &Arc<RiskSets>,
        coefficients: &Coefficients,
    ) -> Result<(PartialLikelihood, f64)> {
        let mut predictors = coefficients.predictor(self.x)?.to_vec();
        for (predictor, offset) in predictors.iter_mut().zip(self.offset.unwrap_or_default()) {
            *predictor += offset;
        }
        if let Some(row) = predictors.iter().position(|predictor| !predictor.is_finite()) {
            return Err(Error::Mismatch(format!("row {}: the predictor is not finite", row + 1)));
        }
        let mut likelihood = PartialLikelihood::new(risk_sets);
        let loss = likelihood.respond(&mut predictors);
        Ok((likelihood, loss))
    }
}
