//! The smooth calibration curve, and the E-statistics of its distance from the diagonal.

use hte_core::Estimate;
use hte_solve::linalg::Cholesky;
use hte_solve::spline::NaturalSpline;
use hte_solve::{Family, Problem, Quantiles};
use ndarray::{Array1, Array2, ArrayView2};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Fitted, Regressed, steepness, undefined};
use crate::{CurvePoint, Evaluation, FEWEST_SHOWN};

/// The number of points on the smooth curve.
const POINTS: usize = 50;

/// The number of simulated curves behind an E-statistic's interval, and of the patients on each.
const DRAWS: usize = 500;
const PATIENTS: usize = 50;

impl<O> Regressed<'_, O> {
    pub(super) fn smooth(&self) -> Fitted<Smooth> {
        let (rows, events) = (self.y.len() as f64, self.y.iter().sum::<f64>());
        let information =
            if self.family == Family::Logistic { events.min(rows - events) } else { rows / 10. };
        let knots = 3 + [100., 1000.].iter().filter(|&&enough| information >= enough).count();
        let sorted = Quantiles::of(&self.x).filter(|_| self.x.len() >= 4 * FEWEST_SHOWN);
        let sorted = sorted.ok_or_else(|| undefined("there are too few patients for a curve"))?;
        let spline = NaturalSpline::at_quantiles(&self.x, knots).map_err(undefined)?;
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

    /// The mean, median and 90th percentile of the patients' distances from the curve.
    pub(super) fn e_statistics(&self, smooth: &Smooth) -> [Estimate; 3] {
        let cohort = self.evaluation.cohort();
        let distances: Vec<f64> = smooth.gaps(&self.x).iter().map(|gap| gap.abs()).collect();
        let quantile = |p| match cohort.weights() {
            Some(weights) => hte_solve::weighted_quantile(&distances, weights, p),
            None => hte_solve::quantile(&distances, p),
        };
        let typical: Vec<f64> =
            (0..PATIENTS).map(|at| smooth.sorted.at((at as f64 + 0.5) / PATIENTS as f64)).collect();
        let (gaps, errors) = (smooth.gaps(&typical), smooth.errors(&typical, self.evaluation));
        [None, Some(0.5), Some(0.9)].map(|p| {
            let value = p.map_or(Some(cohort.mean(&distances)), quantile).unwrap_or(f64::NAN);
            match &errors {
                Some(errors) => distance_interval(value, p, &gaps, errors.view()),
                None => {
                    Estimate::point(value).without_interval("the curve has no measurable error")
                }
            }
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
    fn gaps(&self, x: &[f64]) -> Vec<f64> {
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
    fn errors<O>(&self, x: &[f64], evaluation: &Evaluation<O>) -> Option<Array2<f64>> {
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

/// The interval of an E-statistic: the mean distance, or its quantile `p`.
///
/// A distance cannot be negative, so percentiles of resamples would never hold the 0 of perfect
/// calibration. This inverts a test: it keeps each size of the curve's `gaps` at which they, with the
/// simulated `errors` on top, could have given the `value` found.
fn distance_interval(
    value: f64,
    p: Option<f64>,
    gaps: &[f64],
    errors: ArrayView2<f64>,
) -> Estimate {
    let summary = |scale: f64, errors: &mut dyn Iterator<Item = &f64>| {
        let distances: Vec<f64> =
            gaps.iter().zip(errors).map(|(gap, e)| (scale * gap + e).abs()).collect();
        let mean = || distances.iter().sum::<f64>() / distances.len() as f64;
        p.and_then(|p| hte_solve::quantile(&distances, p)).unwrap_or_else(mean)
    };
    let found = summary(1., &mut std::iter::repeat(&0.)).max(f64::MIN_POSITIVE);
    let simulated = |size: f64| {
        errors.rows().into_iter().map(move |row| summary(size / found, &mut row.iter()))
    };
    let noise = simulated(0.).fold(0., f64::max);
    let size_where = |share_above: f64, mut low: f64, mut high: f64| {
        let reached = |size| {
            simulated(size).filter(|&e| e >= found).count() as f64 >= share_above * DRAWS as f64
        };
        if reached(low) {
            return low;
        }
        for _ in 0..8 {
            let middle = low.midpoint(high);
            (low, high) = if reached(middle) { (low, middle) } else { (middle, high) };
        }
        low.midpoint(high)
    };
    let low = size_where(0.025, (found - 2. * noise).max(0.), found);
    // Where noise is most of the value, the gaps' shape is poorly known and the test alone stops short.
    let spread = Quantiles::of(&simulated(found).collect::<Vec<_>>());
    let reach = spread.map_or(0., |spread| spread.at(0.5) - spread.at(0.025));
    let high = size_where(0.975, found, found + 2. * noise).max(found + reach);
    Estimate::between(value, value * low / found, value + high - found)
}
