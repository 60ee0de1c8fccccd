//! What holds for every built-in learner, in data as they are really collected.

use hte::models::Regression;
use hte::prelude::*;
use hte::solve::{Firth, expit};
use hte::studies::{FinalModel, ModelFile, OutcomeLearner, RiskStudy, loader};
use hte::{Error, PatientRows, Result};
use hte_testkit::trial;
use rand::RngExt;

#[test]
fn no_learner_tells_values_apart_that_differ_by_rounding() -> Result<()> {
    // The outcome follows the last bit of the first 200 rows' value, and nothing else.
    for others in [0.3, 0.7] {
        let value = |row: usize| if row < 200 { [0.3, 0.1 + 0.2][row % 2] } else { others };
        let frame = Frame::new([("c", Vec::from_iter((0..300).map(value)))])?;
        let cohort = Cohort::adverse(frame, (0..300).map(|row| f64::from(row % 2)))?;
        for learner in OutcomeLearner::ALL {
            let (_, risks) = learner.quick().fit_predict(&cohort, &Context::default())?;
            assert!((risks[0] - risks[1]).abs() < 1e-9, "{learner}");
        }
    }
    Ok(())
}

#[test]
fn errors_have_kinds() -> Result<()> {
    let cx = Context::default();
    let x = Frame::new([("x", Vec::from_iter((0..20).map(f64::from)))])?;
    let separated = Cohort::adverse(x, (0..20).map(|row| f64::from(row < 10)))?;
    let strict = Regression::new().firth(Firth::Never);
    assert!(matches!(strict.fit(&separated, &cx).unwrap_err().root(), Error::NoConvergence(_)));
    let few = OutcomeLearner::Logistic.quick().fit(&trial(3, Seed(1))?, &cx).map(drop);
    assert!(matches!(few.unwrap_err().root(), Error::TooFew(_)));
    let absent = ModelFile::read("no such folder/model.json").unwrap_err();
    assert!(matches!(absent.root(), Error::Io(_)));
    assert!(matches!(ModelFile::from_json("{").unwrap_err().root(), Error::Malformed(_)));
    Ok(())
}

#[test]
fn no_model_names_a_rare_label_or_extrapolates_without_bound() -> Result<()> {
    // Each of 150 patients has three rows. Two diagnoses belong to four patients and to one.
    let (once, cx) = (trial(150, Seed(1))?, Context::default());
    let diagnosis = |row: usize| match row {
        0..4 => "secret a",
        4 => "secret b",
        _ => ["flu", "cold", "flu", "cold", ""][row % 5],
    };
    let covariates =
        once.covariates().clone().with("diagnosis", Vec::from_iter((0..150).map(diagnosis)))?;
    let cohort =
        once.with_covariates(covariates)?.subset(&Vec::from_iter((0..450).map(|row| row / 3)));

    let mut models = vec![];
    for learner in OutcomeLearner::ALL.into_iter().filter(|&own| own != OutcomeLearner::Knn) {
        models.push((learner.name(), FinalModel::Mean(learner.quick().fit(&cohort, &cx)?)));
    }
    for (method, name) in Method::ALL {
        models.push((name, FinalModel::Benefit(method.learner().fit(&cohort, &cx)?)));
    }
    for (name, model) in models {
        let text = ModelFile::new(&model, &cohort, PatientRows::Omit)?.to_json()?;
        assert!(!text.contains("secret"), "{name}");

        let (loaded, rows) = (
            ModelFile::from_json(&text)?.load(&loader())?,
            cohort.covariates().subset(&[0, 12, 15]),
        );
        assert_eq!(loaded.predict(&rows)?, model.predict(&rows)?, "{name}");
        let at = |far: f64| loaded.predict(&rows.clone().with("x2", vec![far; 3])?);
        assert!(matches!(name, "tian" | "published") || at(10.)? == at(1e6)?, "{name}");
    }
    Ok(())
}

#[test]
fn the_risk_study_keeps_gappy_curved_and_interacting_predictors() -> Result<()> {
    let mut rng = Seed(1).rng();
    let mut x = hte::ndarray::Array2::from_shape_fn((3000, 8), |_| rng.random_range(-2.0..2.));
    for mut row in x.rows_mut() {
        row[0] = if rng.random_bool(0.4) { f64::NAN } else { row[0] };
        row[1] = if rng.random_bool(0.3) { f64::NAN } else { row[1] };
    }
    let risk = |x: &[f64]| {
        let known = if x[0].is_nan() { 0. } else { x[0] };
        expit(known + 1.5 * f64::from(x[1].is_nan()) + 0.6 * x[2] * x[2] + 0.6 * x[3] * x[4] - 2.)
    };
    let risks: Vec<f64> = x.rows().into_iter().map(|row| risk(&row.to_vec())).collect();
    let y: Vec<f64> = risks.iter().map(|&risk| rng.random_bool(risk).into()).collect();
    let cohort = Cohort::adverse(Frame::from_array(x.view())?, y)?;

    let lost = |study: RiskStudy| -> Result<f64> {
        let study = study.compare([OutcomeLearner::Logistic]).internal(0.25);
        let findings = study.run(&cohort, &Context::new(Seed(1)))?;
        let rows = &findings.predictions.rows;
        let truth =
            c_statistic(&cohort.subset(rows), &Vec::from_iter(rows.iter().map(|&row| risks[row])))?;
        Ok(truth.value()? - findings.result.overview.metrics["c_statistic"].value()?)
    };
    let (default, published) = (lost(RiskStudy::new())?, lost(RiskStudy::new().published(true))?);
    assert!(default < 0.025 && published > 0.1, "{default}, {published}");
    Ok(())
}

#[test]
fn the_risk_study_predicts_and_stands_for_patients_whose_outcome_is_missing() -> Result<()> {
    // Half of the patients have a risk of 50%, and two in three of those are lost. The rest have 2%.
    let mut rng = Seed(2).rng();
    let ill: Vec<bool> = (0..6000).map(|row| row % 2 == 0).collect();
    let mut outcome = |&ill: &bool| {
        let died = f64::from(rng.random_bool(if ill { 0.5 } else { 0.02 }));
        (!ill || rng.random_bool(1. / 3.)).then_some(died)
    };
    let died: Vec<Option<f64>> = ill.iter().map(&mut outcome).collect();
    let site = Vec::from_iter((0..6000).map(|row| ["a", "b"][row / 3000]));
    let table = Frame::new([("died", died)])?.with("ill", ill)?.with("site", site)?;
    let cohort =
        Cohort::builder(table).adverse("died", "1").group("site").covariates(["ill"]).build()?;

    let (study, cx) = (RiskStudy::new().learner(OutcomeLearner::Logistic), Context::default());
    let findings = study.run(&cohort, &cx)?;
    assert_eq!(findings.predictions.rows, Vec::from_iter(0..6000));
    let risks = findings.predictions.columns.numbers("risk")?;
    assert!(risks.iter().step_by(2).all(|risk| (risk - 0.5).abs() < 0.05));
    // Among everyone it is (0.25 + 0.0196) / 2. Among the observed alone it would be 0.077.
    assert!((findings.result.overview.metrics["brier"].value()? - 0.135).abs() < 0.006);

    let external = study.external(["b"]).run(&cohort, &cx)?;
    let file = external.model_file(&cohort, PatientRows::Omit).transpose()?;
    let file = serde_json::to_value(file).map_err(Error::data)?;
    let parts = file["development"].as_array().into_iter().flatten();
    assert!(
        parts.filter(|part| part["fitted"] == false).map(|part| &part["group"]).eq(["b"].iter())
    );
    Ok(())
}
