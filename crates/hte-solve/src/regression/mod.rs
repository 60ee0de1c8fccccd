//! Unpenalised and Firth regression, with covariances.

mod firth;
mod newton;
#[cfg(test)]
mod tests;

use hte_core::{Error, Result, list};
use ndarray::{Array1, Array2};

use crate::kernel::{BLOCK, Blocks};
use crate::standardised::{Scale, Standardised};
use crate::{Coefficients, Family, Problem};

/// When a logistic fit gets Firth's correction, which adds half the log-determinant of the
/// information to the log-likelihood and so keeps every coefficient finite. Gaussian fits ignore it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Firth {
    /// Maximum likelihood. Separation is an error.
    Never,
    /// Maximum likelihood where it exists, and Firth's estimate elsewhere.
    #[default]
    IfSeparated,
    /// Firth's estimate.
    Always,
}

/// Why [`regress`] or [`cox`](crate::cox()) gave no fit. The `?` operator turns it into an [`Error`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RegressError {
    /// The likelihood has no maximum, because the weights of these columns (counted from 0) grow
    /// without bound. There are none if only the intercept does, as when nobody has the event.
    #[error("the logistic fit diverges: {}", separation(.0))]
    Separated(Vec<usize>),
    /// Cox's partial likelihood has no maximum, because the weights of these columns (counted from
    /// 0) grow without bound, as when nobody in a category has the event.
    #[error("the Cox fit diverges: the events are separated by column {}", numbers(.0))]
    Monotone(Vec<usize>),
    /// The data cannot be used.
    #[error(transparent)]
    Invalid(#[from] Error),
}

fn separation(columns: &[usize]) -> String {
    match columns {
        [] => "the outcome has one value".into(),
        _ => format!("the outcome is separated by column {}", numbers(columns)),
    }
}

fn numbers(columns: &[usize]) -> String {
    list(columns.iter().map(|column| column + 1))
}

impl From<RegressError> for Error {
    fn from(error: RegressError) -> Self {
        match error {
            RegressError::Invalid(error) => error,
            separated => Error::NoConvergence(separated.to_string()),
        }
    }
}

/// A fitted regression.
///
/// In covariances and standard errors, index 0 is the intercept and index j + 1 is column j. What
/// was not estimated (an absent intercept, an aliased column) has coefficient 0 and variance 0.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Regression {
    /// The estimates.
    pub coefficients: Coefficients,
    /// The model-based covariance: the inverse information, which counts a row of weight 2 as two
    /// rows. If Gaussian, it is multiplied by deviance / (rows of positive weight − terms fitted);
    /// with no rows to spare that is infinite.
    pub covariance: Array2<f64>,
    /// Twice the weighted loss above that of a perfect fit; if Gaussian, the residual sum of squares.
    pub deviance: f64,
    /// Columns that were left out because the intercept and earlier columns determine them.
    pub aliased: Vec<usize>,
    /// Whether Firth's correction was applied.
    pub firth: bool,
    /// Under [`Firth::IfSeparated`], the columns of [`RegressError::Separated`].
    pub separated: Vec<usize>,
}

/// Fits a regression without a penalty, by Newton's method.
///
/// ```
/// use hte_solve::{Family, Firth, Problem, regress};
/// // 2 of 10 controls and 4 of 10 treated patients have the event.
/// let treated = ndarray::array![[0.], [1.]];
/// let problem = Problem::new(treated.view(), &[0.2, 0.4], Family::Logistic).weights(&[10., 10.]);
/// let fit = regress(&problem, Firth::IfSeparated)?;
/// assert!((fit.coefficients.weights[0].exp() - (4. / 6.) / (2. / 8.)).abs() < 1e-9);
/// assert!(!fit.firth);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn regress(problem: &Problem, firth: Firth) -> Result<Regression, RegressError> {
    let data = Standardised::new(problem)?;
    let mut fit = newton::Newton::new(&data);
    let (optimum, firth, separated) = match (problem.family, firth) {
        (Family::Gaussian, _) => (fit.least_squares()?, false, Vec::new()),
        (_, Firth::Always) => (fit.firth()?, true, Vec::new()),
        _ => match fit.maximum_likelihood() {
            Err(RegressError::Separated(columns)) if firth == Firth::IfSeparated => {
                (fit.firth()?, true, columns)
            }
            optimum => (optimum?, false, Vec::new()),
        },
    };
    let deviance = deviance(&data, optimum.loss);
    let mut covariance = restore_covariance(&data, &fit.terms, &optimum.hessian.inverse());
    let factor = dispersion(&data, deviance, fit.terms.len()) / data.total_weight;
    covariance.mapv_inplace(|entry| if entry == 0. { 0. } else { entry * factor });
    let aliased = (0..problem.x.ncols()).filter(|j| fit.terms.binary_search(&(j + 1)).is_err());
    Ok(Regression {
        coefficients: data.restore(&fit.terms, &optimum.coefficients),
        covariance,
        deviance,
        aliased: aliased.collect(),
        firth,
        separated,
    })
}

impl Regression {
    /// The model-based standard errors, the intercept's first.
    pub fn standard_errors(&self) -> Vec<f64> {
        self.covariance.diag().iter().map(|variance| variance.sqrt()).collect()
    }

    /// The sandwich covariance (HC0), which holds under sampling weights and a wrong model.
    ///
    /// `problem` is the one that was fitted. With `clusters`, one label per row, scores are summed
    /// within each of the G clusters of positive weight and the result is multiplied by G / (G − 1).
    pub fn sandwich(&self, problem: &Problem, clusters: Option<&[usize]>) -> Result<Array2<f64>> {
        sandwich(problem, &self.coefficients, &self.aliased, clusters)
    }
}

pub(crate) fn sandwich(
    problem: &Problem,
    coefficients: &Coefficients,
    aliased: &[usize],
    clusters: Option<&[usize]>,
) -> Result<Array2<f64>> {
    let data = Standardised::new(problem)?;
    let predictor = coefficients.predictor(problem.x)?;
    let terms: Vec<_> =
        data.terms().filter(|&term| term == 0 || !aliased.contains(&(term - 1))).collect();
    let mut design = data.design::<f64>(&terms);
    let standardised = terms.iter().map(|&term| match term {
        0 => data.moments(&predictor.to_vec()).0,
        _ => coefficients.weights[term - 1] / data.scales[term].factor,
    });
    design.evaluate(&standardised.collect::<Vec<_>>(), &mut vec![0.; terms.len()]);
    let bread = newton::factorise(&design.hessian())?.inverse();
    let (x, mut residual) = design.into_scores();
    let meat = match clusters {
        Some(clusters) => clustered_meat(&data, &x, residual.values(), clusters)?,
        None => {
            residual.values_mut().iter_mut().for_each(|r| *r *= *r);
            crate::kernel::gram(&x, &residual)
        }
    };
    Ok(restore_covariance(&data, &terms, &bread.dot(&meat).dot(&bread)))
}

fn clustered_meat(
    data: &Standardised,
    x: &Blocks<f64>,
    residual: &[f64],
    clusters: &[usize],
) -> Result<Array2<f64>> {
    if clusters.len() != data.rows() {
        let (labels, rows) = (clusters.len(), data.rows());
        return Err(Error::Mismatch(format!("there are {labels} cluster labels for {rows} rows")));
    }
    let counted = || clusters.iter().enumerate().filter(|&(row, _)| data.weights[row] > 0.);
    let mut labels: Vec<_> = counted().map(|(_, label)| label).collect();
    labels.sort_unstable();
    labels.dedup();
    if labels.len() < 2 {
        return Err(Error::TooFew("a clustered covariance needs at least two clusters".into()));
    }
    let mut scores = Array2::zeros((labels.len(), x.width));
    for (row, label) in counted() {
        let mut score = scores.row_mut(labels.partition_point(|&other| other < label));
        for (score, strip) in score.iter_mut().zip(x.block(row / BLOCK)) {
            *score += residual[row] * strip[row % BLOCK];
        }
    }
    let count = labels.len() as f64;
    Ok(crate::linalg::gram(scores.view(), None)? * (count / (count - 1.)))
}

fn deviance(data: &Standardised, mean_loss: f64) -> f64 {
    let Problem { y, family, .. } = data.problem;
    let imperfect = |&(&y, _): &(&f64, &f64)| family == Family::Logistic && y * (1. - y) > 0.;
    let rows = y.iter().zip(data.weights.iter()).filter(imperfect);
    let least: f64 = rows.map(|(&y, weight)| weight * family.loss(y, family.link(y))).sum();
    2. * (mean_loss * data.total_weight - least).max(0.)
}

fn dispersion(data: &Standardised, deviance: f64, terms: usize) -> f64 {
    if data.problem.family == Family::Logistic {
        return 1.;
    }
    match data.weights.iter().filter(|&&weight| weight > 0.).count().saturating_sub(terms) {
        0 => f64::INFINITY,
        spare => deviance / spare as f64,
    }
}

/// Carries a covariance of the standardised `terms` back to the columns as given.
fn restore_covariance(data: &Standardised, terms: &[usize], of_terms: &Array2<f64>) -> Array2<f64> {
    // The restored intercept takes up each column's centre, so it is a sum over all terms.
    let factor = |at: usize| data.scales[terms[at]].factor;
    let shift = |&term: &usize| match data.scales[term] {
        _ if term == 0 => 1.,
        Scale { centre, factor, .. } => -centre * factor,
    };
    let shifts: Array1<f64> = terms.iter().map(shift).collect();
    let with_intercept = of_terms.dot(&shifts);
    let mut covariance = Array2::zeros((data.scales.len(), data.scales.len()));
    for ((i, j), entry) in of_terms.indexed_iter() {
        covariance[[terms[i], terms[j]]] = entry * factor(i) * factor(j);
    }
    for (at, &term) in terms.iter().enumerate() {
        covariance[[0, term]] = with_intercept[at] * factor(at);
        covariance[[term, 0]] = covariance[[0, term]];
    }
    covariance[[0, 0]] = shifts.dot(&with_intercept);
    covariance
}
