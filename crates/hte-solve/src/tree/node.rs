//! A grown tree, and how rows find their leaves.

use std::ops::Range;

use super::bins::Codes;
use super::criterion::Sums;

/// Sends a row left if its code, less `shift` and wrapping round, is at most `limit`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Rule {
    pub column: u32,
    pub limit: u8,
    /// Makes the gap the highest code instead of the lowest.
    pub shift: bool,
}

impl Rule {
    #[inline]
    pub(super) fn new(column: usize, last_left: u8, gaps_left: bool) -> Self {
        let limit = last_left.saturating_sub(u8::from(!gaps_left));
        Self { column: column as u32, limit, shift: !gaps_left }
    }

    /// Moves the rows that go left to the front and counts them. Each side keeps its order.
    #[inline]
    pub(super) fn partition(self, codes: &Codes, rows: &mut [u32], spare: &mut [u32]) -> usize {
        let (codes, spare) = (codes.column(self.column as usize), &mut spare[..rows.len()]);
        let mut lefts = 0;
        for place in 0..rows.len() {
            let row = rows[place];
            rows[lefts] = row;
            spare[place - lefts] = row;
            lefts += usize::from(codes[row as usize].wrapping_sub(self.shift.into()) <= self.limit);
        }
        let rights = &mut rows[lefts..];
        rights.copy_from_slice(&spare[..rights.len()]);
        lefts
    }
}

/// What a leaf adds to the numerator and denominator of a prediction.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Leaf {
    pub response: f32,
    pub weight: f32,
}

impl Leaf {
    /// The means over `count` rows. With under `least` patients, as in a tiny root, it says nothing.
    pub(super) fn mean(total: Sums, count: f64, least: f64) -> Self {
        if total.patients < least {
            return Self::default();
        }
        Self { response: (total.response / count) as f32, weight: (total.weight / count) as f32 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Node {
    /// The right child follows the left, and both come after their parent.
    Split {
        rule: Rule,
        left: u32,
    },
    Leaf(Leaf),
}

/// Nodes, the root first.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Tree(pub Vec<Node>);

impl Tree {
    /// A tree of one empty leaf.
    pub(super) fn root() -> Self {
        Self(vec![Node::Leaf(Leaf::default())])
    }

    pub(super) fn leaves_mut(&mut self) -> impl Iterator<Item = &mut Leaf> {
        self.0.iter_mut().filter_map(|node| match node {
            Node::Leaf(leaf) => Some(leaf),
            Node::Split { .. } => None,
        })
    }

    /// Splits a leaf into two empty ones, and returns the left one's place.
    pub(super) fn split(&mut self, node: usize, rule: Rule) -> usize {
        let left = self.0.len();
        self.0[node] = Node::Split { rule, left: left as u32 };
        self.0.extend([Node::Leaf(Leaf::default()); 2]);
        left
    }
}

/// Sends many rows down a tree together, which needs no branch for each row.
pub(super) struct Router<'a> {
    codes: &'a Codes,
    spare: Vec<u32>,
    pending: Vec<(usize, Range<usize>)>,
}

impl<'a> Router<'a> {
    pub(super) fn new(codes: &'a Codes, rows: usize) -> Self {
        Self { codes, spare: vec![0; rows], pending: Vec::new() }
    }

    /// Calls `arrive` with each of `rows` and its leaf, and leaves the rows in another order.
    pub(super) fn route(
        &mut self,
        tree: &Tree,
        rows: &mut [u32],
        mut arrive: impl FnMut(usize, Leaf),
    ) {
        self.pending.push((0, 0..rows.len()));
        while let Some((mut node, mut span)) = self.pending.pop() {
            while !span.is_empty() {
                match tree.0[node] {
                    Node::Split { rule, left } => {
                        let middle = self.divide(rule, rows, &span);
                        self.pending.push((left as usize + 1, middle..span.end));
                        (node, span.end) = (left as usize, middle);
                    }
                    Node::Leaf(leaf) => {
                        rows[span].iter().for_each(|&row| arrive(row as usize, leaf));
                        break;
                    }
                }
            }
        }
    }

    /// The same splits with leaves made from other `rows`.
    ///
    /// Where those rows leave a side without `enough`, the split gives way to its larger side.
    pub(super) fn refill(
        &mut self,
        tree: &Tree,
        rows: &mut [u32],
        enough: impl Fn(&[u32]) -> bool,
        leaf: impl Fn(&[u32]) -> Leaf,
    ) -> Tree {
        let mut refilled = Tree::root();
        let mut pending = vec![(0, 0, 0..rows.len())];
        while let Some((old, new, span)) = pending.pop() {
            let Node::Split { rule, left } = tree.0[old] else {
                refilled.0[new] = Node::Leaf(leaf(&rows[span]));
                continue;
            };
            let middle = self.divide(rule, rows, &span);
            let (lefts, rights) = (span.start..middle, middle..span.end);
            if enough(&rows[lefts.clone()]) && enough(&rows[rights.clone()]) {
                let (old, new) = (left as usize, refilled.split(new, rule));
                pending.extend([(old + 1, new + 1, rights), (old, new, lefts)]);
            } else {
                pending.push((left as usize + usize::from(lefts.len() < rights.len()), new, span));
            }
        }
        refilled
    }

    #[inline]
    fn divide(&mut self, rule: Rule, rows: &mut [u32], span: &Range<usize>) -> usize {
        span.start + rule.partition(self.codes, &mut rows[span.clone()], &mut self.spare)
    }
}
