//! The Metropolis–Hastings walk over sets of terms.

use hte_core::Random;
use rand::RngExt;

use super::design::{Choice, Design, PLACES, Shape};
use super::evidence::{CONSTANT_SCALES, Evidence, Moments, TERM_SCALES};
use super::members::Members;

/// The prior odds of one more term, among lines and among shapes.
const ANOTHER_LINE: f64 = 0.65;
const ANOTHER_SHAPE: f64 = 0.5;
const MOST_TERMS: usize = 16;
/// The prior probability that a term has one, two or three factors.
const ORDERS: [f64; 3] = [0.66, 0.31, 0.03];
/// Cuts keep this many places from either end, where too few patients would carry a term.
const MARGIN: u8 = 5;
const REACHES: [u8; 4] = [0, 6, 13, 22];

pub(super) struct Chain<'a> {
    design: &'a Design<'a>,
    offers: &'a [f64],
    shapes: bool,
    rng: Random,
    members: Members<'a>,
    moments: Moments,
    /// Positions in [`CONSTANT_SCALES`] and [`TERM_SCALES`].
    scales: [usize; 2],
    evidence: Evidence,
}

/// Removes a term, adds one, or both, with the odds of prior and proposal in its favour.
struct Move {
    remove: Option<usize>,
    add: Option<Vec<Choice>>,
    odds: f64,
}

impl<'a> Chain<'a> {
    /// `offers` are the cumulative probabilities with which columns are proposed.
    pub(super) fn new(
        design: &'a Design,
        offers: &'a [f64],
        shapes: bool,
        rng: Random,
    ) -> Option<Self> {
        let (members, moments, scales) = (Members::new(design), Moments::new(design), [3, 2]);
        let evidence = weigh(&moments, scales)?;
        Some(Self { design, offers, shapes, rng, members, moments, scales, evidence })
    }

    /// Goes on from the same terms, on other rows.
    pub(super) fn moved_to(self, design: &'a Design) -> Option<Self> {
        let mut moved = Self::new(design, self.offers, self.shapes, self.rng)?;
        (moved.scales, moved.evidence) = (self.scales, weigh(&moved.moments, self.scales)?);
        self.members.terms.into_iter().for_each(|term| moved.include(Some(term)));
        Some(moved)
    }

    /// Adds a term, whatever the evidence.
    pub(super) fn include(&mut self, term: Option<Vec<Choice>>) {
        self.consider(Move { remove: None, add: term, odds: f64::INFINITY });
    }

    /// The posterior mean of the constant, given the present terms.
    pub(super) fn constant(&self) -> f64 {
        self.evidence.weights[0]
    }

    /// The present terms, with the posterior means of their weights.
    pub(super) fn weighted_terms(&self) -> impl Iterator<Item = (&Vec<Choice>, &f64)> {
        self.members.terms.iter().zip(&self.evidence.weights[1..])
    }

    /// Moves that undo each other are equally likely, so their probabilities cancel.
    pub(super) fn step(&mut self) {
        let proposal = match self.rng.random_range(0..if self.shapes { 16 } else { 9 }) {
            0..=2 => self.birth(),
            3..=5 => self.death(),
            6 => self.edit(Self::replace),
            7 | 8 => return self.rescale(),
            9 | 10 => self.edit(Self::grow),
            11 | 12 => self.edit(Self::prune),
            13 => self.edit(Self::reshape),
            _ => self.edit(Self::shift),
        };
        if let Some(proposal) = proposal {
            self.consider(proposal);
        }
    }

    fn consider(&mut self, Move { remove, add, odds }: Move) {
        let mut moments =
            remove.map_or_else(|| self.moments.clone(), |term| self.moments.without(term));
        if let Some(term) = &add {
            moments = moments.with(&self.members.products(term, remove));
        }
        if self.accept(weigh(&moments, self.scales), odds) {
            self.moments = moments;
            self.members.exchange(remove, add);
        }
    }

    fn accept(&mut self, proposed: Option<Evidence>, odds: f64) -> bool {
        let chance: f64 = self.rng.random();
        let accepted =
            proposed.filter(|proposed| chance < odds * (proposed.log - self.evidence.log).exp());
        accepted.map(|evidence| self.evidence = evidence).is_some()
    }

    fn rescale(&mut self) {
        let (which, mut scales) = (self.rng.random_range(0..2), self.scales);
        scales[which] = self.rng.random_range(0..TERM_SCALES.len());
        let prior = [CONSTANT_SCALES, TERM_SCALES][which];
        if self.accept(
            weigh(&self.moments, scales),
            prior[scales[which]].1 / prior[self.scales[which]].1,
        ) {
            self.scales = scales;
        }
    }

    fn birth(&mut self) -> Option<Move> {
        let choice = (self.members.terms.len() < MOST_TERMS).then(|| self.draw())?;
        Some(Move { remove: None, add: Some(vec![choice]), odds: self.birth_odds(choice) })
    }

    fn death(&mut self) -> Option<Move> {
        let term = self.pick()?;
        let [choice] = self.members.terms[term][..] else { return None };
        Some(Move { remove: Some(term), add: None, odds: 1. / self.birth_odds(choice) })
    }

    fn birth_odds(&self, choice: Choice) -> f64 {
        self.correction(choice) * if self.shapes { ANOTHER_SHAPE * ORDERS[0] } else { ANOTHER_LINE }
    }

    /// Changes a random term, at a random one of its factors.
    fn edit(
        &mut self,
        change: fn(&mut Self, &mut Vec<Choice>, usize) -> Option<f64>,
    ) -> Option<Move> {
        let at = self.pick()?;
        let mut term = self.members.terms[at].clone();
        let factor = self.rng.random_range(0..term.len());
        let odds = change(self, &mut term, factor)?;
        term.sort_unstable();
        Some(Move { remove: Some(at), add: Some(term), odds })
    }

    fn grow(&mut self, term: &mut Vec<Choice>, _: usize) -> Option<f64> {
        let (odds, choice) = (ORDERS.get(term.len())? / ORDERS[term.len() - 1], self.draw());
        term.push(choice);
        Some(odds * self.correction(choice))
    }

    fn prune(&mut self, term: &mut Vec<Choice>, factor: usize) -> Option<f64> {
        let odds = ORDERS[term.len().checked_sub(2)?] / ORDERS[term.len() - 1];
        Some(odds / self.correction(term.remove(factor)))
    }

    #[expect(clippy::ptr_arg, reason = "edits share a signature")]
    fn replace(&mut self, term: &mut Vec<Choice>, factor: usize) -> Option<f64> {
        let old = std::mem::replace(&mut term[factor], self.draw());
        Some(self.correction(term[factor]) / self.correction(old))
    }

    #[expect(clippy::ptr_arg, reason = "edits share a signature")]
    fn reshape(&mut self, term: &mut Vec<Choice>, factor: usize) -> Option<f64> {
        term[factor].1 = self.draw_shape();
        Some(1.)
    }

    #[expect(clippy::ptr_arg, reason = "edits share a signature")]
    fn shift(&mut self, term: &mut Vec<Choice>, factor: usize) -> Option<f64> {
        let (Shape::Ramp { at, .. } | Shape::Hinge { at, .. }) = &mut term[factor].1 else {
            return None;
        };
        *at = at
            .checked_add_signed(self.rng.random_range(-4..=4))
            .filter(|at| (MARGIN..=PLACES - MARGIN).contains(at))?;
        if let Shape::Ramp { reach, .. } = &mut term[factor].1
            && self.rng.random()
        {
            *reach = self.draw_reach();
        }
        Some(1.)
    }

    fn pick(&mut self) -> Option<usize> {
        (!self.members.terms.is_empty()).then(|| self.rng.random_range(0..self.members.terms.len()))
    }

    fn draw(&mut self) -> Choice {
        let chance: f64 = self.rng.random();
        let column =
            self.offers.partition_point(|&below| below < chance).min(self.offers.len() - 1);
        (column, if self.shapes { self.draw_shape() } else { Shape::Line })
    }

    /// From the prior.
    fn draw_shape(&mut self) -> Shape {
        let (at, rising) = (self.rng.random_range(MARGIN..=PLACES - MARGIN), self.rng.random());
        match self.rng.random_range(0..20) {
            0..=7 => Shape::Line,
            8 => Shape::Square,
            9 | 10 => Shape::Hinge { at, rising },
            _ => Shape::Ramp { at, reach: self.draw_reach(), rising },
        }
    }

    fn draw_reach(&mut self) -> u8 {
        REACHES[self.rng.random_range(0..REACHES.len())]
    }

    /// A column's prior probability over its probability of being proposed.
    fn correction(&self, (column, _): Choice) -> f64 {
        let before = column.checked_sub(1).map_or(0., |previous| self.offers[previous]);
        self.design.priors[column] / (self.offers[column] - before)
    }
}

fn weigh(moments: &Moments, [constant, term]: [usize; 2]) -> Option<Evidence> {
    moments.evidence(CONSTANT_SCALES[constant].0, TERM_SCALES[term].0)
}
