//! Metrics that are means over patients, or ratios of two.

use hte_core::{Cohort, Context, Estimate, Mean, Result, Scores, Undefined};
use hte_resample::Criterion;
use rayon::prelude::*;

use super::{at_least, checked};
use crate::influence::{Influence, Range};
use crate::{Evaluation, Metric, Patients, Statistic, metric};

/// How near to 0 and 1 a risk is taken to be at most, so that its logarithm is finite.
pub(super) const NEAREST: f64 = 1e-15;

/// The [`Brier`] score of `risks`, with its interval.
pub fn brier(
    cohort: &(impl Patients + ?Sized),
    risks: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, risks)?.estimate(&Brier)
}

/// The [`LogLoss`] of `risks`, with its interval.
pub fn log_loss(
    cohort: &(impl Patients + ?Sized),
    risks: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, risks)?.estimate(&LogLoss)
}

/// The [`ObservedOverExpected`] ratio of `risks`, with its interval.
pub fn observed_over_expected(
    cohort: &(impl Patients + ?Sized),
    risks: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, risks)?.estimate(&ObservedOverExpected)
}

/// The mean of (prediction − outcome)²: for a continuous outcome, the mean squared error. Lower is better.
#[derive(Debug, Clone, Copy)]
pub struct Brier;

/// 1 − [`Brier`] / the Brier score of predicting the cohort's mean: for a continuous outcome, R².
/// Higher is better, and 1 is perfect.
#[derive(Debug, Clone, Copy)]
pub struct ScaledBrier;

/// The mean of −ln(the probability given to the outcome that occurred), in nats. Lower is better.
/// A probability counts as at least 10⁻¹⁵.
#[derive(Debug, Clone, Copy)]
pub struct LogLoss;

/// The usual criterion for tuning: [`LogLoss`] for a binary outcome, and otherwise the squared error.
/// To tune on any other metric, wrap it in [`Minimise`](crate::Minimise) or [`Maximise`](crate::Maximise).
#[derive(Debug, Clone, Copy, Default)]
pub struct Loss;

/// The mean outcome over the mean prediction. Above 1, the predictions are too low.
#[derive(Debug, Clone, Copy)]
pub struct ObservedOverExpected;

fn squared_error(predicted: f64, y: f64) -> f64 {
    (predicted - y).powi(2)
}

fn log_loss_of(risk: f64, y: f64) -> f64 {
    -(if y == 1. { risk } else { 1. - risk }).max(NEAREST).ln()
}

fn losses(loss: fn(f64, f64) -> f64, predictions: &[f64], cohort: &Cohort) -> Vec<f64> {
    predictions.iter().zip(cohort.y()).map(|(&predicted, &y)| loss(predicted, y)).collect()
}

fn squared_errors(evaluation: &Evaluation<Mean>) -> Result<Vec<f64>> {
    Ok(losses(squared_error, evaluation.predictions()?, evaluation.cohort()))
}

fn log_losses(evaluation: &Evaluation<Mean>) -> Result<Vec<f64>> {
    evaluation.require_binary("the log loss")?;
    Ok(losses(log_loss_of, evaluation.predictions()?, evaluation.cohort()))
}

impl Evaluation<Mean> {
    fn mean_loss(&self, losses: Vec<f64>) -> Statistic<'_> {
        Box::new(move |counts| Ok(self.drawn_mean(&losses, counts)))
    }

    /// The mean loss. For a binary outcome it may be `most` at most.
    fn loss_influence(&self, loss: fn(f64, f64) -> f64, most: f64) -> Result<Option<Influence>> {
        let (predictions, y) = (self.predictions()?, self.cohort().y());
        let Some(mean) = self.average(|row| loss(predictions[row], y[row])) else {
            return Ok(None);
        };
        if !self.cohort().outcome().binary {
            let range = if mean.value > 0. { Range::Positive } else { Range::Between(0., 0.) };
            return Ok(Some(mean.within(range)));
        }

        // If every patient has the same loss, an unseen one may still have the other outcome.
        let (value, constant) = (mean.value, mean.variance() < 1e-24);
        let opposite =
            || predictions.iter().zip(y).map(|(&risk, &y)| (loss(risk, 1. - y) - value).abs());
        let mean = at_least(mean, || self.unseen_share() * opposite().fold(0., f64::max));
        let logarithmic = mean.clone().within(Range::Positive);
        let fits =
            !constant && logarithmic.estimate().interval().is_ok_and(|(_, high)| high <= most);
        Ok(Some(if fits { logarithmic } else { mean.within(Range::Between(0., most)) }))
    }
}

impl Metric<Mean> for Brier {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        Ok(evaluation.mean_loss(squared_errors(evaluation)?))
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        evaluation.loss_influence(squared_error, 1.)
    }
}

impl Metric<Mean> for LogLoss {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        Ok(evaluation.mean_loss(log_losses(evaluation)?))
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        evaluation.require_binary("the log loss")?;
        evaluation.loss_influence(log_loss_of, -NEAREST.ln())
    }
}

impl Metric<Mean> for ScaledBrier {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        let (errors, y) = (squared_errors(evaluation)?, evaluation.cohort().y());
        Ok(Box::new(move |counts| {
            let mut drawn = y.iter().zip(counts).filter(|row| *row.1 > 0).map(|row| row.0);
            if drawn.next().is_none_or(|first| drawn.all(|y| y == first)) {
                return Err(Undefined("every patient has the same outcome".into()));
            }
            let mean = evaluation.drawn_mean(y, counts);
            let spread: Vec<f64> = y.iter().map(|y| (y - mean).powi(2)).collect();
            Ok(1. - evaluation.drawn_mean(&errors, counts) / evaluation.drawn_mean(&spread, counts))
        }))
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        let (errors, y) = (squared_errors(evaluation)?, evaluation.cohort().y());
        let mean = evaluation.cohort().mean(y);
        let spread = evaluation.average(|row| (y[row] - mean).powi(2));
        let spread = spread.filter(|_| y.iter().any(|&value| value != y[0]));
        Ok(evaluation.average(|row| errors[row]).zip(spread).map(|(error, spread)| {
            let ratio = error.over(&spread);
            let is_perfect = evaluation.cohort().outcome().binary && error.value == 0.;
            let reach = || if is_perfect { evaluation.unseen_share() / spread.value } else { 0. };
            at_least(Influence::combine(1. - ratio.value, [(-1., &ratio)]), reach)
                .within(Range::Between(f64::MIN, 1.))
        }))
    }
}

impl Metric<Mean> for ObservedOverExpected {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        let (predicted, y) = (evaluation.predictions()?, evaluation.cohort().y());
        Ok(Box::new(move |counts| match evaluation.drawn_mean(predicted, counts) {
            expected if expected > 0. => Ok(evaluation.drawn_mean(y, counts) / expected),
            _ => Err(Undefined("the mean prediction is not positive".into())),
        }))
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        let (predicted, y) = (evaluation.predictions()?, evaluation.cohort().y());
        let expected = evaluation.average(|row| predicted[row]).filter(|mean| mean.value > 0.);
        let ratio = evaluation.average(|row| y[row]).zip(expected).map(|(o, e)| o.over(&e));
        // Without events the logarithm, and so the interval, is undefined.
        Ok(ratio.map(|ratio| if ratio.value >= 0. { ratio.within(Range::Positive) } else { ratio }))
    }
}

impl Criterion<Mean> for Loss {
    fn score(&self, cohort: &Cohort, means: &[Mean], _: &[usize], _: &Context) -> metric::Scores {
        let binary = cohort.outcome().binary;
        let loss = if binary { log_loss_of } else { squared_error };
        let score = |means: &Mean| {
            cohort.check_length("scores", means.len())?;
            if !means.iter().all(|mean| mean.is_finite()) {
                return Ok(None);
            }
            Ok(Some(-cohort.mean(&losses(loss, checked(means, cohort)?, cohort))))
        };
        means.par_iter().map(score).collect::<Vec<_>>().into_iter().collect()
    }
}
