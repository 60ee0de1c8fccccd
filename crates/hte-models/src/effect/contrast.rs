//! Benefit as the difference between two linear models.

use hte_core::{
    Benefit, Frame, Linear, Load, Loader, Model, Names, PatientRows, Result, Saved, distinct_names,
};
use hte_solve::Family;
use serde::{Deserialize, Serialize};

/// The numbers that stand for control and treatment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coding {
    /// 0 and 1.
    ZeroOne,
    /// −1 and 1.
    PlusMinus,
}

impl Coding {
    pub(crate) fn of(self, treated: bool) -> f64 {
        match (self, treated) {
            (_, true) => 1.,
            (Self::ZeroOne, false) => 0.,
            (Self::PlusMinus, false) => -1.,
        }
    }
}

/// A model of the outcome whose predictor is `main + T · modifier`, with T the coded treatment.
///
/// It predicts the difference between the two arms' means, as a benefit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contrast {
    /// The link.
    pub family: Family,
    /// The part of the predictor that both arms share.
    pub main: Linear,
    /// The part that is multiplied by the treatment. Its intercept is the treatment's own weight.
    pub modifier: Linear,
    /// How the treatment is coded.
    pub coding: Coding,
    /// −1 for an adverse outcome and 1 for a desirable one.
    pub sign: f64,
}

impl Contrast {
    /// Whether it predicts a benefit of exactly 0 for everyone.
    pub(crate) fn is_empty(&self) -> bool {
        self.modifier.intercept == 0. && self.modifier.terms.is_empty()
    }

    /// The value of the [linear score](Model::linear) at which the predicted benefit is `benefit`, if
    /// that is the same for all patients.
    pub fn score_at(&self, benefit: f64) -> Option<f64> {
        let symmetric = self.coding == Coding::PlusMinus && self.main == Linear::default();
        match self.family {
            Family::Logistic if benefit != 0. => {
                (symmetric && benefit.abs() < 1.).then(|| 4. * benefit.atanh())
            }
            _ => Some(benefit),
        }
    }
}

impl Model for Contrast {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let (main, modifier) =
            (self.main.evaluate(covariates)?, self.modifier.evaluate(covariates)?);
        let (control, mean) = (self.coding.of(false), |eta| self.family.mean(eta));
        // Adding zero turns −0 into 0.
        let benefit =
            |(main, s): (f64, f64)| self.sign * (mean(main + s) - mean(main + control * s)) + 0.;
        Ok(Benefit(main.into_iter().zip(modifier).map(benefit).collect()))
    }

    fn columns(&self) -> Names {
        distinct_names([self.modifier.columns(), self.main.columns()].concat())
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }

    fn linear(&self) -> Option<Linear> {
        Some(self.modifier.scaled(self.sign * (1. - self.coding.of(false))))
    }
}

impl Load for Contrast {
    const KIND: &'static str = "contrast";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.sign.abs() == 1., "its sign is neither 1 nor -1")?;
        Ok(model)
    }
}
