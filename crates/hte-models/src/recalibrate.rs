//! Updating a risk model's level, or its level and slope, for new patients.

use hte_core::{
    AnyModel, Cohort, Context, Error, Frame, Learner, Linear, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved,
};
use hte_solve::{Firth, expit, logit, regress};
use ndarray::{Array2, Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::linear::problem;

/// What a recalibration refits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// The intercept alone, so that the mean risk is right.
    Intercept,
    /// The intercept, and one factor on the log odds.
    InterceptAndSlope,
}

/// Recalibrates a fitted risk model by logistic regression on its log odds.
#[derive(Clone)]
pub struct Recalibrate {
    /// The model as it stands.
    pub model: AnyModel<Mean>,
    /// What to refit.
    pub update: Update,
}

/// A risk model whose log odds are `intercept + slope ×` those of another.
#[derive(Clone)]
pub struct Recalibrated {
    /// The original model.
    pub model: AnyModel<Mean>,
    /// The log odds where the original risk is one half.
    pub intercept: f64,
    /// The factor on the original log odds.
    pub slope: f64,
}

/// Risks of exactly 0 or 1 are taken as just inside.
fn log_odds(model: &AnyModel<Mean>, covariates: &Frame) -> Result<Vec<f64>> {
    let inside = |risk: &f64| logit(risk.clamp(f64::EPSILON, 1. - f64::EPSILON));
    Ok(model.predict(covariates)?.iter().map(inside).collect())
}

impl Learner for Recalibrate {
    type Output = Mean;
    type Model = Recalibrated;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Recalibrated> {
        if !cohort.outcome().binary {
            return Err(Error::Mismatch("recalibration needs a binary outcome".into()));
        }
        let old = log_odds(&self.model, cohort.covariates()).map_err(|e| cohort.locate(e))?;
        let nothing = Array2::zeros((old.len(), 0));
        let problem = match self.update {
            Update::Intercept => problem(nothing.view(), cohort).offset(&old),
            Update::InterceptAndSlope => problem(aview1(&old).insert_axis(Axis(1)), cohort),
        };
        let fit = regress(&problem, Firth::IfSeparated)?.coefficients;
        let slope = fit.weights.first().copied().unwrap_or(1.);
        Ok(Recalibrated { model: self.model.clone(), intercept: fit.intercept, slope })
    }
}

impl Model for Recalibrated {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let old = log_odds(&self.model, covariates)?;
        Ok(Mean(old.iter().map(|old| expit(self.intercept + self.slope * old)).collect()))
    }

    fn columns(&self) -> Names {
        self.model.columns()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let line = Line { intercept: self.intercept, slope: self.slope };
        Ok(Saved::new(Self::KIND, &line)?.with_parts(vec![self.model.save(rows)?]))
    }

    fn linear(&self) -> Option<Linear> {
        let scaled = self.model.linear()?.scaled(self.slope);
        Some(Linear { intercept: scaled.intercept + self.intercept, ..scaled })
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    intercept: f64,
    slope: f64,
}

impl Load for Recalibrated {
    const KIND: &'static str = "recalibrated";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let Line { intercept, slope } = saved.state()?;
        Ok(Self { model: loader.load(saved.part(0)?)?, intercept, slope })
    }
}
