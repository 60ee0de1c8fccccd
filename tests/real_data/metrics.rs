//! The metrics on GUSTO-I, beside R's `pROC`, `glm` and `grf`.

use approx::assert_abs_diff_eq;
use hte::metrics::{Autoc, CStatistic, Evaluation, c_statistic};
use hte::solve::expit;
use hte::{Direction, Frame, Result};
use serde_json::Value;

use crate::{reference, shared};

fn gusto() -> Result<Frame> {
    hte::data::read_table(shared("data/gusto.csv"))
}

#[track_caller]
fn assert_close(found: f64, expected: &Value) {
    assert_abs_diff_eq!(found, expected.as_f64().expect("a number"), epsilon = 1e-6);
}

#[test]
#[ignore = "needs the shared data"]
fn delong_intervals_and_the_paired_test_match_proc() -> Result<()> {
    let (gusto, expected) = (gusto()?, reference("delong_gusto"));
    let died = gusto.numbers("day30")?;
    for name in ["age", "pulse"] {
        let c = c_statistic(&*died, &*gusto.numbers(name)?)?;
        let (low, high) = c.interval()?;
        (0..3)
            .zip([low, c.value()?, high])
            .for_each(|(at, end)| assert_close(end, &expected[name][at]));
    }
    let by_age = Evaluation::risk(&*died, &*gusto.numbers("age")?)?;
    let difference = by_age.compare(&CStatistic, &*gusto.numbers("pulse")?)?;
    assert_close(difference.value()? / difference.se().expect("an error"), &expected["paired_z"]);
    Ok(())
}

#[test]
#[ignore = "needs the shared data"]
fn calibration_matches_glm() -> Result<()> {
    let (gusto, expected) = (gusto()?, reference("validation_gusto_by_regl"));
    let (numbers, site) = (gusto.matrix(&["age", "sysbp", "pulse"])?, gusto.labels("miloc")?);
    let risk = |row: usize| {
        let [age, pressure, pulse] = [0, 1, 2].map(|column| numbers[[row, column]]);
        let (fast, anterior) =
            (f64::from(pulse > 100.), f64::from(site.label(row) == Some("Anterior")));
        expit(-7. + 0.075 * age - 0.012 * pressure + 0.9 * fast + 0.5 * anterior)
    };
    let risks: Vec<f64> = (0..gusto.len()).map(risk).collect();
    let all = Evaluation::risk(&*gusto.numbers("day30")?, &risks)?.performance(0.1)?;
    assert_close(all.brier.value()?, &expected["brier"]);
    assert_close(all.observed_over_expected.value()?, &expected["observed_over_expected"]);
    assert_close(
        all.calibration.intercept.value()?,
        &expected["calibration_intercept_with_slope_fixed_at_1"],
    );
    assert_close(all.calibration.slope.value()?, &expected["calibration_slope"]);
    Ok(())
}

#[test]
#[ignore = "needs the shared data"]
fn autoc_and_qini_match_grf() -> Result<()> {
    let (gusto, expected) = (gusto()?, reference("rate_gusto_by_age"));
    let (died, arms) = (gusto.numbers("day30")?, gusto.labels("tx")?);
    let treated: Vec<bool> = (0..gusto.len()).map(|row| arms.label(row) == Some("tPA")).collect();
    let by_age =
        Evaluation::benefit(&(Direction::Adverse, &*died, &treated), &*gusto.numbers("age")?)?;
    assert_close(by_age.value(&Autoc)?, &expected["AUTOC"]);
    let scores = by_age.arms()?.scores();
    assert_close(
        by_age.doubly_robust(&scores)?.value(&hte::metrics::QiniAboveRandom)?,
        &expected["QINI"],
    );
    Ok(())
}
