//! Honest forests of treatment effects, with variances from little bags.

use std::f64::consts::PI;

use hte_core::{Context, Error, Random, Result, require, two_sided_p};

use super::criterion::{Effect, Sums};
use super::ensemble::{Block, Ensemble, OutOfBag, Total, check_trees, grow_all};
use super::grow::{Grower, Shape};
use super::node::{Leaf, Router};
use super::pooled::{Grown, Trees};
use super::training::{Rows, Training, magnitude, others, tree_sample};
use crate::FEWEST_PATIENTS;

/// The trees of a little bag, which share one half of the units. The next bag has the other half,
/// so every unit is out of bag for exactly half of the trees.
const BAG: usize = 5;

/// The settings of a causal forest. Each tree takes half of a [`tree_sample`] of the units, chooses
/// its splits on half of those, and fills its leaves from the rest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Honest {
    /// The number of trees, which is rounded up to a multiple of 10.
    pub trees: usize,
    /// Columns drawn for each split. Without it, 20 more than the square root of their number.
    pub tried: Option<usize>,
    /// The fewest patients of each arm in a leaf, among those that choose the splits.
    pub min_arm: usize,
}

impl Default for Honest {
    fn default() -> Self {
        Self { trees: 2000, tried: None, min_arm: 10 }
    }
}

impl Honest {
    /// Grows a forest for the slope of the `outcome` on the `treatment`. Each is a residual: the
    /// outcome less its mean given the covariates, and the treatment (0 or 1) less the propensity.
    pub fn fit(
        &self,
        rows: &Rows,
        outcome: &[f64],
        treatment: &[f64],
        cx: &Context,
    ) -> Result<Grown> {
        rows.check(&[outcome, treatment])?;
        check_trees("trees", self.trees)?;
        require(self.min_arm > 0, "smallest_arm", "at least 1", self.min_arm)?;
        let training = Training::new(rows, None, FEWEST_PATIENTS)?;
        let tried = self.tried.unwrap_or(training.features.len().isqrt() + 20);
        require(tried > 0, "columns_per_split", "at least 1", tried)?;
        let (sums, centre, scale) = row_sums(&training, outcome, treatment)?;

        let criterion = Effect { min_arm: self.min_arm as f64, min_share: 0.05 };
        let shape = Shape { tried, max_depth: None, max_leaves: None };
        let least = FEWEST_PATIENTS as f64;
        let enough = |rows: &[u32]| {
            let mut patients = 0.;
            rows.iter().any(|&row| {
                patients += training.shares[row as usize];
                patients >= least
            })
        };
        let leaf = |rows: &[u32]| Leaf::mean(Sums::over(&sums, rows), rows.len() as f64, least);

        let memory =
            || (Grower::new(&training, criterion, shape), Router::new(&training.codes, sums.len()));
        let share = tree_sample(training.unit_count) as f64 / training.unit_count as f64;
        let tree = |(grower, router): &mut (Grower<_>, Router), bag: &[u8], rng: &mut Random| {
            let taken = if share < 1. { &training.subsample(bag, share, rng) } else { bag };
            let choosing = training.subsample(taken, 0.5, rng);
            let filling: Vec<u8> = taken.iter().zip(&choosing).map(|(a, b)| a - b).collect();
            let splits =
                grower.grow(&sums, &mut training.rows_of(&choosing), rng, |_, _| Leaf::default());
            let filled = router.refill(&splits, &mut training.rows_of(&filling), enough, leaf);
            (filled, OutOfBag::new(bag))
        };

        let pairs = grow_all(self.trees.div_ceil(2 * BAG), cx, memory, |memory, pair| {
            let mut rng = cx.seed().nth(pair).rng();
            let half = training.subsample(&vec![1; training.unit_count], 0.5, &mut rng);
            let halves = [others(&half), half];
            (0..2 * BAG).map(|at| tree(memory, &halves[at / BAG], &mut rng)).collect::<Vec<_>>()
        })?;
        let (trees, out_of_bag) = pairs.into_iter().flatten().unzip();
        let ensemble = Ensemble::new(trees, &training.cuts, FEWEST_PATIENTS);
        Ok(Grown { trees: Trees { ensemble, centre, scale }, out_of_bag })
    }
}

/// Each row's sums once the constant effect is taken off, that effect, and the unit of the rest.
fn row_sums(training: &Training, y: &[f64], t: &[f64]) -> Result<(Vec<Sums>, f64, f64)> {
    let mean_product =
        |a: &[f64]| training.mean(&a.iter().zip(t).map(|(a, t)| a * t).collect::<Vec<_>>());
    let information = mean_product(t);
    let centre = mean_product(y) / information;
    if !centre.is_finite() {
        return Err(Error::TooFew(
            "the treatment's residuals are all zero, so no effect can be estimated".into(),
        ));
    }
    let response = |row: usize| t[row] * (y[row] - centre * t[row]) / information;
    let scale = magnitude((0..y.len()).map(response));
    let sums = (0..y.len()).map(|row| Sums {
        response: training.weights[row] * response(row) / scale,
        weight: training.weights[row] * t[row] * t[row] / information,
        patients: training.shares[row],
        extra: if t[row] > 0. { training.shares[row] } else { 0. },
    });
    Ok((sums.collect(), centre, scale))
}

impl Trees {
    /// Whether there are enough trees for [standard errors](Self::with_errors).
    pub fn gives_errors(&self) -> bool {
        self.ensemble.trees.len() >= 100
    }

    /// Each row's estimate and standard error, for a forest from [`Honest`] of 100 trees or more.
    ///
    /// Bags differ because each has its own half of the sample, and because their trees are random.
    /// Subtracting the second variance leaves that of half-sampling, which is the estimate's.
    pub fn with_errors(&self, columns: &[&[f64]], rows: usize) -> Result<Vec<(f64, f64)>> {
        let trees = self.ensemble.trees.len();
        require(self.gives_errors(), "trees", "at least 100 for intervals", trees)?;
        self.ensemble.by_block(columns, rows, |block| self.block_with_errors(block))
    }

    fn block_with_errors(&self, block: &mut Block) -> Vec<(f64, f64)> {
        let trees = &self.ensemble.trees;
        let totals = block.totals(trees, |_, _| true);
        let ratios: Vec<f64> = totals.iter().map(|total| total.ratio()).collect();
        let [mut of_bag, mut bag_squares, mut tree_squares] =
            [(); 3].map(|()| vec![0.; totals.len()]);
        for bag in trees.chunks(BAG) {
            for tree in bag {
                block.route(
                    tree,
                    |_| true,
                    |place, leaf| {
                        let score =
                            f64::from(leaf.response) - ratios[place] * f64::from(leaf.weight);
                        of_bag[place] += score;
                        tree_squares[place] += score * score;
                    },
                );
            }
            for (sum, squares) in of_bag.iter_mut().zip(&mut bag_squares) {
                *squares += (std::mem::take(sum) / BAG as f64).powi(2);
            }
        }
        let (count, size) = (trees.len() as f64, BAG as f64);
        let bags = count / size;
        let one = |(place, total): (usize, &Total)| {
            let between = bag_squares[place] / bags;
            let chance = (tree_squares[place] / count - between).max(0.) / (size - 1.);
            let noise = (2. / bags * (between * between + chance * chance / (size - 1.))).sqrt();
            let variance = positive_mean(between - chance, noise) + chance / bags;
            (
                self.centre + self.scale * ratios[place],
                self.scale * variance.sqrt() * count / total.weight,
            )
        };
        totals.iter().enumerate().map(one).collect()
    }
}

/// The mean of a positive quantity, given an `estimate` with normal `noise` and a flat prior.
fn positive_mean(estimate: f64, noise: f64) -> f64 {
    if noise == 0. {
        return estimate.max(0.);
    }
    let z = (estimate / noise).max(-6.);
    let tail = two_sided_p(z) / 2.;
    let density = (-z * z / 2.).exp() / (2. * PI).sqrt();
    noise * (z + density / if z < 0. { tail } else { 1. - tail })
}
