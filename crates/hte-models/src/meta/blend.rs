//! Benefit as a weighted sum of regressions.

use hte_core::{
    AnyModel, Benefit, Cohort, Estimate, Frame, Linear, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved, distinct_names, gather,
};
use hte_metrics::Scale;
use hte_solve::expit;
use serde::{Deserialize, Serialize};

use super::added::PROGNOSIS;
use super::doubt::Doubt;
use super::timed::TimedModel;
use crate::CausalForestModel;
use crate::effect::{possible_benefits, possible_interval};

/// A part's own variance counts so many times, since its terms only come near the true shape.
const OVERDISPERSION: f64 = 1.5;

/// A weighted sum of models of the benefit.
///
/// A part on the relative scale predicts, to first order, a log odds ratio. It is multiplied by
/// m(1 − m), where m is the patient's risk, which [`WithPrognosis`](super::WithPrognosis) supplies.
#[derive(Clone)]
pub(crate) struct Blend {
    state: State,
    models: Vec<AnyModel<Mean>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    /// Whether benefits are differences in risk, and so between −1 and 1.
    binary: bool,
    parts: Vec<(f64, Scale)>,
    /// For a continuous outcome, the largest benefit or harm that is predicted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    largest: Option<f64>,
    /// Without it there are no intervals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    doubt: Option<Doubt>,
}

/// For each row, the factor that turns an effect on `scale` into a benefit.
pub(super) fn multipliers(scale: Scale, covariates: &Frame) -> Result<Vec<f64>> {
    Ok(match scale {
        Scale::Absolute => vec![1.; covariates.len()],
        Scale::Relative => {
            covariates.complete(PROGNOSIS)?.iter().map(|&eta| expit(eta) * expit(-eta)).collect()
        }
    })
}

/// The benefits that `effects` on `scale` amount to.
pub(super) fn as_benefits(effects: &[f64], scale: Scale, covariates: &Frame) -> Result<Vec<f64>> {
    Ok(effects
        .iter()
        .zip(multipliers(scale, covariates)?)
        .map(|(effect, by)| effect * by)
        .collect())
}

/// The outcome's range, which no benefit can exceed, rounded up so that it shows nobody's value.
fn span_of_outcome(cohort: &Cohort) -> Option<f64> {
    let extreme = |of: fn(f64, f64) -> f64| cohort.y().iter().copied().reduce(of);
    let span = extreme(f64::max)? - extreme(f64::min)?;
    Some(span.log2().ceil().exp2()).filter(|span| span.is_finite())
}

impl Blend {
    pub(super) fn new(
        cohort: &Cohort,
        parts: impl IntoIterator<Item = ((f64, Scale), AnyModel<Mean>)>,
    ) -> Self {
        let (parts, models) = parts.into_iter().unzip();
        let binary = cohort.outcome().binary;
        let largest = span_of_outcome(cohort).filter(|_| !binary);
        Self { state: State { binary, parts, largest, doubt: None }, models }
    }

    pub(super) fn alone(cohort: &Cohort, scale: Scale, model: AnyModel<Mean>) -> Self {
        Self::new(cohort, [((1., scale), model)])
    }

    /// Gives it intervals.
    pub(super) fn with_doubt(mut self, doubt: Doubt) -> Self {
        self.state.doubt = Some(doubt);
        self
    }
}

impl Blend {
    fn average(&self, covariates: &Frame) -> Result<Vec<f64>> {
        let mut benefits = vec![0.; covariates.len()];
        for (&(weight, scale), model) in self.state.parts.iter().zip(&self.models) {
            let part = as_benefits(&model.predict(covariates)?, scale, covariates)?;
            benefits.iter_mut().zip(part).for_each(|(sum, benefit)| *sum += weight * benefit);
        }
        Ok(benefits)
    }

    /// Each row's variance about its one of `benefits`, as that of a mixture: the parts' own, and their
    /// spread.
    fn variances(&self, covariates: &Frame, benefits: &[f64]) -> Result<Vec<f64>> {
        let mut variances = vec![0.; covariates.len()];
        for (&(weight, scale), model) in self.state.parts.iter().zip(&self.models) {
            let (effects, intervals) = (model.predict(covariates)?, model.intervals(covariates)?);
            for (row, by) in multipliers(scale, covariates)?.into_iter().enumerate() {
                let se = intervals.as_ref().and_then(|own| own[row].se()).unwrap_or(0.);
                let apart = by * effects[row] - benefits[row];
                variances[row] += weight * (OVERDISPERSION * (by * se).powi(2) + apart * apart);
            }
        }
        Ok(variances)
    }

    /// Moves each benefit that lies far outside the `usual` ones towards them, by its standard error.
    /// Far out in a long tail, a mean may rest on a few draws that the others do not support.
    fn pull_in(
        &self,
        covariates: &Frame,
        benefits: &mut [f64],
        [low, high]: [f64; 2],
    ) -> Result<()> {
        let is_far = |&row: &usize| benefits[row] < low || benefits[row] > high;
        let far: Vec<usize> = (0..benefits.len()).filter(is_far).collect();
        if far.is_empty() {
            return Ok(());
        }
        let variances = self.variances(&covariates.subset(&far), &gather(benefits, &far))?;
        for (row, variance) in far.into_iter().zip(variances) {
            let (benefit, se) = (benefits[row], variance.sqrt());
            benefits[row] =
                if benefit > high { high.max(benefit - se) } else { low.min(benefit + se) };
        }
        Ok(())
    }
}

impl Model for Blend {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let mut benefits = self.average(covariates)?;
        if let Some(doubt) = &self.state.doubt {
            self.pull_in(covariates, &mut benefits, doubt.usual())?;
        }
        if let Some(largest) = self.state.largest {
            benefits.iter_mut().for_each(|benefit| *benefit = benefit.min(largest).max(-largest));
        }
        Ok(possible_benefits(benefits, self.state.binary))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let Some(doubt) = &self.state.doubt else { return Ok(None) };
        let benefits = self.predict(covariates)?;
        let variances =
            self.variances(covariates, &benefits)?.into_iter().zip(doubt.variances(covariates)?);
        let interval = |(&benefit, (fitted, unseen)): (&f64, (f64, f64))| {
            possible_interval(benefit, (fitted + unseen).sqrt(), self.state.binary)
        };
        Ok(Some(benefits.iter().zip(variances).map(interval).collect()))
    }

    fn columns(&self) -> Names {
        let relative = self.state.parts.iter().any(|&(_, scale)| scale == Scale::Relative);
        let doubted = self.state.doubt.iter().flat_map(Doubt::columns);
        let read = self.models.iter().flat_map(Model::columns).chain(doubted);
        distinct_names(read.chain(relative.then(|| PROGNOSIS.into())))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self.models.iter().map(|model| model.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &self.state)?.with_parts(parts))
    }

    fn linear(&self) -> Option<Linear> {
        let [(weight, Scale::Absolute)] = self.state.parts[..] else { return None };
        Some(self.models[0].linear()?.scaled(weight))
    }
}

impl Load for Blend {
    const KIND: &'static str = "blend";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let state: State = saved.state()?;
        saved.ensure(state.parts.len() == saved.parts().len(), "not every part has one weight")?;
        Ok(Self {
            state,
            models: loader.clone().with::<ForestPart>().with::<TimedModel>().load_parts(saved)?,
        })
    }
}

/// A causal forest as a part: its benefit is the mean of the R-learner's score.
pub(super) struct ForestPart(pub CausalForestModel);

impl Model for ForestPart {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(self.0.predict(covariates)?.0))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        Model::intervals(&self.0, covariates)
    }

    fn columns(&self) -> Names {
        self.0.columns()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        self.0.save(rows)
    }
}

impl Load for ForestPart {
    const KIND: &'static str = CausalForestModel::KIND;

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        CausalForestModel::load(saved, loader).map(Self)
    }
}
