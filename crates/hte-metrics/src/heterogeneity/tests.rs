use hte_core::{Frame, Seed};
use hte_solve::expit;
use rand::RngExt;

use super::*;

/// A trial with five uniform covariates, and each patient's true risk without regard to arm.
fn trial(
    seed: Seed,
    rows: usize,
    share: f64,
    risk: impl Fn(&[f64], bool) -> f64,
) -> (Cohort, Vec<f64>) {
    let mut rng = seed.rng();
    let x = ndarray::Array2::from_shape_fn((rows, 5), |_| rng.random_range(-1.0..1.));
    let treated: Vec<bool> = (0..rows).map(|_| rng.random_bool(share)).collect();
    let risk = |row: usize, arm: bool| risk(&x.row(row).to_vec(), arm);
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(risk(row, treated[row])).into()).collect();
    let means =
        (0..rows).map(|row| share * risk(row, true) + (1. - share) * risk(row, false)).collect();
    (
        Cohort::adverse(Frame::from_array(x.view()).unwrap(), y)
            .unwrap()
            .randomised(treated)
            .unwrap(),
        means,
    )
}

fn test(scale: Scale, rows: usize, risk: impl Fn(&[f64], bool) -> f64) -> Heterogeneity {
    let (cohort, means) = trial(Seed(1), rows, 0.5, risk);
    heterogeneity(&cohort, &means, scale, &Context::default()).unwrap()
}

#[test]
fn a_planted_slope_is_named_and_measured() {
    let found = test(Scale::Absolute, 6_000, |x, t| 0.5 - f64::from(t) * 0.2 * x[2]);
    assert_eq!(
        (found.modifiers[0].columns.clone(), found.test.p()),
        (vec!["x3".to_owned()], Some(0.0005))
    );
    let line = found
        .modifiers
        .iter()
        .find(|modifier| modifier.term == "x3" || modifier.term == "predicted risk");
    assert!(line.unwrap().slope.clone().map(f64::abs).covers(0.2 / 3f64.sqrt()).unwrap());
    assert!(found.test.value().unwrap() > 0.);
}

#[test]
fn curved_and_joint_modifiers_are_found() {
    let balanced = |t: bool| if t { 0.5 } else { -0.5 };
    assert_eq!(
        test(Scale::Absolute, 4_000, |x, t| 0.5 + balanced(t) * 0.5 * x[0].powi(2)).modifiers[0]
            .term,
        "x1 squared"
    );
    assert_eq!(
        test(Scale::Absolute, 4_000, |x, t| 0.5 + balanced(t) * 0.5 * x[1] * x[4]).modifiers[0]
            .term,
        "x2 * x5"
    );
}

#[test]
fn a_constant_odds_ratio_differs_on_the_absolute_scale_only() {
    let risk = |x: &[f64], t: bool| expit(-2. + 2. * x[0] - f64::from(t));
    assert!(test(Scale::Absolute, 8_000, risk).test.p().unwrap() < 0.01);
    assert!(test(Scale::Relative, 8_000, risk).test.p().unwrap() > 0.05);
}

#[test]
fn the_level_holds_with_few_events_and_unequal_arms() {
    let rejects = |&replicate: &usize| {
        let (cohort, means) = trial(Seed(2).nth(replicate), 300, 0.25, |x, _| 0.08 + 0.04 * x[0]);
        let found = heterogeneity(&cohort, &means, Scale::Absolute, &Context::default()).unwrap();
        found.test.p().is_some_and(|p| p <= 0.2)
    };
    // 20 are expected, with a standard deviation of 4.
    assert!((10..=30).contains(&(0..100).filter(rejects).count()));
}

#[test]
fn a_covariate_that_only_marks_the_trial_is_no_modifier() {
    let (cohort, means) = trial(Seed(3), 2_000, 0.5, |x, t| 0.5 - 0.4 * f64::from(t && x[0] > 0.));
    let site: Vec<f64> =
        cohort.covariates().numbers("x1").unwrap().iter().map(|&x| (x > 0.).into()).collect();
    let cohort = cohort
        .with_covariates(cohort.covariates().clone().with("x1", site.clone()).unwrap())
        .unwrap();
    let found = heterogeneity(
        &cohort.with_groups(site).unwrap(),
        &means,
        Scale::Absolute,
        &Context::default(),
    )
    .unwrap();
    assert!(found.modifiers.iter().all(|modifier| modifier.columns != ["x1"]));
    assert!(found.test.p().unwrap() > 0.05);
}

#[test]
fn without_covariates_there_is_nothing_to_test() {
    let cohort = trial(Seed(1), 500, 0.5, |_, _| 0.3).0.with_covariates(Frame::empty(500)).unwrap();
    let by_fold: Vec<f64> = (0..500).map(|row| 0.3 + f64::from(row % 5) / 100.).collect();
    let found = heterogeneity(&cohort, &by_fold, Scale::Absolute, &Context::default()).unwrap();
    assert!(found.modifiers.is_empty() && found.test.p().is_none());
}

#[test]
fn a_common_level_is_found_among_a_hundred() {
    let (cohort, means) = trial(Seed(4), 3_000, 0.5, |x, t| 0.5 - 0.3 * f64::from(t && x[0] > 0.6));
    let x = cohort.covariates().numbers("x1").unwrap();
    let ward = |row: usize| if x[row] > 0.6 { "z".into() } else { format!("w{}", row % 99) };
    let wards = hte_core::Categorical::new((0..3_000).map(ward));
    let cohort = cohort.with_covariates(Frame::new([("ward", wards)]).unwrap()).unwrap();
    let features = Features::new(&cohort, &means).unwrap();
    assert_eq!(features.list.iter().filter(|feature| feature.kind() == Kind::Line).count(), 64);
    let found = heterogeneity(&cohort, &[0.5; 3_000], Scale::Absolute, &Context::default());
    assert_eq!(found.unwrap().modifiers[0].term, "ward = z");
}
