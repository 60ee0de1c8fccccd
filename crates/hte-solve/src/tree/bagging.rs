//! Random forests of means and probabilities.

use hte_core::{Context, Result, require};

use super::criterion::{Sums, Variance};
use super::ensemble::{Ensemble, OutOfBag, check_trees, grow_all};
use super::grow::{Grower, Shape};
use super::node::Leaf;
use super::pooled::{Grown, Trees};
use super::training::{Rows, Training, magnitude};

/// The settings of a random forest, each tree of which is grown on a bootstrap sample of units,
/// of the size that [`tree_sample`](super::tree_sample) gives.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bagging {
    /// The number of trees.
    pub trees: usize,
    /// Columns drawn for each split. Without it, the square root of their number, or at least 3.
    pub tried: Option<usize>,
    /// The fewest distinct patients in a leaf.
    pub min_leaf: usize,
    /// The fewest distinct patients in a node that is split.
    pub min_split: usize,
    /// The most splits from the root to a leaf.
    pub max_depth: Option<usize>,
}

impl Default for Bagging {
    fn default() -> Self {
        Self { trees: 500, tried: None, min_leaf: 5, min_split: 10, max_depth: None }
    }
}

impl Bagging {
    /// Grows a forest for the mean of `y`.
    pub fn fit(&self, rows: &Rows, y: &[f64], cx: &Context) -> Result<Grown> {
        rows.check(&[y])?;
        check_trees("trees", self.trees)?;
        let training = Training::new(rows, None, self.min_leaf)?;
        // With under three columns, a node often draws only indicators that are constant in it, and
        // stops growing.
        let tried = self.tried.unwrap_or(training.features.len().isqrt().max(3));
        require(tried > 0, "columns_per_split", "at least 1", tried)?;

        let centre = training.mean(y);
        let scale = magnitude(y.iter().map(|y| y - centre));
        let y: Vec<f64> = y.iter().map(|y| (y - centre) / scale).collect();

        let criterion =
            Variance { min_leaf: self.min_leaf as f64, min_split: self.min_split as f64 };
        let shape = Shape { tried, max_depth: self.max_depth, max_leaves: None };
        let memory = || (Grower::new(&training, criterion, shape), vec![Sums::default(); y.len()]);
        let grown = grow_all(self.trees, cx, memory, |(grower, sums), tree| {
            let mut rng = cx.seed().nth(tree).rng();
            let draws = training.bootstrap(&mut rng);
            let copies = |row: usize| f64::from(draws[training.units[row]]);
            let mut rows = training.rows_of(&draws);
            for row in rows.iter().map(|&row| row as usize) {
                let weight = copies(row) * training.weights[row];
                let response = weight * y[row];
                sums[row] = Sums {
                    response,
                    weight,
                    patients: training.shares[row],
                    extra: response * y[row],
                };
            }
            let leaf = |rows: &[u32], _| {
                let count = rows.iter().map(|&row| copies(row as usize)).sum();
                // The sum is taken afresh, as one found by subtraction would lose the lightest rows.
                Leaf::mean(Sums::over(sums, rows), count, criterion.min_leaf)
            };
            (grower.grow(sums, &mut rows, &mut rng, leaf), OutOfBag::new(&draws))
        })?;

        let (trees, out_of_bag) = grown.into_iter().unzip();
        let ensemble = Ensemble::new(trees, &training.cuts, self.min_leaf);
        Ok(Grown { trees: Trees { ensemble, centre, scale }, out_of_bag })
    }
}
