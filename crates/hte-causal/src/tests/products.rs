//! Balance in squares and products.

use super::*;

/// Normal covariates `x1`, `x2`… with the log odds of treatment `assigned(x)`, and its true propensities.
fn cohort(columns: usize, assigned: impl Fn(&[f64]) -> f64) -> (Cohort, Vec<f64>) {
    let mut rng = Seed(8).rng();
    let mut row = || Vec::from_iter((0..columns).map(|_| rng.sample(StandardNormal)));
    let x: Vec<Vec<f64>> = (0..3000).map(|_| row()).collect();
    let e: Vec<f64> = x.iter().map(|x| expit(assigned(x))).collect();
    let column = |j: usize| (format!("x{}", j + 1), Vec::from_iter(x.iter().map(|x| x[j])));
    let cohort = Cohort::adverse(Frame::new((0..columns).map(column)).unwrap(), [0.; 3000]);
    (cohort.unwrap().observational(e.iter().map(|&e| rng.random_bool(e))).unwrap(), e)
}

fn worst(cohort: &Cohort, e: &[f64]) -> Vec<Balance> {
    balance_of_products(&cohort.with_propensity(e).unwrap(), Weighting::default()).unwrap()
}

#[test]
fn confounders_that_interact_show_although_their_means_agree() {
    let (cohort, e) = cohort(12, |x| (x[2] * x[7]).signum());
    let even = cohort.with_propensity([0.5; 3000]).unwrap();
    let means = balance(&even, Weighting::default()).unwrap();
    assert!(means.iter().all(|row| row.after.value().unwrap().abs() < 0.11));

    // Each arm's mean product is ±tanh(½) × 2/π, and its mean square is 1.
    let (found, mean) =
        (worst(&cohort, &[0.5; 3000]), 0.5_f64.tanh() * std::f64::consts::FRAC_2_PI);
    assert_eq!((found.len(), &found[0].name[..]), (5, "x3 * x8"));
    let expected = 2. * mean / (1. - mean * mean).sqrt();
    assert_abs_diff_eq!(found[0].after.value().unwrap(), expected, epsilon = 0.08);
    assert!(found[0].after.p() < Some(1e-6) && found[1].after.p() > Some(0.05));
    assert!(worst(&cohort, &e)[0].after.p() > Some(0.05));
}

#[test]
fn a_square_is_found_among_more_columns_than_are_multiplied() {
    let (cohort, _) = cohort(130, |x| 0.5 * (x[120] * x[120] - 1.));
    assert_eq!(worst(&cohort, &[0.5; 3000])[0].name, "x121 * x121");
}

#[test]
fn a_combination_that_few_patients_have_is_not_named() {
    // Four patients have both conditions, and all four were treated.
    let has = |rows: std::ops::Range<usize>| Vec::from_iter((0..60).map(|row| rows.contains(&row)));
    let frame = Frame::new([("a", has(0..22)), ("b", has(18..40))]).unwrap();
    let treated = (0..60).map(|row| row % 2 == 0 || (18..22).contains(&row));
    let cohort = Cohort::adverse(frame, [0.; 60]).unwrap().observational(treated).unwrap();
    assert_eq!(worst(&cohort, &[0.5; 60]), []);
}
