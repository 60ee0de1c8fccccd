//! Bayesian regression on a sum of a few simple terms, which needs no tuning.
//!
//! The prior says that a few terms matter, perhaps none, and not which. A Markov chain visits sets
//! of terms in proportion to their posterior probability, with the weights integrated out, and the
//! fit is the posterior mean. So a term enters as far as the data speak for it against the number
//! of terms that were on offer.

mod average;
mod chain;
mod design;
mod evidence;
mod factor;
mod members;
#[cfg(test)]
mod tests;

use hte_core::{Context, Result, require};
use serde::{Deserialize, Serialize};

use design::Design;
use factor::Factor;

/// Which terms a [`SparseSum`] may use beside its constant, which may itself be zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Terms {
    /// None.
    Constant,
    /// A few columns, each as a straight line.
    FewLines,
    /// Every column as a straight line, under a ridge penalty whose strength is averaged over.
    AllLines,
    /// A few lines, steps, ramps, hinges and squares, and products of up to three of them.
    FewShapes,
}

/// The data of a weighted regression.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    /// The columns, without gaps.
    pub columns: &'a [&'a [f64]],
    /// The response.
    pub y: &'a [f64],
    /// Each row's positive weight. The noise is estimated as a sandwich, so they may be precisions
    /// or sampling weights.
    pub weights: &'a [f64],
    /// Each row's independent unit, numbered from 0.
    pub units: &'a [usize],
    /// The positions of columns that are likelier to matter. They share half of the prior.
    pub favoured: &'a [usize],
}

/// A constant plus weighted products of simple functions of single columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SparseSum {
    constant: f64,
    terms: Vec<(f64, Vec<Factor>)>,
}

impl SparseSum {
    /// The posterior mean.
    pub fn fit(sample: &Sample, terms: Terms, cx: &Context) -> Result<Self> {
        let rows = sample.y.len();
        let lengths = [sample.weights.len(), sample.units.len()].into_iter();
        let ragged = lengths
            .chain(sample.columns.iter().map(|column| column.len()))
            .find(|&len| len != rows);
        require(ragged.is_none(), "each column's length", &rows.to_string(), ragged.unwrap_or(0))?;
        let sample = Sample {
            columns: if terms == Terms::Constant { &[] } else { sample.columns },
            ..*sample
        };
        let Some(design) = Design::new(&sample) else {
            return Ok(Self { constant: sample.y.first().copied().unwrap_or(0.), terms: vec![] });
        };
        Ok(match terms {
            _ if design.columns.is_empty() => evidence::average_over_scales(&design, 0),
            Terms::Constant | Terms::AllLines => {
                evidence::average_over_scales(&design, evidence::MOST_LINES)
            }
            Terms::FewLines | Terms::FewShapes => {
                average::posterior_mean(&design, terms == Terms::FewShapes, cx)?
            }
        })
    }

    /// The positions of the columns that it reads, in rising order.
    pub fn used(&self) -> Vec<usize> {
        let factors = self.terms.iter().flat_map(|(_, factors)| factors);
        factors
            .map(|factor| factor.column)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// The value in each of `rows` rows. Columns that are not [used](Self::used) may be empty.
    ///
    /// # Panics
    /// If a used column is absent or short.
    pub fn evaluate(&self, columns: &[&[f64]], rows: usize) -> Vec<f64> {
        factor::evaluate(self.constant, &self.terms, columns, rows)
    }
}
