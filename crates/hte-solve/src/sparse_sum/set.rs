//! A set of terms, with its prior and the evidence for it. It holds no rows, so it is cheap to copy.

use hte_core::Random;

use super::evidence::{Evidence, Offer, Products};
use super::members::Members;
use super::prior::{Prior, SCALES};
use super::term::Term;

/// No prior asks a term to explain more than this, in units of the noise's variance.
const SURELY_USEFUL: f64 = 70.;

#[derive(Clone)]
pub(super) struct Set<'a> {
    pub terms: Vec<Term>,
    /// Each term's position in [`SCALES`].
    pub scales: Vec<usize>,
    /// The first so many terms are the constants, which stay.
    pub constants: usize,
    pub evidence: Evidence,
    pub prior: Prior<'a>,
}

/// A term from outside, with its inner products.
pub(super) struct Newcomer {
    pub term: Term,
    pub products: Products,
    pub offer: Offer,
}

/// A set after a newcomer has joined, and the members that it left without use have gone.
pub(super) struct Revision<'a> {
    pub set: Set<'a>,
    /// In the order in which they were removed.
    pub gone: Vec<usize>,
    /// In log posterior.
    pub gain: f64,
}

impl<'a> Set<'a> {
    /// The positions of the terms that may leave.
    pub(super) fn free(&self) -> std::ops::Range<usize> {
        self.constants..self.terms.len()
    }

    /// Finds the evidence anew, from the terms' values.
    pub(super) fn weigh(&mut self, members: &Members) {
        let scales = self.scales.iter().map(|&scale| SCALES[scale]);
        self.evidence = Evidence::of(&members.working, &members.gram, scales);
    }

    /// The change in log posterior if one member leaves, a newcomer joins, or both.
    pub(super) fn log_odds(&mut self, leaving: Option<usize>, joining: Option<&Newcomer>) -> f64 {
        let room = leaving.is_some() || self.terms.len() < self.prior.most_terms();
        self.count(leaving, -1);
        let lost =
            leaving.map_or(0., |at| self.prior.log_odds(&self.terms[at], &self.evidence.held(at)));
        let won = joining.map_or(0., |new| match room {
            true => self.prior.log_odds(&new.term, &self.evidence.gain(&new.offer, leaving)),
            false => f64::NEG_INFINITY,
        });
        self.count(leaving, 1);
        won - lost
    }

    /// Adds a term as the last member, with a scale from its posterior.
    pub(super) fn push(&mut self, term: &Term, products: &Products, rng: &mut Random) {
        let offer = self.evidence.offer(products);
        let scale = self.prior.draw_scale(term, &self.evidence.gain(&offer, None), rng);
        self.prior.count(term, scale, 1);
        self.evidence.add(offer, SCALES[scale]);
        self.scales.push(scale);
        self.terms.push(term.clone());
    }

    /// Removes a member, and moves the last into its place.
    pub(super) fn swap_remove(&mut self, at: usize) {
        self.count(Some(at), -1);
        self.evidence.swap_remove(at);
        self.scales.swap_remove(at);
        self.terms.swap_remove(at);
    }

    /// Draws the scale of one member's weight from its posterior.
    pub(super) fn rescale(&mut self, at: usize, rng: &mut Random) {
        self.count(Some(at), -1);
        let scale = self.prior.draw_scale(&self.terms[at], &self.evidence.held(at), rng);
        self.set_scale(at, scale);
        self.count(Some(at), 1);
    }

    fn set_scale(&mut self, at: usize, scale: usize) {
        if std::mem::replace(&mut self.scales[at], scale) != scale {
            self.evidence.rescale(at, SCALES[scale]);
        }
    }

    /// Looks ahead to the set with the newcomer, which may do the work of several members.
    pub(super) fn revised(&mut self, new: &Newcomer, rng: &mut Random) -> Option<Revision<'a>> {
        let noise = self.evidence.variance();
        // Only a member that the newcomer weakens can have lost its use.
        let is_weakened = |&at: &usize| {
            let (before, after) =
                (self.evidence.held(at), self.evidence.held_beside(at, &new.offer));
            after.explained() < f64::min(SURELY_USEFUL * noise, before.explained() / 2. - noise)
        };
        let mut weakened: Vec<usize> = self.free().filter(is_weakened).collect();
        if weakened.is_empty() && self.log_odds(None, Some(new)) < -3. {
            return None;
        }

        // The newcomer's prior is wide meanwhile, so that it takes over all that it can.
        let widest = SCALES.len() - 1;
        let (mut set, gone) = (self.clone(), &mut vec![]);
        let mut gain = self.evidence.gain(&new.offer, None).log_factor(SCALES[widest]);
        set.evidence.add(new.offer.clone(), SCALES[widest]);
        set.scales.push(widest);
        set.terms.push(new.term.clone());
        let mut place = set.terms.len() - 1;
        loop {
            let rated = weakened
                .iter()
                .enumerate()
                .map(|(index, &at)| (set.log_odds(Some(at), None), index));
            let Some((odds, index)) =
                rated.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.)
            else {
                break;
            };
            let at = weakened.swap_remove(index);
            set.swap_remove(at);
            let moved =
                weakened.iter_mut().chain([&mut place]).filter(|own| **own == set.terms.len());
            moved.for_each(|own| *own = at);
            gone.push(at);
            gain += odds;
        }

        let own = set.evidence.held(place);
        gain += set.prior.log_odds(&new.term, &own) - own.log_factor(SCALES[widest]);
        let scale = set.prior.draw_scale(&new.term, &own, rng);
        set.set_scale(place, scale);
        set.count(Some(place), 1);
        (set.terms.len() <= set.prior.most_terms()).then(|| Revision {
            set,
            gone: std::mem::take(gone),
            gain,
        })
    }

    fn count(&mut self, member: Option<usize>, change: isize) {
        if let Some(at) = member {
            self.prior.count(&self.terms[at], self.scales[at], change);
        }
    }
}
