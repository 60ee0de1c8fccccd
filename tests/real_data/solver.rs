//! The solvers on GUSTO-I, beside R's `glm` and `glmnet`.

use approx::assert_abs_diff_eq;
use hte::ndarray::Axis;
use hte::solve::{ElasticNet, Family, Firth, Problem, regress};
use hte::{Frame, Result};
use serde_json::Value;

use crate::{reference, shared};

fn gusto() -> Result<Frame> {
    hte::data::read_table(shared("data/gusto.csv"))
}

/// `found` holds the intercept's value, and then one for each of the `names`.
#[track_caller]
fn assert_terms(expected: &Value, names: &[&str], found: &[f64]) {
    let names = ["(Intercept)"].iter().chain(names);
    let expected: Vec<f64> = names.map(|name| expected[name].as_f64().expect(name)).collect();
    assert_abs_diff_eq!(found, &expected[..], epsilon = 1e-6);
}

#[test]
#[ignore = "needs the shared data"]
fn logistic_regression_matches_glm() -> Result<()> {
    let mut gusto = gusto()?;
    let levels = [
        ("t", "tx", "tPA"),
        ("KillipII", "Killip", "II"),
        ("KillipIII", "Killip", "III"),
        ("KillipIV", "Killip", "IV"),
    ];
    for (name, column, level) in levels {
        let labels = gusto.labels(column)?;
        let coded: Vec<f64> =
            (0..gusto.len()).map(|row| f64::from(labels.label(row) == Some(level))).collect();
        gusto = gusto.with(name, coded)?;
    }
    let names = ["t", "age", "sysbp", "pulse", "KillipII", "KillipIII", "KillipIV"];
    let (x, y) = (gusto.matrix(&names)?, gusto.complete("day30")?);
    let fit = regress(&Problem::new(x.view(), &y, Family::Logistic), Firth::Never)?;

    let expected = reference("logistic_gusto");
    let estimates = [&[fit.coefficients.intercept], &fit.coefficients.weights[..]].concat();
    assert_terms(&expected["estimate"], &names, &estimates);
    assert_terms(&expected["se"], &names, &fit.standard_errors());
    assert_abs_diff_eq!(fit.deviance, expected["deviance"].as_f64().unwrap(), epsilon = 1e-5);
    Ok(())
}

#[test]
#[ignore = "needs the shared data"]
fn the_elastic_net_matches_glmnet() -> Result<()> {
    let gusto = gusto()?;
    let names = ["age", "sysbp", "pulse", "height", "weight", "ste", "dia", "htn"];
    let (x, y) = (gusto.matrix(&names)?, gusto.complete("day30")?);
    let deviations = x.std_axis(Axis(0), 0.);
    let scaled = &x / &deviations;
    let problem = Problem::new(scaled.view(), &y, Family::Logistic);

    let expected = reference("elastic_net_gusto_standardised_lambda_0.005");
    for alpha in [1., 0.5, 0.] {
        let fit = ElasticNet::new(alpha).tolerance(1e-9).path(&problem, &[0.005])?.remove(0);
        let weights = fit.weights.iter().zip(&deviations).map(|(weight, sd)| weight / sd);
        let found: Vec<f64> = [fit.intercept].into_iter().chain(weights).collect();
        assert_terms(&expected[format!("alpha_{alpha}")], &names, &found);
    }
    Ok(())
}
