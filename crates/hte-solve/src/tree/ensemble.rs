//! Trees with the thresholds that they share: what every kind of model predicts from.

use std::ops::Range;

use hte_core::{Context, Error, Result, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bins::{Codes, Cuts};
use super::node::{Leaf, Node, Router, Tree};
use super::training::select;

/// The most trees in a model.
const MAX_TREES: usize = 100_000;

/// Rows that go through all the trees together.
const BLOCK: usize = 32_768;

pub(super) fn check_trees(name: &str, trees: usize) -> Result<()> {
    require((1..=MAX_TREES).contains(&trees), name, "from 1 to 100,000", trees)
}

/// Grows `count` things in parallel, each from its own seed, with reused working `memory`.
pub(super) fn grow_all<M, T: Send>(
    count: usize,
    cx: &Context,
    memory: impl Fn() -> M + Sync + Send,
    grow: impl Fn(&mut M, usize) -> T + Sync + Send,
) -> Result<Vec<T>> {
    let one = |memory: &mut M, index| cx.check().map(|()| grow(memory, index));
    let per_task = count.div_ceil(8 * rayon::current_num_threads());
    (0..count).into_par_iter().with_min_len(per_task).map_init(memory, one).collect()
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub(super) struct Ensemble {
    /// The fewest patients that a leaf was allowed.
    pub min_leaf: usize,
    cuts: Vec<Cuts>,
    pub trees: Vec<Tree>,
}

#[derive(Deserialize)]
struct Unchecked {
    min_leaf: usize,
    cuts: Vec<Cuts>,
    trees: Vec<Tree>,
}

impl TryFrom<Unchecked> for Ensemble {
    type Error = Error;

    fn try_from(Unchecked { min_leaf, cuts, trees }: Unchecked) -> Result<Self> {
        if !cuts.iter().all(Cuts::is_valid) {
            return Err(Error::Malformed(
                "a column's thresholds must rise, and be at most 254".into(),
            ));
        }
        if split_columns(&trees).any(|column| column >= cuts.len()) {
            return Err(Error::Malformed(
                "a tree splits a column that the model does not have".into(),
            ));
        }
        Ok(Self { min_leaf, cuts, trees })
    }
}

fn split_columns(trees: &[Tree]) -> impl Iterator<Item = usize> {
    trees.iter().flat_map(|tree| &tree.0).filter_map(|node| match node {
        Node::Split { rule, .. } => Some(rule.column as usize),
        Node::Leaf(_) => None,
    })
}

impl Ensemble {
    /// Keeps the thresholds of the columns that some tree splits.
    pub(super) fn new(trees: Vec<Tree>, all_cuts: &[Cuts], min_leaf: usize) -> Self {
        let mut used = vec![false; all_cuts.len()];
        split_columns(&trees).for_each(|column| used[column] = true);
        let keep = |(cuts, used): (&Cuts, bool)| if used { cuts.clone() } else { Cuts::default() };
        Self { min_leaf, cuts: all_cuts.iter().zip(used).map(keep).collect(), trees }
    }

    pub(super) fn columns(&self) -> usize {
        self.cuts.len()
    }

    /// Joins what `work` gives for each block of the `rows` rows of `columns`.
    pub(super) fn by_block<T: Send>(
        &self,
        columns: &[&[f64]],
        rows: usize,
        work: impl Fn(&mut Block) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        if columns.len() != self.columns() || columns.iter().any(|column| column.len() != rows) {
            return Err(Error::Mismatch(format!(
                "the trees need {} columns of {rows} rows",
                self.columns()
            )));
        }
        let threads = rayon::current_num_threads();
        let size = rows.div_ceil(rows.div_ceil(BLOCK).next_multiple_of(threads).max(1)).max(256);
        let blocks = (0..rows.div_ceil(size)).into_par_iter().flat_map_iter(|block| {
            let span = block * size..rows.min((block + 1) * size);
            let codes = Codes::new(&self.cuts, columns, span.clone());
            work(&mut Block { router: Router::new(&codes, span.len()), span, rows: Vec::new() })
        });
        Ok(blocks.collect())
    }

    /// Each row's leaves, added up over the trees for which `counts(tree, row)`.
    pub(super) fn totals(
        &self,
        columns: &[&[f64]],
        rows: usize,
        counts: impl Fn(usize, usize) -> bool + Sync,
    ) -> Result<Vec<Total>> {
        self.by_block(columns, rows, |block| block.totals(&self.trees, &counts))
    }
}

/// Leaves added up.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub response: f64,
    pub weight: f64,
}

impl Total {
    /// The pooled estimate, which is 0 if the leaves say nothing.
    pub(super) fn ratio(self) -> f64 {
        if self.weight > 0. { self.response / self.weight } else { 0. }
    }
}

/// Some rows in a row, binned.
pub(super) struct Block<'a> {
    pub span: Range<usize>,
    router: Router<'a>,
    rows: Vec<u32>,
}

impl Block<'_> {
    /// Calls `arrive` with the place in the block and the leaf of each row that `counts`.
    pub(super) fn route(
        &mut self,
        tree: &Tree,
        counts: impl Fn(usize) -> bool,
        arrive: impl FnMut(usize, Leaf),
    ) {
        select(&mut self.rows, self.span.clone().map(counts));
        self.router.route(tree, &mut self.rows, arrive);
    }

    pub(super) fn totals(
        &mut self,
        trees: &[Tree],
        counts: impl Fn(usize, usize) -> bool,
    ) -> Vec<Total> {
        let mut totals = vec![Total::default(); self.span.len()];
        for (index, tree) in trees.iter().enumerate() {
            self.route(
                tree,
                |row| counts(index, row),
                |place, leaf| {
                    totals[place].response += f64::from(leaf.response);
                    totals[place].weight += f64::from(leaf.weight);
                },
            );
        }
        totals
    }
}

/// One bit for each unit: whether a tree was grown without it.
pub(super) struct OutOfBag(Vec<u8>);

impl OutOfBag {
    pub(super) fn new(draws: &[u8]) -> Self {
        let byte =
            |draws: &[u8]| draws.iter().rfold(0, |bits, &count| bits << 1 | u8::from(count == 0));
        Self(draws.chunks(8).map(byte).collect())
    }

    #[inline]
    pub(super) fn has(&self, unit: usize) -> bool {
        self.0.get(unit / 8).is_none_or(|bits| bits >> (unit % 8) & 1 == 1)
    }
}
