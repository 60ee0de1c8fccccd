//! The data of a Cox regression.

use std::sync::Arc;

use hte_core::{Error, Result};
use ndarray::{ArrayBase, ArrayView2, Ix2, ViewRepr};

use super::RiskSets;
use crate::problem::check_values;
use crate::{Coefficients, ElasticNet, Family, Problem};

/// How the partial likelihood treats events at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Ties {
    /// They leave the risk set gradually, which is close to the exact likelihood.
    #[default]
    Efron,
    /// Each faces the whole risk set, which shrinks the coefficients if ties are many.
    Breslow,
}

/// The data of a Cox regression: a row's hazard is the baseline hazard of its stratum, times
/// exp(offset + intercept + x·weights).
///
/// The intercept of a fit is no parameter. It makes the mean of intercept + x·weights 0, so that
/// the baseline is that of an average patient. The data are checked when they are fitted.
#[derive(Debug, Clone, Copy)]
pub struct CoxProblem<'a> {
    /// An `ArrayView2`, spelled out because the alias would make the lifetime invariant.
    pub(super) x: ArrayBase<ViewRepr<&'a f64>, Ix2, f64>,
    pub(super) time: &'a [f64],
    pub(super) event: &'a [bool],
    pub(super) weights: Option<&'a [f64]>,
    pub(super) offset: Option<&'a [f64]>,
    pub(super) strata: Option<&'a [usize]>,
    pub(super) ties: Ties,
}

impl<'a> CoxProblem<'a> {
    /// One row of `x` for each `time` of at least 0, which is censored unless it has the `event`.
    pub fn new(x: ArrayView2<'a, f64>, time: &'a [f64], event: &'a [bool]) -> Self {
        Self { x, time, event, weights: None, offset: None, strata: None, ties: Ties::Efron }
    }

    /// The weight of each row, at least 0. By default 1.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// A known part of each row's log hazard. By default 0.
    pub fn offset(self, offset: &'a [f64]) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// A label for each row. Each stratum has a baseline hazard of its own. By default all are 0.
    pub fn strata(self, strata: &'a [usize]) -> Self {
        Self { strata: Some(strata), ..self }
    }

    /// How to treat tied events. By default Efron's way.
    pub fn ties(self, ties: Ties) -> Self {
        Self { ties, ..self }
    }

    /// Checks the data, and lends them to `solve` in the form that the solvers take.
    pub(super) fn with_problem<R, E: From<Error>>(
        &self,
        solve: impl FnOnce(&Problem, &Arc<RiskSets>) -> Result<R, E>,
    ) -> Result<R, E> {
        let rows = self.x.nrows();
        check_values("time", self.time, rows, 0.0..=f64::MAX, "finite and at least 0")?;
        let strata = self.strata.map_or(rows, <[usize]>::len);
        for (count, what) in [(self.event.len(), "statuses"), (strata, "stratum labels")] {
            if count != rows {
                return Err(Error::Mismatch(format!("there are {count} {what} for {rows} rows")))?;
            }
        }
        // The status is checked and scaled as a binary outcome is. Only the loss differs.
        let status: Vec<f64> = self.event.iter().map(|&event| f64::from(event)).collect();
        let binary = Problem {
            weights: self.weights,
            offset: self.offset,
            ..Problem::new(self.x.view(), &status, Family::Logistic)
        };
        binary.check()?;
        let risk_sets = Arc::new(RiskSets::new(self));
        solve(&Problem { risk_sets: Some(&risk_sets), ..binary }, &risk_sets)
    }
}

impl ElasticNet {
    /// The [`largest_lambda`](Self::largest_lambda) of a Cox regression.
    pub fn cox_largest_lambda(&self, problem: &CoxProblem) -> Result<f64> {
        problem.with_problem(|problem, _| self.largest_lambda(problem))
    }

    /// The [`path`](Self::path) of a Cox regression, whose mean loss is minus the log partial
    /// likelihood over the total weight.
    pub fn cox_path(&self, problem: &CoxProblem, lambdas: &[f64]) -> Result<Vec<Coefficients>> {
        problem.with_problem(|problem, _| self.path(problem, lambdas))
    }
}
