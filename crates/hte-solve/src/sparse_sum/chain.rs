//! The Metropolis–Hastings walk over sets of terms.

use std::collections::BTreeMap;

use hte_core::{Context, Random, Result};
use rand::RngExt;

use super::SparseSum;
use super::design::{Choice, Design, PLACES, Shape};
use super::evidence::{CONSTANT_SCALES, Evidence, Moments, TERM_SCALES, strength};

/// The prior odds of one more term, among lines and among shapes.
const ANOTHER_LINE: f64 = 0.65;
const ANOTHER_SHAPE: f64 = 0.5;
const MOST_TERMS: usize = 16;
/// With more columns, trying every pair would cost more than the walk.
const MOST_PAIRED: usize = 100;
/// The prior probability that a term has one, two or three factors.
const ORDERS: [f64; 3] = [0.66, 0.31, 0.03];
/// Cuts keep this many places from either end, where too few patients would carry a term.
const MARGIN: u8 = 5;
const REACHES: [u8; 4] = [0, 6, 13, 22];

/// Walks several short chains, which find more modes than a long one.
pub(super) fn posterior_mean(design: &Design, shapes: bool, cx: &Context) -> Result<SparseSum> {
    let (chains, steps) = if shapes { (3, 3_000) } else { (1, 2_000) };
    let (offers, mut draws) = (offers(design, shapes), 0.);
    let (mut constant, mut terms) = (0., BTreeMap::<Vec<Choice>, f64>::new());
    let pair =
        (shapes && design.columns.len() <= MOST_PAIRED).then(|| strong_pair(design)).flatten();
    for index in 0..chains {
        let Some(mut chain) = Chain::new(design, &offers, shapes, cx.nth(index).rng()) else {
            continue;
        };
        chain.consider(Move { remove: None, add: pair.clone(), odds: f64::INFINITY });
        for step in 0..steps {
            chain.step();
            if step >= steps / 4 && step % 20 == 0 {
                cx.check()?;
                draws += 1.;
                constant += chain.evidence.weights[0];
                for (term, weight) in chain.terms.iter().zip(&chain.evidence.weights[1..]) {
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

struct Chain<'a> {
    design: &'a Design<'a>,
    offers: &'a [f64],
    shapes: bool,
    rng: Random,
    terms: Vec<Vec<Choice>>,
    vectors: Vec<Vec<f64>>,
    scratch: Vec<f64>,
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
    fn new(design: &'a Design, offers: &'a [f64], shapes: bool, rng: Random) -> Option<Self> {
        let (moments, scales) = (Moments::new(design), [3, 2]);
        let evidence = weigh(&moments, scales)?;
        Some(Self {
            design,
            offers,
            shapes,
            rng,
            terms: vec![],
            vectors: vec![],
            scratch: vec![],
            moments,
            scales,
            evidence,
        })
    }

    /// Moves that undo each other are equally likely, so their probabilities cancel.
    fn step(&mut self) {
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
            let staying = (0..self.terms.len()).filter(|&at| Some(at) != remove);
            let others: Vec<&[f64]> = staying.map(|at| &self.vectors[at][..]).collect();
            moments = moments.with(&self.design.products(term, &mut self.scratch, &others));
        }
        if !self.accept(weigh(&moments, self.scales), odds) {
            return;
        }
        self.moments = moments;
        let mut spare = vec![];
        if let Some(term) = remove {
            self.terms.remove(term);
            spare = self.vectors.remove(term);
        }
        if let Some(term) = add {
            self.terms.push(term);
            self.vectors.push(std::mem::replace(&mut self.scratch, spare));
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
        let choice = (self.terms.len() < MOST_TERMS).then(|| self.draw())?;
        Some(Move { remove: None, add: Some(vec![choice]), odds: self.birth_odds(choice) })
    }

    fn death(&mut self) -> Option<Move> {
        let term = self.pick()?;
        let [choice] = self.terms[term][..] else { return None };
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
        let mut term = self.terms[at].clone();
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
        (!self.terms.is_empty()).then(|| self.rng.random_range(0..self.terms.len()))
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
