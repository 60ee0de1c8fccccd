//! Calibration by regression of what was observed on what was predicted, for risk and benefit alike.

mod distance;
mod smooth;

use hte_core::{Estimate, Result, Undefined};
use hte_solve::{Family, Firth, Problem, Regression, regress};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::{CurvePoint, Evaluation, Influence, Statistic};

/// The slope of outcomes on predictions. It is 1 if they are calibrated, and less if too extreme.
///
/// For a risk it is that of a logistic regression on the log odds, and for a continuous outcome that
/// of a linear one. For a benefit it is that of a linear regression of the inverse-probability or
/// doubly robust scores.
#[derive(Debug, Clone, Copy)]
pub struct CalibrationSlope;

/// How well predictions agree with what was observed. Intervals use the sandwich variance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Calibration in the large: the intercept with the slope fixed at 1, positive where predictions
    /// are too low. For a risk it is in log odds, and otherwise in the outcome's unit.
    pub intercept: Estimate,
    /// The [`CalibrationSlope`].
    pub slope: Estimate,
    /// The observed value over the predicted one, by a natural cubic spline, from the 1st percentile
    /// of the predictions to the 99th. It is empty where the E-statistics are undefined.
    pub curve: Vec<CurvePoint>,
    /// The patients' mean distance between the curve and their prediction, in the unit of that: the
    /// integrated calibration index. Noise alone keeps it above 0, which its interval allows for.
    pub e_average: Estimate,
    /// The median of those distances.
    pub e_50: Estimate,
    /// Their 90th percentile.
    pub e_90: Estimate,
}

impl Calibration {
    /// Every figure undefined, for the same `reason`.
    pub(crate) fn undefined(reason: &Estimate) -> Self {
        let [intercept, slope, e_average, e_50, e_90] = [(); 5].map(|()| reason.clone());
        Self { intercept, slope, curve: vec![], e_average, e_50, e_90 }
    }
}

/// Observed values to regress on predictions.
pub(crate) struct Regressed<'a, O> {
    pub evaluation: &'a Evaluation<O>,
    /// The predictions, on the scale of the family's link.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub family: Family,
}

type Fitted<T> = Result<T, Undefined>;

fn undefined(error: impl ToString) -> Undefined {
    Undefined(error.to_string())
}

impl<'a, O> Regressed<'a, O> {
    pub(crate) fn calibration(&self, intercept: Estimate) -> Calibration {
        let slope = self.slope().map_or_else(Estimate::from, |slope| slope.estimate());
        let (curve, [e_average, e_50, e_90]) = match self.smooth() {
            Ok(smooth) => (smooth.curve(), self.e_statistics(&smooth)),
            Err(undefined) => (vec![], [(); 3].map(|()| undefined.clone().into())),
        };
        Calibration { intercept, slope, curve, e_average, e_50, e_90 }
    }

    pub(crate) fn weights(&self, counts: &[u32]) -> Vec<f64> {
        let weight = |(row, &count)| self.evaluation.cohort().weight(row) * f64::from(count);
        counts.iter().enumerate().map(weight).collect()
    }

    /// Fits `problem`, unless every patient who has weight has the same binary outcome.
    pub(crate) fn fit(&self, problem: &Problem, weights: &[f64]) -> Fitted<Regression> {
        let occurs = |outcome| self.y.iter().zip(weights).any(|(&y, &w)| y == outcome && w > 0.);
        if self.family == Family::Logistic && !(occurs(0.) && occurs(1.)) {
            return Err(undefined("every patient has the same outcome"));
        }
        regress(problem, Firth::IfSeparated).map_err(undefined)
    }

    fn line(&self, weights: &[f64]) -> Fitted<Regression> {
        let x = ndarray::aview1(&self.x).insert_axis(Axis(1));
        let fit = self.fit(&Problem::new(x, &self.y, self.family).weights(weights), weights)?;
        if fit.aliased.is_empty() { Ok(fit) } else { Err(undefined("the predictions do not vary")) }
    }

    pub(crate) fn slope_statistic(self) -> Statistic<'a> {
        Box::new(move |counts| Ok(self.line(&self.weights(counts))?.coefficients.weights[0]))
    }

    pub(crate) fn slope(&self) -> Fitted<Influence> {
        let weights = self.weights(&self.evaluation.everyone());
        let fit = self.line(&weights)?;
        let (intercept, slope) = (fit.coefficients.intercept, fit.coefficients.weights[0]);
        if fit.firth {
            let note =
                "the risks separate the outcomes, so the calibration slope has Firth's correction";
            self.evaluation.cx.note(note);
            return Ok(Influence::independent(slope, fit.covariance[[1, 1]]));
        }
        let (residuals, curvatures) = self.scores(&weights, intercept, slope);
        let moment = |f: &dyn Fn(f64) -> f64| {
            self.x.iter().zip(&curvatures).map(|(&x, v)| v * f(x)).sum::<f64>()
        };
        let centre = moment(&|x| x) / moment(&|_| 1.);
        let spread = moment(&|x| (x - centre).powi(2));
        let shares =
            self.x.iter().zip(residuals).map(|(x, residual)| residual * (x - centre) / spread);
        Ok(self.evaluation.units().sum(slope, shares.enumerate()))
    }

    /// Each row's weighted residual and curvature of the loss, under a line.
    pub(crate) fn scores(
        &self,
        weights: &[f64],
        intercept: f64,
        slope: f64,
    ) -> (Vec<f64>, Vec<f64>) {
        let row = |((x, y), weight): ((&f64, &f64), &f64)| {
            let mean = self.family.mean(intercept + slope * x);
            (weight * (y - mean), weight * steepness(self.family, mean))
        };
        self.x.iter().zip(&self.y).zip(weights).map(row).unzip()
    }
}

/// The derivative of the mean by the linear predictor.
fn steepness(family: Family, mean: f64) -> f64 {
    if family == Family::Logistic { mean * (1. - mean) } else { 1. }
}
