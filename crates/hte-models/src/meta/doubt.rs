//! The doubt about a patient's benefit that no fitted model shows.

use hte_causal::ArmMeans;
use hte_core::{Cohort, Frame, Names, Result};
use hte_solve::{Moments, expit};
use serde::{Deserialize, Serialize};

use super::added::{PROGNOSIS, PROPENSITY};

/// The departure's prior variance is that of the predictions, and this share of the noise's.
const SHARE_OF_NOISE: f64 = 0.25;
/// It is as uncertain as so many further weights would be.
const FURTHER_WEIGHTS: f64 = 2.;

/// Allows for modifiers that are too slight to be found, or lie where one arm has no patients.
///
/// Such a departure from the model has a normal prior. The data narrow it as they would a few further
/// weights, fitted in patients who all had this one's propensity. So the doubt is small where the
/// arms overlap, and grows to that of the prior where they do not.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Doubt {
    /// The mean of the predictions.
    mean: f64,
    /// The variance of the departure before any data.
    prior: f64,
    /// The variance of the average benefit, if the arms were of equal size everywhere.
    sampling: f64,
    /// The share of the patients who were treated, unless it depends on the [`PROPENSITY`].
    share: Option<f64>,
    /// The mean of risk × (1 − risk), if each patient's own is known from the [`PROGNOSIS`].
    risk_variance: Option<f64>,
}

impl Doubt {
    /// For a model of `cohort` that predicts these `benefits`, where `means` fit its outcome.
    pub(crate) fn new(cohort: &Cohort, means: &ArmMeans, benefits: &[f64]) -> Result<Self> {
        let (treated, covariates) = (cohort.treated()?, cohort.covariates());
        let (units, count) = cohort.units();
        let (mut by_unit, mut by_row) = (vec![0.; count], 0.);
        for (row, &arm) in treated.iter().enumerate() {
            let error = cohort.y()[row] - if arm { means.treated[row] } else { means.control[row] };
            by_unit[units[row]] += cohort.weight(row) * error * if arm { 1. } else { -1. };
            by_row += (cohort.weight(row) * error).powi(2);
        }
        let rows = cohort.len() as f64;
        let noise = by_unit.iter().map(|sum| sum * sum).sum::<f64>().max(by_row) / rows;

        let spread = Moments::of(benefits, cohort.weights()).map_or(0., |benefits| benefits.sd);
        let share = cohort.mean(&Vec::from_iter(treated.iter().map(|&arm| f64::from(arm))));
        let by_risk = cohort.outcome().binary && covariates.has(PROGNOSIS);
        Ok(Self {
            mean: cohort.mean(benefits),
            prior: spread * spread + SHARE_OF_NOISE * noise,
            sampling: 4. * noise / rows,
            share: (!covariates.has(PROPENSITY)).then_some(share),
            risk_variance: by_risk
                .then(|| risk_variances(covariates))
                .transpose()?
                .map(|own| cohort.mean(&own)),
        })
    }

    /// The range in which all but the most unusual patients' benefits lie.
    pub(super) fn usual(&self) -> [f64; 2] {
        [-4., 4.].map(|deviations| self.mean + deviations * self.prior.sqrt())
    }

    pub(super) fn columns(&self) -> Names {
        let names =
            [self.share.is_none().then_some(PROPENSITY), self.risk_variance.map(|_| PROGNOSIS)];
        names.into_iter().flatten().map(String::from).collect()
    }

    /// Each row's variance.
    pub(super) fn variances(&self, covariates: &Frame) -> Result<Vec<f64>> {
        let mixing = match self.share {
            Some(share) => vec![share * (1. - share); covariates.len()],
            None => covariates.complete(PROPENSITY)?.iter().map(|e| e * (1. - e)).collect(),
        };
        let noise = match self.risk_variance {
            // A risk that is thought tiny is itself in doubt, so the mean variance has a quarter of the say.
            Some(mean) => {
                risk_variances(covariates)?.iter().map(|own| (1. + 3. * own / mean) / 4.).collect()
            }
            None => vec![1.; covariates.len()],
        };
        let variance = |(mixing, noise): (f64, f64)| {
            let from_data = FURTHER_WEIGHTS * self.sampling * noise / (4. * mixing);
            (self.prior.recip() + from_data.recip()).recip()
        };
        Ok(mixing.into_iter().zip(noise).map(variance).collect())
    }
}

/// Each row's risk × (1 − risk).
fn risk_variances(covariates: &Frame) -> Result<Vec<f64>> {
    Ok(covariates.complete(PROGNOSIS)?.iter().map(|&odds| expit(odds) * expit(-odds)).collect())
}
