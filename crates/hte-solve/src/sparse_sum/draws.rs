//! States of chains, gathered into one sum.

use std::collections::BTreeMap;

use hte_core::{Random, significant};

use super::design::Design;
use super::set::Set;
use super::sum::{Draw, SparseSum};
use super::term::{Arm, Term};
use super::working::Working;

/// A set of terms with their weights, in the response's unit. The first term is the constant.
pub(super) struct State {
    terms: Vec<Term>,
    /// The posterior mean, given the terms.
    mean: Vec<f64>,
    /// A draw from that posterior.
    drawn: Vec<f64>,
}

impl State {
    pub(super) fn new(
        Set { terms, evidence, .. }: &Set,
        working: &Working,
        rng: &mut Random,
    ) -> Self {
        let [mean, drawn] = [evidence.weights.clone(), evidence.draw(rng)].map(|mut weights| {
            weights.iter_mut().for_each(|weight| *weight *= working.noise);
            weights[0] += working.centre;
            weights
        });
        Self { terms: terms.to_vec(), mean, drawn }
    }

    /// The state of a response that does not vary.
    pub(super) fn constant(level: f64) -> Self {
        Self { terms: vec![Term::new(Arm::Both, [])], mean: vec![level], drawn: vec![level] }
    }
}

/// The mean of the `states`, with a draw from each.
pub(super) fn average<'a>(
    design: &Design,
    states: impl IntoIterator<Item = &'a State>,
) -> SparseSum {
    let (mut sum, mut places) = (SparseSum::default(), BTreeMap::new());
    for State { terms, mean, drawn } in states {
        let mut draw = Draw { constant: drawn[0], ..Draw::default() };
        sum.constant += mean[0];
        for (at, term) in terms.iter().enumerate().skip(1) {
            let place = *places.entry(term).or_insert_with(|| {
                sum.terms.push((0., design.in_own_units(term)));
                sum.terms.len() - 1
            });
            sum.terms[place].0 += mean[at];
            draw.terms.push(place);
            // More digits would only lengthen the saved model.
            draw.weights.push(significant(drawn[at], 6));
        }
        sum.draws.push(draw);
    }
    let count = sum.draws.len().max(1) as f64;
    sum.constant /= count;
    sum.terms.iter_mut().for_each(|(weight, _)| *weight /= count);
    sum
}
