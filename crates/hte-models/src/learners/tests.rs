use approx::assert_abs_diff_eq;
use hte_core::{
    AnyLearner, Categorical, Cohort, Context, Frame, Learner, Mean, Model, PatientRows, Saved, Seed,
};
use hte_resample::Split;
use hte_solve::expit;
use rand::RngExt;

use crate::*;

/// Four uniform columns on (−2, 2), and the event drawn at the risk that `log_odds` gives.
pub(crate) fn draw(rows: usize, seed: u64, log_odds: impl Fn(&[f64]) -> f64) -> (Cohort, Vec<f64>) {
    let mut rng = Seed(seed).rng();
    let x = ndarray::Array2::from_shape_fn((rows, 4), |_| rng.random_range(-2. ..2.));
    let risks: Vec<f64> = x.rows().into_iter().map(|row| expit(log_odds(&row.to_vec()))).collect();
    let y: Vec<f64> = risks.iter().map(|&risk| rng.random_bool(risk).into()).collect();
    (Cohort::adverse(Frame::from_array(x.view()).unwrap(), y).unwrap(), risks)
}

/// The mean absolute error of the risk on new patients.
pub(crate) fn error(learner: impl Learner<Output = Mean>, log_odds: fn(&[f64]) -> f64) -> f64 {
    let ((training, _), (test, truth)) = (draw(1500, 1, log_odds), draw(500, 2, log_odds));
    let model = learner.fit(&training, &Context::default()).unwrap();
    let risks = model.predict(test.covariates()).unwrap();
    risks.iter().zip(truth).map(|(risk, truth)| (risk - truth).abs()).sum::<f64>() / 500.
}

fn every() -> Vec<AnyLearner<Mean>> {
    let members = || vec![Regression::new().boxed(), Knn::new().boxed()];
    vec![
        Svm::new().boxed(),
        Knn::new().boxed(),
        Network::new().boxed(),
        Voting::chosen(members(), Split::KFold(5)).boxed(),
        Stacking::new(members(), Regression::new(), Split::KFold(5)).boxed(),
        LassoSelection::new().then(Network::new()).boxed(),
    ]
}

#[test]
fn the_svm_is_calibrated_despite_its_class_weights() {
    assert!(error(Svm::new(), |x| -2.5 + x[0] - 0.5 * x[1]) < 0.02);
    assert!(error(Svm::new().event_weight(3.), |x| -2.5 + x[0] - 0.5 * x[1]) < 0.02);
}

#[test]
fn the_network_and_neighbours_learn_what_regression_cannot() {
    let crossed: fn(&[f64]) -> f64 = |x| 1.5 * x[0] * x[1];
    assert!(error(Regression::new(), crossed) > 0.2);
    assert!(error(Network::new().decay(0.1), crossed) < 0.07);
    assert!(error(Knn::new(), crossed) < 0.12);
}

#[test]
fn tied_neighbours_share_the_last_place() {
    let cohort =
        Cohort::adverse(Frame::new([("x", vec![0., 1., 3., 9.])]).unwrap(), [8., 1., 4., 0.]);
    let model = Knn::new().k(2).fit(&cohort.unwrap(), &Context::default()).unwrap();
    let predicted = model.predict(&Frame::new([("x", vec![1.5, 8., 1.5])]).unwrap()).unwrap();
    assert_eq!(*predicted, [3.5, 2., 3.5]);
}

#[test]
fn weights_of_one_and_nine_give_nine_tenths() {
    let cohort = Cohort::adverse(Frame::empty(400), (0..400).map(|i| f64::from(i % 2))).unwrap();
    let cohort = cohort.with_weights((0..400).map(|i| [1., 9.][i % 2])).unwrap();
    for learner in every() {
        let model = learner.fit(&cohort, &Context::default()).unwrap();
        assert_abs_diff_eq!(model.predict(&Frame::empty(1)).unwrap()[0], 0.9, epsilon = 0.005);
    }
}

#[test]
fn a_continuous_outcome_is_predicted_in_its_unit() {
    let x = draw(600, 3, |_| 0.).0.covariates().clone();
    let y: Vec<f64> = x.numbers("x1").unwrap().iter().map(|x| 300. + 50. * x).collect();
    let cohort = Cohort::desirable(x, y).unwrap();
    let mut fitted = every().into_iter().map(|learner| learner.fit(&cohort, &Context::default()));
    assert!(fitted.next().unwrap().err().unwrap().to_string().contains("binary outcome"));
    for model in fitted {
        let predicted = model.unwrap().predict(cohort.covariates()).unwrap();
        let errors: Vec<f64> =
            predicted.iter().zip(cohort.y()).map(|(a, b)| (a - b).abs()).collect();
        assert!(cohort.mean(&errors) < 12., "{}", cohort.mean(&errors));
    }
}

#[test]
fn one_outcome_or_few_patients_still_give_a_risk() {
    let cohort = draw(30, 4, |_| -40.).0;
    for cohort in [cohort, draw(4, 5, |x| x[0]).0] {
        for learner in every() {
            let model = learner.fit(&cohort, &Context::default()).unwrap();
            let risks = model.predict(cohort.covariates()).unwrap();
            assert!(risks.iter().all(|risk| (0. ..=1.).contains(risk)), "{risks:?}");
        }
    }
}

#[test]
fn saved_models_predict_the_same_bits() {
    let cohort = draw(120, 6, |x| 2. * x[0]).0.randomised((0..120).map(|i| i % 2 == 0)).unwrap();
    for learner in every() {
        let model = Strategy::Model.around(learner).fit(&cohort, &Context::default()).unwrap();
        let loaded = loader().load::<Mean>(&model.save(PatientRows::Keep).unwrap()).unwrap();
        assert_eq!(loaded.predict(cohort.covariates()), model.predict(cohort.covariates()));
    }
}

#[test]
fn neighbours_are_saved_only_on_request() {
    let model = Knn::new().fit(&draw(20, 7, |_| 0.).0, &Context::default()).unwrap();
    assert!(model.save(PatientRows::Omit).unwrap_err().to_string().contains("PatientRows::Keep"));
}

#[test]
fn damaged_models_and_bad_settings_are_errors() {
    let voting = Saved::new("voting", &[0.5, 0.5]).unwrap();
    let stacking = Saved::new("stacking", &"logistic").unwrap();
    for saved in [voting, stacking, Saved::new("knn", &0).unwrap()] {
        assert!(loader().load::<Mean>(&saved).err().unwrap().to_string().contains("damaged"));
    }
    let bad = [
        Svm::new().cost(0.).boxed(),
        Svm::new().event_weight(f64::NAN).boxed(),
        Knn::new().k(0).boxed(),
        Network::new().units(0).boxed(),
        Network::new().networks(0).boxed(),
        Network::new().decay(-1.).boxed(),
        Voting::weighted(vec![Knn::new().boxed()], [-1.]).boxed(),
        Voting::weighted(vec![Knn::new().boxed()], [1., 1.]).boxed(),
    ];
    for learner in bad {
        let error = learner.fit(&draw(20, 8, |_| 0.).0, &Context::default()).err().unwrap();
        assert!(error.to_string().contains("must be"), "{error}");
    }
}

#[test]
fn selection_keeps_what_matters_what_is_asked_for_and_the_treatment() {
    let cohort = draw(800, 9, |x| 2. * x[0]).0;
    let class = cohort.y().iter().enumerate().map(|(i, y)| ["a", "b", "c"][*y as usize * (i % 3)]);
    let covariates = cohort.covariates().clone().with("class", Categorical::new(class)).unwrap();
    let covariates = covariates.with("site", Categorical::new((0..800).map(|i| ["p", "q"][i % 2])));
    let cohort = cohort.with_covariates(covariates.unwrap()).unwrap();
    let cohort = cohort.randomised((0..800).map(|i| i % 4 < 2)).unwrap();
    let selection = LassoSelection::new().lambda(0.06).keep(["Site"]);
    let learner = Strategy::Model.around(selection.then(hte_data::Encode).then(Regression::new()));
    let model = learner.fit(&cohort, &Context::default()).unwrap();
    let chosen = model.inner.model.0.0.selection();
    assert_eq!(chosen.columns, ["x1", "class", "site", TREATED]);
    assert!(chosen.weights.iter().any(|(term, _)| term == "site = q"));
    assert_eq!(model.columns(), ["x1", "class", "site"]);
}

#[test]
fn strategies_give_the_rates_of_a_confounded_table() {
    // Patients, treated, severe and events. The mild are treated one in five, the severe four in five.
    let cells = [(80, 0., 0., 16), (20, 1., 0., 2), (20, 0., 1., 12), (80, 1., 1., 32)];
    let rows =
        || cells.iter().flat_map(|&(n, t, x, events)| (0..n).map(move |i| (t, x, i < events)));
    let severe = Frame::new([("severe", rows().map(|row| row.1).collect::<Vec<_>>())]).unwrap();
    let cohort = Cohort::adverse(severe, rows().map(|row| f64::from(row.2))).unwrap();
    let cohort = cohort.observational(rows().map(|row| row.0 == 1.)).unwrap();
    let both = Frame::new([("severe", vec![0., 1.])]).unwrap();
    let expected = [[0.18, 0.44], [0.2, 0.6], [0.15, 0.5], [0.2, 0.6]];
    for (strategy, expected) in Strategy::ALL.into_iter().zip(expected) {
        let model = strategy.around(Regression::new()).fit(&cohort, &Context::default()).unwrap();
        assert_abs_diff_eq!(model.predict(&both).unwrap()[..], expected[..], epsilon = 1e-6);
        assert_eq!(strategy.to_string().parse(), Ok(strategy));
        if strategy == Strategy::Model {
            assert_abs_diff_eq!(
                model.predict_as_treated(&cohort).unwrap()[199],
                0.4,
                epsilon = 1e-6
            );
            assert_eq!(model.linear().unwrap().columns(), ["severe"]);
        }
    }
}

#[test]
fn neighbours_come_from_a_sample_of_a_large_cohort() {
    let x: Vec<f64> = (0..60_000).map(f64::from).collect();
    let cohort = Cohort::adverse(Frame::new([("x", x.clone())]).unwrap(), x).unwrap();
    let cx = Context::default();
    let model = Knn::new().fit(&cohort, &cx).unwrap();
    let means = model.predict(&cohort.covariates().subset(&[1000, 59_000])).unwrap();
    assert_abs_diff_eq!(means[..], [1000., 59_000.][..], epsilon = 20.);
    assert!(cx.notes()[0].text.contains("sample of 50000 rows"));
}
