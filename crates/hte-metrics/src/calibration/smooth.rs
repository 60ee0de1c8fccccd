//! The smooth calibration curve.

use hte_core::Estimate;
use hte_solve::linalg::Cholesky;
use hte_solve::spline::NaturalSpline;
use hte_solve::{Family, Problem, Quantiles};
use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Fitted, Regressed, steepness, undefined};
use crate::{CurvePoint, Evaluation, FEWEST_SHOWN};

/// The number of points on the smooth curve.
const POINTS: usize = 50;

/// The number of simulated errors of the curve.
const DRAWS: usize = 500;

impl<O> Regressed<'_, O> {
    pub(super) fn smooth(&self) -> Fitted<Smooth> {
        let (rows, events) = (self.y.len() as f64, self.y.iter().sum::<f64>());
        let information =
            if self.family == Family::Logistic { events.min(rows - events) } else { rows / 10. };
        let knots = 3 + [100., 1000.].iter().filter(|&&enough| information >= enough).count();
        let spread = self.evaluation.for_percentiles(&self.x, &Vec::from_iter(0..self.x.len()));
        let sorted = Quantiles::of(&spread).filter(|_| self.x.len() >= 4 * FEWEST_SHOWN);
        let sorted = sorted.ok_or_else(|| undefined("there are too few patients for a curve"))?;
        let spline = NaturalSpline::at_quantiles(&spread, knots).map_err(undefined)?;
        let (basis, weights) = (spline.basis(&self.x), self.weights(&self.evaluation.everyone()));
        let problem = Problem::new(basis.view(), &self.y, self.family).weights(&weights);
        let (fit, units) = (self.fit(&problem, &weights)?, self.evaluation.units());
        let covariance = match fit.firth {
            true => fit.covariance.clone(),
            false => fit
                .sandwich(&problem, units.clustered().then_some(&units.of_row))
                .map_err(undefined)?,
        };
        let coefficients =
            std::iter::once(fit.coefficients.intercept).chain(fit.coefficients.weights);
        Ok(Smooth {
            spline,
            coefficients: coefficients.collect(),
            covariance,
            family: self.family,
            sorted,
        })
    }
}

/// A fitted calibration curve.
pub(super) struct Smooth {
    spline: NaturalSpline,
    /// The intercept's first, as in the covariance.
    coefficients: Array1<f64>,
    covariance: Array2<f64>,
    family: Family,
    sorted: Quantiles,
}

impl Smooth {
    fn terms(&self, x: f64) -> impl Iterator<Item = f64> {
        let basis =
            (0..self.spline.dimension()).map(move |function| self.spline.value(function, x));
        std::iter::once(1.).chain(basis)
    }

    fn predictor(&self, x: f64) -> f64 {
        self.terms(x).zip(&self.coefficients).map(|(term, coefficient)| term * coefficient).sum()
    }

    /// Observed less predicted at each of `x`.
    pub(super) fn gaps(&self, x: &[f64]) -> Vec<f64> {
        x.iter().map(|&x| self.family.mean(self.predictor(x)) - self.family.mean(x)).collect()
    }

    pub(super) fn curve(&self) -> Vec<CurvePoint> {
        // The ends keep clear of the most extreme patients' own predictions.
        let tail = (2. / self.sorted.sorted().len() as f64).max(0.01);
        let [low, high] = [tail, 1. - tail].map(|p| self.family.mean(self.sorted.at(p)));
        let point = |step: usize| {
            let at = low + (high - low) * step as f64 / (POINTS - 1) as f64;
            let x = self.family.link(at);
            let terms: Array1<f64> = self.terms(x).collect();
            let se = terms.dot(&self.covariance.dot(&terms)).max(0.).sqrt();
            CurvePoint {
                at,
                value: Estimate::normal(self.predictor(x), se).map(|eta| self.family.mean(eta)),
            }
        };
        (0..if low < high { POINTS } else { 1 }).map(point).collect()
    }

    /// Simulated errors of the curve: a row per draw and a column for each of `x`.
    pub(super) fn errors<O>(&self, x: &[f64], evaluation: &Evaluation<O>) -> Option<Array2<f64>> {
        // A term that was left out has no variance, which a factorisation would refuse.
        let mut covariance = self.covariance.clone();
        covariance.diag_mut().mapv_inplace(|variance| variance * (1. + 1e-9) + 1e-200);
        let (factor, mut rng) =
            (Cholesky::new(covariance.view())?, evaluation.cx.child("calibration").rng());
        let normal = Array2::from_shape_simple_fn((DRAWS, covariance.nrows()), || {
            rng.sample::<f64, _>(StandardNormal)
        });
        let slopes = x.iter().flat_map(|&x| {
            let steepness = steepness(self.family, self.family.mean(self.predictor(x)));
            self.terms(x).map(move |term| term * steepness)
        });
        let slopes =
            Array2::from_shape_vec((x.len(), covariance.nrows()), slopes.collect()).ok()?;
        Some(normal.dot(&slopes.dot(&factor.lower()).t()))
    }
}
