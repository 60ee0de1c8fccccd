//! How well a set of terms explains the response, with their weights integrated out.

use ndarray::{Array2, Axis};

use super::SparseSum;
use super::design::{Choice, Design, Shape};
use crate::linalg::Cholesky;

/// The most columns in a dense fit. Beyond it, those most related to the response are kept.
pub(super) const MOST_LINES: usize = 200;

/// Prior standard deviations of a weight, in units of the noise, each with its probability.
pub(super) type Scales = [(f64, f64); 7];

/// For the constant, which is often nil.
pub(super) const CONSTANT_SCALES: Scales =
    [(1e-5, 0.25), (0.03, 0.15), (0.06, 0.2), (0.12, 0.2), (0.25, 0.1), (0.7, 0.07), (10., 0.03)];
/// For the terms of a sparse sum, which share one scale.
pub(super) const TERM_SCALES: Scales =
    [(0.02, 0.1), (0.04, 0.25), (0.08, 0.3), (0.16, 0.2), (0.32, 0.1), (0.8, 0.04), (4., 0.01)];

/// The inner products among the constant and the terms, and with the response.
#[derive(Clone)]
pub(super) struct Moments {
    gram: Array2<f64>,
    response: Vec<f64>,
    total: f64,
    rows: f64,
}

/// The log marginal likelihood, up to a constant, and the posterior mean of the weights.
pub(super) struct Evidence {
    pub log: f64,
    pub weights: Vec<f64>,
}

impl Moments {
    /// Of the constant alone.
    pub(super) fn new(design: &Design) -> Self {
        let products = design.products(&[], &mut vec![], &[]);
        let total = design.y.iter().map(|y| y * y).sum();
        Self {
            gram: Array2::from_elem((1, 1), products[1]),
            response: vec![products[0]],
            total,
            rows: design.effective_rows,
        }
    }

    /// With one more term, whose [`Design::products`] are given.
    pub(super) fn with(&self, products: &[f64]) -> Self {
        let last = self.response.len();
        let entry = |(i, j): (usize, usize)| {
            if i.max(j) < last { self.gram[[i, j]] } else { products[1 + i.min(j)] }
        };
        let response = [&self.response[..], &products[..1]].concat();
        Self { gram: Array2::from_shape_fn((last + 1, last + 1), entry), response, ..*self }
    }

    /// Without the term numbered `term`, from 0.
    pub(super) fn without(&self, term: usize) -> Self {
        let mut moments = self.clone();
        moments.gram.remove_index(Axis(0), term + 1);
        moments.gram.remove_index(Axis(1), term + 1);
        moments.response.remove(term + 1);
        moments
    }

    /// Under normal priors of these scales, and with the size of the noise unknown.
    pub(super) fn evidence(&self, constant_scale: f64, term_scale: f64) -> Option<Evidence> {
        let mut precision = self.gram.clone();
        precision.diag_mut().iter_mut().skip(1).for_each(|entry| *entry += term_scale.powi(-2));
        precision[[0, 0]] += constant_scale.powi(-2);
        let factor = Cholesky::new(precision.view())?;
        let weights = factor.solve(&self.response);
        let explained: f64 =
            weights.iter().zip(&self.response).map(|(weight, product)| weight * product).sum();
        let log_scales = constant_scale.ln() + (weights.len() - 1) as f64 * term_scale.ln();
        let misfit = (1. - explained / self.total).max(1e-12).ln();
        Some(Evidence {
            log: -log_scales - (factor.log_determinant() + self.rows * misfit) / 2.,
            weights,
        })
    }
}

/// The squared z-statistic of `term`, beside the constant.
pub(super) fn strength(
    design: &Design,
    alone: &Moments,
    term: &[Choice],
    scratch: &mut Vec<f64>,
) -> f64 {
    let products = design.products(term, scratch, &[]);
    let mean = products[1] / alone.gram[[0, 0]];
    let spread = products[2] - mean * products[1];
    if spread > 1e-9 * products[2] {
        (products[0] - mean * alone.response[0]).powi(2) / spread
    } else {
        0.
    }
}

/// The posterior mean with a line for each of up to `most` columns.
pub(super) fn average_over_scales(design: &Design, most: usize) -> SparseSum {
    let (mut moments, mut scratch) = (Moments::new(design), vec![]);
    let line = |column| vec![(column, Shape::Line)];
    let mut ranked: Vec<_> = (0..design.columns.len())
        .map(|c| (strength(design, &moments, &line(c), &mut scratch), c))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let terms: Vec<_> = ranked.iter().take(most).map(|&(_, column)| line(column)).collect();
    let mut vectors: Vec<Vec<f64>> = vec![];
    for term in &terms {
        let (mut vector, others) = (vec![], vectors.iter().map(Vec::as_slice).collect::<Vec<_>>());
        moments = moments.with(&design.products(term, &mut vector, &others));
        vectors.push(vector);
    }
    // All the lines together have the scale of one sparse term.
    let spread = (terms.len().max(1) as f64).sqrt();
    let pairs = CONSTANT_SCALES
        .iter()
        .flat_map(|constant| TERM_SCALES.iter().map(move |term| (constant, term)));
    let fit = |(constant, term): (&(f64, f64), &(f64, f64))| {
        let evidence = moments.evidence(constant.0, term.0 / spread)?;
        Some((evidence.log + (constant.1 * term.1).ln(), evidence.weights))
    };
    let fits: Vec<(f64, Vec<f64>)> = pairs.filter_map(fit).collect();
    let best = fits.iter().map(|fit| fit.0).fold(f64::MIN, f64::max);
    let total: f64 = fits.iter().map(|fit| (fit.0 - best).exp()).sum();
    let mean = |at: usize| {
        fits.iter().map(|(log, weights)| (log - best).exp() / total * weights[at]).sum()
    };
    design.restore(mean(0), terms.into_iter().enumerate().map(|(at, term)| (term, mean(at + 1))))
}
