use approx::{assert_abs_diff_eq, assert_relative_eq};
use hte_core::{Frame, Seed};
use hte_solve::{Family, Firth, Problem, regress};
use rand::RngExt;

use super::laplace::Slope;
use super::*;

/// `count` trials of `size`, in which the modifier is uniform around `centre(trial)`.
fn simulate(
    (count, size): (usize, usize),
    centre: impl Fn(usize) -> f64,
    log_odds: impl Fn(usize, f64, f64) -> f64,
) -> (Cohort, Vec<f64>) {
    let mut rng = Seed(3).rng();
    let rows = 0..count * size;
    let x: Vec<f64> =
        rows.clone().map(|row| centre(row / size) + rng.random_range(-2.0..2.)).collect();
    let risk = |row: usize| expit(log_odds(row / size, (row % 2) as f64, x[row]));
    let y: Vec<f64> = rows.clone().map(|row| rng.random_bool(risk(row)).into()).collect();
    let cohort = Cohort::adverse(Frame::empty(y.len()), y).unwrap();
    let cohort =
        cohort.with_groups(rows.clone().map(|row| (row / size) as f64).collect::<Vec<_>>());
    (cohort.unwrap().randomised(rows.map(|row| row % 2 == 1)).unwrap(), x)
}

fn unlike_trials() -> (Cohort, Vec<f64>) {
    let shift = |trial: usize, t: f64| (trial as f64).sin() + 0.6 * t * (2. * trial as f64).cos();
    simulate((12, 300), |trial| 0.1 * trial as f64, |g, t, x| shift(g, t) + 0.5 * x - 0.4 * t * x)
}

#[test]
fn the_gradient_is_that_of_the_loss() {
    let (cohort, x) = unlike_trials();
    let trials = Trials::new(&cohort, &x, Centring::WithinTrial).unwrap();
    let at = [0.1, -0.2, 0.3, 0.1, 0.2, -0.1, 0.5, 0.3, 0.4];
    for (j, &exact) in Slope::at(&trials, &at, &[]).gradient.iter().enumerate() {
        let loss = |step: f64| {
            let mut moved = at;
            moved[j] += step;
            Slope::at(&trials, &moved, &[]).loss(&trials)
        };
        assert_abs_diff_eq!(exact, (loss(1e-5) - loss(-1e-5)) / 2e-5, epsilon = 1e-5);
    }
}

#[test]
fn copies_of_one_trial_have_no_variance_and_give_plain_regression() {
    let (one, x) = simulate((1, 400), |_| 50., |_, t, x| 0.3 * (x - 50.) * t - 1.);
    let design = Array2::from_shape_fn((400, 3), |(row, j)| {
        let t = (row % 2) as f64;
        [t, x[row], t * x[row]][j]
    });
    let plain =
        regress(&Problem::new(design.view(), one.y(), Family::Logistic), Firth::Never).unwrap();
    for copies in [1, 4] {
        let rows = 0..400 * copies;
        let cohort = Cohort::adverse(Frame::empty(rows.len()), one.y().repeat(copies)).unwrap();
        let cohort = cohort.with_groups(rows.clone().map(|r| (r / 400) as f64).collect::<Vec<_>>());
        let cohort = cohort.unwrap().randomised(rows.map(|row| row % 2 == 1)).unwrap();
        let fit = mixed_interaction(&cohort, &x.repeat(copies), Centring::None).unwrap();
        assert_eq!(fit.random_covariance, [[0.; 2]; 2]);
        let se = plain.standard_errors()[3] / (copies as f64).sqrt();
        assert_relative_eq!(fit.interaction.se().unwrap(), se, max_relative = 1e-4);
        assert_abs_diff_eq!(
            fit.treatment.value().unwrap(),
            plain.coefficients.weights[0],
            epsilon = 1e-3
        );
    }
}

#[test]
fn differences_between_trials_do_not_pass_for_a_modifier() {
    let (cohort, x) = simulate((8, 200), |g| 3. * g as f64, |g, t, _| t * (1.5 - 0.45 * g as f64));
    let p = |centring| mixed_interaction(&cohort, &x, centring).unwrap().interaction.p().unwrap();
    assert!(p(Centring::None) < 0.001 && p(Centring::WithinTrial) > 0.05);
}

#[test]
fn the_unit_of_the_modifier_and_the_scale_of_the_weights_do_not_matter() {
    let (cohort, x) = unlike_trials();
    let fit = mixed_interaction(&cohort, &x, Centring::WithinTrial).unwrap();
    assert!(fit.interaction.covers(-0.4).unwrap() && fit.random_covariance[0][0] > 0.2);
    let scaled = cohort.with_weights(vec![7.; x.len()]).unwrap();
    let other: Vec<f64> = x.iter().map(|x| 1000. * x + 5000.).collect();
    let again = mixed_interaction(&scaled, &other, Centring::WithinTrial).unwrap();
    assert_relative_eq!(
        again.interaction.p().unwrap(),
        fit.interaction.p().unwrap(),
        max_relative = 1e-3
    );
    let risk = |fit: &MixedInteraction, x, mean| fit.risk(true, x, mean, Population::TypicalGroup);
    assert_abs_diff_eq!(
        risk(&again, 6000., 5500.).unwrap(),
        risk(&fit, 1., 0.5).unwrap(),
        epsilon = 1e-6
    );
}

#[test]
fn copies_of_a_patient_add_no_evidence() {
    let (cohort, x) = unlike_trials();
    let twice: Vec<usize> = (0..2 * x.len()).map(|row| row / 2).collect();
    let once = mixed_interaction(&cohort, &x, Centring::WithinTrial).unwrap();
    let doubled = hte_core::gather(&x, &twice);
    let doubled =
        mixed_interaction(&cohort.subset(&twice), &doubled, Centring::WithinTrial).unwrap();
    for (a, b) in [(doubled.interaction, once.interaction), (doubled.intercept, once.intercept)] {
        assert_relative_eq!(a.se().unwrap(), b.se().unwrap(), max_relative = 0.06);
    }
}

#[test]
fn the_average_over_groups_is_nearer_one_half_than_the_typical_group() {
    let (cohort, x) = unlike_trials();
    let fit = mixed_interaction(&cohort, &x, Centring::None).unwrap();
    let typical = fit.risk(false, 3., 0., Population::TypicalGroup).unwrap();
    let log_odds = fit.intercept.value().unwrap() + 3. * fit.modifier.value().unwrap();
    assert_abs_diff_eq!(typical, expit(log_odds), epsilon = 1e-12);
    // The logistic curve is close to a normal one, for which the average has a closed form.
    let shrunk = expit(log_odds / (1. + 0.346 * fit.random_covariance[0][0]).sqrt());
    assert_abs_diff_eq!(
        fit.risk(false, 3., 0., Population::AllGroups).unwrap(),
        shrunk,
        epsilon = 0.01
    );
}

#[test]
fn what_cannot_be_estimated_says_why() {
    let (cohort, x) = unlike_trials();
    let why =
        |x: &[f64]| mixed_interaction(&cohort, x, Centring::WithinTrial).unwrap_err().to_string();
    assert!(why(&vec![2.; x.len()]).contains("does not vary"));
    assert!(why(&vec![f64::NAN; x.len()]).contains("does not vary"));
    assert!(
        why(&(0..x.len()).map(|row| (row / 300) as f64).collect::<Vec<_>>()).contains("within")
    );
    assert!(why(cohort.y()).contains("separate"));
    assert!(why(&x[1..]).contains("3599 values"));
}
