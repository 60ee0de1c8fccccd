use approx::assert_abs_diff_eq;
use ndarray::{Array1, Array2, Axis, array};

use super::*;
use crate::simd::on_each_instruction_set;
use crate::testing::{FAMILIES, Sample, residuals};
use crate::{Family, Firth, regress};

/// The worst violation of the optimality conditions, per standard deviation of a column.
fn violation(net: &ElasticNet, problem: &Problem, lambda: f64, fit: &Coefficients) -> f64 {
    let residuals = residuals(problem, fit);
    assert!(residuals.iter().all(|residual| residual.is_finite()));
    assert!(problem.intercept || fit.intercept == 0.);
    let of_column = |(j, column): (usize, ndarray::ArrayView1<f64>)| {
        let centre = if problem.intercept { column.mean().unwrap() } else { 0. };
        let charge = lambda * net.penalty_factors.as_ref().map_or(1., |factors| factors[j]);
        let weight = fit.weights[j];
        let gradient = (&column - centre).dot(&residuals) + charge * (1. - net.alpha) * weight;
        let excess = match weight {
            0. => gradient.abs() - charge * net.alpha,
            _ => (gradient + charge * net.alpha * weight.signum()).abs(),
        };
        excess / Some(column.std(0.)).filter(|&deviation| deviation > 1e-12).unwrap_or(1.)
    };
    let of_intercept = if problem.intercept { residuals.sum().abs() } else { 0. };
    problem.x.columns().into_iter().enumerate().map(of_column).fold(of_intercept, f64::max)
}

#[track_caller]
fn assert_optimal(net: &ElasticNet, problem: &Problem, lambdas: &[f64]) -> Vec<Coefficients> {
    let path = net.path(problem, lambdas).unwrap();
    for (fit, &lambda) in path.iter().zip(lambdas) {
        let violation = violation(net, problem, lambda, fit);
        let (family, alpha) = (problem.family, net.alpha);
        assert!(violation < net.tolerance, "{violation:e} at λ {lambda}, α {alpha}, {family:?}");
    }
    path
}

fn grid(net: &ElasticNet, problem: &Problem, depth: f64, count: usize) -> Vec<f64> {
    let largest = net.largest_lambda(problem).unwrap();
    let depth = if net.alpha == 0. { depth / 1000. } else { depth };
    Array1::geomspace(largest, largest * depth, count).unwrap().to_vec()
}

fn nets() -> impl Iterator<Item = ElasticNet> {
    [1., 0.5, 0.].into_iter().map(ElasticNet::new)
}

#[test]
fn paths_are_optimal_on_every_instruction_set() {
    on_each_instruction_set(|| {
        for family in FAMILIES {
            let sample = Sample::new(333, 11, family, 1);
            let factors = [1., 0., 2., 0.5, 1., 1., 1., 0., 1., 1., 3.];
            for (net, tolerance) in nets().flat_map(|net| [(net.clone(), 1e-4), (net, 1e-10)]) {
                let net = net.tolerance(tolerance);
                for problem in
                    [sample.plain(), sample.weighted(), sample.weighted().intercept(false)]
                {
                    for net in [net.clone(), net.clone().penalty_factors(factors)] {
                        assert_optimal(&net, &problem, &grid(&net, &problem, 1e-3, 20));
                    }
                }
            }
        }
    });
}

#[test]
fn the_largest_lambda_is_where_the_first_weight_enters() {
    for (family, seed) in FAMILIES.into_iter().flat_map(|f| (0..10).map(move |seed| (f, seed))) {
        let sample = Sample::new(150, 4, family, seed);
        let problem = sample.weighted().intercept(seed % 2 == 0);
        let net = ElasticNet::new(0.7).penalty_factors([0., 1., 2., 1.]);
        let largest = net.largest_lambda(&problem).unwrap();
        let path = assert_optimal(&net, &problem, &[largest, largest * 0.9999]);
        assert_eq!(path[0].weights[1..], [0.; 3]);
        assert_ne!(path[1].weights[1..], [0.; 3]);
        let [lasso, ridge] = [1., 0.].map(|a| ElasticNet::new(a).largest_lambda(&problem).unwrap());
        assert_abs_diff_eq!(ridge / lasso, 1000., epsilon = 1e-9);
    }
}

#[test]
fn a_cold_start_in_any_order_reaches_the_unpenalised_fit() {
    for family in FAMILIES {
        let sample = Sample::new(400, 8, family, 2);
        let exact = regress(&sample.weighted(), Firth::Never).unwrap().coefficients;
        for net in nets() {
            assert_optimal(&net, &sample.weighted(), &[1e-4]);
            let path = assert_optimal(&net, &sample.weighted(), &[0.01, 0., 5., 0.01]);
            assert_abs_diff_eq!(path[1].weights[..], exact.weights[..], epsilon = 1e-8);
        }
    }
}

#[test]
fn awkward_columns_are_solved() {
    for family in FAMILIES {
        let mut sample = Sample::new(300, 9, family, 3);
        let x = sample.x.clone();
        sample.x.column_mut(0).mapv_inplace(|x| 2000. + x);
        sample.x.column_mut(1).mapv_inplace(|x| 1e4 * x);
        sample.x.column_mut(2).mapv_inplace(|x| 1e-4 * x);
        sample.x.column_mut(3).mapv_inplace(|x| if x > 0. { 0.1 + 0.2 } else { 0.3 });
        sample.x.column_mut(4).fill(0.);
        sample.x.column_mut(5).assign(&x.column(6));
        sample.x.column_mut(7).assign(&(&x.column(6) + &x.column(7) * 1e-3));
        sample.x.column_mut(8).mapv_inplace(|x| 500. + x);
        for net in nets() {
            let path = assert_optimal(&net, &sample.weighted(), &[1., 0.1, 1e-2, 1e-3, 1e-6]);
            assert!(path.iter().all(|fit| fit.weights[3..5] == [0., 0.]));
            assert_optimal(&net, &sample.weighted().intercept(false), &[1., 0.1, 1e-3, 1e-6]);
        }
    }
}

#[test]
fn more_columns_than_rows_are_solved() {
    for family in FAMILIES {
        let sample = Sample::new(45, 700, family, 4);
        let factors: Vec<f64> = (0..700).map(|j| (j % 350).min(2) as f64).collect();
        for net in nets() {
            assert_optimal(&net, &sample.plain(), &grid(&net, &sample.plain(), 1e-2, 30));
            assert_optimal(&net, &sample.plain(), &[1e-4]);
            let net = net.penalty_factors(&*factors).tolerance(1e-8);
            assert_optimal(&net, &sample.weighted(), &grid(&net, &sample.weighted(), 1e-2, 7));
        }
    }
}

#[test]
fn wide_problems_are_optimal_on_every_instruction_set() {
    on_each_instruction_set(|| {
        for (rows, columns, family) in [(70, 301, Family::Logistic), (403, 230, Family::Gaussian)] {
            let sample = Sample::new(rows, columns, family, 10);
            for net in nets() {
                let problem = sample.weighted().intercept(false);
                assert_optimal(&net, &problem, &grid(&net, &problem, 1e-2, 12));
            }
        }
    });
}

#[test]
fn a_column_that_only_matters_beside_another_is_not_screened_out() {
    // Column 1 is column 0's noise: unrelated to the outcome, until column 0 is in the model.
    let mut sample = Sample::new(200, 400, Family::Gaussian, 11);
    let noise = Sample::new(200, 1, Family::Gaussian, 12).x.column(0).to_owned();
    sample.x.column_mut(0).assign(&(&noise + &ndarray::aview1(&sample.y)));
    sample.x.column_mut(1).assign(&(noise * 3.));
    let (lasso, problem) = (ElasticNet::lasso(), sample.plain());
    let path = assert_optimal(&lasso, &problem, &grid(&lasso, &problem, 0.05, 9));
    assert!(path[8].weights[1] < -0.1);
}

#[test]
fn wide_ridge_is_right_with_columns_of_any_scale() {
    for (family, scale) in FAMILIES.into_iter().flat_map(|f| [(f, 30.), (f, 1e7)]) {
        let mut sample = Sample::new(30, 100, family, 13);
        sample.x.column_mut(4).mapv_inplace(|x| scale * (x + 9.));
        assert_optimal(&ElasticNet::ridge(), &sample.weighted(), &[10., 0.1, 1e-3]);
    }
}

#[test]
fn separable_data_give_finite_fits() {
    for (columns, seed) in [(1, 5), (5, 6), (90, 7)] {
        let mut sample = Sample::new(60, columns, Family::Logistic, seed);
        sample.y = sample.x.column(0).iter().map(|&x| f64::from(x > 0.2)).collect();
        for net in nets() {
            for lambdas in [&[0.1, 1e-3, 1e-6, 1e-9, 0.][..], &[1e-7], &[0.]] {
                assert_optimal(&net, &sample.plain(), lambdas);
            }
            let free: Vec<f64> = (0..columns).map(|j| f64::from(j > 0)).collect();
            assert_optimal(&net.penalty_factors(free), &sample.plain(), &[0.1, 1e-3]);
        }
    }
}

#[test]
fn one_outcome_value_gives_the_empty_model() {
    for (family, y) in [(Family::Logistic, 0.), (Family::Logistic, 1.), (Family::Gaussian, 0.3)] {
        let mut sample = Sample::new(50, 3, family, 8);
        sample.y.fill(y);
        for net in nets() {
            assert_eq!(net.largest_lambda(&sample.plain()), Ok(0.));
            assert_eq!(assert_optimal(&net, &sample.plain(), &[0.01])[0].weights, [0.; 3]);
            assert_optimal(&net, &sample.weighted(), &[0.01, 1e-4]);
            assert_optimal(&net, &sample.plain().intercept(false), &[0.01, 1e-4]);
        }
    }
}

#[test]
fn the_intercept_alone_is_the_weighted_mean() {
    let x = Array2::zeros((2, 0));
    for family in FAMILIES {
        let problem = Problem::new(x.view(), &[0., 1.], family).weights(&[1., 9.]);
        let fit = &ElasticNet::lasso().path(&problem, &[0.1]).unwrap()[0];
        assert_abs_diff_eq!(family.mean(fit.intercept), 0.9, epsilon = 1e-12);
    }
}

#[test]
fn weights_are_repeated_rows_in_any_layout() {
    let mut sample = Sample::new(90, 5, Family::Logistic, 9);
    sample.weights = (0..90).map(|row| (row % 3) as f64).collect();
    let rows: Vec<usize> = (0..90).flat_map(|row| vec![row; row % 3]).collect();
    let x = sample.x.select(Axis(0), &rows).as_standard_layout().into_owned();
    let y: Vec<f64> = rows.iter().map(|&row| sample.y[row]).collect();
    let fit = |problem| ElasticNet::lasso().tolerance(1e-11).path(&problem, &[0.01]).unwrap();
    let repeated = fit(Problem::new(x.view(), &y, Family::Logistic));
    let weighted = fit(sample.plain().weights(&sample.weights));
    assert_abs_diff_eq!(repeated[0].weights[..], weighted[0].weights[..], epsilon = 1e-9);
}

#[test]
fn bad_input_is_named() {
    let (x, gap, lasso) = (array![[1.], [2.]], array![[1.], [f64::NAN]], ElasticNet::lasso());
    let good = Problem::new(x.view(), &[0., 1.], Family::Logistic);
    let cases = [
        (lasso.path(&Problem { x: gap.view(), ..good }, &[0.1]), "holds NaN in row 2"),
        (lasso.path(&Problem { y: &[0., 2.], ..good }, &[0.1]), "row 2: the outcome"),
        (lasso.path(&Problem { y: &[0.], ..good }, &[0.1]), "1 outcomes for 2 rows"),
        (lasso.path(&good.weights(&[-1., 1.]), &[0.1]), "row 1: the weight"),
        (lasso.path(&good.weights(&[0., 0.]), &[0.1]), "no rows of positive weight"),
        (lasso.path(&good.offset(&[0., f64::INFINITY]), &[0.1]), "row 2: the offset"),
        (lasso.path(&good, &[f64::NAN]), "lambda"),
        (ElasticNet::new(2.).path(&good, &[0.1]), "alpha"),
        (lasso.clone().tolerance(0.).path(&good, &[0.1]), "tolerance"),
        (lasso.clone().penalty_factors([1., 1.]).path(&good, &[0.1]), "penalty factors"),
        (lasso.clone().penalty_factors([-1.]).path(&good, &[0.1]), "penalty factor"),
    ];
    for (result, cause) in cases {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
