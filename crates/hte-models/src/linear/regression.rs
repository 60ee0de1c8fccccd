//! Unpenalised regression, with standard errors.

use hte_core::{
    Cohort, Context, Error, Estimate, Learner, Linear, Mean, Result, Wrapper, gather, list,
};
use hte_solve::{Coefficients, Firth, Problem, RegressError, regress};

use super::{LinearModel, design, family_of, problem, wald};

/// Logistic regression for a binary outcome and least squares for a continuous one, on every covariate.
///
/// By default it uses Firth's correction, with a note, where the outcome is separated. A column
/// that the others determine is left out, with a note.
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Learner};
/// use hte_models::Regression;
///
/// // 2 of 10 non-smokers and 4 of 10 smokers have the event.
/// let smoker = Frame::new([("smoker", (0..20).map(|i| (i >= 10).into()).collect::<Vec<f64>>())])?;
/// let cohort = Cohort::adverse(smoker, (0..20).map(|i| f64::from(!(2..16).contains(&i))))?;
/// let model = Regression::new().fit(&cohort, &Context::default())?;
/// assert_eq!(format!("{:.2}", model.coefficient("smoker")?.map(f64::exp)), "2.67 (0.36 to 19.71), p = 0.337");
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Regression {
    firth: Firth,
}

/// A fitted [`Regression`]. It is saved as its [`LinearModel`].
#[derive(Debug, Clone)]
pub struct RegressionModel {
    model: LinearModel,
    coefficients: Vec<(String, Estimate)>,
}

impl Regression {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// When to use Firth's correction.
    pub fn firth(self, firth: Firth) -> Self {
        Self { firth }
    }

    /// Fits `problem`, and tells of separated and aliased columns by their `names`.
    fn regress(
        &self,
        problem: &Problem,
        names: &[String],
        cx: &Context,
    ) -> Result<hte_solve::Regression> {
        let separation = |columns: &[usize]| match columns {
            [] => "the outcome has one value".to_owned(),
            _ => format!("the outcome is separated by {}", list(gather(names, columns))),
        };
        let fit = regress(problem, self.firth).map_err(|error| match error {
            RegressError::Separated(columns) => {
                Error::NoConvergence(format!("the logistic fit diverges: {}", separation(&columns)))
            }
            other => other.into(),
        })?;
        if fit.firth && self.firth == Firth::IfSeparated {
            cx.note(format!("Firth's correction was used, because {}", separation(&fit.separated)));
        }
        wald::note_aliased(names, &fit.aliased, cx);
        Ok(fit)
    }
}

impl Learner for Regression {
    type Output = Mean;
    type Model = RegressionModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<RegressionModel> {
        let (names, x) = (cohort.covariates().names(), design(cohort)?);
        let problem = problem(x.view(), cohort);
        let fit = self.regress(&problem, names, cx)?;

        let covariance =
            wald::covariance(cohort, &fit.covariance, |clusters| fit.sandwich(&problem, clusters));
        let Coefficients { intercept, weights } = fit.coefficients;
        let aliased: Vec<usize> = fit.aliased.iter().map(|column| column + 1).collect();
        let estimates =
            wald::estimates(&[&[intercept], &weights[..]].concat(), covariance, &aliased);
        let terms = ["intercept".to_owned()].into_iter().chain(names.iter().cloned());
        let coefficients = terms.zip(estimates).collect();

        let predictor = Linear::over(names, intercept, &weights);
        Ok(RegressionModel {
            model: LinearModel { family: family_of(cohort), predictor },
            coefficients,
        })
    }
}

impl RegressionModel {
    /// The `intercept` and each column's weight, with Wald intervals and tests. Under sampling
    /// weights, or with several rows per patient, the standard errors are the sandwich's.
    pub fn coefficients(&self) -> &[(String, Estimate)] {
        &self.coefficients
    }

    /// One of the [`coefficients`](Self::coefficients).
    pub fn coefficient(&self, name: &str) -> Result<Estimate> {
        wald::named(&self.coefficients, name)
    }
}

impl Wrapper for RegressionModel {
    type Inner = LinearModel;

    fn inner(&self) -> &Self::Inner {
        &self.model
    }
}
