//! The posterior mean: where the chains start, how long they walk, and the average of their draws.

use std::collections::BTreeMap;

use hte_core::{Context, Result};

use super::SparseSum;
use super::chain::Chain;
use super::design::{Choice, Design, Shape};
use super::evidence::{Moments, strength};

/// With more columns, trying every pair would cost more than the walk.
const MOST_PAIRED: usize = 100;
/// With more rows, a chain finds its way on a sample of at most so many, and then takes fewer steps
/// on all rows. Only those steps are drawn from.
const MOST_SCOUTED: usize = 32_768;

/// Walks several short chains, which find more modes than a long one.
pub(super) fn posterior_mean(design: &Design, shapes: bool, cx: &Context) -> Result<SparseSum> {
    let (chains, steps) = if shapes { (3, 3_000) } else { (1, 2_000) };
    let stride = design.y.len().div_ceil(MOST_SCOUTED);
    let sample = (stride > 1).then(|| design.thinned(stride));
    let first = sample.as_ref().unwrap_or(design);
    let on_all_rows = (steps / stride).max(400);
    let (offers, mut draws) = (offers(design, shapes), 0.);
    let (mut constant, mut terms) = (0., BTreeMap::<Vec<Choice>, f64>::new());
    let pair =
        (shapes && design.columns.len() <= MOST_PAIRED).then(|| strong_pair(first)).flatten();
    for index in 0..chains {
        let Some(mut chain) = Chain::new(first, &offers, shapes, cx.nth(index).rng()) else {
            continue;
        };
        chain.include(pair.clone());
        if stride > 1 {
            (on_all_rows..steps).for_each(|_| chain.step());
            let Some(moved) = chain.moved_to(design) else { continue };
            chain = moved;
        }
        for step in 0..on_all_rows {
            chain.step();
            if step >= on_all_rows / 4 && step % 20 == 0 {
                cx.check()?;
                draws += 1.;
                constant += chain.constant();
                for (term, weight) in chain.weighted_terms() {
                    *terms.entry(term.clone()).or_default() += weight;
                }
            }
        }
    }
    let draws = f64::max(draws, 1.);
    Ok(design.restore(constant / draws, terms.into_iter().map(|(term, sum)| (term, sum / draws))))
}

/// The strongest product of two lines, if it is beyond chance. Two columns may matter only together,
/// and a walk that adds one factor at a time would be slow to find that.
fn strong_pair(design: &Design) -> Option<Vec<Choice>> {
    let (alone, mut scratch, count) = (Moments::new(design), vec![], design.columns.len());
    let pairs = (0..count)
        .flat_map(|a| (a + 1..count).map(move |b| vec![(a, Shape::Line), (b, Shape::Line)]));
    let rated = pairs.map(|pair| (strength(design, &alone, &pair, &mut scratch), pair));
    let (strength, pair) = rated.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (strength > 6. + 4. * (count as f64).ln()).then_some(pair)
}

/// The cumulative probabilities with which columns are proposed. Promising ones come up more often,
/// and the acceptance ratio corrects for it.
fn offers(design: &Design, shapes: bool) -> Vec<f64> {
    let (alone, mut scratch, count) = (Moments::new(design), vec![], design.columns.len());
    let mut best_of = |terms: &mut dyn Iterator<Item = Vec<Choice>>| {
        terms.map(|term| strength(design, &alone, &term, &mut scratch)).fold(0., f64::max)
    };
    let steps = [16, 32, 48].map(|at| Shape::Ramp { at, reach: 0, rising: true });
    let tried = if shapes {
        [&[Shape::Line, Shape::Square], &steps[..]].concat()
    } else {
        vec![Shape::Line]
    };
    let strengths: Vec<f64> =
        (0..count).map(|c| best_of(&mut tried.iter().map(|&shape| vec![(c, shape)]))).collect();
    let appeal = |strength: &f64| 1. + (0.3 * (strength / 2.).exp()).min(count as f64 / 2.);
    let total: f64 = strengths.iter().map(appeal).sum();
    let accumulate = |sum: &mut f64, strength| {
        *sum += appeal(strength) / total;
        Some(*sum)
    };
    strengths.iter().scan(0., accumulate).collect()
}
