//! Following the path from the empty model down, on a working set of terms.
//!
//! With many terms, most stay at 0 and reading them is the main cost. So several λ are solved on
//! the terms likely to enter, and one reading of the rest checks them all. A fit that fails the
//! check is solved again with the terms that it missed.

use hte_core::Result;

use super::Stop;
use super::newton::ProximalNewton;
use super::null::NullFit;
use super::penalty::Penalty;
use crate::Coefficients;
use crate::kernel::{Blocks, Real};
use crate::standardised::Standardised;

/// Up to this many terms, it is fastest to work on all of them.
const FEW: usize = 200;
/// The most values of λ that are checked together.
const BATCH: usize = 8;
/// No λ of a batch is under this share of the last one solved, if the grid allows.
const REACH: f64 = 0.65;
/// A term joins the working set if its gradient is expected to reach this share of its penalty.
const LIKELY: f64 = 0.85;

/// A value for every term at two values of λ, from which it is extrapolated to the next.
#[derive(Clone)]
struct Trend {
    older: (f64, Vec<f64>),
    newer: (f64, Vec<f64>),
}

impl Trend {
    fn new(lambda: f64, values: Vec<f64>) -> Self {
        Self { older: (lambda, values.clone()), newer: (lambda, values) }
    }

    fn push(&mut self, lambda: f64, values: Vec<f64>) {
        self.older = std::mem::replace(&mut self.newer, (lambda, values));
    }

    /// The straight line through both, followed for at most `most` times their distance.
    fn at(&self, lambda: f64, most: f64) -> impl Fn(usize) -> f64 {
        let (older, newer) = (&self.older, &self.newer);
        let steps = ((lambda - newer.0) / (newer.0 - older.0)).max(0.).min(most);
        move |term| newer.1[term] + steps * (newer.1[term] - older.1[term])
    }
}

pub(super) struct Follower<'a> {
    data: &'a Standardised<'a>,
    penalty: &'a Penalty,
    coefficients: Trend,
    gradients: Trend,
    /// Terms that a check found missing, which stay in the working set.
    missed: Vec<bool>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(data: &'a Standardised<'a>, penalty: &'a Penalty, null: &NullFit) -> Self {
        let coefficients = scatter(&null.terms, &null.coefficients, data.scales.len());
        Self {
            data,
            penalty,
            missed: vec![false; coefficients.len()],
            coefficients: Trend::new(null.largest_lambda, coefficients),
            gradients: Trend::new(null.largest_lambda, null.gradient.clone()),
        }
    }

    /// Whether the path runs on working sets, which need a λ every so often.
    pub(super) fn screens(data: &Standardised, penalty: &Penalty) -> bool {
        penalty.alpha > 0. && data.scales.len() > FEW
    }

    /// The fit at each of the `stops`, whose λ fall.
    pub(super) fn follow<T: Real>(mut self, stops: &[Stop]) -> Result<Vec<Coefficients>> {
        let all: Vec<usize> = self.data.terms().collect();
        let mut path = Vec::with_capacity(stops.len());
        while path.len() < stops.len() {
            let rest = &stops[path.len()..];
            let lowest = REACH * self.coefficients.newer.0;
            let batch = &rest
                [..rest.iter().take(BATCH).filter(|stop| stop.lambda >= lowest).count().max(1)];
            let terms = if Self::screens(self.data, self.penalty) {
                self.working_set(batch[batch.len() - 1])
            } else {
                all.clone()
            };
            if 2 * terms.len() <= all.len() && terms.len() < all.len() {
                self.solve_and_check::<T>(&terms, batch, &mut path)?;
                continue;
            }
            let mut solver = self.solver::<T>(&all);
            for &stop in rest {
                let values = solve(&mut solver, &mut self.coefficients, &all, stop)?;
                path.push(self.data.restore(&all, &values));
            }
        }
        Ok(path)
    }

    fn working_set(&self, last: Stop) -> Vec<usize> {
        let gradient = self.gradients.at(last.lambda, BATCH as f64);
        let wanted = |&term: &usize| {
            self.missed[term]
                || self.coefficients.newer.1[term] != 0.
                || gradient(term).abs()
                    >= LIKELY * last.lambda * self.penalty.charges[term].absolute
        };
        self.data.terms().filter(wanted).collect()
    }

    fn solver<T: Real>(&self, terms: &[usize]) -> ProximalNewton<T> {
        let start = terms.iter().map(|&term| self.coefficients.newer.1[term]).collect();
        ProximalNewton::new(self.data.design(terms), self.penalty.of(terms), start)
    }

    /// Solves the `batch` on `terms`, and adds its fits to the `path` until one proves not optimal.
    fn solve_and_check<T: Real>(
        &mut self,
        terms: &[usize],
        batch: &[Stop],
        path: &mut Vec<Coefficients>,
    ) -> Result<()> {
        let (mut solver, mut trend) = (self.solver::<T>(terms), self.coefficients.clone());
        let mut residuals: [Blocks<f64>; BATCH] =
            std::array::from_fn(|_| Blocks::zeros(self.data.rows(), 1));
        let mut fits = Vec::new();
        for (&stop, residual) in batch.iter().zip(&mut residuals) {
            let values = solve(&mut solver, &mut trend, terms, stop)?;
            residual
                .values_mut()
                .iter_mut()
                .zip(solver.residual(&values))
                .for_each(|(a, &b)| *a = b.into());
            fits.push(values);
        }
        let gradients = self.data.gradients(residuals.each_ref().map(Blocks::values));
        let mut optimal = true;
        for ((stop, values), gradient) in batch.iter().zip(fits).zip(gradients) {
            for (term, charge) in self.penalty.charges.iter().enumerate() {
                if gradient[term].abs() > stop.lambda * charge.absolute
                    && terms.binary_search(&term).is_err()
                {
                    (self.missed[term], optimal) = (true, false);
                }
            }
            if optimal {
                path.push(self.data.restore(terms, &values));
                self.coefficients.push(stop.lambda, scatter(terms, &values, gradient.len()));
                self.gradients.push(stop.lambda, gradient);
            }
        }
        Ok(())
    }
}

/// Solves from where the `trend` points, stopping short of any change of sign, and extends it.
fn solve<T: Real>(
    solver: &mut ProximalNewton<T>,
    trend: &mut Trend,
    terms: &[usize],
    stop: Stop,
) -> Result<Vec<f64>> {
    let guess = {
        let (next, last) = (trend.at(stop.lambda, 1.), &trend.newer.1);
        terms
            .iter()
            .map(|&term| if next(term) * last[term] > 0. { next(term) } else { 0. })
            .collect()
    };
    let values = solver.solve(stop, guess)?;
    trend.push(stop.lambda, scatter(terms, &values, trend.newer.1.len()));
    Ok(values)
}

/// The `values` of `terms` among zeros for all others.
fn scatter(terms: &[usize], values: &[f64], count: usize) -> Vec<f64> {
    let mut all = vec![0.; count];
    terms.iter().zip(values).for_each(|(&term, &value)| all[term] = value);
    all
}
