//! The guided search that takes a chain to a good set of terms, before anything is drawn from it.

use hte_core::{Context, Result};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::chain::Chain;
use super::scan::{Rated, Scan};
use super::term::{Arm, Choice, MOST_FACTORS, Shape, Term};

/// A round that raises the log posterior by less, and a third for each term, has found only noise.
const LEAST_GAIN: f64 = 6.;
/// After a term that gains more, the approximation of the likelihood no longer holds.
const LARGE_GAIN: f64 = 30.;
/// A scan's best so many columns are scored exactly, if their rating reaches `LEAST_RATING`.
const SCORED: usize = 2;
const LEAST_RATING: f64 = 4.;
/// Two columns may matter only together, so each round also extends so many lines that are no term.
const OUTSIDE_LINES: usize = 24;
/// A scan of a product rates the columns in use, and of the others so many or a third.
const FEWEST_RATED: usize = 24;
/// A round first scans for terms of one factor, at most so many times.
const MOST_PASSES: usize = 4;
/// It ends with a walk, which tunes the cuts.
const STEPS_PER_TERM: usize = 12;
/// The chance that a step which stays in a product is tried facing the other way.
const FLIPPED: f64 = 0.3;

/// A term to extend by one factor, and the member that the result should replace, if any.
struct Start {
    parent: Term,
    replacing: Option<Term>,
}

impl Chain<'_> {
    /// Searches for at most so many rounds. A round tries to extend every term, and to better each of
    /// its factors.
    pub(super) fn search(&mut self, rounds: usize, cx: &Context) -> Result<()> {
        let mut outside: Vec<usize> = (0..self.training.design.profiles.len()).collect();
        outside.shuffle(&mut self.rng);
        let mut outside = outside.chunks(OUTSIDE_LINES);
        for _ in 0..rounds {
            let mut gain = self.add_main_effects();
            for start in self.starts(outside.next().unwrap_or_default()) {
                cx.check()?;
                gain += self.extend(&start);
            }
            self.relinearise();
            let offers = self.offers();
            let steps = STEPS_PER_TERM * self.set.terms.len();
            self.walk(steps, &offers);
            if gain < LEAST_GAIN + self.set.free().len() as f64 / 3.
                && (outside.len() == 0 || !self.set.prior.shapes)
            {
                break;
            }
        }
        Ok(())
    }

    /// Tries each of the terms that other chains have found.
    pub(super) fn try_each(&mut self, mut terms: Vec<Term>) {
        terms.shuffle(&mut self.rng);
        terms.into_iter().for_each(|term| _ = self.take_best([term]));
        self.relinearise();
    }

    /// Adds terms of one factor while they gain much, and returns the gain in log posterior.
    pub(super) fn add_main_effects(&mut self) -> f64 {
        let (start, mut total) = (Start { parent: Term::new(Arm::Both, []), replacing: None }, 0.);
        for _ in 0..MOST_PASSES {
            let gain = self.extend(&start);
            total += gain;
            if gain < LEAST_GAIN {
                break;
            }
        }
        total
    }

    /// The chance with which the walk should propose each column. Promising ones come up more often,
    /// and the acceptance ratio corrects for it.
    pub(super) fn offers(&mut self) -> Vec<f64> {
        let (used, count) = (self.columns_in_use(), self.training.design.profiles.len());
        let most = (count as f64 / 8.).max(2.);
        let appeal = |own: &Rated| {
            1. + if used[own.column] { most } else { (0.3 * (own.rating / 2.).exp()).min(most) }
        };
        let appeals: Vec<f64> =
            self.scan(&Term::new(Arm::Both, []), None, 0..count).iter().map(appeal).collect();
        let total: f64 = appeals.iter().sum();
        appeals.into_iter().map(|appeal| appeal / total).collect()
    }

    fn starts(&mut self, outside: &[usize]) -> Vec<Start> {
        if !self.set.prior.shapes {
            return vec![];
        }
        let line = |&column: &usize| Term::new(Arm::Both, [(column, Shape::Line)]);
        let mut parents: Vec<Term> = outside.iter().map(line).collect();
        let mut starts = vec![];
        for term in &self.set.terms[self.set.free()] {
            let plain = Term { arm: Arm::Both, ..term.clone() };
            for place in 0..term.factors.len() {
                let mut parent = plain.edited(Some(place), None);
                for (_, shape) in &mut parent.factors {
                    if matches!(shape, Shape::Ramp { .. }) && self.rng.random_bool(FLIPPED) {
                        *shape = shape.flipped().unwrap_or(*shape);
                    }
                }
                starts.push(Start { parent, replacing: Some(term.clone()) });
                parents.push(Term::new(Arm::Both, [term.factors[place]]));
            }
            parents.push(plain);
        }
        parents.sort_unstable();
        parents.dedup();
        starts.extend(parents.into_iter().map(|parent| Start { parent, replacing: None }));
        starts.shuffle(&mut self.rng);
        starts
    }

    /// Tries the most promising terms that extend the parent, and returns the gain in log posterior.
    fn extend(&mut self, Start { parent, replacing }: &Start) -> f64 {
        let place =
            replacing.as_ref().map(|term| self.set.terms.iter().position(|own| own == term));
        if place == Some(None) {
            return 0.;
        }
        let mut tried: Vec<Vec<Term>> = vec![];
        if parent.factors.len() < MOST_FACTORS {
            let from_nothing = parent.factors.is_empty() && replacing.is_none();
            let columns = self.columns_to_rate(from_nothing);
            let mut rated = self.scan(parent, place.flatten(), columns.into_iter());
            rated.sort_unstable_by(|a, b| b.rating.total_cmp(&a.rating));
            let best = rated.iter().take(if from_nothing { 3 * SCORED } else { SCORED });
            // Beside a clear best extension, the others are its echoes.
            let echo = rated.first().filter(|_| !from_nothing).map_or(0., |best| best.rating / 5.);
            for own in best.filter(|own| own.rating > LEAST_RATING.max(echo)) {
                let parent = Term { arm: own.arm, ..parent.clone() };
                let extended = |shape| parent.edited(None, Some((own.column, shape)));
                tried.push(
                    self.alike(own, !parent.factors.is_empty()).into_iter().map(extended).collect(),
                );
            }
        }
        if !parent.factors.is_empty() && replacing.is_none() {
            let arms =
                if self.training.design.arms().is_some() { &Arm::ALL[..] } else { &[Arm::Both] };
            tried.push(arms.iter().map(|&arm| Term { arm, ..parent.clone() }).collect());
        }
        tried.into_iter().map(|terms| self.take_best(terms)).sum()
    }

    /// The rated shape, and those that a scan cannot tell from it.
    fn alike(&self, rated: &Rated, in_product: bool) -> Vec<Shape> {
        let two_valued = self.training.design.profiles[rated.column].two_valued;
        let shape = match rated.shape {
            Shape::Line if two_valued && in_product => {
                Shape::Ramp { cut: 0, width: 0, rising: true }
            }
            shape => shape,
        };
        [shape]
            .into_iter()
            .chain(shape.flipped().filter(|_| in_product && matches!(shape, Shape::Ramp { .. })))
            .collect()
    }

    /// Lets the best of `terms` join, with the chance that the posterior gives that. Returns the gain
    /// in log posterior.
    pub(super) fn take_best(&mut self, terms: impl IntoIterator<Item = Term>) -> f64 {
        let (mut best, mut most) = (None, crate::logit(self.rng.random()));
        for term in terms {
            let Some(new) = self.newcomer(term) else { continue };
            let revision = self.set.revised(&new, &mut self.rng);
            if let Some(revision) =
                revision.filter(|own| own.gain > most && self.members.is_supported(&new.term))
            {
                (most, best) = (revision.gain, Some((new, revision)));
            }
        }
        let Some((new, revision)) = best else { return 0. };
        self.adopt(new, revision);
        if most > LARGE_GAIN {
            self.relinearise();
        }
        most
    }

    /// The weights without the member `at`, and without the simpler terms in its columns, for which
    /// a better product may serve too.
    fn weights_without_kin(&self, at: usize) -> Vec<f64> {
        let (own, mut weights) = (&self.set.terms[at], self.set.evidence.weights.clone());
        for other in self.set.free() {
            let term = &self.set.terms[other];
            let shared = |factor: &Choice| own.factors.iter().any(|own| own.0 == factor.0);
            if term.factors.iter().all(shared) && (term.arm == Arm::Both) == (own.arm == Arm::Both)
            {
                weights[other] = 0.;
            }
        }
        weights
    }

    /// Rates `columns` as a further factor of `parent`, against what all members but the one `leaving` leave.
    fn scan(
        &mut self,
        parent: &Term,
        leaving: Option<usize>,
        columns: impl Iterator<Item = usize>,
    ) -> Vec<Rated> {
        let weights = leaving.map(|at| match self.rng.random() {
            true => self.weights_without_kin(at),
            false => self.set.evidence.weights_without(at),
        });
        let scan = Scan {
            design: self.training.design,
            parent: &self.training.design.values(parent, &self.members.working.roots),
            residual: &self
                .members
                .residual(weights.as_ref().unwrap_or(&self.set.evidence.weights)),
            variance: self.set.evidence.variance(),
            shapes: self.set.prior.shapes,
            phase: self.rng.random_range(0..720_720),
        };
        scan.rate(columns)
    }

    fn columns_to_rate(&mut self, all: bool) -> Vec<usize> {
        let used = self.columns_in_use();
        let share =
            if all { 1. } else { (FEWEST_RATED as f64 / used.len() as f64).clamp(1. / 3., 1.) };
        (0..used.len()).filter(|&column| used[column] || self.rng.random_bool(share)).collect()
    }

    fn columns_in_use(&self) -> Vec<bool> {
        let mut used = vec![false; self.training.design.profiles.len()];
        let factors = self.set.terms.iter().flat_map(|term| &term.factors);
        factors.for_each(|&(column, _)| used[column] = true);
        used
    }
}
