use hte_core::Seed;
use rand::RngExt;

use super::*;
use crate::expit;

/// Ten uniform columns of variance 1, with a response.
struct Data {
    rows: Vec<Vec<f64>>,
    columns: Vec<Vec<f64>>,
    y: Vec<f64>,
    weights: Vec<f64>,
    units: Vec<usize>,
}

impl Data {
    /// `response` is given a row's number, its columns, and noise like another column.
    fn new(count: usize, seed: u64, response: impl Fn(usize, &[f64], f64) -> f64) -> Self {
        let mut rng = Seed(seed).rng();
        let mut uniform = || rng.random_range(-3f64.sqrt()..3f64.sqrt());
        let rows: Vec<Vec<f64>> =
            (0..count).map(|_| (0..10).map(|_| uniform()).collect()).collect();
        let y = rows.iter().enumerate().map(|(at, row)| response(at, row, uniform())).collect();
        let columns = (0..10).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
        Self { rows, columns, y, weights: vec![1.; count], units: (0..count).collect() }
    }

    fn columns(&self) -> Vec<&[f64]> {
        self.columns.iter().map(Vec::as_slice).collect()
    }

    fn with_sample<T>(&self, response: Response, work: impl Fn(&Sample) -> Result<T>) -> T {
        let Self { y, weights, units, .. } = self;
        work(&Sample { columns: &self.columns(), y, response, weights, units, favoured: &[] })
            .unwrap()
    }

    fn fit(&self, response: Response, terms: Terms) -> SparseSum {
        self.with_sample(response, |sample| SparseSum::fit(sample, terms, 3, &Context::default()))
    }

    /// The root mean squared error.
    fn error(&self, sum: &SparseSum, truth: impl Fn(&[f64]) -> f64) -> f64 {
        let fitted = sum.evaluate(&self.columns(), self.y.len());
        let squares = fitted.iter().zip(&self.rows).map(|(fit, row)| (fit - truth(row)).powi(2));
        (squares.sum::<f64>() / self.y.len() as f64).sqrt()
    }
}

fn error_with(count: usize, terms: Terms, truth: impl Fn(&[f64]) -> f64) -> f64 {
    let data = Data::new(count, 3, |_, x, noise| truth(x) + noise);
    data.error(&data.fit(Response::Effect, terms), truth)
}

fn error(terms: Terms, truth: impl Fn(&[f64]) -> f64) -> f64 {
    error_with(2_000, terms, truth)
}

/// 1 with this chance, from the noise of [`Data::new`].
fn event(chance: f64, noise: f64) -> f64 {
    f64::from(noise / 12f64.sqrt() + 0.5 < chance)
}

// Least squares on all ten columns has an error near √(11 / 2000) = 0.074.

#[test]
fn noise_alone_gives_nearly_nothing() {
    for terms in [Terms::Constant, Terms::FewLines, Terms::FewShapes] {
        assert!(error(terms, |_| 0.) < 0.035, "{terms:?}");
    }
}

#[test]
fn one_line_is_found_among_ten() {
    assert!(error(Terms::FewLines, |x| 5. + 0.3 * x[4]) < 0.055);
}

#[test]
fn many_small_lines_are_found_together() {
    let error = error(Terms::FewLines, |x| 0.06 * x.iter().sum::<f64>());
    assert!(error < 0.09, "{error}");
}

#[test]
fn products_of_steps_and_of_lines_are_found() {
    assert!(error(Terms::FewShapes, |x| f64::from(x[2] > 0.3 && x[7] < 0.5)) < 0.14);
    assert!(error(Terms::FewShapes, |x| 0.4 * x[1] * x[8]) < 0.08);
}

#[test]
fn a_large_sample_finds_what_its_scouted_part_is_too_small_for() {
    // The line has a z of 6.7 in all rows, and 2.5 in the scouted part. Missing it costs 0.015.
    let truth = |x: &[f64]| 0.015 * x[4] + 0.3 * x[1] * x[8];
    assert!(error_with(200_000, Terms::FewShapes, truth) < 0.01);
}

#[test]
fn the_spread_lies_between_that_of_the_true_model_and_that_of_all_columns() {
    let data = Data::new(2_000, 4, |_, x, noise| 3. + x[0] + noise);
    let spread =
        data.fit(Response::Effect, Terms::FewLines).spread(&data.columns(), 2_000).unwrap();
    // The mean variance of least squares is its number of weights over the rows: 2 or 11 over 2,000.
    let variance = spread.iter().map(|sd| sd * sd).sum::<f64>() / 2_000.;
    assert!((0.001..0.004).contains(&variance), "{variance}");
}

#[test]
fn log_odds_are_fitted_on_their_own_scale() {
    let truth = |x: &[f64]| -1. + 0.8 * x[0] * x[1] + 1.5 * f64::from(x[2] > 0.5);
    let data = Data::new(4_000, 5, |_, x, noise| event(expit(truth(x)), noise));
    // The truth has a standard deviation of 1.1, and one step of Newton's method would leave 0.3.
    assert!(
        data.error(&data.fit(Response::Outcome(Family::Logistic), Terms::FewShapes), truth) < 0.17
    );
}

#[test]
fn a_small_group_at_high_risk_is_not_overshot() {
    let truth = |x: &[f64]| -6. + 6. * f64::from(x[0] > 1. && x[1] > 1.);
    let data = Data::new(8_000, 10, |_, x, noise| event(expit(truth(x)), noise));
    let sum = data.fit(Response::Outcome(Family::Logistic), Terms::FewShapes);
    // One step of Newton's method from the mean would give that group log odds of 16.
    let highest = sum.evaluate(&data.columns(), 8_000).into_iter().fold(f64::MIN, f64::max);
    assert!(highest.abs() < 1., "{highest}");
}

#[test]
fn a_joint_sum_parts_the_effect_from_a_large_prognosis() {
    let effect = |x: &[f64]| 1. + 2. * f64::from(x[0] > 0.) * x[3];
    let treated: Vec<bool> = (0..1_500).map(|row| row % 3 == 0).collect();
    let outcome = |row: usize, x: &[f64], noise| {
        1e6 + 5. * x[0] * x[1] + 4. * x[2].max(0.) + f64::from(treated[row]) * effect(x) + noise
    };
    let family = Family::Gaussian;
    let response = Response::Joint { family, treated: &treated, prognostic_only: Some(1) };
    let errors = [5, 6, 7].map(|seed| {
        let data = Data::new(1_500, seed, outcome);
        let contrast = data.fit(response, Terms::FewShapes).contrast(10, 1.);
        assert!(!contrast.used().contains(&1));
        data.error(&contrast, effect)
    });
    // The effect has a standard deviation of 1.4.
    assert!(crate::median(&errors) < Some(0.2), "{errors:?}");
}

#[test]
fn a_response_without_noise_does_not_break_the_arithmetic() {
    let truth = |x: &[f64]| (x[0] + x[1]).exp() + x[2].powi(3);
    let data = Data::new(1_000, 7, |_, x, _| truth(x));
    // The truth has a standard deviation of 4.4.
    assert!(
        data.error(&data.fit(Response::Outcome(Family::Gaussian), Terms::FewShapes), truth) < 0.4
    );
}

#[test]
fn a_folds_responses_do_not_reach_its_fit() {
    let folds: Vec<usize> = (0..600).map(|row| row % 3).collect();
    let [plain, spoilt] = [0., 1.].map(|by| {
        let data = Data::new(600, 8, |row, x, noise| {
            event(expit(x[0] + by * f64::from(folds[row] == 1) * 3. * x[5]), noise)
        });
        data.with_sample(Response::Outcome(Family::Logistic), |sample| {
            SparseSum::cross_fit(sample, Terms::FewShapes, &folds, &Context::default())
        })
    });
    assert_eq!(plain.without[1], spoilt.without[1]);
    assert_ne!(plain.without[0], spoilt.without[0]);
}

#[test]
fn a_column_is_judged_within_units_and_not_by_their_levels() {
    let level = |unit: usize| 2. * (unit as f64 * 2.4).sin();
    let mut data = Data::new(1_200, 9, |row, x, noise| 0.3 * x[0] + level(row / 100) + noise);
    data.units = (0..1_200).map(|row| row / 100).collect();
    // Every other column is constant within units, so some of them fit the 12 levels by chance.
    for column in &mut data.columns[1..] {
        *column = (0..1_200).map(|row| column[row / 100]).collect();
    }
    let sum = data.fit(Response::Outcome(Family::Gaussian), Terms::FewShapes);
    // The levels have a standard deviation of 1.4.
    assert!(data.error(&sum, |x| 0.3 * x[0]) < 0.5);
    let slope = sum.contrast(0, 1.).evaluate(&data.columns(), 1)[0];
    assert!((slope - 0.3).abs() < 0.1, "{slope}");
}
