//! Learners as the methods of an experiment, scored against the truth on fresh patients.

use hte_core::{Benefit, Context, Error, Learner, Mean, Model, Result};
use hte_data::{Draw, Truth};
use hte_resample::Measures;

/// Makes an effect learner a method of an [`Experiment`](hte_resample::Experiment): it is fitted on
/// the training cohort, and gets its [`benefit_errors`] on the test cohort.
///
/// The training cohort is as a study would have it, so an observational one has no propensities.
///
/// ```
/// use hte_core::{Context, Direction, Seed};
/// use hte_data::Generator;
/// use hte_models::{Regression, TwoModel};
/// use hte_resample::Experiment;
/// use hte_studies::effect_method;
///
/// let trial = Generator::new(200)
///     .normal("x", 0., 1.)
///     .mean("score", Direction::Desirable, 1., |x, treated| x["x"] * f64::from(treated));
/// let replicates = Experiment::new(Generator::draw_with_test)
///     .scenario("200 patients", trial)
///     .method("two models", effect_method(TwoModel(Regression::new())))
///     .replicates(50)
///     .run(&Context::new(Seed(1)))?;
/// // Four coefficients, each with a variance of 1/100.
/// assert!((replicates.mean("200 patients", "two models", "mse")?.value()? - 0.04).abs() < 0.02);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn effect_method(
    learner: impl Learner<Output = Benefit>,
) -> impl Fn(&Draw, &Context) -> Result<Measures> + Send + Sync {
    move |Draw { training, test }, cx| {
        let model = learner.fit(&training.cohort, cx)?;
        benefit_errors(&model.predict(test.cohort.covariates())?, &test.truth)
    }
}

/// Makes an outcome learner a method of an [`Experiment`](hte_resample::Experiment). Its `bias`,
/// `mse` and `rmse` on the test cohort are against the true mean without treatment.
pub fn risk_method(
    learner: impl Learner<Output = Mean>,
) -> impl Fn(&Draw, &Context) -> Result<Measures> + Send + Sync {
    move |Draw { training, test }, cx| {
        let model = learner.fit(&training.cohort, cx)?;
        errors(&model.predict(test.cohort.covariates())?, &test.truth.control)
    }
}

/// Scores predicted benefits against the true ones, in the outcome's unit.
///
/// `bias` is the mean of predicted − true, `mse` its mean square and `rmse` the root of that.
/// `regret` is the mean benefit lost by treating where the prediction is positive, against treating
/// where the truth is.
pub fn benefit_errors(predicted: &Benefit, truth: &Truth) -> Result<Measures> {
    let wrong = predicted.iter().zip(&*truth.benefit).filter(|&(&p, &t)| (p > 0.) != (t > 0.));
    let regret = wrong.fold(0., |sum, (_, benefit)| sum + benefit.abs()) / predicted.len() as f64;
    Ok(errors(predicted, &truth.benefit)?.with("regret", regret))
}

fn errors(predicted: &[f64], truth: &[f64]) -> Result<Measures> {
    let (given, rows) = (predicted.len(), truth.len());
    if given != rows {
        return Err(Error::Mismatch(format!("there are {given} predictions for {rows} patients")));
    }
    if predicted.iter().any(|value| !value.is_finite()) {
        return Err(Error::NoConvergence("a prediction is not finite".into()));
    }
    let errors = || predicted.iter().zip(truth).map(|(predicted, truth)| predicted - truth);
    let mse = errors().map(|error| error * error).sum::<f64>() / rows as f64;
    let bias = errors().sum::<f64>() / rows as f64;
    Ok(Measures::new().with("bias", bias).with("mse", mse).with("rmse", mse.sqrt()))
}
