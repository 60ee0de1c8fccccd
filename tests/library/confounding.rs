//! Treatment does nothing in these studies, though a simple adjustment would say otherwise.

use hte::metrics::Scale;
use hte::prelude::*;
use hte::solve::expit;
use hte::studies::{Adjust, Prepared};
use hte::{Direction, Estimate, Result};
use rand::RngExt;
use rand_distr::StandardNormal;

fn normal(rows: usize, seed: u64) -> Vec<f64> {
    Seed(seed).rng().sample_iter(StandardNormal).take(rows).collect()
}

fn chosen(odds: &[f64]) -> Vec<f64> {
    let mut rng = Seed(9).rng();
    odds.iter().map(|&odds| rng.random_bool(expit(odds)).into()).collect()
}

fn assert_nil(average: &Estimate, largest_error: f64) {
    let (value, se) = (average.value().unwrap(), average.se().unwrap());
    assert!(value.abs() < 3. * se && se < largest_error, "{average}");
}

#[test]
fn confounders_that_interact_are_adjusted_for() -> Result<()> {
    let [a, b, noise] = [1, 2, 3].map(|seed| normal(2_000, seed));
    let severity = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| 0.7 * a * b));
    // An additive model finds an effect of 0.35.
    let y = severity.iter().zip(noise).map(|(severity, noise)| severity + noise).collect();
    let table = Frame::new([("t", chosen(&severity)), ("y", y), ("a", a), ("b", b)])?;
    let cohort = Cohort::builder(table).outcome("y", Direction::Desirable).treatment("t", "1");
    let prepared =
        Prepared::new(&cohort.observational().build()?, &Adjust::new(), &Context::default())?;
    assert_nil(&prepared.average()?, 0.06);
    assert!(prepared.test_of_equal_benefit(Scale::Absolute)?.test.p() > Some(0.01));
    Ok(())
}

#[test]
fn many_small_hospitals_are_adjusted_for_however_they_are_declared() -> Result<()> {
    let ([x, noise], habits) = ([1, 2].map(|seed| normal(2_400, seed)), normal(300, 3));
    let odds = Vec::from_iter((0..2_400).map(|row| habits[row / 8] + 0.5 * x[row]));
    // Without the hospitals the effect seems to be 0.8.
    let y = (0..2_400).map(|row| habits[row / 8] + x[row] + noise[row]).collect();
    let hospitals = (0..2_400).map(|row| (row / 8) as f64).collect();
    let table = Frame::new([("t", chosen(&odds)), ("y", y), ("x", x), ("hospital", hospitals)])?;
    let study =
        || Cohort::builder(table.clone()).outcome("y", Direction::Desirable).treatment("t", "1");
    let adjust = Adjust::new().target(hte::causal::Target::Overlap);
    for study in [study(), study().cluster("hospital")] {
        let prepared =
            Prepared::new(&study.observational().build()?, &adjust, &Context::default())?;
        assert_nil(&prepared.average()?, 0.08);
    }
    Ok(())
}

#[test]
fn dropout_is_adjusted_for_in_a_trial_of_few_clusters() -> Result<()> {
    let [x, noise] = [1, 2].map(|seed| normal(1_800, seed));
    let treated = Vec::from_iter((0..1_800).map(|row| (row % 2) as f64));
    let lost =
        chosen(&Vec::from_iter((0..1_800).map(|row| treated[row] * (1.5 + 1.5 * x[row]) - 2.5)));
    // Those who stay differ by 0.35.
    let y =
        (0..1_800).map(|row| if lost[row] > 0. { f64::NAN } else { x[row] + noise[row] }).collect();
    let practices = (0..1_800).map(|row| (row % 12) as f64).collect();
    let table = Frame::new([("t", treated), ("y", y), ("x", x), ("practice", practices)])?;
    let trial = Cohort::builder(table).outcome("y", Direction::Desirable).treatment("t", "1");
    let trial = trial.cluster("practice").randomised().build()?;
    assert_nil(&Prepared::new(&trial, &Adjust::new(), &Context::default())?.average()?, 0.1);
    Ok(())
}
