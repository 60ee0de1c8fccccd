//! Minimising a smooth function.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;

/// The pairs of steps and gradients that stand in for the Hessian.
const MEMORY: usize = 7;

/// When limited-memory BFGS stops.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Minimiser {
    /// The most steps to take.
    pub iterations: usize,
    /// The gain in one step under which it stops.
    pub tolerance: f64,
}

impl Minimiser {
    /// The lowest point met on the way down from `start`.
    ///
    /// `function(point, gradient)` returns the value at a point and writes its gradient.
    pub(crate) fn minimise(
        self,
        start: Vec<f64>,
        function: impl Fn(&[f64], &mut [f64]) -> f64,
    ) -> Vec<f64> {
        let visits = RefCell::new(Visits {
            point: vec![],
            value: f64::INFINITY,
            gradient: vec![0.; start.len()],
            best: (f64::INFINITY, start.clone()),
            left: self.iterations.saturating_mul(3).saturating_add(20),
        });
        // A line search fails once rounding hides all further gain, which is convergence too.
        let _ = LBFGS::new(MoreThuenteLineSearch::new(), MEMORY)
            .with_tolerance_cost(self.tolerance)
            .and_then(|solver| {
                Executor::new(Objective { function, visits: &visits }, solver)
                    .configure(|state| state.param(start).max_iters(self.iterations as u64))
                    .run()
            });
        visits.into_inner().best.1
    }
}

/// The latest evaluation, since `argmin` asks for value and gradient apart, and the best so far.
struct Visits {
    point: Vec<f64>,
    value: f64,
    gradient: Vec<f64>,
    best: (f64, Vec<f64>),
    /// The evaluations still allowed, as a line search has no limit of its own.
    left: usize,
}

struct Objective<'a, F> {
    function: F,
    visits: &'a RefCell<Visits>,
}

impl<F: Fn(&[f64], &mut [f64]) -> f64> Objective<'_, F> {
    fn visit(&self, point: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        let visits = &mut *self.visits.borrow_mut();
        if visits.point != *point {
            let spent = || argmin::core::Error::msg("no evaluations are left");
            visits.left = visits.left.checked_sub(1).ok_or_else(spent)?;
            visits.point.clone_from(point);
            visits.value = (self.function)(point, &mut visits.gradient);
            if visits.value < visits.best.0 {
                visits.best.0 = visits.value;
                visits.best.1.clone_from(point);
            }
        }
        Ok(visits.value)
    }
}

impl<F: Fn(&[f64], &mut [f64]) -> f64> CostFunction for Objective<'_, F> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        self.visit(point)
    }
}

impl<F: Fn(&[f64], &mut [f64]) -> f64> Gradient for Objective<'_, F> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        self.visit(point)?;
        Ok(self.visits.borrow().gradient.clone())
    }
}

/// Adds `factor` × Σ value² to a loss and its `gradient`, and returns the addition.
pub(crate) fn shrink(factor: f64, values: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.iter_mut().zip(values).for_each(|(slope, value)| *slope += 2. * factor * value);
    factor * values.iter().map(|value| value * value).sum::<f64>()
}

/// Compares the gradient at `point` with central differences.
#[cfg(test)]
pub(crate) fn check_gradient(point: &[f64], function: impl Fn(&[f64], &mut [f64]) -> f64) {
    let (mut gradient, mut ignored) = (point.to_vec(), point.to_vec());
    function(point, &mut gradient);
    for at in 0..point.len() {
        let mut moved = |step: f64| {
            let mut moved = point.to_vec();
            moved[at] += step;
            function(&moved, &mut ignored)
        };
        let numerical = (moved(1e-6) - moved(-1e-6)) / 2e-6;
        assert!((numerical - gradient[at]).abs() < 1e-7, "{at}: {numerical}, {}", gradient[at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_bottom_of_rosenbrocks_valley() {
        let valley = |p: &[f64], gradient: &mut [f64]| {
            let wall = p[1] - p[0] * p[0];
            gradient.copy_from_slice(&[2. * (p[0] - 1.) - 400. * p[0] * wall, 200. * wall]);
            (1. - p[0]).powi(2) + 100. * wall * wall
        };
        let found = Minimiser { iterations: 200, tolerance: 0. }.minimise(vec![-1.2, 1.], valley);
        assert!(found.iter().all(|value| (value - 1.).abs() < 1e-5), "{found:?}");
    }
}
