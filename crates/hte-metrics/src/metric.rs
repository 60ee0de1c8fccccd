//! What a metric is, and how one becomes a criterion for tuning.

use hte_core::{Cohort, Context, Prediction, Result, Scored, Undefined};
use hte_resample::{Criterion, drawn_rows};
use rayon::prelude::*;

use crate::{Evaluation, Influence};

/// A metric that is ready for resamples: it takes how often each row was drawn.
pub type Statistic<'a> = Box<dyn Fn(&[u32]) -> Result<f64, Undefined> + Sync + 'a>;

/// One number that judges predictions of `O`.
///
/// An [`Evaluation`] gives its value, its interval and paired comparisons, and [`Maximise`] or
/// [`Minimise`] tune on it. Any function of a [`Scored`] is a metric. Implement the trait to do
/// work, such as sorting, once for all resamples.
///
/// ```
/// use hte_core::{Cohort, Frame, Scored};
/// use hte_metrics::Evaluation;
///
/// let absolute_error = |scored: &Scored| {
///     let errors = scored.scores.iter().zip(scored.cohort.y()).map(|(s, y)| (s - y).abs());
///     Ok(scored.cohort.mean(&errors.collect::<Vec<_>>()))
/// };
/// let cohort = Cohort::adverse(Frame::empty(4), [1., 2., 3., 6.])?;
/// let error = Evaluation::risk(&cohort, &[2., 2., 2., 2.])?.estimate(&absolute_error)?;
/// assert!(error.value()? == 1.5 && error.covers(1.)?);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub trait Metric<O>: Send + Sync {
    /// Checks the input, and does the work that all resamples share.
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<O>) -> Result<Statistic<'a>>;

    /// The linearised metric, where that gives a sound interval without the bootstrap.
    fn influence(&self, _evaluation: &Evaluation<O>) -> Result<Option<Influence>> {
        Ok(None)
    }

    /// For a metric of benefit, the multiple of the average benefit that it has by chance. That part
    /// of its error is not widened for cross-fitted scores.
    fn loading(&self, _evaluation: &Evaluation<O>) -> f64 {
        0.
    }

    /// For a metric of risk, its value where predictions tell nothing. Cross-fitted predictions must
    /// differ from it under twice the variance for their interval to exclude it.
    fn chance(&self) -> Option<f64> {
        None
    }

    /// The least and the greatest value that it can take.
    fn bounds(&self) -> (f64, f64) {
        (f64::MIN, f64::MAX)
    }
}

/// The function sees each resample as a cohort of its own. Where it fails, the metric is undefined.
impl<O, F: Fn(&Scored) -> Result<f64> + Send + Sync> Metric<O> for F {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<O>) -> Result<Statistic<'a>> {
        let scored = evaluation.scored();
        Ok(Box::new(move |counts| {
            self(&scored.subset(&drawn_rows(counts))).map_err(|error| Undefined(error.to_string()))
        }))
    }
}

/// Tunes for the highest value of a [`Metric`].
#[derive(Debug, Clone, Copy)]
pub struct Maximise<M>(pub M);

/// Tunes for the lowest value of a [`Metric`]. The scores of the search are its negatives.
#[derive(Debug, Clone, Copy)]
pub struct Minimise<M>(pub M);

impl<O: Prediction, M: Metric<O>> Criterion<O> for Maximise<M> {
    fn score(&self, cohort: &Cohort, candidates: &[O], folds: &[usize], _: &Context) -> Scores {
        signed_values(&self.0, 1., cohort, candidates, folds)
    }
}

impl<O: Prediction, M: Metric<O>> Criterion<O> for Minimise<M> {
    fn score(&self, cohort: &Cohort, candidates: &[O], folds: &[usize], _: &Context) -> Scores {
        signed_values(&self.0, -1., cohort, candidates, folds)
    }
}

/// What a [`Criterion`] gives.
pub(crate) type Scores = Result<Vec<Option<f64>>>;

fn signed_values<O: Prediction>(
    metric: &impl Metric<O>,
    sign: f64,
    cohort: &Cohort,
    candidates: &[O],
    folds: &[usize],
) -> Scores {
    let value = |candidate: &O| {
        if !candidate.iter().all(|score| score.is_finite()) {
            return Ok(None);
        }
        let scored = Scored::new(cohort, candidate.to_vec(), Some(folds.to_vec()))?;
        Ok(Evaluation::of(scored).point(metric)?.value().ok().map(|value| sign * value))
    };
    candidates.par_iter().map(value).collect::<Vec<_>>().into_iter().collect()
}
