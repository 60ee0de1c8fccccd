//! The values of the terms that a chain holds, and their inner products with those that it is offered.

use std::collections::HashMap;

use super::design::Design;
use super::evidence::Products;
use super::term::{Arm, Shape, Term};
use super::working::Working;
use crate::{FEWEST_PATIENTS, Family};

/// A term must rest on so many rows, or events of a binary response, by Kish's effective size. One
/// that depends on the arm must do so in each arm.
const LEAST_SUPPORT: f32 = FEWEST_PATIENTS as f32;

pub(super) struct Members<'a> {
    pub design: &'a Design<'a>,
    pub working: Working,
    /// Each term's key in `known`, and its values.
    held: Vec<(usize, Vec<f32>)>,
    /// Each term's inner products, in which its own place holds `itself`.
    pub gram: Vec<Products>,
    /// A chain is offered the same lines again and again, so their products are remembered.
    known: HashMap<(usize, usize), f64>,
    next_key: usize,
    scratch: Vec<f32>,
}

/// Sums of squares are raised by this share, which is more than rounding can take from them. Without
/// it, terms that nearly cancel could seem to explain anything.
const ROUNDING: f64 = 1e-5;
/// The key that stands for the response.
const RESPONSE: usize = usize::MAX;

impl<'a> Members<'a> {
    pub(super) fn new(design: &'a Design, working: Working) -> Self {
        let (held, gram, known, scratch) = Default::default();
        let next_key = Arm::ALL.len() * design.profiles.len();
        Self { design, working, held, gram, known, next_key, scratch }
    }

    pub(super) fn products(&mut self, term: &Term) -> Products {
        let vectors = self.held.iter().map(|(key, vector)| (*key, &vector[..]));
        let others: Vec<_> = vectors.chain([(RESPONSE, &self.working.y[..])]).collect();
        let mut pass = |vectors: Vec<&[f32]>| match &self.working.units {
            None => self.design.products(term, &self.working.roots, &mut self.scratch, &vectors),
            Some(_) => {
                let (values, constant) =
                    (decorrelated(self.design, &self.working, term), Term::new(Arm::Both, []));
                self.design.products(&constant, &values, &mut self.scratch, &vectors)
            }
        };

        let mut members = match key_of_line(term) {
            None => pass(others.iter().map(|other| other.1).collect()),
            Some(line) => {
                let is_new = |&(key, _): &(usize, _)| !self.known.contains_key(&(line, key));
                let (keys, vectors): (Vec<_>, Vec<_>) =
                    others.iter().copied().filter(is_new).unzip();
                if !keys.is_empty() {
                    let pairs = keys.into_iter().chain([line]).map(|key| (line, key));
                    self.known.extend(pairs.zip(pass(vectors)));
                }
                let keys = others.iter().map(|other| other.0).chain([line]);
                keys.map(|key| self.known[&(line, key)]).collect()
            }
        };
        let last = members.split_off(self.held.len());
        Products { response: last[0], members, itself: last[1] * (1. + ROUNDING) }
    }

    /// Whether enough rows carry the term.
    pub(super) fn is_supported(&self, term: &Term) -> bool {
        let values =
            self.design.values(&Term { arm: Arm::Both, ..term.clone() }, &self.working.roots);
        let arms = self.design.arms().filter(|_| term.arm != Arm::Both);
        // One event, or one noisy score, far out in a tail must not pass for a term. A measurement
        // there tells more, and so a long tail counts for less against its term.
        let sample = self.design.sample;
        let strict = sample.is_effect() || sample.family() == Family::Logistic;
        let mut sums = [[0.; 2]; 2];
        for (row, (value, rarity)) in values.iter().zip(&self.working.rarity).enumerate() {
            let [size, spread] = &mut sums[usize::from(arms.is_some_and(|arms| arms[row] > 0.))];
            let part = if strict { value * value } else { value.abs() };
            *size += part;
            *spread += part * part * rarity;
        }
        let needed = &sums[..if arms.is_some() { 2 } else { 1 }];
        needed.iter().all(|[size, spread]| size * size > LEAST_SUPPORT * spread)
    }

    /// What the members leave of the response under these `weights`. Its inner product with a term
    /// needs no allowance for the units.
    pub(super) fn residual(&self, weights: &[f64]) -> Vec<f32> {
        let mut residual = self.working.y.clone();
        crate::simd::chosen().dispatch(
            #[inline(always)]
            || {
                for ((_, vector), &weight) in self.held.iter().zip(weights) {
                    let weight = weight as f32;
                    residual
                        .iter_mut()
                        .zip(vector)
                        .for_each(|(left, value)| *left -= weight * value);
                }
            },
        );
        self.working.units.iter().for_each(|units| units.decorrelate(&mut residual));
        residual
    }

    pub(super) fn push(&mut self, term: &Term, mut products: Products) {
        self.gram
            .iter_mut()
            .zip(&products.members)
            .for_each(|(row, &entry)| row.members.push(entry));
        products.members.push(products.itself);
        self.gram.push(products);

        self.next_key += 1;
        let values = decorrelated(self.design, &self.working, term);
        self.held.push((key_of_line(term).unwrap_or(self.next_key), values));
    }

    pub(super) fn swap_remove(&mut self, at: usize) {
        self.held.swap_remove(at);
        self.gram.swap_remove(at);
        self.gram.iter_mut().for_each(|row| _ = row.members.swap_remove(at));
    }
}

fn decorrelated(design: &Design, working: &Working, term: &Term) -> Vec<f32> {
    let mut values = design.values(term, &working.roots);
    working.units.iter().for_each(|units| units.decorrelate(&mut values));
    values
}

fn key_of_line(term: &Term) -> Option<usize> {
    let [(column, Shape::Line)] = term.factors[..] else { return None };
    Some(Arm::ALL.len() * column + term.arm as usize)
}
