use hte_core::{AnyLearner, Benefit, Cohort, Context, Frame, Learner, Model, PatientRows, Seed};
use hte_solve::expit;
use rand::RngExt;

use super::*;
use crate::Regression;

/// An observational cohort with an adverse outcome, confounded by `x1`, and each row's true benefit.
fn confounded(rows: usize, risk: impl Fn(&[f64], f64) -> f64) -> (Cohort, Vec<f64>) {
    let mut rng = Seed(5).rng();
    let x = ndarray::Array2::from_shape_fn((rows, 4), |_| rng.random_range(-1.0..1.));
    let treated: Vec<bool> =
        (0..rows).map(|row| rng.random_bool(expit(1.5 * x[[row, 0]]))).collect();
    let risk = |row: usize, arm: bool| risk(&x.row(row).to_vec(), arm.into());
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(risk(row, treated[row])).into()).collect();
    let cohort = Cohort::adverse(Frame::from_array(x.view()).unwrap(), y).unwrap();
    (
        cohort.observational(treated).unwrap(),
        (0..rows).map(|row| risk(row, false) - risk(row, true)).collect(),
    )
}

/// The root mean squared error, after checking that saving and loading changes no prediction.
fn error(learner: &AnyLearner<Benefit>, (cohort, truth): &(Cohort, Vec<f64>)) -> f64 {
    let model = learner.fit(cohort, &Context::default()).unwrap();
    let predicted = model.predict(cohort.covariates()).unwrap();
    let loaded = crate::loader().load::<Benefit>(&model.save(PatientRows::Omit).unwrap()).unwrap();
    assert_eq!(
        loaded.predict(&cohort.covariates().select(&loaded.columns()).unwrap()).unwrap(),
        predicted
    );
    cohort
        .mean(&predicted.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).collect::<Vec<_>>())
        .sqrt()
}

#[test]
fn every_learner_finds_a_linear_modifier_despite_confounding() {
    // The benefit has a mean of 0.1 and a standard deviation of 0.14; the crude difference is −0.01.
    let data = confounded(4_000, |x, t| 0.5 + 0.25 * x[0] + (0.5 - t) * (0.1 + 0.25 * x[1]));
    let learners = [
        RLearner::new(Regression::new()).boxed(),
        RLearner::sparse_interactions().boxed(),
        DrLearner::new(Regression::new()).boxed(),
        XLearner::new(Regression::new()).boxed(),
        AugmentedTian::new().boxed(),
        Auto::new().boxed(),
    ];
    for (at, learner) in learners.iter().enumerate() {
        assert!(error(learner, &data) < 0.06, "learner {at}");
    }
}

#[test]
fn a_constant_odds_ratio_gives_more_benefit_at_higher_risk() {
    // The benefit has a standard deviation of 0.07.
    let data = confounded(4_000, |x, t| expit(-1.5 + 1.8 * x[0] - t));
    let learners = [
        RiskBased::constant_odds_ratio().boxed(),
        RiskBased::spline(3).boxed(),
        SLearner::new(Regression::new()).boxed(),
    ];
    for (at, learner) in learners.iter().enumerate() {
        assert!(error(learner, &data) < 0.04, "learner {at}");
    }
}

#[test]
fn with_nothing_to_find_the_default_is_nearly_constant() {
    let (cohort, _) = confounded(2_000, |x, t| 0.5 + 0.25 * x[0] - 0.1 * t);
    let model = Auto::new().fit(&cohort, &Context::default()).unwrap();
    let predicted = model.predict(cohort.covariates()).unwrap();
    let mean = cohort.mean(&predicted);
    assert!(
        cohort.mean(&predicted.iter().map(|b| (b - mean).powi(2)).collect::<Vec<_>>()).sqrt()
            < 0.025
    );
    approx::assert_relative_eq!(
        model.candidates().iter().map(|candidate| candidate.weight).sum::<f64>(),
        1.,
        epsilon = 1e-12
    );
}

#[test]
fn a_candidate_of_ones_own_is_weighed_by_how_well_it_does() {
    let (cohort, _) = confounded(3_000, |x, t| 0.5 + (0.5 - t) * 0.6 * x[1]);
    let line = |column| hte_data::Select::new([column]).then(Regression::new());
    let scale = hte_metrics::Scale::Absolute;
    let auto = Auto::new().candidate("right", scale, 1., line("x2"));
    let model = auto.candidate("wrong", scale, 1., line("x3")).fit(&cohort, &Context::default());
    let model = model.unwrap();
    let weight = |name| model.candidates().iter().find(|own| own.name == name).unwrap().weight;
    assert!(weight("right") > 0.4 && weight("wrong") < 0.01);
}
