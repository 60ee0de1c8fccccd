//! How well a set of terms explains the response, with their weights integrated out.
//!
//! Each weight has a normal prior, in units of the unknown noise. The inverse of the posterior
//! precision is kept, so that trying a term costs the square of their number and not the cube.

use hte_core::Random;
use ndarray::{Array1, Array2, aview1};
use rand::RngExt;

use super::working::Working;
use crate::linalg::Cholesky;

#[derive(Clone)]
pub(super) struct Evidence {
    inverse: Vec<Vec<f64>>,
    /// The posterior mean.
    pub weights: Vec<f64>,
    /// Of each weight's prior.
    precisions: Vec<f64>,
    /// The penalised residual sum of squares.
    misfit: f64,
    rows: f64,
}

/// A term's inner products.
pub(super) struct Products {
    pub response: f64,
    /// With each term of the set.
    pub members: Vec<f64>,
    pub itself: f64,
}

/// A term from outside, regressed on the set.
#[derive(Clone)]
pub(super) struct Offer {
    slopes: Vec<f64>,
    gain: Gain,
}

/// What a term adds to the rest of a set.
#[derive(Clone, Copy)]
pub(super) struct Gain {
    /// The sum of squares of what the rest leave of it.
    size: f64,
    /// Its inner product with their residual.
    pull: f64,
    misfit: f64,
    rows: f64,
}

impl Gain {
    /// The log Bayes factor for the term, if its weight has this prior `scale`.
    pub(super) fn log_factor(&self, scale: f64) -> f64 {
        let shrinkage = 1. + self.size * scale * scale;
        let explained = (self.pull * scale).powi(2) / shrinkage;
        -(shrinkage.ln() + self.rows * (1. - explained / self.misfit).max(1e-12).ln()) / 2.
    }

    /// The sum of squares that the term explains without a prior.
    pub(super) fn explained(&self) -> f64 {
        self.pull * self.pull / self.size.max(f64::MIN_POSITIVE)
    }
}

impl Evidence {
    /// Of no terms.
    pub(super) fn new(&Working { total, effective_rows, .. }: &Working) -> Self {
        Self {
            inverse: vec![],
            weights: vec![],
            precisions: vec![],
            misfit: total,
            rows: effective_rows,
        }
    }

    /// Of the terms with these inner products and prior `scales`.
    pub(super) fn of(
        working: &Working,
        gram: &[Products],
        scales: impl Iterator<Item = f64>,
    ) -> Self {
        let mut evidence = Self::new(working);
        for (at, (row, scale)) in gram.iter().zip(scales).enumerate() {
            let offer = evidence.offer(&Products { members: row.members[..at].to_vec(), ..*row });
            evidence.add(offer, scale);
        }
        evidence
    }

    /// Whether rounding has built up over many updates, so that the weights miss their equations.
    pub(super) fn has_drifted(&self, gram: &[Products]) -> bool {
        let solves = |(at, row): (usize, &Products)| {
            let fitted = aview1(&row.members).dot(&aview1(&self.weights))
                + self.precisions[at] * self.weights[at];
            (row.response - fitted).powi(2)
                < 1e-9 * (row.itself + self.precisions[at]) * self.variance()
        };
        !gram.iter().enumerate().all(solves)
    }

    /// The variance of the noise that is left.
    pub(super) fn variance(&self) -> f64 {
        self.misfit / self.rows
    }

    pub(super) fn offer(&self, products: &Products) -> Offer {
        let dot = |other: &[f64]| aview1(other).dot(&aview1(&products.members));
        let slopes: Vec<f64> = self.inverse.iter().map(|row| dot(row)).collect();
        let (size, pull) = (products.itself - dot(&slopes), products.response - dot(&self.weights));
        let gain = Gain { size: size.max(0.), pull, misfit: self.misfit, rows: self.rows };
        Offer { slopes, gain }
    }

    /// What the offered term adds, beside all members but the one `leaving`.
    pub(super) fn gain(&self, offer: &Offer, leaving: Option<usize>) -> Gain {
        let mut gain = offer.gain;
        if let Some(at) = leaving {
            let (slope, weight, variance) =
                (offer.slopes[at], self.weights[at], self.inverse[at][at]);
            gain.size += slope * slope / variance;
            gain.pull += slope * weight / variance;
            gain.misfit += weight * weight / variance;
        }
        gain
    }

    /// What the member `at` adds to the others.
    pub(super) fn held(&self, at: usize) -> Gain {
        let (weight, variance) = (self.weights[at], self.inverse[at][at]);
        Gain {
            size: (1. / variance - self.precisions[at]).max(0.),
            pull: weight / variance,
            misfit: self.misfit + weight * weight / variance,
            rows: self.rows,
        }
    }

    /// The same, if the offered term were among the others without a prior.
    pub(super) fn held_beside(&self, at: usize, Offer { slopes, gain }: &Offer) -> Gain {
        let by = slopes[at] / gain.size.max(f64::MIN_POSITIVE);
        let (weight, variance) =
            (self.weights[at] - by * gain.pull, self.inverse[at][at] + by * slopes[at]);
        Gain { size: variance.recip(), pull: weight / variance, ..*gain }
    }

    /// The weights that the others would have without the member `at`.
    pub(super) fn weights_without(&self, at: usize) -> Vec<f64> {
        let by = self.weights[at] / self.inverse[at][at];
        self.weights
            .iter()
            .zip(&self.inverse[at])
            .map(|(weight, entry)| weight - by * entry)
            .collect()
    }

    /// Adds the offered term as the last member.
    pub(super) fn add(&mut self, Offer { mut slopes, gain }: Offer, scale: f64) {
        let precision = scale.powi(-2);
        let variance = 1. / (gain.size + precision);
        self.inverse.iter_mut().for_each(|row| row.push(0.));
        self.inverse.push(vec![0.; slopes.len() + 1]);
        self.weights.push(0.);
        self.precisions.push(precision);
        slopes.push(-1.);
        self.update(&slopes, variance, -gain.pull);
    }

    /// Removes the member `at`, and moves the last into its place.
    pub(super) fn swap_remove(&mut self, at: usize) {
        let column = self.inverse[at].clone();
        self.update(&column, -1. / column[at], self.weights[at]);
        self.inverse.swap_remove(at);
        self.inverse.iter_mut().for_each(|row| _ = row.swap_remove(at));
        self.weights.swap_remove(at);
        self.precisions.swap_remove(at);
    }

    /// Gives the member `at` another prior.
    pub(super) fn rescale(&mut self, at: usize, scale: f64) {
        let (column, change) = (self.inverse[at].clone(), scale.powi(-2) - self.precisions[at]);
        let after = self.held(at).size + scale.powi(-2);
        self.update(&column, -change / (after * column[at]), self.weights[at]);
        self.precisions[at] = scale.powi(-2);
    }

    /// Adds `by` · `vector` · `vector`ᵀ to the inverse, where `vector` times the response is `pull`.
    fn update(&mut self, vector: &[f64], by: f64, pull: f64) {
        for (at, row) in self.inverse.iter_mut().enumerate() {
            let by = by * vector[at];
            row.iter_mut().zip(vector).for_each(|(entry, other)| *entry += by * other);
            self.weights[at] += by * pull;
        }
        self.misfit = (self.misfit - by * pull * pull).max(1e-9 * self.rows);
    }

    /// Weights from the posterior.
    pub(super) fn draw(&self, rng: &mut Random) -> Vec<f64> {
        let (size, noise) = (self.weights.len(), self.variance().sqrt());
        let covariance = Array2::from_shape_fn((size, size), |(i, j)| self.inverse[i][j]);
        let Some(root) = Cholesky::new(covariance.view()) else { return self.weights.clone() };
        let errors = Array1::from_shape_fn(size, |_| {
            noise * rng.sample::<f64, _>(rand_distr::StandardNormal)
        });
        root.lower()
            .dot(&errors)
            .iter()
            .zip(&self.weights)
            .map(|(error, mean)| mean + error)
            .collect()
    }
}
