use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis, array};

use super::*;
use crate::simd::on_each_instruction_set;
use crate::testing::Sample;
use crate::{Coefficients, ElasticNet, Family, RegressError};

/// Times that fall as a Gaussian outcome rises, with ties, zeros, censoring and three strata.
struct Survival {
    sample: Sample,
    time: Vec<f64>,
    event: Vec<bool>,
    strata: Vec<usize>,
}

impl Survival {
    fn new(rows: usize, columns: usize) -> Self {
        let sample = Sample::new(rows, columns, Family::Gaussian, 1);
        let censoring = |row: usize| (5 + 7 * row % 60) as f64;
        let until = |row: usize| (6. * (-sample.y[row]).exp()).floor();
        Self {
            time: (0..rows).map(|row| until(row).min(censoring(row))).collect(),
            event: (0..rows).map(|row| until(row) <= censoring(row)).collect(),
            strata: (0..rows).map(|row| 10 * (row % 3)).collect(),
            sample,
        }
    }

    fn plain(&self) -> CoxProblem<'_> {
        CoxProblem::new(self.sample.x.view(), &self.time, &self.event)
    }

    fn full(&self) -> CoxProblem<'_> {
        self.plain().weights(&self.sample.weights).offset(&self.sample.offset).strata(&self.strata)
    }
}

/// The log partial likelihood and its gradient, from the definition.
fn by_definition(problem: &CoxProblem, weights: &[f64]) -> (f64, Array1<f64>) {
    let rows = 0..problem.time.len();
    let weight = |row: usize| problem.weights.map_or(1., |weights| weights[row]);
    let stratum = |row: usize| problem.strata.map_or(0, |strata| strata[row]);
    let mut eta = problem.x.dot(&ndarray::aview1(weights));
    problem.offset.inspect(|offset| eta += &ndarray::aview1(offset));
    let (mut sum, mut slopes) = (0., Array1::<f64>::zeros(rows.len()));
    for case in rows.clone().filter(|&row| problem.event[row] && weight(row) > 0.) {
        let at_risk =
            |&row: &usize| stratum(row) == stratum(case) && problem.time[row] >= problem.time[case];
        let at_risk: Vec<usize> = rows.clone().filter(at_risk).collect();
        let is_tied = |row: usize| {
            problem.event[row] && problem.time[row] == problem.time[case] && weight(row) > 0.
        };
        let tied: Vec<usize> = at_risk.iter().copied().filter(|&row| is_tied(row)).collect();
        let mean_weight = tied.iter().map(|&row| weight(row)).sum::<f64>() / tied.len() as f64;
        let gone = match problem.ties {
            Ties::Efron => tied.partition_point(|&row| row < case) as f64 / tied.len() as f64,
            Ties::Breslow => 0.,
        };
        let risk = |row: usize| {
            weight(row) * (eta[row] - eta[case]).exp() * (1. - gone * f64::from(is_tied(row)))
        };
        let total: f64 = at_risk.iter().map(|&row| risk(row)).sum();
        sum += weight(case) * eta[case] - mean_weight * (total.ln() + eta[case]);
        slopes[case] += weight(case);
        at_risk.iter().for_each(|&row| slopes[row] -= mean_weight * risk(row) / total);
    }
    (sum, slopes.dot(&problem.x))
}

#[track_caller]
fn assert_optimal(alpha: f64, tolerance: f64, problem: &CoxProblem, depth: f64) {
    let net = ElasticNet::new(alpha).tolerance(tolerance);
    let largest = net.cox_largest_lambda(problem).unwrap();
    let depth = if alpha == 0. { depth / 1000. } else { depth };
    let lambdas = Array1::geomspace(largest, largest * depth, 8).unwrap().to_vec();
    let total = problem.weights.map_or(problem.time.len() as f64, |weights| weights.iter().sum());
    for (fit, lambda) in net.cox_path(problem, &lambdas).unwrap().iter().zip(lambdas) {
        for (score, &weight) in by_definition(problem, &fit.weights).1.iter().zip(&fit.weights) {
            let slope = lambda * (1. - alpha) * weight - score / total;
            let violation = match weight {
                0. => slope.abs() - lambda * alpha,
                _ => (slope + lambda * alpha * weight.signum()).abs(),
            };
            assert!(violation < tolerance, "{violation:e} at λ {lambda}, α {alpha}");
        }
    }
}

#[test]
fn paths_are_optimal_on_every_instruction_set() {
    let data = Survival::new(150, 11);
    on_each_instruction_set(|| {
        for problem in [data.plain(), data.full(), data.full().ties(Ties::Breslow)] {
            for (alpha, tolerance) in [(1., 1e-4), (0.5, 1e-10), (0., 1e-4)] {
                assert_optimal(alpha, tolerance, &problem, 1e-3);
            }
        }
    });
}

#[test]
fn wide_paths_are_optimal() {
    for (rows, columns) in [(60, 100), (70, 1200)] {
        let data = Survival::new(rows, columns);
        for alpha in [1., 0.02, 0.] {
            assert_optimal(alpha, 1e-4, &data.plain(), 1e-2);
            assert_optimal(alpha, 1e-4, &data.full(), 1e-2);
        }
    }
}

#[test]
fn the_plain_fit_has_no_score_and_inverts_the_information() {
    let data = Survival::new(150, 4);
    for problem in [data.plain(), data.full(), data.full().ties(Ties::Breslow)] {
        let fit = cox(&problem).unwrap();
        let (log_likelihood, score) = by_definition(&problem, &fit.coefficients.weights);
        assert!(score.iter().all(|score| score.abs() < 1e-9));
        assert_abs_diff_eq!(fit.log_likelihood, log_likelihood, epsilon = 1e-9);
        let again = problem.log_likelihood(&fit.coefficients).unwrap();
        assert_abs_diff_eq!(again, log_likelihood, epsilon = 1e-9);
        let information = Array2::from_shape_fn((4, 4), |(i, j)| {
            let mut moved = fit.coefficients.weights.clone();
            moved[j] -= 1e-6;
            by_definition(&problem, &moved).1[i] / 1e-6
        });
        let error = information.dot(&fit.covariance) - Array2::<f64>::eye(4);
        assert!(error.iter().all(|error| error.abs() < 1e-5));
    }
}

#[test]
fn the_sandwich_is_the_infinitesimal_jackknife() {
    let data = Survival::new(90, 2);
    let problem = data.full().ties(Ties::Breslow);
    let fit = cox(&problem).unwrap();
    let influence = Array2::from_shape_fn((90, 2), |(row, column)| {
        let mut weights = data.sample.weights.clone();
        weights[row] *= 1. + 1e-6;
        let moved = cox(&problem.weights(&weights)).unwrap().coefficients;
        (moved.weights[column] - fit.coefficients.weights[column]) / 1e-6
    });
    let error = fit.sandwich(&problem, None).unwrap() - influence.t().dot(&influence);
    assert!(error.iter().all(|error| error.abs() < 1e-6));

    let clusters: Vec<usize> = (0..90).map(|row| row / 3).collect();
    let sums = influence.into_shape_with_order((30, 3, 2)).unwrap().sum_axis(Axis(1));
    let error = fit.sandwich(&problem, Some(&clusters)).unwrap() - sums.t().dot(&sums) * 30. / 29.;
    assert!(error.iter().all(|error| error.abs() < 1e-6));
}

#[test]
fn without_columns_the_baseline_is_that_of_nelson_and_aalen() {
    let x = Array2::zeros((6, 0));
    let event = [true, true, true, false, true, false];
    let problem = CoxProblem::new(x.view(), &[-0., 2., 2., 2., 5., 7.], &event);
    for (ties, at_two) in [(Ties::Efron, 1. / 5. + 1. / 4.), (Ties::Breslow, 2. / 5.)] {
        let problem = problem.ties(ties);
        let baseline = &problem.baseline(&cox(&problem).unwrap().coefficients).unwrap()[&0];
        assert_eq!(baseline.times, [0., 2., 5.]);
        assert_abs_diff_eq!(baseline.at(4.), 1. / 6. + at_two, epsilon = 1e-12);
        let survival = f64::exp(-2. * (1. / 6. + at_two + 0.5));
        assert_abs_diff_eq!(baseline.survival(9., 2f64.ln()), survival, epsilon = 1e-12);
    }
}

#[test]
fn each_stratum_expects_as_many_events_as_it_has() {
    let data = Survival::new(150, 3);
    let problem = data.full().ties(Ties::Breslow);
    let fit = cox(&problem).unwrap().coefficients;
    let predictor = fit.predictor(problem.x).unwrap() + ndarray::aview1(&data.sample.offset);
    let strata = problem.baseline(&fit).unwrap();
    assert!(strata.keys().eq(&[0, 10, 20]));
    for (label, baseline) in strata {
        let excess = (0..150).filter(|&row| data.strata[row] == label).map(|row| {
            let expected = baseline.at(data.time[row]) * predictor[row].exp();
            data.sample.weights[row] * (f64::from(data.event[row]) - expected)
        });
        assert_abs_diff_eq!(excess.sum::<f64>(), 0., epsilon = 1e-10);
    }
}

#[test]
fn what_the_strata_or_other_columns_determine_is_aliased() {
    let mut data = Survival::new(150, 2);
    let expected = cox(&data.full()).unwrap().coefficients.weights;
    let (x, strata) = (data.sample.x.clone(), &data.strata);
    data.sample.x = Array2::from_shape_fn((150, 5), |(row, column)| {
        [x[[row, 0]] + 1e6, strata[row] as f64, x[[row, 1]], 2. * x[[row, 1]], 3.][column]
    });
    let fit = cox(&data.full()).unwrap();
    assert_eq!(fit.aliased, [1, 3, 4]);
    let free = ElasticNet::lasso().penalty_factors([0., 0., 0., 1., 1.]);
    for fit in [fit.coefficients, free.cox_path(&data.full(), &[0.1]).unwrap().remove(0)] {
        assert_abs_diff_eq!(&[fit.weights[0], fit.weights[2]][..], &expected[..], epsilon = 1e-8);
        assert_eq!(fit.weights[1], 0.);
    }
}

#[test]
fn a_huge_hazard_of_the_first_to_die_changes_nothing() {
    let mut data = Survival::new(100, 2);
    data.time.iter_mut().for_each(|time| *time += 1.);
    data.sample.weights[0] = 0.;
    let without = cox(&data.full()).unwrap().coefficients.weights;
    (data.time[0], data.event[0], data.sample.weights[0]) = (0., true, 1.);
    data.sample.x[[0, 0]] = 2000.;
    let with = cox(&data.full()).unwrap().coefficients.weights;
    assert_abs_diff_eq!(&with[..], &without[..], epsilon = 1e-6);
}

#[test]
fn a_likelihood_without_a_maximum_names_its_columns() {
    let mut data = Survival::new(100, 3);
    (0..100).for_each(|row| data.sample.x[[row, 1]] = f64::from(!data.event[row] && row < 50));
    assert_eq!(cox(&data.plain()), Err(RegressError::Monotone(vec![1])));
    assert_optimal(1., 1e-4, &data.plain(), 1e-3);

    let x = Array2::from_shape_fn((50, 1), |(row, _)| row as f64);
    let time = x.column(0).to_vec();
    let ordered = CoxProblem::new(x.view(), &time, &[true; 50]);
    assert_eq!(cox(&ordered), Err(RegressError::Monotone(vec![0])));
}

#[test]
fn bad_input_is_named() {
    let x = array![[0.], [1.]];
    let message = |problem: CoxProblem| cox(&problem).unwrap_err().to_string();
    let problem = |time, event| CoxProblem::new(x.view(), time, event);
    assert!(message(problem(&[1., -1.], &[true; 2])).contains("row 2: the time"));
    assert!(message(problem(&[1., 2.], &[true])).contains("1 statuses for 2 rows"));
    assert!(message(problem(&[1., 2.], &[true; 2]).strata(&[0])).contains("stratum labels"));
    assert!(message(problem(&[1., 2.], &[true; 2]).weights(&[1.])).contains("1 weights"));
    let censored = problem(&[1., 2.], &[false; 2]);
    assert!(message(censored).contains("at least one event"));
    let empty = Coefficients { intercept: 0., weights: vec![0.] };
    assert_eq!(
        ElasticNet::lasso().cox_path(&censored, &[0.1, 0.]).unwrap(),
        [empty.clone(), empty]
    );
}
