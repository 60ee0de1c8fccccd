//! What models predict, and how predictions meet a cohort to be judged.

use std::ops::Deref;

use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::{Cohort, Error, Result};

/// Each row's expected outcome: the risk of the event for a binary outcome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mean(pub Vec<f64>);

/// Each row's expected gain from treatment, in the outcome's unit. Positive always means "treat".
///
/// For an adverse outcome it is the mean under control minus the mean under treatment, and for a
/// desirable one the reverse.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Benefit(pub Vec<f64>);

/// One number per row: a [`Mean`] or a [`Benefit`].
pub trait Prediction:
    Deref<Target = [f64]> + From<Vec<f64>> + Clone + Send + Sync + 'static
{
}

impl Prediction for Mean {}
impl Prediction for Benefit {}

impl Deref for Mean {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl Deref for Benefit {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Vec<f64>> for Mean {
    fn from(values: Vec<f64>) -> Self {
        Self(values)
    }
}

impl From<Vec<f64>> for Benefit {
    fn from(values: Vec<f64>) -> Self {
        Self(values)
    }
}

/// Patients with a finite score each: what a metric works on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scored {
    /// The patients.
    pub cohort: Cohort,
    /// One score per row.
    pub scores: Vec<f64>,
    /// For held-out scores, each row's fold.
    ///
    /// A fold's model has a level that moves against the fold left out, so a metric that ranks
    /// patients must rank them within their fold.
    pub folds: Option<Vec<usize>>,
}

impl Scored {
    /// Checks that every row has a finite score and, if there are folds, a fold.
    pub fn new(cohort: &Cohort, scores: Vec<f64>, folds: Option<Vec<usize>>) -> Result<Self> {
        cohort.check_length("scores", scores.len())?;
        cohort.check_length("folds", folds.as_ref().map_or(cohort.len(), Vec::len))?;
        match scores.iter().position(|score| !score.is_finite()) {
            Some(row) => {
                Err(Error::cell("score", cohort.rows()[row], "the value is missing or infinite"))
            }
            None => Ok(Self { cohort: cohort.clone(), scores, folds }),
        }
    }

    /// The given rows, in the given order.
    pub fn subset(&self, rows: &[usize]) -> Self {
        Self {
            cohort: self.cohort.subset(rows),
            scores: crate::gather(&self.scores, rows),
            folds: self.folds.as_ref().map(|folds| crate::gather(folds, rows)),
        }
    }
}

/// What a metric of `O` accepts: predictions of that kind, held-out ones, or plain numbers.
///
/// A [`Mean`] is not accepted where a [`Benefit`] is expected. To rank by risk on purpose, pass
/// its slice.
pub trait Scores<O> {
    /// Pairs the scores with the rows of `cohort` that they are for.
    fn against(&self, cohort: &Cohort) -> Result<Scored>;
}

impl Scores<Mean> for Mean {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl Scores<Benefit> for Benefit {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl<O> Scores<O> for Scored {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.scores.clone(), self.folds.clone())
    }
}

impl<O> Scores<O> for [f64] {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl<O, const N: usize> Scores<O> for [f64; N] {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl<O> Scores<O> for Vec<f64> {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl<O> Scores<O> for Array1<f64> {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}

impl<O> Scores<O> for ArrayView1<'_, f64> {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        Scored::new(cohort, self.to_vec(), None)
    }
}
