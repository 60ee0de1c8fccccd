//! The terms that a chain holds, and their inner products with those that it is offered.

use std::collections::HashMap;

use super::design::{Choice, Design};

/// A chain is offered most terms again and again, so their products are remembered.
pub(super) struct Members<'a> {
    design: &'a Design<'a>,
    pub terms: Vec<Vec<Choice>>,
    /// Each term's place in `offered`, and its values.
    held: Vec<(usize, Vec<f64>)>,
    places: HashMap<Vec<Choice>, usize>,
    offered: Vec<Offered>,
    scratch: Vec<f64>,
    /// The place of the term whose values `scratch` holds.
    in_scratch: Option<usize>,
}

/// What is known of a term's inner products.
#[derive(Default)]
struct Offered {
    /// With the response, the constant and itself.
    own: Option<[f64; 3]>,
    /// With the terms at these places.
    others: Vec<(usize, f64)>,
}

impl Offered {
    fn with(&self, place: usize) -> Option<f64> {
        self.others.iter().rfind(|other| other.0 == place).map(|other| other.1)
    }
}

impl<'a> Members<'a> {
    pub(super) fn new(design: &'a Design) -> Self {
        let (terms, held, places, offered, scratch) = Default::default();
        Self { design, terms, held, places, offered, scratch, in_scratch: None }
    }

    /// The [`Design::products`] of `term` with all members but the one `leaving`.
    pub(super) fn products(&mut self, term: &[Choice], leaving: Option<usize>) -> Vec<f64> {
        let place = self.place(term);
        let staying = self.held.iter().enumerate().filter(|(at, _)| Some(*at) != leaving);
        let (staying, known) = (staying.map(|(_, held)| held), &mut self.offered[place]);
        let (new, vectors): (Vec<usize>, Vec<&[f64]>) = (staying.clone())
            .filter(|(other, _)| known.with(*other).is_none())
            .map(|(other, vector)| (*other, &vector[..]))
            .unzip();
        let [response, constant, itself] = match known.own {
            Some(own) if new.is_empty() => own,
            _ => {
                let found = self.design.products(term, &mut self.scratch, &vectors);
                self.in_scratch = Some(place);
                known.others.extend(new.into_iter().zip(found[2..].iter().copied()));
                *known.own.insert([found[0], found[1], found[found.len() - 1]])
            }
        };
        let others = staying.filter_map(|(other, _)| known.with(*other));
        [response, constant].into_iter().chain(others).chain([itself]).collect()
    }

    /// Removes the member `leaving`, and then adds the term `joining`.
    pub(super) fn exchange(&mut self, leaving: Option<usize>, joining: Option<Vec<Choice>>) {
        let mut spare = vec![];
        if let Some(at) = leaving {
            self.terms.remove(at);
            spare = self.held.remove(at).1;
        }
        if let Some(term) = joining {
            let place = self.place(&term);
            if self.in_scratch.take() != Some(place) {
                self.design.products(&term, &mut self.scratch, &[]);
            }
            self.terms.push(term);
            self.held.push((place, std::mem::replace(&mut self.scratch, spare)));
        }
    }

    fn place(&mut self, term: &[Choice]) -> usize {
        self.places.get(term).copied().unwrap_or_else(|| {
            self.places.insert(term.to_vec(), self.offered.len());
            self.offered.push(Offered::default());
            self.offered.len() - 1
        })
    }
}
