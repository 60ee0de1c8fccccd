//! Cox regression without a penalty.

use hte_core::{Error, Result};
use ndarray::{Array2, Slice};

use super::CoxProblem;
use crate::regression::sandwich;
use crate::{Coefficients, Firth, RegressError, regress};

/// A fitted Cox regression.
///
/// In covariances and standard errors, index j is column j. An aliased column has coefficient 0
/// and variance 0.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CoxRegression {
    /// The log hazard ratios, and the intercept that centres the predictor.
    pub coefficients: Coefficients,
    /// The model-based covariance: the inverse information, with the weights as given.
    pub covariance: Array2<f64>,
    /// The log partial likelihood.
    pub log_likelihood: f64,
    /// Columns that were left out because the strata and earlier columns determine them.
    pub aliased: Vec<usize>,
}

/// Fits a Cox regression without a penalty, by Newton's method.
///
/// ```
/// use hte_solve::{CoxProblem, cox};
/// let treated = ndarray::array![[0.], [1.], [0.]];
/// let problem = CoxProblem::new(treated.view(), &[1., 2., 3.], &[true, true, false]);
/// // At a hazard ratio r the likelihood is 1 / (2 + r) × r / (1 + r), which peaks at √2.
/// let fit = cox(&problem)?;
/// assert!((fit.coefficients.weights[0].exp() - 2f64.sqrt()).abs() < 1e-9);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn cox(problem: &CoxProblem) -> Result<CoxRegression, RegressError> {
    problem.with_problem(|problem, risk_sets| {
        if risk_sets.sets.is_empty() {
            return Err(Error::TooFew("a Cox regression needs at least one event".into()).into());
        }
        let fit = regress(problem, Firth::Never).map_err(|error| match error {
            RegressError::Separated(columns) => RegressError::Monotone(columns),
            other => other,
        })?;
        Ok(CoxRegression {
            coefficients: fit.coefficients,
            covariance: without_intercept(&fit.covariance),
            log_likelihood: risk_sets.log_likelihood(0.5 * fit.deviance / risk_sets.total_weight),
            aliased: fit.aliased,
        })
    })
}

impl CoxRegression {
    /// The model-based standard errors.
    pub fn standard_errors(&self) -> Vec<f64> {
        self.covariance.diag().iter().map(|variance| variance.sqrt()).collect()
    }

    /// The sandwich covariance of Lin and Wei, which holds under sampling weights and a wrong model.
    ///
    /// `problem` is the one that was fitted. With `clusters`, one label per row, scores are summed
    /// within each of the G clusters of positive weight and the result is multiplied by G / (G − 1).
    pub fn sandwich(
        &self,
        problem: &CoxProblem,
        clusters: Option<&[usize]>,
    ) -> Result<Array2<f64>> {
        problem.with_problem(|problem, _| {
            Ok(without_intercept(&sandwich(problem, &self.coefficients, &self.aliased, clusters)?))
        })
    }
}

fn without_intercept(covariance: &Array2<f64>) -> Array2<f64> {
    covariance.slice_each_axis(|_| Slice::from(1..)).to_owned()
}
