//! Bayesian regression on a sum of simple terms, which needs no tuning.
//!
//! The prior says that a few terms matter, perhaps none, and not which. A guided search finds a good
//! set of terms. From there a Markov chain visits sets in proportion to their posterior probability,
//! with the weights integrated out, and the fit is the posterior mean. So a term enters as far as the
//! data speak for it against the number of terms that were on offer.

mod average;
mod chain;
mod design;
mod draws;
mod evidence;
mod factor;
mod members;
mod prior;
mod profile;
mod scan;
mod search;
mod set;
mod sum;
mod term;
#[cfg(test)]
mod tests;
mod units;
mod walk;
mod working;

use hte_core::{Context, Result, require};

use crate::Family;
pub use sum::SparseSum;

/// Which terms a [`SparseSum`] may use beside its constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Terms {
    /// None.
    Constant,
    /// A few columns, each as a straight line.
    FewLines,
    /// A few lines, steps, ramps, hinges and squares, and products of up to three of them.
    FewShapes,
}

/// What a [`SparseSum`] describes, which sets its likelihood and its prior.
#[derive(Debug, Clone, Copy)]
pub enum Response<'a> {
    /// A noisy score of an effect. The prior leans towards zero, constant included.
    Effect,
    /// An outcome, on the scale of its family's link.
    Outcome(Family),
    /// An outcome in two arms: a term may also hold in one arm only, or part the arms. The sum reads
    /// the arm, as 0 or 1, from one more column after the sample's own.
    Joint {
        /// The outcome's family.
        family: Family,
        /// Each row's arm.
        treated: &'a [bool],
        /// The position of a column that may predict the outcome, but not modify the effect.
        prognostic_only: Option<usize>,
    },
}

/// The data of a weighted regression.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    /// The columns, without gaps.
    pub columns: &'a [&'a [f64]],
    /// The response.
    pub y: &'a [f64],
    /// What kind of response it is.
    pub response: Response<'a>,
    /// Each row's weight, where 0 leaves it out. The noise is estimated as a sandwich, so they may be
    /// precisions or sampling weights.
    pub weights: &'a [f64],
    /// Each row's independent unit, numbered from 0.
    pub units: &'a [usize],
    /// The positions of columns that are likelier to matter. They share half of the prior.
    pub favoured: &'a [usize],
}

/// A fit on all rows, and one without each fold.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CrossFit {
    /// The fit on all rows.
    pub all: SparseSum,
    /// For each fold, the fit that has seen none of its responses.
    pub without: Vec<SparseSum>,
}

impl SparseSum {
    /// The posterior mean, from so many `chains`.
    pub fn fit(sample: &Sample, terms: Terms, chains: usize, cx: &Context) -> Result<Self> {
        sample.check(None)?;
        Ok(average::posterior(sample, terms, None, chains.max(1), cx)?.all)
    }

    /// The posterior mean with and without each fold, where `folds` numbers each row's from 0.
    ///
    /// It costs little more than the folds alone, since each fold's chain goes on to all rows.
    pub fn cross_fit(
        sample: &Sample,
        terms: Terms,
        folds: &[usize],
        cx: &Context,
    ) -> Result<CrossFit> {
        sample.check(Some(folds))?;
        let chains = folds.iter().max().map_or(1, |last| last + 1);
        average::posterior(sample, terms, Some(folds), chains, cx)
    }
}

impl<'a> Sample<'a> {
    fn check(&self, folds: Option<&[usize]>) -> Result<()> {
        let rows = self.y.len();
        let optional = [self.arms().map(<[_]>::len), folds.map(<[_]>::len)];
        let ragged = [self.weights.len(), self.units.len()]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(self.columns.iter().map(|column| column.len()))
            .find(|&len| len != rows);
        require(ragged.is_none(), "each column's length", &rows.to_string(), ragged.unwrap_or(0))
    }

    fn family(&self) -> Family {
        match self.response {
            Response::Effect => Family::Gaussian,
            Response::Outcome(family) | Response::Joint { family, .. } => family,
        }
    }

    fn is_effect(&self) -> bool {
        matches!(self.response, Response::Effect)
    }

    fn arms(&self) -> Option<&'a [bool]> {
        match self.response {
            Response::Joint { treated, .. } => Some(treated),
            _ => None,
        }
    }
}
