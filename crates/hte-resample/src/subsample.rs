//! Bounding the rows that some work looks at.

use hte_core::Context;

/// At most `most` of `len` positions, drawn at random, in rising order.
pub fn subsample(len: usize, most: usize, cx: &Context) -> Vec<usize> {
    let mut drawn = rand::seq::index::sample(&mut cx.rng(), len, most.min(len)).into_vec();
    drawn.sort_unstable();
    drawn
}
