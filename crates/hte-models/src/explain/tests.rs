use approx::assert_abs_diff_eq;
use hte_core::{Cohort, Context, Frame, Learner, Linear, Mean, Model};
use hte_resample::{Split, cross_fit};
use hte_solve::Family;

use crate::learners::tests::draw;
use crate::*;

fn line(weights: [f64; 2]) -> Linear {
    Linear::over(&["x1".into(), "x2".into()], 1., &weights)
}

#[test]
fn shuffling_a_term_costs_twice_its_variance() {
    let x = draw(4000, 1, |_| 0.).0.covariates().clone();
    let truth = LinearModel { family: Family::Gaussian, predictor: line([1., 3.]) };
    let cohort = Cohort::desirable(x.clone(), truth.predict(&x).unwrap().0).unwrap();
    let found = Permutation::new().importance(&truth, &cohort, &Context::default()).unwrap();
    assert_eq!([&found[0].column, &found[1].column], ["x2", "x1"]);
    assert_abs_diff_eq!(found[0].increase.value().unwrap(), 2. * 9. * 4. / 3., epsilon = 1.);
    let curve = partial_dependence(&truth, &cohort, "X2", &Context::default()).unwrap().points;
    let rise = curve[9].value.unwrap() - curve[0].value.unwrap();
    assert_abs_diff_eq!(curve[9].mean - curve[0].mean, 3. * rise, epsilon = 1e-9);
}

#[test]
fn held_out_importance_does_not_reward_memorising() {
    let (cohort, cx) = (draw(600, 2, |_| 0.).0, Context::default());
    let held_out: hte_resample::HeldOut<Mean, _> =
        cross_fit(&Knn::new().k(1), &cohort, Split::KFold(5), &cx).unwrap();
    for found in Permutation::new().held_out(&held_out, &cohort, &cx).unwrap() {
        assert!(found.increase.value().unwrap().abs() < 0.08);
    }
    let memorised = Knn::new().k(1).fit(&cohort, &cx).unwrap();
    let apparent = Permutation::new().importance(&memorised, &cohort, &cx).unwrap();
    assert!(apparent[3].increase.value().unwrap() > 0.3);
}

#[test]
fn only_a_true_modifier_matters_for_benefit() {
    let x: Frame = draw(6000, 3, |_| 0.).0.covariates().clone();
    let (x1, x2) = (x.numbers("x1").unwrap(), x.numbers("x2").unwrap());
    let harm = (0..6000).map(|i| x2[i] - if i % 3 == 0 { x1[i] } else { 0. });
    let cohort =
        Cohort::adverse(x, harm).unwrap().randomised((0..6000).map(|i| i % 3 == 0)).unwrap();
    let model = Contrast {
        family: Family::Gaussian,
        main: Linear::default(),
        modifier: line([-1., 0.01]),
        coding: Coding::ZeroOne,
        sign: -1.,
    };
    let found = Permutation::new().importance(&model, &cohort, &Context::default()).unwrap();
    assert_eq!(found[0].column, "x1");
    assert!(found[0].increase.covers(2. * 4. / 3.).unwrap(), "{}", found[0].increase);
    assert!(found[1].increase.value().unwrap().abs() < 0.01);
}
