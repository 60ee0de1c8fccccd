//! Models of either kind: of benefit, or of risk.

use std::sync::Arc;

use hte_core::{AnyModel, Benefit, Estimate, Frame, Mean, Model, Result};
use serde::{Deserialize, Serialize};

/// What a model predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// The gain from treatment, in the outcome's unit.
    Benefit,
    /// The probability of the event, or the expected value of a continuous outcome.
    Risk,
}

impl Quantity {
    /// The name of its column among predictions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Benefit => "benefit",
            Self::Risk => "risk",
        }
    }
}

/// A fitted model of either kind.
#[derive(Clone)]
pub enum FinalModel {
    /// An effect model.
    Benefit(AnyModel<Benefit>),
    /// An outcome model.
    Mean(AnyModel<Mean>),
}

impl FinalModel {
    /// From any effect model.
    pub fn benefit(model: impl Model<Output = Benefit>) -> Self {
        Self::Benefit(Arc::new(model))
    }

    /// From any outcome model.
    pub fn mean(model: impl Model<Output = Mean>) -> Self {
        Self::Mean(Arc::new(model))
    }

    /// Predicts each row.
    pub fn predict(&self, covariates: &Frame) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Benefit(model) => model.predict(covariates)?.0,
            Self::Mean(model) => model.predict(covariates)?.0,
        })
    }

    /// Each row's prediction with its 95% interval, if the model gives intervals.
    pub fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        match self {
            Self::Benefit(model) => model.intervals(covariates),
            Self::Mean(model) => model.intervals(covariates),
        }
    }

    /// The columns that it reads.
    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Benefit(model) => model.columns(),
            Self::Mean(model) => model.columns(),
        }
    }
}
