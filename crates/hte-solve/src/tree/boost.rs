//! Gradient boosting by Newton steps.

use hte_core::{Context, Random, Result, require};
use serde::{Deserialize, Serialize};

use super::criterion::{Newton, Sums};
use super::ensemble::{Ensemble, check_trees};
use super::grow::{Grower, Shape};
use super::node::{Leaf, Router, Tree};
use super::training::{Rows, Training, magnitude, others};
use crate::Family;

/// Log odds are held within this, so that odds stay finite.
const MAX_LOG_ODDS: f64 = 30.;

/// Chooses the number of rounds on held-out units. The model is then refitted on all rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct EarlyStopping {
    /// The share of units that is held out.
    pub share: f64,
    /// How many rounds without a lower held-out loss end the search.
    pub patience: usize,
}

/// The settings of gradient boosting.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Boost {
    /// The number of trees, or the most under early stopping.
    pub rounds: usize,
    /// The share of each Newton step that is taken.
    pub rate: f64,
    /// The most leaves of a tree.
    pub leaves: usize,
    /// The fewest distinct patients in a leaf.
    pub min_leaf: usize,
    /// The ridge penalty on leaf values, added to a leaf's total curvature.
    pub penalty: f64,
    /// The share of units that each tree is grown on.
    pub subsample: f64,
    /// Columns drawn for each split. Without it, all.
    pub tried: Option<usize>,
    /// Without it, all rounds are run.
    pub stopping: Option<EarlyStopping>,
    /// The most bins of a column. Without it, from 63 to 255 as the rows allow.
    pub bins: Option<usize>,
}

impl Default for Boost {
    fn default() -> Self {
        let stopping = Some(EarlyStopping { share: 0.25, patience: 20 });
        Self {
            rounds: 1000,
            rate: 0.05,
            leaves: 8,
            min_leaf: 20,
            penalty: 1.,
            subsample: 0.8,
            tried: None,
            stopping,
            bins: None,
        }
    }
}

/// Boosted trees, which add up to a linear predictor.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Boosted {
    ensemble: Ensemble,
    intercept: f64,
    scale: f64,
}

impl Boosted {
    /// The linear predictor, without any offset, for each of the `rows` rows of `columns`.
    pub fn predict(&self, columns: &[&[f64]], rows: usize) -> Result<Vec<f64>> {
        let totals = self.ensemble.totals(columns, rows, |_, _| true)?;
        Ok(totals.iter().map(|total| self.intercept + self.scale * total.response).collect())
    }

    /// The number of trees. Early stopping may leave none.
    pub fn rounds(&self) -> usize {
        self.ensemble.trees.len()
    }

    /// The number of columns that it reads.
    pub fn columns(&self) -> usize {
        self.ensemble.columns()
    }

    /// The fewest patients that a leaf was allowed.
    pub fn min_leaf(&self) -> usize {
        self.ensemble.min_leaf
    }
}

impl Boost {
    /// Boosts from `offset`, a linear predictor for each row, or else from the mean of `y`.
    pub fn fit(
        &self,
        rows: &Rows,
        family: Family,
        y: &[f64],
        offset: Option<&[f64]>,
        cx: &Context,
    ) -> Result<Boosted> {
        rows.check(&[y, offset.unwrap_or(y)])?;
        self.check()?;
        if let (Family::Logistic, Some(y)) = (family, y.iter().find(|y| !(0.0..=1.).contains(*y))) {
            require(false, "a logistic outcome", "from 0 to 1", y)?;
        }
        let training = Training::new(rows, self.bins, self.min_leaf)?;

        let intercept = match (offset, family) {
            (Some(_), _) => 0.,
            (None, Family::Gaussian) => training.mean(y),
            (None, Family::Logistic) => family.link(training.mean(y).clamp(1e-12, 1. - 1e-12)),
        };
        let mut start = offset.map_or_else(|| vec![intercept; y.len()], <[f64]>::to_vec);
        let (mut y, mut scale) = (y.to_vec(), 1.);
        if family == Family::Gaussian {
            y.iter_mut().zip(&mut start).for_each(|(y, start)| *y -= std::mem::take(start));
            scale = magnitude(y.iter().copied());
            y.iter_mut().for_each(|y| *y /= scale);
        }

        let task = Task { settings: self, training: &training, family, y: &y, start: &start };
        let rounds = match self.stopping {
            Some(stopping) => task.best_rounds(stopping, &cx.child("stopping"))?,
            None => self.rounds,
        };
        let mut run = Run::new(&task, vec![1; training.unit_count], cx.rng());
        let mut grow =
            || (0..rounds).map(|_| cx.check().map(|()| run.round())).collect::<Result<_>>();
        // Running inside the thread pool keeps this thread awake while others help with a histogram.
        let trees = rayon::scope(|_| grow())?;
        Ok(Boosted {
            ensemble: Ensemble::new(trees, &training.cuts, self.min_leaf),
            intercept,
            scale,
        })
    }

    fn check(&self) -> Result<()> {
        check_trees("rounds", self.rounds)?;
        for (name, share) in [("rate", self.rate), ("subsample", self.subsample)] {
            require(share > 0. && share <= 1., name, "above 0 and at most 1", share)?;
        }
        require((2..=4096).contains(&self.leaves), "leaves", "from 2 to 4,096", self.leaves)?;
        require(
            (0.0..1e100).contains(&self.penalty),
            "penalty",
            "finite and not negative",
            self.penalty,
        )?;
        require(self.tried != Some(0), "columns_per_split", "at least 1", 0)?;
        self.stopping.map_or(Ok(()), |EarlyStopping { share, patience }| {
            require(share > 0. && share < 1., "the held-out share", "between 0 and 1", share)?;
            require(patience > 0, "patience", "at least 1", patience)
        })
    }
}

struct Task<'a> {
    settings: &'a Boost,
    training: &'a Training<'a>,
    family: Family,
    y: &'a [f64],
    start: &'a [f64],
}

impl Task<'_> {
    fn best_rounds(&self, stopping: EarlyStopping, cx: &Context) -> Result<usize> {
        let (training, mut rng) = (self.training, cx.rng());
        let held_out = training.subsample(&vec![1; training.unit_count], stopping.share, &mut rng);
        let rows = training.rows_of(&held_out);
        let loss = |run: &Run| rows.iter().map(|&row| run.loss(row as usize)).sum::<f64>();
        let mut run = Run::new(self, others(&held_out), rng);
        let (mut best, mut lowest) = (0, loss(&run));
        for round in 1..=self.settings.rounds {
            cx.check()?;
            run.round();
            let loss = loss(&run);
            if loss < lowest {
                (best, lowest) = (round, loss);
            } else if round - best >= stopping.patience {
                break;
            }
        }
        Ok(best)
    }
}

/// Boosting under way on some of the units.
struct Run<'a> {
    task: &'a Task<'a>,
    units: Vec<u8>,
    /// The rows of those units, and all others.
    rows: [Vec<u32>; 2],
    /// Each row's fitted mean or, if logistic, its odds: a step then needs one `exp` for a whole leaf.
    fitted: Vec<f64>,
    sums: Vec<Sums>,
    grower: Grower<'a, Newton>,
    router: Router<'a>,
    rng: Random,
}

impl<'a> Run<'a> {
    fn new(task: &'a Task<'a>, units: Vec<u8>, rng: Random) -> Self {
        let Task { settings, training, family, start, .. } = *task;
        let criterion = Newton { min_leaf: settings.min_leaf as f64, penalty: settings.penalty };
        let tried = settings.tried.unwrap_or(usize::MAX);
        let shape = Shape { tried, max_depth: None, max_leaves: Some(settings.leaves) };
        let fitted = start.iter().map(|&eta| match family {
            Family::Logistic => eta.clamp(-MAX_LOG_ODDS, MAX_LOG_ODDS).exp(),
            Family::Gaussian => eta,
        });
        Self {
            task,
            rows: training.parted(&units),
            units,
            fitted: fitted.collect(),
            sums: vec![Sums::default(); training.len()],
            grower: Grower::new(training, criterion, shape),
            router: Router::new(&training.codes, training.len()),
            rng,
        }
    }

    fn round(&mut self) -> Tree {
        self.differentiate();
        let Task { settings, training, family, .. } = *self.task;
        let [mut drawn, mut rest] = match settings.subsample {
            1. => self.rows.clone(),
            share => training.parted(&training.subsample(&self.units, share, &mut self.rng)),
        };
        let (sums, fitted) = (&self.sums, &mut self.fitted);
        // Until the tree is finished, a leaf's weight holds its factor on the odds.
        let mut advance = |row: usize, leaf: Leaf| match family {
            Family::Logistic => {
                fitted[row] = (fitted[row] * f64::from(leaf.weight)).clamp(1e-100, 1e100)
            }
            Family::Gaussian => fitted[row] += f64::from(leaf.response),
        };
        let mut tree = self.grower.grow(sums, &mut drawn, &mut self.rng, |rows, total| {
            let step = settings.step(total);
            let leaf = Leaf { response: step, weight: step.exp() };
            rows.iter().for_each(|&row| advance(row as usize, leaf));
            leaf
        });
        self.router.route(&tree, &mut rest, advance);
        tree.leaves_mut().for_each(|leaf| leaf.weight = 1.);
        tree
    }

    /// A row's weighted loss so far.
    fn loss(&self, row: usize) -> f64 {
        let (Task { training, family, y, .. }, fitted) = (self.task, self.fitted[row]);
        training.weights[row]
            * match (family, y[row]) {
                (Family::Gaussian, y) => family.loss(y, fitted),
                // An event has the loss of a non-event at the inverse odds.
                (_, y @ (0. | 1.)) => (1. + [fitted, fitted.recip()][y as usize]).ln(),
                (_, y) => family.loss(y, fitted.ln()),
            }
    }

    fn differentiate(&mut self) {
        let Task { training, family, y, .. } = *self.task;
        let rows = self.fitted.iter().zip(y).zip(training.weights.iter().zip(&training.shares));
        for (sums, ((&fitted, y), (weight, &patients))) in self.sums.iter_mut().zip(rows) {
            let (mean, curvature) = match family {
                Family::Logistic => {
                    let spared = 1. / (1. + fitted);
                    (fitted * spared, fitted * spared * spared)
                }
                Family::Gaussian => (fitted, 1.),
            };
            *sums = Sums {
                response: weight * (y - mean),
                weight: weight * curvature,
                patients,
                extra: 0.,
            };
        }
    }
}

impl Boost {
    /// A leaf's shrunk Newton step. Where the curvature all but vanishes, the step is capped.
    fn step(&self, leaf: Sums) -> f32 {
        let curvature = leaf.weight + self.penalty;
        let supported = leaf.patients >= self.min_leaf as f64 && curvature > 0.;
        if supported {
            (self.rate * (leaf.response / curvature).clamp(-10., 10.)) as f32
        } else {
            0.
        }
    }
}
