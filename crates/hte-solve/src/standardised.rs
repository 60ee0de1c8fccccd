//! A checked problem, in the coordinates that the solvers work in.
//!
//! Term 0 is the intercept and term j + 1 is column j. Each column is centred if there is an
//! intercept, and scaled to a mean square of 1. That changes the conditioning, not the solution.

use std::borrow::Cow;

use hte_core::{Error, Result};
use ndarray::{Array2, ShapeBuilder};

use crate::cox::PartialLikelihood;
use crate::kernel::{Blocks, Design, Real, correlate, fetch, moments};
use crate::{Coefficients, Family, Problem};

/// A column whose spread is under this share of its mean is constant but for rounding.
const CONSTANT: f64 = 1e-14;

/// Values that are fetched at a time, which fit in the second-level cache.
const FETCHED: usize = 16_384;

/// A term is (column − centre) × factor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    pub centre: f64,
    /// 0 for a term that can explain nothing, whose coefficient stays 0.
    pub factor: f64,
    /// The term's standard deviation: under 1 if it could not be centred, but 1 if it is constant.
    pub spread: f64,
}

pub(crate) struct Standardised<'a> {
    pub problem: Problem<'a>,
    /// The columns, if those of the problem are not contiguous.
    copy: Option<Array2<f64>>,
    pub weights: Cow<'a, [f64]>,
    pub total_weight: f64,
    pub scales: Vec<Scale>,
}

impl<'a> Standardised<'a> {
    pub(crate) fn new(problem: &Problem<'a>) -> Result<Self> {
        problem.check()?;
        let weights = problem.weights.map_or_else(|| vec![1.; problem.y.len()].into(), Cow::from);
        let total_weight = ndarray::aview1(&weights).sum();
        if total_weight < f64::MIN_POSITIVE {
            return Err(Error::TooFew("there are no rows of positive weight to fit".into()));
        }
        let copy = (problem.x.strides()[0] != 1).then(|| column_major(problem));
        let mut this = Self { problem: *problem, copy, weights, total_weight, scales: Vec::new() };
        // The baseline hazard of a Cox model takes the place of the intercept.
        let fitted = problem.intercept && problem.risk_sets.is_none();
        let intercept = Scale { centre: 0., factor: f64::from(fitted), spread: 1. };
        let columns = (0..problem.x.ncols()).map(|column| this.scale(column));
        this.scales = std::iter::once(Ok(intercept)).chain(columns).collect::<Result<_>>()?;
        Ok(this)
    }

    pub(crate) fn rows(&self) -> usize {
        self.problem.x.nrows()
    }

    pub(crate) fn column(&self, column: usize) -> &[f64] {
        let copied = self.copy.as_ref().map(|copy| copy.column(column));
        copied
            .unwrap_or_else(|| self.problem.x.column(column))
            .to_slice()
            .expect("columns are contiguous")
    }

    /// The weighted mean and standard deviation of one value per row.
    pub(crate) fn moments(&self, values: &[f64]) -> (f64, f64) {
        moments(values, &self.weights, self.total_weight)
    }

    fn scale(&self, column: usize) -> Result<Scale> {
        let values = self.column(column);
        let (mean, deviation) = self.moments(values);
        if !deviation.is_finite() {
            let problem = match values.iter().position(|value| !value.is_finite()) {
                Some(row) => format!("holds {} in row {}", values[row], row + 1),
                None => "holds values too large to square".into(),
            };
            return Err(Error::Mismatch(format!("column {} of the design {problem}", column + 1)));
        }
        let varies = deviation > CONSTANT * mean.abs()
            && self.problem.risk_sets.is_none_or(|sets| sets.compares(values));
        let (centre, size) = match self.problem.intercept {
            true => (mean, if varies { deviation } else { 0. }),
            false => (0., mean.hypot(deviation)),
        };
        let factor = if size > 1e-150 { size.recip() } else { 0. };
        Ok(Scale { centre, factor, spread: if varies { deviation / size } else { 1. } })
    }

    /// The terms that can explain something, in order.
    pub(crate) fn terms(&self) -> impl Iterator<Item = usize> {
        (0..self.scales.len()).filter(|&term| self.scales[term].factor > 0.)
    }

    /// The given terms, packed for the kernels, with weights that sum to 1.
    pub(crate) fn design<T: Real>(&self, terms: &[usize]) -> Design<T> {
        let Problem { y, offset, family, .. } = self.problem;
        let known = Blocks::pack(self.rows(), 3, |column| match column {
            0 => (Some(y), 0., 1.),
            1 => (Some(&self.weights), 0., self.total_weight.recip()),
            _ => (offset, 0., f64::from(offset.is_some())),
        });
        let x = Blocks::pack(self.rows(), terms.len(), |position| {
            let Scale { centre, factor, .. } = self.scales[terms[position]];
            (terms[position].checked_sub(1).map(|column| self.column(column)), centre, factor)
        });
        Design::new(family, x, known, self.problem.risk_sets.map(PartialLikelihood::new))
    }

    /// Every term's gradient for each vector of weighted `residuals`, at one reading of the columns.
    /// The intercept's is left at 0.
    pub(crate) fn gradients<const N: usize>(&self, residuals: [&[f64]; N]) -> [Vec<f64>; N] {
        let mut gradients = std::array::from_fn(|_| vec![0.; self.scales.len()]);
        let (columns, group) = (self.problem.x.ncols(), FETCHED / self.rows());
        for (term, scale) in self.scales.iter().enumerate().skip(1) {
            if N > 1 && (term - 1).checked_rem(group) == Some(0) {
                (term - 1..columns).take(group).for_each(|column| fetch(self.column(column)));
            }
            let sums = correlate(self.column(term - 1), scale.centre, residuals);
            for (gradient, sum) in gradients.iter_mut().zip(sums) {
                gradient[term] = sum * scale.factor;
            }
        }
        gradients
    }

    /// Coefficients of `terms` to start from: all 0 but the intercept, which fits the mean outcome.
    pub(crate) fn start(&self, terms: &[usize]) -> Vec<f64> {
        let mean = self.moments(self.problem.y).0;
        let level = match self.problem.family {
            Family::Logistic => crate::logit(mean.clamp(1e-13, 1. - 1e-13)),
            Family::Gaussian => mean,
        };
        let intercept = level - self.problem.offset.map_or(0., |offset| self.moments(offset).0);
        terms.iter().map(|&term| if term == 0 { intercept } else { 0. }).collect()
    }

    /// Carries the coefficients of `terms` back to the columns as given.
    pub(crate) fn restore(&self, terms: &[usize], values: &[f64]) -> Coefficients {
        let mut restored =
            Coefficients { intercept: 0., weights: vec![0.; self.problem.x.ncols()] };
        for (&term, &value) in terms.iter().zip(values) {
            let Scale { centre, factor, .. } = self.scales[term];
            if term == 0 {
                restored.intercept += value;
            } else {
                restored.weights[term - 1] = value * factor;
                restored.intercept -= value * factor * centre;
            }
        }
        restored
    }
}

fn column_major(problem: &Problem) -> Array2<f64> {
    let mut copy = Array2::zeros(problem.x.dim().f());
    copy.assign(&problem.x);
    copy
}
