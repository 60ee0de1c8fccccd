//! Generalised least squares for rows that share a patient or a cluster.
//!
//! Each unit has a random level. So a column that varies within units is judged on all its rows, and
//! one that does not on little more than the number of units.

use super::working::squares;

/// The largest correlation that is taken out. A sandwich allows for the rest.
const MOST_CORRELATED: f64 = 0.8;

pub(super) struct Units {
    /// Each row's unit.
    of_row: Vec<usize>,
    roots: Vec<f32>,
    /// For each unit, the part of its weighted mean to take off, over the sum of its weights.
    shares: Vec<f32>,
}

impl Units {
    /// With the correlation that the `residual` shows, which is multiplied by the `roots` of the
    /// rows' weights. `None` if no rows share a unit.
    pub(super) fn new(of_row: &[usize], roots: &[f32], residual: &[f32]) -> Option<Self> {
        if of_row.is_sorted_by(|a, b| a < b) {
            return None;
        }
        let shares = vec![0.; of_row.iter().max()? + 1];
        let mut units = Self { of_row: of_row.to_vec(), roots: roots.to_vec(), shares };
        let times_roots =
            |values: &[f32]| Vec::from_iter(roots.iter().zip(values).map(|(a, b)| a * b));
        let (scores, weights) = (times_roots(residual), times_roots(roots));
        let sizes = units.totals(&weights);

        // The mean product of two different rows' errors within a unit, over one row's variance.
        let pairs = squares(&sizes) - squares(&weights);
        let covariance = (squares(&units.totals(&scores)) - squares(&scores)) / pairs;
        let correlation = covariance * squares(roots) / squares(residual);
        if pairs <= 0. || !correlation.is_finite() {
            return None;
        }
        let correlation = correlation.clamp(0., MOST_CORRELATED) as f32;
        let kept = |size: f32| (1. + size * correlation / (1. - correlation)).sqrt().recip();
        units.shares = sizes.iter().map(|&size| (1. - kept(size)) / size.max(1e-30)).collect();
        Some(units)
    }

    /// The sum of `values` in each unit.
    pub(super) fn totals(&self, values: &[f32]) -> Vec<f32> {
        let mut totals = vec![0.; self.shares.len()];
        self.of_row.iter().zip(values).for_each(|(&unit, value)| totals[unit] += value);
        totals
    }

    /// Takes part of each unit's mean off a `vector` that is multiplied by the roots.
    pub(super) fn decorrelate(&self, vector: &mut [f32]) {
        let mut levels = vec![0.; self.shares.len()];
        for ((&unit, root), value) in self.of_row.iter().zip(&self.roots).zip(&*vector) {
            levels[unit] += root * value;
        }
        for ((&unit, root), value) in self.of_row.iter().zip(&self.roots).zip(vector) {
            *value -= root * levels[unit] * self.shares[unit];
        }
    }
}
