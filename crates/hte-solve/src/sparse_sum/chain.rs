//! The state of a chain: a set of terms, and their values in the rows that it is fitted on.

use hte_core::Random;

use super::Terms;
use super::design::Design;
use super::evidence::Evidence;
use super::members::Members;
use super::prior::{Prior, SCALES};
use super::set::{Newcomer, Revision, Set};
use super::term::{Arm, Shape, Term};
use super::working::{Training, Working};
use crate::Family;

const MOST_NEWTON_STEPS: usize = 8;
/// Newton's method stops after a step of under this χ².
const SHORT_STEP: f64 = 60.;

pub(super) struct Chain<'a> {
    pub training: Training<'a>,
    pub set: Set<'a>,
    pub members: Members<'a>,
    pub rng: Random,
}

impl<'a> Chain<'a> {
    /// With the constants alone. `None` if the response is constant.
    pub(super) fn new(training: Training<'a>, terms: Terms, rng: Random) -> Option<Self> {
        let (design, working) = (training.design, Working::at_level(training)?);
        let arms = [Arm::Both].into_iter().chain(design.arms().map(|_| Arm::Contrast));
        let constants: Vec<Term> = arms.map(|arm| Term::new(arm, [])).collect();
        let mut set = Set {
            scales: vec![SCALES.len() - 1; constants.len()],
            constants: constants.len(),
            terms: constants,
            evidence: Evidence::new(&working),
            prior: Prior::new(design, terms),
        };
        let members = members_of(&set.terms, design, working);
        set.weigh(&members);
        Some(Self { training, set, members, rng })
    }

    /// Goes on from the same terms on these rows, if their response varies.
    pub(super) fn move_to(&mut self, training: Training<'a>) {
        self.approximate(training, self.fitted(training));
    }

    /// Brings up to date what depends on the fit: the correlation within units, and a logistic
    /// response's approximation, by Newton's method.
    pub(super) fn relinearise(&mut self) {
        let training = self.training;
        if training.design.sample.family() == Family::Gaussian {
            if self.members.working.units.is_some() {
                self.move_to(training);
            }
            return;
        }
        for _ in 0..MOST_NEWTON_STEPS {
            // From a rare outcome's mean, the whole step to a group at high risk goes much too far.
            let from = &self.members.working.around;
            let (to, share) = training.best_step(from, &self.fitted(training));
            let length = self.members.working.distance_to(&to);
            self.approximate(training, to);
            if share == 1. && length < SHORT_STEP {
                return;
            }
        }
    }

    fn approximate(&mut self, training: Training<'a>, around: Vec<f64>) {
        let Some(working) = Working::new(training, around) else { return };
        self.training = training;
        self.members = members_of(&self.set.terms, training.design, working);
        self.set.weigh(&self.members);
    }

    /// The posterior mean of the sum in every row.
    fn fitted(&self, Training { design, .. }: Training) -> Vec<f64> {
        let (&Working { centre, noise, .. }, rows) = (&self.members.working, design.rows.len());
        let (ones, mut fitted) = (vec![1.; rows], vec![centre; rows]);
        for (term, weight) in self.set.terms.iter().zip(&self.set.evidence.weights) {
            for (sum, value) in fitted.iter_mut().zip(design.values(term, &ones)) {
                *sum += noise * weight * f64::from(value);
            }
        }
        fitted
    }

    /// `None` if the chain holds the term already, or it is a step in an indicator, which its line
    /// serves for.
    pub(super) fn newcomer(&mut self, term: Term) -> Option<Newcomer> {
        let repeats_line = match (term.arm, &term.factors[..]) {
            (Arm::Both, &[(column, Shape::Ramp { .. })]) => {
                self.training.design.profiles[column].two_valued
            }
            _ => false,
        };
        if repeats_line || self.set.terms.contains(&term) {
            return None;
        }
        let products = self.members.products(&term);
        Some(Newcomer { term, offer: self.set.evidence.offer(&products), products })
    }

    /// Lets one member leave, a newcomer join, or both, unless too few rows carry the newcomer.
    pub(super) fn exchange(&mut self, leaving: Option<usize>, mut joining: Option<Newcomer>) {
        if joining.as_ref().is_some_and(|new| !self.members.is_supported(&new.term)) {
            return;
        }
        if let Some(at) = leaving {
            self.set.swap_remove(at);
            self.members.swap_remove(at);
            joining.iter_mut().for_each(|new| _ = new.products.members.swap_remove(at));
        }
        if let Some(new) = joining {
            self.set.push(&new.term, &new.products, &mut self.rng);
            self.members.push(&new.term, new.products);
        }
        self.undo_drift();
    }

    /// Takes the set in which the newcomer has joined.
    pub(super) fn adopt(&mut self, new: Newcomer, revision: Revision<'a>) {
        self.members.push(&new.term, new.products);
        revision.gone.into_iter().for_each(|at| self.members.swap_remove(at));
        self.set = revision.set;
        self.undo_drift();
    }

    fn undo_drift(&mut self) {
        if self.set.evidence.has_drifted(&self.members.gram) {
            self.set.weigh(&self.members);
        }
    }
}

/// The values of these `terms`.
fn members_of<'a>(terms: &[Term], design: &'a Design, working: Working) -> Members<'a> {
    let mut members = Members::new(design, working);
    for term in terms {
        let products = members.products(term);
        members.push(term, products);
    }
    members
}
