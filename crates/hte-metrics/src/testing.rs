//! Cohorts and checks that the tests of risk and of benefit share.

use hte_core::{Cohort, Estimate, Frame, Seed};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Uniform numbers from 0 to 1.
pub(crate) fn uniform(seed: u64, rows: usize) -> Vec<f64> {
    let mut rng = Seed(seed).child("uniform").rng();
    (0..rows).map(|_| rng.random()).collect()
}

/// A trial of deaths in which the benefit rises with the score, from −0.2 to 0.2, and that score.
pub(crate) fn trial(seed: u64, rows: usize) -> (Cohort, Vec<f64>) {
    let [x, arm, luck] = [0, 1, 2].map(|part| uniform(3 * seed + part, rows));
    let benefit: Vec<f64> = x.iter().map(|x| 0.4 * x - 0.2).collect();
    let treated: Vec<bool> = arm.iter().map(|&arm| arm < 0.4).collect();
    let died =
        (0..rows).map(|row| f64::from(luck[row] < 0.4 - f64::from(treated[row]) * benefit[row]));
    let cohort = Cohort::adverse(Frame::new([("x", x)]).unwrap(), died).unwrap();
    (cohort.randomised(treated).unwrap(), benefit)
}

/// Rounds scores to so many `steps` per unit, which ties them.
pub(crate) fn rounded(scores: &[f64], steps: f64) -> Vec<f64> {
    scores.iter().map(|score| (score * steps).round() / steps).collect()
}

#[track_caller]
pub(crate) fn assert_value(estimate: &Estimate, expected: f64, tolerance: f64) {
    let value = estimate.value().unwrap();
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected}");
}

/// Checks that a result comes back from JSON, as it would not with a NaN in it, and gives every
/// figure's value in order.
pub(crate) fn figures<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(
    result: &T,
) -> Vec<Option<f64>> {
    fn collect(value: &Value, found: &mut Vec<Option<f64>>) {
        match value {
            Value::Object(fields) if fields.contains_key("estimate") => {
                found.push(fields["estimate"].as_f64())
            }
            Value::Object(fields) => fields.values().for_each(|field| collect(field, found)),
            Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
            _ => {}
        }
    }
    let (json, mut found) = (serde_json::to_value(result).unwrap(), vec![]);
    assert_eq!(&serde_json::from_value::<T>(json.clone()).unwrap(), result);
    collect(&json, &mut found);
    found
}

#[track_caller]
pub(crate) fn assert_same(a: &[Option<f64>], b: &[Option<f64>]) {
    assert_eq!(a.len(), b.len());
    for (at, pair) in a.iter().zip(b).enumerate() {
        let close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-7 * (1. + a.abs());
        assert!(pair.0.zip(*pair.1).map_or(pair.0 == pair.1, close), "figure {at}: {pair:?}");
    }
}
