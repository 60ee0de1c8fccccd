//! The Metropolis–Hastings walk over sets of terms.

use rand::RngExt;

use super::chain::Chain;
use super::prior::{draw, has_shapes};
use super::profile::WIDTHS;
use super::term::{Arm, Choice, MOST_FACTORS, Shape, Term};

/// The chance that a term is offered with each of [`Arm::ALL`]: without arms, in a joint model, and
/// in the steps that a joint model spends on its effect alone.
const NO_ARMS: [f64; 4] = [1., 0., 0., 0.];
const ANY_ARMS: [f64; 4] = [0.55, 0.18, 0.07, 0.2];
const EFFECT_ARMS: [f64; 4] = [0., 0.4, 0.15, 0.45];

/// Removes a term, adds one, or both.
struct Move {
    leaving: Option<usize>,
    joining: Option<Term>,
    /// The chance of proposing the way back, over that of proposing this.
    reverse: f64,
}

/// A changed term, with its move's [`Move::reverse`].
type Edit = Option<(Term, f64)>;

struct Walk<'c, 'a> {
    chain: &'c mut Chain<'a>,
    offers: &'c [f64],
    /// Members whose arm has no chance here are left alone.
    arms: [f64; 4],
}

impl Chain<'_> {
    /// Takes so many steps. `offers` has the chance with which each column is proposed.
    pub(super) fn walk(&mut self, steps: usize, offers: &[f64]) {
        let joint = self.training.design.arms().is_some();
        for step in (0..steps).filter(|_| !offers.is_empty()) {
            let arms = if joint { [ANY_ARMS, EFFECT_ARMS][step % 2] } else { NO_ARMS };
            Walk { chain: self, offers, arms }.step();
        }
    }
}

impl Walk<'_, '_> {
    /// Moves that undo each other are equally likely, so their chances cancel.
    fn step(&mut self) {
        let kinds = if self.chain.set.prior.shapes { 20 } else { 10 };
        let proposal = match self.chain.rng.random_range(0..kinds) {
            0..=2 => self.birth(),
            3..=5 => self.death(),
            6 => self.edit(Self::replace),
            7 => self.edit(Self::change_arm),
            8 | 9 => {
                let at = self.chain.rng.random_range(0..self.chain.set.terms.len());
                return self.chain.set.rescale(at, &mut self.chain.rng);
            }
            10 | 11 => self.edit(Self::grow),
            12 | 13 => self.edit(Self::prune),
            14 | 15 => self.edit(Self::reshape),
            16 => self.edit(Self::flip),
            _ => self.edit(Self::shift),
        };
        proposal.and_then(|proposal| self.consider(proposal));
    }

    fn consider(&mut self, Move { leaving, joining, reverse }: Move) -> Option<()> {
        let joining = match joining {
            Some(term) => Some(self.chain.newcomer(term)?),
            None => None,
        };
        let odds = reverse * self.chain.set.log_odds(leaving, joining.as_ref()).exp();
        (self.chain.rng.random::<f64>() < odds).then(|| self.chain.exchange(leaving, joining))
    }

    fn birth(&mut self) -> Option<Move> {
        let term = Term::new(self.draw_arm(), [self.draw_choice()]);
        let reverse = 1. / (self.movable().count() + 1) as f64 / self.chance_of_birth(&term)?;
        Some(Move { leaving: None, joining: Some(term), reverse })
    }

    fn death(&mut self) -> Option<Move> {
        let at = self.pick()?;
        let birth = self.chance_of_birth(&self.chain.set.terms[at])?;
        Some(Move {
            leaving: Some(at),
            joining: None,
            reverse: birth * self.movable().count() as f64,
        })
    }

    fn chance_of_birth(&self, term: &Term) -> Option<f64> {
        let [choice] = term.factors[..] else { return None };
        Some(self.chance_of_arm(term.arm) * self.chance_of(choice))
    }

    /// Changes a random term, at a random one of its factors.
    fn edit(&mut self, change: fn(&mut Self, &Term, usize) -> Edit) -> Option<Move> {
        let at = self.pick()?;
        let term = self.chain.set.terms[at].clone();
        let place = self.chain.rng.random_range(0..term.factors.len());
        let (term, reverse) = change(self, &term, place)?;
        Some(Move { leaving: Some(at), joining: Some(term), reverse })
    }

    fn grow(&mut self, term: &Term, _: usize) -> Edit {
        let (choice, order) = (self.draw_choice(), term.factors.len() + 1);
        let reverse = 1. / order as f64 / self.chance_of(choice);
        (order <= MOST_FACTORS).then(|| (term.edited(None, Some(choice)), reverse))
    }

    fn prune(&mut self, term: &Term, place: usize) -> Edit {
        let reverse = self.chance_of(term.factors[place]) * term.factors.len() as f64;
        (term.factors.len() > 1).then(|| (term.edited(Some(place), None), reverse))
    }

    fn replace(&mut self, term: &Term, place: usize) -> Edit {
        let choice = self.draw_choice();
        let reverse = self.chance_of(term.factors[place]) / self.chance_of(choice);
        Some((term.edited(Some(place), Some(choice)), reverse))
    }

    fn reshape(&mut self, term: &Term, place: usize) -> Edit {
        let old @ (column, _) = term.factors[place];
        let new = (column, self.chain.set.prior.draw_shape(column, &mut self.chain.rng));
        Some((term.edited(Some(place), Some(new)), self.chance_of(old) / self.chance_of(new)))
    }

    fn flip(&mut self, term: &Term, place: usize) -> Edit {
        let (column, shape) = term.factors[place];
        Some((term.edited(Some(place), Some((column, shape.flipped()?))), 1.))
    }

    /// Moves a cut by a few places, or by many, and may change a ramp's width.
    fn shift(&mut self, term: &Term, place: usize) -> Edit {
        let ((column, mut shape), rng) = (term.factors[place], &mut self.chain.rng);
        let profile =
            Some(&self.chain.training.design.profiles[column]).filter(|own| has_shapes(own))?;
        let (Shape::Ramp { cut, .. } | Shape::Hinge { cut, .. }) = &mut shape else { return None };
        let reach = (profile.cuts.len() >> rng.random_range(3..7)).max(1) as i8;
        *cut = cut
            .checked_add_signed(rng.random_range(-reach..=reach))
            .filter(|&cut| usize::from(cut) < profile.cuts.len())?;
        if let Shape::Ramp { width, .. } = &mut shape
            && rng.random_ratio(1, 3)
        {
            *width = rng.random_range(0..WIDTHS.len() as u8);
        }
        Some((term.edited(Some(place), Some((column, shape))), 1.))
    }

    fn change_arm(&mut self, term: &Term, _: usize) -> Edit {
        let arm = self.draw_arm();
        Some((Term { arm, ..term.clone() }, self.chance_of_arm(term.arm) / self.chance_of_arm(arm)))
    }

    fn movable(&self) -> impl Iterator<Item = usize> {
        self.chain.set.free().filter(|&at| self.chance_of_arm(self.chain.set.terms[at].arm) > 0.)
    }

    fn pick(&mut self) -> Option<usize> {
        let count = self.movable().count();
        let index = self.chain.rng.random_range(0..count.max(1));
        self.movable().nth(index)
    }

    fn draw_choice(&mut self) -> Choice {
        let column = draw(self.offers, &mut self.chain.rng);
        (column, self.chain.set.prior.draw_shape(column, &mut self.chain.rng))
    }

    fn chance_of(&self, choice: Choice) -> f64 {
        self.offers[choice.0] * self.chain.set.prior.chance_of_drawing(choice)
    }

    fn draw_arm(&mut self) -> Arm {
        Arm::ALL[draw(&self.arms, &mut self.chain.rng)]
    }

    fn chance_of_arm(&self, arm: Arm) -> f64 {
        self.arms[arm as usize]
    }
}
