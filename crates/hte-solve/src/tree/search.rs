//! Finds a node's best split, from its rows or from histograms of every column.
//!
//! Large nodes keep their histograms, since the larger child's are the parent's less the smaller
//! child's. Small nodes are cheaper to add up afresh, for the drawn columns only.

use std::array::from_fn;

use hte_core::Random;
use pulp::Arch;
use rand::RngExt;
use rayon::prelude::*;

use super::bundle::Bundle;
use super::criterion::{Criterion, Sums};
use super::histogram::{BATCH, Histogram, Split};
use super::training::Training;

/// Rows whose sums stay in the cache while every column takes its turn.
const BLOCK: usize = 4096;

/// Additions that are worth sharing between threads.
const PARALLEL_WORK: usize = 1 << 15;

/// One histogram for each bundle.
pub(super) type Histograms = Vec<Histogram>;

/// The working memory of the search, reused from node to node and from tree to tree.
pub(super) struct Search<'a> {
    training: &'a Training<'a>,
    arch: Arch,
    /// All features, of which the first `tried` are the current node's.
    order: Vec<usize>,
    tried: usize,
    /// Nodes of this many rows keep their histograms.
    pub keep_from: usize,
    pool: Vec<Histograms>,
    /// Empty between nodes.
    batch: Vec<Histogram>,
    margin: Box<Histogram>,
    lefts: Box<[Sums; 256]>,
}

impl<'a> Search<'a> {
    /// A search among `tried` features, drawn anew for each node.
    pub(super) fn new(training: &'a Training<'a>, tried: usize) -> Self {
        let tried = tried.min(training.features.len());
        // The smaller child has about a third of the rows, and a bin costs about as much as a row.
        let saved_per_row = (3 * tried).saturating_sub(training.bundles.len());
        let bins: usize = training.bundles.iter().map(|bundle| bundle.size).sum();
        Self {
            training,
            arch: crate::simd::chosen(),
            order: Vec::new(),
            tried,
            keep_from: (12 * bins).checked_div(saved_per_row).unwrap_or(usize::MAX),
            pool: Vec::new(),
            batch: vec![Histogram::new(); BATCH],
            margin: Box::new(Histogram::new()),
            lefts: Box::new([Sums::default(); 256]),
        }
    }

    /// Forgets earlier draws, so that a tree does not depend on which thread grows it.
    pub(super) fn restart(&mut self) {
        self.order.clear();
        self.order.extend(0..self.training.features.len());
    }

    /// The histograms of `rows`.
    pub(super) fn histograms(&mut self, sums: &[Sums], rows: &[u32]) -> Histograms {
        let Self { training, arch, .. } = *self;
        let bundles = &training.bundles;
        let mut histograms =
            self.pool.pop().unwrap_or_else(|| vec![Histogram::new(); bundles.len()]);
        let fill = |(histograms, bundles): (&mut [Histogram], &[Bundle])| {
            arch.dispatch(
                #[inline(always)]
                || fill(histograms, bundles, training, sums, rows),
            );
        };
        if rows.len() * bundles.len() < PARALLEL_WORK {
            fill((&mut histograms, bundles));
        } else {
            let part = bundles.len().div_ceil(rayon::current_num_threads());
            histograms.par_chunks_mut(part).zip(bundles.par_chunks(part)).for_each(fill);
        }
        histograms
    }

    /// Turns a node's histograms into those of one child, given the other's.
    pub(super) fn subtract(&self, node: &mut Histograms, child: &Histograms) {
        self.arch.dispatch(
            #[inline(always)]
            || {
                for ((node, child), bundle) in
                    node.iter_mut().zip(child).zip(&self.training.bundles)
                {
                    for (node, &child) in node.sums[..bundle.size].iter_mut().zip(&child.sums) {
                        *node = *node - child;
                    }
                }
            },
        );
    }

    pub(super) fn recycle(&mut self, histograms: Option<Histograms>) {
        self.pool.extend(histograms);
    }

    /// The best split of a node and its gain, if any split gains more than rounding could.
    pub(super) fn best<C: Criterion>(
        &mut self,
        (criterion, node): (C, Sums),
        (sums, rows): (&[Sums], &[u32]),
        histograms: Option<&mut Histograms>,
        rng: &mut Random,
    ) -> Option<(Split, f64)> {
        self.draw(rng);
        let (numerator, denominator) = criterion.score(node);
        let unsplit = numerator / denominator * (1. + 1e-9) + 1e-24;
        let mut best = Split { score: unsplit, ..Split::default() };
        self.arch.dispatch(
            #[inline(always)]
            || match histograms {
                Some(histograms) => {
                    self.search_histograms(&mut best, (criterion, node), histograms)
                }
                None => self.search_rows(&mut best, (criterion, node), sums, rows),
            },
        );
        (best.score > unsplit).then_some((best, best.score - unsplit))
    }

    fn draw(&mut self, rng: &mut Random) {
        let features = self.order.len();
        if self.tried < features {
            for place in 0..self.tried {
                self.order.swap(place, rng.random_range(place as u32..features as u32) as usize);
            }
        }
    }

    #[inline(always)]
    fn search_histograms(
        &mut self,
        best: &mut Split,
        node: (impl Criterion, Sums),
        histograms: &mut Histograms,
    ) {
        let Training { features, places, bundles, .. } = self.training;
        for &index in &self.order[..self.tried] {
            let (feature, (bundle, stride)) = (&features[index], places[index]);
            let histogram = bundles[bundle].margin(
                &mut histograms[bundle],
                (feature, stride),
                &mut self.margin,
            );
            histogram.mark(feature);
            histogram.improve::<false>(best, feature.column, node, &mut self.lefts);
        }
    }

    #[inline(always)]
    fn search_rows(
        &mut self,
        best: &mut Split,
        node: (impl Criterion, Sums),
        sums: &[Sums],
        rows: &[u32],
    ) {
        let Training { features, codes, .. } = self.training;
        let many_rows = rows.len() > 128;
        for drawn in self.order[..self.tried].chunks(BATCH) {
            let batch = &mut self.batch[..drawn.len()];
            let codes = from_fn(|k| codes.column(features[drawn[k.min(drawn.len() - 1)]].column));
            if many_rows {
                Histogram::add::<false>(batch, codes, sums, rows);
            } else {
                Histogram::add::<true>(batch, codes, sums, rows);
            }
            for (histogram, &index) in batch.iter_mut().zip(drawn) {
                if many_rows {
                    histogram.mark(&features[index]);
                }
                histogram.improve::<true>(best, features[index].column, node, &mut self.lefts);
            }
        }
    }
}

#[inline(always)]
fn fill(
    histograms: &mut [Histogram],
    bundles: &[Bundle],
    training: &Training,
    sums: &[Sums],
    rows: &[u32],
) {
    for (histogram, bundle) in histograms.iter_mut().zip(bundles) {
        histogram.sums[..bundle.size].fill(Sums::default());
    }
    for rows in rows.chunks(BLOCK) {
        for (batch, bundles) in histograms.chunks_mut(BATCH).zip(bundles.chunks(BATCH)) {
            let codes = from_fn(|k| bundles[k.min(bundles.len() - 1)].codes(&training.codes));
            Histogram::add::<false>(batch, codes, sums, rows);
        }
    }
}
