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
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    /// Whether benefits are differences in risk, and so between −1 and 1.
    binary: bool,
    parts: Vec<(f64, Scale)>,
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
        Self { state: State { binary: cohort.outcome().binary, parts }, models }
    }
}

impl Model for Blend {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let mut benefits = vec![0.; covariates.len()];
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
        distinct_names(
            self.models.iter().flat_map(Model::columns).chain(relative.then(|| PROGNOSIS.into())),
        )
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
        let (state, models): (State, _) = (saved.state()?, loader.load_parts(saved)?);
        saved
            .ensure(state.parts.len() == models.len(), "its weights and parts differ in number")?;
        Ok(Self { state, models })
    }
}
