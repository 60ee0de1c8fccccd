//! Benefit as a weighted sum of regressions.

use hte_core::{
    AnyModel, Benefit, Cohort, Frame, Linear, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, distinct_names,
};
use hte_metrics::Scale;
use hte_solve::expit;
use serde::{Deserialize, Serialize};

use super::nuisance::PROGNOSIS;

/// A weighted sum of models of the benefit.
///
/// A part on the relative scale predicts, to first order, a log odds ratio. It is multiplied by
/// m(1 − m), where m is the patient's risk, which [`WithPrognosis`](super::WithPrognosis) supplies.
#[derive(Clone)]
pub struct Blend {
    state: State,
    models: Vec<AnyModel<Mean>>,
    /// The last part, if it is an effect model rather than a regression.
    effect: Option<AnyModel<Benefit>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    /// Whether benefits are differences in risk, and so between −1 and 1.
    binary: bool,
    parts: Vec<(f64, Scale)>,
    effect_weight: Option<f64>,
}

/// What turns an effect on `scale` into a benefit, for each row.
pub(super) fn multipliers(scale: Scale, covariates: &Frame) -> Result<Vec<f64>> {
    Ok(match scale {
        Scale::Absolute => vec![1.; covariates.len()],
        Scale::Relative => {
            covariates.complete(PROGNOSIS)?.iter().map(|&eta| expit(eta) * expit(-eta)).collect()
        }
    })
}

impl Blend {
    pub(super) fn new(
        cohort: &Cohort,
        parts: impl IntoIterator<Item = ((f64, Scale), AnyModel<Mean>)>,
    ) -> Self {
        let (parts, models) = parts.into_iter().unzip();
        Self {
            state: State { binary: cohort.outcome().binary, parts, effect_weight: None },
            models,
            effect: None,
        }
    }

    pub(super) fn with_effect(self, weight: f64, effect: AnyModel<Benefit>) -> Self {
        Self {
            state: State { effect_weight: Some(weight), ..self.state },
            effect: Some(effect),
            ..self
        }
    }
}

impl Model for Blend {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let mut benefits = match self.effect.as_ref().zip(self.state.effect_weight) {
            Some((effect, weight)) => {
                effect.predict(covariates)?.iter().map(|benefit| weight * benefit).collect()
            }
            None => vec![0.; covariates.len()],
        };
        for (&(weight, scale), model) in self.state.parts.iter().zip(&self.models) {
            let effects =
                model.predict(covariates)?.0.into_iter().zip(multipliers(scale, covariates)?);
            benefits
                .iter_mut()
                .zip(effects)
                .for_each(|(sum, (effect, multiplier))| *sum += weight * effect * multiplier);
        }
        if self.state.binary {
            benefits.iter_mut().for_each(|benefit| *benefit = benefit.clamp(-1., 1.));
        }
        Ok(Benefit(benefits))
    }

    fn columns(&self) -> Names {
        let relative = self.state.parts.iter().any(|&(_, scale)| scale == Scale::Relative);
        let read = self
            .models
            .iter()
            .flat_map(Model::columns)
            .chain(self.effect.iter().flat_map(Model::columns));
        distinct_names(read.chain(relative.then(|| PROGNOSIS.into())))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self
            .models
            .iter()
            .map(|model| model.save(rows))
            .chain(self.effect.iter().map(|effect| effect.save(rows)))
            .collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &self.state)?.with_parts(parts))
    }

    fn linear(&self) -> Option<Linear> {
        let (&[(weight, Scale::Absolute)], None) = (&self.state.parts[..], &self.effect) else {
            return None;
        };
        Some(self.models[0].linear()?.scaled(weight))
    }
}

impl Load for Blend {
    const KIND: &'static str = "blend";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let state: State = saved.state()?;
        let count = state.parts.len();
        let models = (0..count).map(|at| loader.load(saved.part(at)?)).collect::<Result<_>>()?;
        let effect = state.effect_weight.map(|_| loader.load(saved.part(count)?)).transpose()?;
        Ok(Self { state, models, effect })
    }
}
