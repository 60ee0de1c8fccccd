//! Fitting a Cox model, with and without a penalty.

use hte_core::{Cohort, Context, Error, Estimate, Learner, Mean, Result, Wrapper, gather, list};
use hte_resample::Tunable;
use hte_solve::{Coefficients, ElasticNet, RegressError, cox};
use ndarray::Axis;

use super::CoxModel;
use super::sample::Sample;
use crate::Penalised;
use crate::linear::grid;
use crate::linear::wald::{covariance, estimates, named, note_aliased};

/// Where the likelihood has no maximum, the prior standard deviation of each log hazard ratio per
/// standard deviation of its column.
const WEAK_PRIOR: f64 = 2.5;

/// Cox regression on every covariate, with Efron's ties, for a cohort with
/// [follow-up](Cohort::follow_up). It predicts the cohort's outcome: the risk at the horizon, or
/// the restricted mean.
///
/// It uses the censored patients if the cohort holds or [remembers](Cohort::enrolled) them. With
/// competing events it is Fine and Gray's model of the cumulative incidence, up to the horizon.
/// Where the likelihood has no maximum it adds a weak ridge penalty, with a note.
///
/// ```
/// use hte_core::Status::{Censored, Event};
/// use hte_core::{Cohort, Context, Endpoint, Frame, Learner};
/// use hte_models::Cox;
///
/// let patients = Cohort::adverse(Frame::new([("smoker", vec![0., 1., 0.])])?, [0.; 3])?;
/// let cohort = patients.with_follow_up(Endpoint::risk(3.), [1., 2., 3.], [Event, Event, Censored])?;
/// let fit = Cox.fit(&cohort, &Context::default())?;
/// assert!((fit.coefficient("smoker")?.map(f64::exp).value()? - 2f64.sqrt()).abs() < 1e-9);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct Cox;

/// A fitted [`Cox`]. It is saved as its [`CoxModel`].
#[derive(Debug, Clone)]
pub struct CoxFit {
    model: CoxModel,
    coefficients: Vec<(String, Estimate)>,
}

impl Learner for Cox {
    type Output = Mean;
    type Model = CoxFit;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<CoxFit> {
        let sample = Sample::new(cohort)?;
        let names = cohort.covariates().names();
        let (fit, estimates) = match cox(&sample.problem()) {
            Ok(fit) => {
                note_aliased(names, &fit.aliased, cx);
                let sandwich =
                    |clusters: Option<&[usize]>| fit.sandwich(&sample.problem(), clusters);
                let covariance = covariance(&sample.cohort, &fit.covariance, sandwich);
                let estimates = estimates(&fit.coefficients.weights, covariance, &fit.aliased);
                (fit.coefficients, estimates)
            }
            Err(RegressError::Monotone(columns)) => {
                let reason =
                    format!("the events are separated by {}", list(gather(names, &columns)));
                weakly_penalised(&sample, &reason, cx)?
            }
            Err(_) if !sample.event.contains(&true) => {
                weakly_penalised(&sample, "nobody has the event", cx)?
            }
            Err(error) => return Err(error.into()),
        };
        let model = sample.models(&[fit])?.remove(0);
        Ok(CoxFit { model, coefficients: names.iter().cloned().zip(estimates).collect() })
    }
}

fn weakly_penalised(
    sample: &Sample,
    reason: &str,
    cx: &Context,
) -> Result<(Coefficients, Vec<Estimate>)> {
    let rows = sample.x.nrows();
    if rows == 0 {
        return Err(Error::TooFew("there are no rows to fit".into()));
    }
    cx.note(format!("the Cox model has a weak ridge penalty, because {reason}"));
    let ridge = ElasticNet::ridge().penalty_factors(sample.x.var_axis(Axis(0), 0.).to_vec());
    let lambda = 1. / (rows as f64 * WEAK_PRIOR.powi(2));
    let fit = ridge.cox_path(&sample.problem(), &[lambda])?.remove(0);
    let estimates = fit.weights.iter().map(|&own| Estimate::point(own).without_interval(reason));
    let estimates = estimates.collect();
    Ok((fit, estimates))
}

impl CoxFit {
    /// Each column's log hazard ratio, with its Wald interval and test. Under sampling weights, or
    /// with several rows per patient or cluster, the standard errors are the sandwich's.
    pub fn coefficients(&self) -> &[(String, Estimate)] {
        &self.coefficients
    }

    /// One of the [`coefficients`](Self::coefficients).
    pub fn coefficient(&self, name: &str) -> Result<Estimate> {
        named(&self.coefficients, name)
    }
}

impl Wrapper for CoxFit {
    type Inner = CoxModel;

    fn inner(&self) -> &CoxModel {
        &self.model
    }
}

/// [`Cox`] regression with the penalty of a [`Penalised`], as in `PenalisedCox(Penalised::lasso())`.
///
/// It is a path of penalties: tune it with [`Tuned`](hte_resample::Tuned), or fix λ with
/// [`at`](Tunable::at). The penalty is on the columns as given, so standardise them first.
#[derive(Debug, Clone, Default)]
pub struct PenalisedCox(pub Penalised);

impl Tunable for PenalisedCox {
    type Setting = f64;
    type Output = Mean;
    type Model = CoxModel;

    fn grid(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        let sample = Sample::new(cohort)?;
        // It is the events, not the rows, that a model with too many columns can fit exactly.
        let events = sample.event.iter().filter(|&&event| event).count();
        let largest = |net: &ElasticNet| net.cox_largest_lambda(&sample.problem());
        grid::below(&self.0.net(cohort), largest, events, sample.x.ncols())
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<CoxModel>> {
        let sample = Sample::new(cohort)?;
        sample.models(&self.0.net(cohort).cox_path(&sample.problem(), grid)?)
    }
}
