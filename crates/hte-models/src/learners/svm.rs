//! The class-weighted linear support vector machine, with calibrated probabilities.

use hte_core::{Cohort, Context, Error, Learner, Linear, Mean, Result, require};
use hte_resample::{Split, cross_fit};
use hte_solve::{Family, Firth, Problem, logit, regress, support_vector_machine};
use ndarray::{Axis, aview1};

use crate::LinearModel;
use crate::linear::{design, problem};

/// A linear support vector machine for a binary outcome, whose margin is turned into a risk.
///
/// It minimises ‖β‖²/2 + cost × Σ weight × max(0, 1 − sη)² on standardised columns, where s is ±1
/// and the weight is the row's times its class's. The risk is a logistic curve of η (Platt scaling),
/// fitted without class weights to margins from five-fold cross-validation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Svm {
    cost: f64,
    event_weight: Option<f64>,
}

/// Cost 0.1, with both classes of equal total weight.
impl Default for Svm {
    fn default() -> Self {
        Self { cost: 0.1, event_weight: None }
    }
}

impl Svm {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The cost of a violated margin. Less shrinks more.
    pub fn cost(self, cost: f64) -> Self {
        Self { cost, ..self }
    }

    /// The weight of a patient with the event, where one without has 1.
    pub fn event_weight(self, weight: f64) -> Self {
        Self { event_weight: Some(weight), ..self }
    }
}

impl Learner for Svm {
    type Output = Mean;
    type Model = LinearModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<LinearModel> {
        if !cohort.outcome().binary {
            return Err(Error::Mismatch("a support vector machine needs a binary outcome".into()));
        }
        let margin = Margin(*self).fit(cohort, cx)?.predictor;
        let margins = match cohort.units().1 {
            1 => margin.evaluate(cohort.covariates())?,
            _ => cross_fit(&Margin(*self), cohort, Split::KFold(5), &cx.nth(0))?.predictions.0,
        };
        let (intercept, slope) = platt(cohort, &margins)?;
        let mut predictor = margin.scaled(slope);
        predictor.intercept += intercept;
        Ok(LinearModel { family: Family::Logistic, predictor })
    }
}

/// The machine before calibration, which predicts η.
struct Margin(Svm);

impl Learner for Margin {
    type Output = Mean;
    type Model = LinearModel;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<LinearModel> {
        let (y, rate) = (cohort.y(), cohort.mean(cohort.y()));
        let (without, with) = match self.0.event_weight {
            Some(weight) => (1., weight),
            None => (0.5 / (1. - rate).max(1e-12), 0.5 / rate.max(1e-12)),
        };
        require(with > 0. && with <= 1e12, "the event's weight", "positive, up to 1e12", with)?;
        let weight = |row| cohort.weight(row) * if y[row] == 1. { with } else { without };
        let (x, weights) = (design(cohort)?, (0..cohort.len()).map(weight).collect::<Vec<_>>());
        let fit =
            support_vector_machine(&problem(x.view(), cohort).weights(&weights), self.0.cost)?;
        let predictor = Linear::over(cohort.covariates().names(), fit.intercept, &fit.weights);
        Ok(LinearModel { family: Family::Gaussian, predictor })
    }
}

/// The intercept and slope of the log odds on the `margins`.
///
/// Outcomes are moved slightly off 0 and 1, so that the fit is finite even if the margins part them.
fn platt(cohort: &Cohort, margins: &[f64]) -> Result<(f64, f64)> {
    let events = cohort.mean(cohort.y()) * cohort.len() as f64;
    let (low, high) = (1. / (cohort.len() as f64 - events + 2.), (events + 1.) / (events + 2.));
    let targets: Vec<f64> = cohort.y().iter().map(|&y| if y == 1. { high } else { low }).collect();
    let curve = Problem::new(aview1(margins).insert_axis(Axis(1)), &targets, Family::Logistic);
    let curve = cohort.weights().map_or(curve, |weights| curve.weights(weights));
    let fit = regress(&curve, Firth::IfSeparated)?.coefficients;
    // A negative slope can only be noise, so everyone then gets the mean risk.
    Ok(match fit.weights[0] {
        slope if slope > 0. => (fit.intercept, slope),
        _ => (logit(cohort.mean(&targets)), 0.),
    })
}
