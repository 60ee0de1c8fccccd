//! A linear predictor of the log hazard, with as much of the baseline as the horizon needs.

use hte_core::{
    Error, Frame, Linear, Load, Loader, Mean, Model, Names, PatientRows, Result, Saved,
};
use hte_solve::BaselineHazard;
use serde::{Deserialize, Serialize};

/// A Cox model that predicts the risk at a horizon, or the mean time without the event up to it.
///
/// It has no [`linear`](Model::linear) form, because that is read as log odds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CoxModel {
    /// The log of a patient's hazard over the baseline hazard.
    pub predictor: Linear,
    baseline: Baseline,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Baseline {
    /// The cumulative hazard at the horizon.
    Risk(f64),
    /// Consecutive periods, up to the horizon.
    RestrictedMean(Vec<Period>),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Period {
    length: f64,
    /// Minus the log of the mean baseline survival in the period.
    hazard: f64,
}

impl CoxModel {
    /// Predicts the risk 1 − exp(−`hazard` × exp(`predictor`)).
    pub(crate) fn risk(predictor: Linear, hazard: f64) -> Self {
        Self { predictor, baseline: Baseline::Risk(hazard) }
    }

    /// Predicts the area under the survival curve, over periods with these `ends`.
    pub(super) fn restricted_mean(
        predictor: Linear,
        baseline: &BaselineHazard,
        ends: &[f64],
    ) -> Self {
        let mut steps = baseline.times.iter().zip(&baseline.cumulative).peekable();
        let (mut now, mut survival, mut periods) = (0., 1., Vec::new());
        for &end in ends {
            let (length, mut area) = (end - now, 0.);
            while let Some((&time, hazard)) = steps.next_if(|&(&time, _)| time < end) {
                area += (time - now) * survival;
                (now, survival) = (time, (-hazard).exp());
            }
            area += (end - now) * survival;
            now = end;
            let hazard = (area / length).clamp(f64::MIN_POSITIVE, 1.).ln().abs();
            periods.push(Period { length, hazard });
        }
        Self { predictor, baseline: Baseline::RestrictedMean(periods) }
    }
}

impl Baseline {
    fn outcome(&self, log_hazard_ratio: f64) -> f64 {
        // A finite ratio keeps a baseline hazard of 0 at 0.
        let ratio = log_hazard_ratio.exp().clamp(0., f64::MAX);
        match self {
            Self::Risk(hazard) => -(-hazard * ratio).exp_m1(),
            Self::RestrictedMean(periods) => {
                periods.iter().map(|period| period.length * (-period.hazard * ratio).exp()).sum()
            }
        }
    }

    fn is_possible(&self) -> bool {
        match self {
            Self::Risk(hazard) => *hazard >= 0.,
            Self::RestrictedMean(periods) => {
                periods.iter().all(|period| period.length >= 0. && period.hazard >= 0.)
            }
        }
    }
}

impl Model for CoxModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let predictors = self.predictor.evaluate(covariates)?;
        Ok(Mean(predictors.into_iter().map(|own| self.baseline.outcome(own)).collect()))
    }

    fn columns(&self) -> Names {
        self.predictor.columns()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for CoxModel {
    const KIND: &'static str = "cox";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        if !model.baseline.is_possible() {
            return Err(Error::Malformed("the baseline of the Cox model is negative".into()));
        }
        Ok(model)
    }
}
