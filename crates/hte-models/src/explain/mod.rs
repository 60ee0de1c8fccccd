//! What any model, of risk or of benefit, does with each covariate.

mod dependence;
mod importance;
#[cfg(test)]
mod tests;

use hte_core::Context;

pub use dependence::{Dependence, DependencePoint, partial_dependence};
pub use importance::{Explained, Importance, Judged, Permutation};

/// At most `most` of `len` positions, drawn at random, in rising order.
fn sample(len: usize, most: usize, cx: &Context) -> Vec<usize> {
    let mut drawn = rand::seq::index::sample(&mut cx.rng(), len, most.min(len)).into_vec();
    drawn.sort_unstable();
    drawn
}
