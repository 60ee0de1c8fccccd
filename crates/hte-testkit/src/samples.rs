//! Fixed cohorts: some ordinary ones, and the degenerate ones that can be made of any.

use hte_core::{
    Categorical, Cohort, Column, Endpoint, Frame, MultiArmCohort, Outcome, Result, Seed, Status,
};
use rand::RngExt;

/// A randomised trial of `rows` patients with three complete numeric covariates, `x1` to `x3`.
///
/// They are uniform on −2 to 2. The log odds of the adverse event are `x1 − 0.5`, less `1.5 x2` under
/// treatment, so patients with a positive `x2` benefit.
pub fn trial(rows: usize, seed: Seed) -> Result<Cohort> {
    let mut rng = seed.rng();
    let [x1, x2, x3] =
        [(); 3].map(|()| (0..rows).map(|_| rng.random_range(-2.0..2.)).collect::<Vec<f64>>());
    let treated = |row: usize| row % 2 == 1;
    let log_odds = |row: usize| x1[row] - 0.5 - 1.5 * x2[row] * f64::from(treated(row));
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(1. / (1. + (-log_odds(row)).exp())).into()).collect();
    let covariates = Frame::new([("x1", x1), ("x2", x2), ("x3", x3)])?;
    Cohort::adverse(covariates, y)?.randomised((0..rows).map(treated))
}

/// The same [`trial`] as a file would hold it: `x1` has gaps, and so has a categorical `site`.
pub fn raw_trial(rows: usize, seed: Seed) -> Result<Cohort> {
    let trial = trial(rows, seed)?;
    let mut x1 = trial.covariates().numbers("x1")?.to_vec();
    x1.iter_mut().step_by(9).for_each(|value| *value = f64::NAN);
    let site = Categorical::new((0..rows).map(|row| ["a", "b", "c", "a", "b", "a", ""][row % 7]));
    trial.with_covariates(trial.covariates().clone().with("x1", x1)?.with("site", site)?)
}

/// The patients of the same [`trial`], with a time to the event and its risk by time 1 as the outcome.
///
/// The log odds there are the log hazard here. A constant hazard of 0.5 censors, and the censored are
/// [set aside](Cohort::with_lost_set_aside).
///
/// ```
/// let cohort = hte_testkit::censored_trial(200, hte_core::Seed(1))?;
/// assert!(cohort.len() < 200 && cohort.enrolled().len() == 200);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn censored_trial(rows: usize, seed: Seed) -> Result<Cohort> {
    let (trial, mut rng) = (trial(rows, seed)?, seed.child("times").rng());
    let (x1, x2) = (trial.covariates().numbers("x1")?, trial.covariates().numbers("x2")?);
    let treated = trial.treated()?;
    let end = |row: usize| {
        let hazard = (x1[row] - 0.5 - 1.5 * x2[row] * f64::from(treated[row])).exp();
        let [event, leaving] = [hazard, 0.5].map(|own| -(-rng.random::<f64>()).ln_1p() / own);
        if event <= leaving { (event, Status::Event) } else { (leaving, Status::Censored) }
    };
    let (times, statuses): (Vec<f64>, Vec<Status>) = (0..rows).map(end).unzip();
    trial.with_follow_up(Endpoint::risk(1.), times, statuses)?.with_lost_set_aside()
}

/// A randomised trial with the covariates of [`trial`] and the arms `usual`, `a` and `b`.
///
/// The log odds of the adverse event are `x1 − 0.5`, less `1.5 x2` in arm `a` and plus as much in arm
/// `b`. So `a` is best where `x2` is positive, and `b` elsewhere.
///
/// ```
/// let trial = hte_testkit::three_arm_trial(90, hte_core::Seed(1))?;
/// assert_eq!(trial.arms(), ["usual", "a", "b"]);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn three_arm_trial(rows: usize, seed: Seed) -> Result<MultiArmCohort> {
    let (covariates, mut rng) = (trial(rows, seed)?.covariates().clone(), seed.child("arms").rng());
    let (x1, x2) = (covariates.numbers("x1")?, covariates.numbers("x2")?);
    let log_odds = |row: usize| x1[row] - 0.5 + [0., -1.5, 1.5][row % 3] * x2[row];
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(1. / (1. + (-log_odds(row)).exp())).into()).collect();
    let arms = Categorical::new((0..rows).map(|row| ["usual", "a", "b"][row % 3]));
    let builder = Cohort::builder(covariates.with("arm", arms)?.with("outcome", y)?);
    builder
        .adverse("outcome", "1")
        .covariates(["x1", "x2", "x3"])
        .randomised()
        .build_arms("arm", "usual")
}

/// Cohorts made from `cohort` that leave little or nothing to learn, each with its description.
pub(crate) fn degenerate(cohort: &Cohort) -> Result<Vec<(&'static str, Cohort)>> {
    let first = |count: usize| cohort.subset(&Vec::from_iter(0..count.min(cohort.len())));
    let small = first(30);
    let (len, covariates) = (small.len(), small.covariates());
    let outcome = |y: fn(usize) -> f64| {
        let y: Vec<f64> = (0..len).map(y).collect();
        small.with_outcome(Outcome::of("outcome", small.outcome().direction, &y), y)
    };
    let numbers = |change: fn(f64) -> f64| {
        let changed = covariates.columns().map(|(name, column)| match column {
            Column::Numeric(values) => {
                (name, Vec::from_iter(values.iter().map(|&v| change(v))).into())
            }
            labels => (name, labels),
        });
        small.with_covariates(Frame::of_length(len, changed)?)
    };
    let mut cohorts = vec![
        ("no rows", first(0)),
        ("one row", first(1)),
        ("two rows", first(2)),
        ("five rows", first(5)),
        ("one patient repeated", cohort.subset(&[0; 12])),
        ("no events", outcome(|_| 0.)?),
        ("one event", outcome(|row| (row == 0).into())?),
        ("a constant measurement", outcome(|_| 7.)?),
        ("no covariates", small.with_covariates(Frame::empty(len))?),
        ("constant covariates", small.with_covariates(covariates.subset(&vec![len - 1; len]))?),
        ("empty covariates", numbers(|_| f64::NAN)?),
        ("huge covariates", numbers(|value| value.clamp(-1e8, 1e8) * 1e100)?),
        (
            "one dominant weight",
            small.with_weights((0..len).map(|row| if row == 0 { 1e12 } else { 1. }))?,
        ),
    ];
    cohorts.extend(small.arm(true).map(|treated| ("one arm", treated)));
    Ok(cohorts)
}
