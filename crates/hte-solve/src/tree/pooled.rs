//! Forests, which predict by pooling the leaves that a row falls in.

use hte_core::Result;
use serde::{Deserialize, Serialize};

use super::ensemble::{Ensemble, OutOfBag, Total};
use super::training::Rows;

/// A fitted forest.
///
/// Numerators and denominators are pooled over the trees before they are divided, since a mean of
/// small leaves' ratios would not honour the weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trees {
    pub(super) ensemble: Ensemble,
    /// The estimate from all rows. Leaves hold departures from it, in units of `scale`.
    pub(super) centre: f64,
    pub(super) scale: f64,
}

impl Trees {
    /// The estimate for each of the `rows` rows of `columns`.
    pub fn predict(&self, columns: &[&[f64]], rows: usize) -> Result<Vec<f64>> {
        Ok(self.estimates(self.ensemble.totals(columns, rows, |_, _| true)?))
    }

    /// The number of columns that it reads.
    pub fn columns(&self) -> usize {
        self.ensemble.columns()
    }

    /// The fewest patients that a leaf was allowed.
    pub fn min_leaf(&self) -> usize {
        self.ensemble.min_leaf
    }

    fn estimates(&self, totals: Vec<Total>) -> Vec<f64> {
        totals.into_iter().map(|total| self.centre + self.scale * total.ratio()).collect()
    }
}

/// A forest that still knows which rows each tree was grown on.
pub struct Grown {
    /// The forest.
    pub trees: Trees,
    pub(super) out_of_bag: Vec<OutOfBag>,
}

impl Grown {
    /// Predicts the training `rows`, each from the trees that saw no row of its unit.
    ///
    /// With so few trees that all saw the unit, it gets the estimate from all rows.
    pub fn out_of_bag(&self, rows: &Rows) -> Result<Vec<f64>> {
        rows.check(&[])?;
        let unseen = |tree: usize, row: usize| self.out_of_bag[tree].has(rows.units[row]);
        let totals = self.trees.ensemble.totals(rows.columns, rows.units.len(), unseen)?;
        Ok(self.trees.estimates(totals))
    }
}
