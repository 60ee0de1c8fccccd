//! The one tree grower.

use std::ops::Range;

use hte_core::Random;

use super::criterion::{Criterion, Sums};
use super::histogram::Split;
use super::node::{Leaf, Node, Tree};
use super::search::{Histograms, Search};
use super::training::Training;

/// How far a tree may grow.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// Columns drawn for each node.
    pub tried: usize,
    pub max_depth: Option<usize>,
    /// With a limit, the split that gains most is made first.
    pub max_leaves: Option<usize>,
}

/// A leaf of the growing tree.
struct Bud {
    node: usize,
    depth: usize,
    span: Range<usize>,
    total: Sums,
    histograms: Option<Histograms>,
}

/// Grows trees one after another in the same working memory.
pub(super) struct Grower<'a, C> {
    training: &'a Training<'a>,
    criterion: C,
    shape: Shape,
    search: Search<'a>,
    spare: Vec<u32>,
    /// Leaves that can be split, each with its best split and the gain.
    frontier: Vec<(Bud, Split, f64)>,
    /// Leaves that will stay.
    finished: Vec<Bud>,
}

impl<'a, C: Criterion> Grower<'a, C> {
    pub(super) fn new(training: &'a Training<'a>, criterion: C, shape: Shape) -> Self {
        let (search, spare) = (Search::new(training, shape.tried), vec![0; training.len()]);
        Self {
            training,
            criterion,
            shape,
            search,
            spare,
            frontier: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// Grows a tree on `rows`, which it reorders, and calls `leaf` with each leaf's rows and total.
    pub(super) fn grow(
        &mut self,
        sums: &[Sums],
        rows: &mut [u32],
        rng: &mut Random,
        mut leaf: impl FnMut(&[u32], Sums) -> Leaf,
    ) -> Tree {
        self.search.restart();
        let mut tree = Tree::root();
        let histograms =
            (rows.len() >= self.search.keep_from).then(|| self.search.histograms(sums, rows));
        let total = match &histograms {
            Some(histograms) => histograms[0].total(self.training.bundles[0].size),
            None => Sums::over(sums, rows),
        };
        let root = Bud { node: 0, depth: 0, span: 0..rows.len(), total, histograms };
        self.examine(root, sums, rows, rng);
        let mut splits_left = self.shape.max_leaves.map_or(usize::MAX, |leaves| leaves - 1);
        while let Some((bud, split)) = self.next() {
            if splits_left == 0 {
                self.finish(bud);
                continue;
            }
            splits_left -= 1;
            let mut children = self.divide(bud, &split, &mut tree, rows);
            if splits_left == 0 {
                children.into_iter().for_each(|child| self.finish(child));
                continue;
            }
            self.share_histograms(&mut children, sums, rows);
            children.into_iter().for_each(|child| self.examine(child, sums, rows, rng));
        }
        for Bud { node, span, total, .. } in self.finished.drain(..) {
            tree.0[node] = Node::Leaf(leaf(&rows[span], total));
        }
        tree.0.shrink_to_fit();
        tree
    }

    /// Without a limit on leaves the order is free, and depth first holds the fewest histograms.
    fn next(&mut self) -> Option<(Bud, Split)> {
        let mut place = self.frontier.len().checked_sub(1)?;
        if self.shape.max_leaves.is_some() {
            let gain = |place: usize| self.frontier[place].2;
            place = (0..=place).max_by(|&a, &b| gain(a).total_cmp(&gain(b)))?;
        }
        let (bud, split, _) = self.frontier.swap_remove(place);
        Some((bud, split))
    }

    fn may_split(&self, bud: &Bud) -> bool {
        self.shape.max_depth.is_none_or(|most| bud.depth < most)
            && self.criterion.may_split(bud.total)
    }

    fn examine(&mut self, mut bud: Bud, sums: &[Sums], rows: &[u32], rng: &mut Random) {
        if !self.may_split(&bud) {
            return self.finish(bud);
        }
        let (node, rows) = ((self.criterion, bud.total), &rows[bud.span.clone()]);
        let Some((split, gain)) =
            self.search.best(node, (sums, rows), bud.histograms.as_mut(), rng)
        else {
            return self.finish(bud);
        };
        if rows.len() < self.search.keep_from {
            self.search.recycle(bud.histograms.take());
        }
        self.frontier.push((bud, split, gain));
    }

    fn finish(&mut self, mut bud: Bud) {
        self.search.recycle(bud.histograms.take());
        self.finished.push(bud);
    }

    /// Makes the split. The larger child comes first, and holds its parent's histograms.
    fn divide(&mut self, bud: Bud, split: &Split, tree: &mut Tree, rows: &mut [u32]) -> [Bud; 2] {
        let Range { start, end } = bud.span;
        let middle = start
            + split.rule.partition(&self.training.codes, &mut rows[start..end], &mut self.spare);
        let node = tree.split(bud.node, split.rule);
        let child =
            |node, span, total| Bud { node, depth: bud.depth + 1, span, total, histograms: None };
        let left = child(node, start..middle, split.left);
        let right = child(node + 1, middle..end, bud.total - split.left);
        let [larger, smaller] =
            if left.span.len() < right.span.len() { [right, left] } else { [left, right] };
        [Bud { histograms: bud.histograms, ..larger }, smaller]
    }

    fn share_histograms(&mut self, [larger, smaller]: &mut [Bud; 2], sums: &[Sums], rows: &[u32]) {
        if (self.may_split(larger) || self.may_split(smaller))
            && let Some(parent) = &mut larger.histograms
        {
            let histograms = self.search.histograms(sums, &rows[smaller.span.clone()]);
            self.search.subtract(parent, &histograms);
            smaller.histograms = Some(histograms);
        }
    }
}
