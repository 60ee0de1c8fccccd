//! Cox models in whole studies.

use hte::prelude::*;
use hte::studies::{FrozenModel, OutcomeLearner, RiskStudy, ValidationStudy};
use rand::RngExt;

/// Survival to year 5 is 0.7 at the age of 60, and each year of age adds 0.05 to the log hazard.
const PUBLISHED: &str = "form: cox\nhorizon: 5\nbaseline survival: 0.7\nintercept: -3\n0.05 * age";

/// Patients who follow that model, and are censored uniformly over twelve years.
fn patients(rows: usize, horizon: f64) -> Cohort {
    let mut rng = Seed(1).rng();
    let age: Vec<f64> = (0..rows).map(|_| rng.random_range(30.0..90.)).collect();
    let end = |age: &f64| {
        let death = 5. * rng.random::<f64>().log(0.7) / (0.05 * age - 3.).exp();
        let censoring = rng.random_range(0.0..12.);
        (death.min(censoring), f64::from(death <= censoring))
    };
    let (years, died) = age.iter().map(end).unzip();
    let table = Frame::new([("age", age), ("years", years), ("died", died)]).unwrap();
    Cohort::builder(table).adverse("died", "1").time("years").horizon(horizon).build().unwrap()
}

#[test]
fn a_true_published_model_is_calibrated_and_is_judged_only_at_its_horizon() -> hte::Result<()> {
    let (study, cx) =
        (ValidationStudy::new([FrozenModel::from_text(PUBLISHED)?]), Context::default());
    let metrics = study.run(&patients(2000, 5.), &cx)?.result.overview.metrics;
    assert!(metrics["calibration_intercept"].value()?.abs() < 0.2);
    assert!((metrics["calibration_slope"].value()? - 1.).abs() < 0.2);
    let refusal = study.run(&patients(300, 3.), &cx).err().unwrap();
    assert!(refusal.to_string().contains("--horizon 5"), "{refusal}");
    Ok(())
}

#[test]
fn a_risk_study_with_cox_regression_finds_that_model() -> hte::Result<()> {
    let (cohort, truth) = (patients(1500, 5.), FrozenModel::from_text(PUBLISHED)?.model);
    let findings =
        RiskStudy::new().learner(OutcomeLearner::Cox).run(&cohort, &Context::default())?;
    let ages = Frame::new([("age", vec![40., 60., 80.])])?;
    for (found, truth) in findings.model.unwrap().predict(&ages)?.iter().zip(truth.predict(&ages)?)
    {
        assert!((found - truth).abs() < 0.05, "{found} is not {truth}");
    }
    Ok(())
}
