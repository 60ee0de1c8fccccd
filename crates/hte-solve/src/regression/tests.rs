use approx::{assert_abs_diff_eq, assert_relative_eq};
use ndarray::{Array1, Axis, array, aview1, concatenate};

use super::*;
use crate::linalg::Cholesky;
use crate::simd::on_each_instruction_set;
use crate::testing::{FAMILIES, Sample, residuals};

fn assert_same(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    for (found, expected) in found.iter().zip(expected) {
        assert_relative_eq!(found, expected, max_relative = 1e-6);
    }
}

#[test]
fn fits_match_the_plain_formulas_on_every_instruction_set() {
    on_each_instruction_set(|| {
        for family in FAMILIES {
            let mut sample = Sample::new(1111, 4, family, 1);
            sample.x.column_mut(1).mapv_inplace(|x| 300. + 50. * x);
            let problem = sample.weighted();
            let fit = regress(&problem, Firth::Never).unwrap();
            let x = concatenate![Axis(1), Array2::ones((1111, 1)), sample.x];
            let weights = aview1(&sample.weights);
            let scores =
                &x * &(residuals(&problem, &fit.coefficients) * weights.sum()).insert_axis(Axis(1));
            assert!(scores.sum_axis(Axis(0)).iter().all(|score| score.abs() < 1e-8));

            let eta = fit.coefficients.predictor(problem.x).unwrap() + aview1(&sample.offset);
            let loss = Array1::from_shape_fn(1111, |i| family.loss(sample.y[i], eta[i]));
            assert_relative_eq!(fit.deviance, 2. * loss.dot(&weights), max_relative = 1e-13);

            let (variance, dispersion) = match family {
                Family::Logistic => (eta.mapv(|eta| family.mean(eta) * family.mean(-eta)), 1.),
                Family::Gaussian => (Array1::ones(1111), fit.deviance / (1111. - 158. - 5.)),
            };
            let information = (&x.t() * &(variance * weights)).dot(&x);
            let bread = Cholesky::new(information.view()).unwrap().inverse();
            assert_same(&fit.covariance, &(&bread * dispersion));
            let sandwich = |scores: &Array2<f64>| bread.dot(&scores.t().dot(scores)).dot(&bread);
            assert_same(&fit.sandwich(&problem, None).unwrap(), &sandwich(&scores));

            let clusters: Vec<usize> = (0..1111).map(|row| row / 101 * 1000).collect();
            let summed = scores.to_shape((11, 101, 5)).unwrap().sum_axis(Axis(1));
            assert_same(
                &fit.sandwich(&problem, Some(&clusters)).unwrap(),
                &(sandwich(&summed) * 1.1),
            );
        }
    });
}

#[test]
fn a_two_by_two_table_has_the_textbook_answers() {
    let x = array![[0.], [1.]];
    let table = |risks| Problem::new(x.view(), risks, Family::Logistic).weights(&[10., 10.]);
    let fit = regress(&table(&[0.2, 0.4]), Firth::Never).unwrap();
    let variance = 1. / 2. + 1. / 8. + 1. / 4. + 1. / 6.;
    assert_abs_diff_eq!(fit.standard_errors()[1].powi(2), variance, epsilon = 1e-7);
    assert_abs_diff_eq!(fit.deviance, 0., epsilon = 1e-10);
    // Firth's correction adds a half to each cell.
    let fit = regress(&table(&[0., 0.4]), Firth::IfSeparated).unwrap();
    assert_abs_diff_eq!(fit.coefficients.weights[0].exp(), 4.5 / 6.5 * 21., epsilon = 1e-7);
}

#[test]
fn firth_matches_logistf() {
    let x = Array1::range(1., 9., 1.).insert_axis(Axis(1));
    let problem = Problem::new(x.view(), &[0., 0., 0., 0., 1., 1., 1., 1.], Family::Logistic);
    assert_eq!(regress(&problem, Firth::Never), Err(RegressError::Separated(vec![0])));
    for (firth, separated) in [(Firth::Always, vec![]), (Firth::IfSeparated, vec![0])] {
        let fit = regress(&problem, firth).unwrap();
        assert_abs_diff_eq!(fit.coefficients.intercept, -4.64734977, epsilon = 1e-7);
        assert_abs_diff_eq!(fit.coefficients.weights[0], 1.032744393, epsilon = 1e-7);
        assert_eq!((fit.firth, fit.separated), (true, separated));
    }
}

#[test]
fn a_rare_level_without_events_is_found_among_other_columns() {
    let mut sample = Sample::new(20_000, 4, Family::Logistic, 2);
    sample.x.column_mut(2).fill(0.);
    (sample.x[[5, 2]], sample.y[5]) = (1., 0.);
    assert_eq!(regress(&sample.plain(), Firth::Never), Err(RegressError::Separated(vec![2])));
    assert!(regress(&sample.plain(), Firth::IfSeparated).unwrap().firth);
}

#[test]
fn an_outlier_with_a_certain_outcome_is_not_separation() {
    let mut sample = Sample::new(200, 3, Family::Logistic, 3);
    (sample.x[[0, 0]], sample.y[0]) = (1e5, 1.);
    assert!(!regress(&sample.plain(), Firth::IfSeparated).unwrap().firth);
}

#[test]
fn no_events_diverge_in_the_intercept() {
    let x = Array2::zeros((9, 0));
    let problem = Problem::new(x.view(), &[0.; 9], Family::Logistic);
    assert_eq!(regress(&problem, Firth::Never), Err(RegressError::Separated(vec![])));
    let fit = regress(&problem, Firth::IfSeparated).unwrap();
    assert_abs_diff_eq!(crate::expit(fit.coefficients.intercept), 0.05, epsilon = 1e-9);
}

#[test]
fn tiny_samples_always_get_a_fit() {
    for seed in 0..300 {
        let sample = Sample::new(1 + seed % 23, seed % 9, Family::Logistic, seed as u64);
        for problem in [sample.plain(), sample.weighted().intercept(seed % 2 == 0)] {
            let fit = regress(&problem, Firth::IfSeparated).unwrap();
            assert!(fit.standard_errors().iter().all(|error| error.is_finite()), "{seed}");
        }
    }
}

#[test]
fn aliased_columns_are_left_out() {
    for family in FAMILIES {
        let mut sample = Sample::new(200, 5, family, 4);
        let kept = sample.x.select(Axis(1), &[0, 2, 4]);
        sample.x.column_mut(1).fill(0.1);
        sample.x.column_mut(3).assign(&(&kept.column(0) * 3. - kept.column(1) + 7.));
        let fit = regress(&sample.plain(), Firth::Never).unwrap();
        let reduced = Problem::new(kept.view(), &sample.y, family);
        let expected = regress(&reduced, Firth::Never).unwrap();
        assert_eq!(fit.aliased, [1, 3]);
        let [a, b, c] = expected.coefficients.weights[..] else { unreachable!() };
        assert_abs_diff_eq!(fit.coefficients.weights[..], [a, 0., b, 0., c], epsilon = 1e-10);
        let sandwich = fit.sandwich(&sample.plain(), None).unwrap();
        let sandwich = sandwich.select(Axis(0), &[0, 1, 3, 5]).select(Axis(1), &[0, 1, 3, 5]);
        assert_same(&sandwich, &expected.sandwich(&reduced, None).unwrap());
    }
}
