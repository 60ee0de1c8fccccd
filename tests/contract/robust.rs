//! What holds for every built-in learner, in data as they are really collected.

use hte::models::Regression;
use hte::prelude::*;
use hte::solve::Firth;
use hte::studies::{FinalModel, ModelFile, OutcomeLearner, loader};
use hte::{Error, PatientRows, Result};
use hte_testkit::trial;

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
