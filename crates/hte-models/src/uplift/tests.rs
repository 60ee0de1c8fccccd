use approx::assert_abs_diff_eq;
use hte_core::{Benefit, Categorical, Cohort, Context, Frame, Learner, Model, PatientRows};
use hte_data::{Encode, MeanImputer};

use super::*;
use crate::Regression;

/// Three in four of the sick are treated, and one in four of the others. The outcome is 10 if sick
/// and 0 if not, and treatment lowers it by 1.
fn confounded() -> Cohort {
    let (sick, treated) = (|row| row < 2000, |row| (row % 4 == 0) != (row < 2000));
    let y = (0..4000).map(|row| 10. * f64::from(sick(row)) - f64::from(treated(row)));
    let cohort = Cohort::adverse(Frame::empty(4000), y).unwrap();
    let cohort = cohort.observational((0..4000).map(treated)).unwrap();
    cohort.with_propensity((0..4000).map(|row| if sick(row) { 0.75 } else { 0.25 })).unwrap()
}

fn benefit(learner: impl Learner<Output = Benefit>) -> f64 {
    learner.fit(&confounded(), &Context::default()).unwrap().predict(&Frame::empty(1)).unwrap()[0]
}

#[test]
fn balancing_removes_confounding_and_twice_is_as_once() {
    let two = || TwoModel(Regression::new());
    assert_abs_diff_eq!(benefit(two()), -4., epsilon = 1e-6);
    assert_abs_diff_eq!(benefit(Balanced::weighted(two())), 1., epsilon = 1e-6);
    assert_abs_diff_eq!(benefit(Balanced::weighted(Balanced::weighted(two()))), 1., epsilon = 1e-6);
    assert_abs_diff_eq!(benefit(Balanced::sampled(two())), 1., epsilon = 0.35);
}

#[test]
fn each_type_is_found_and_a_saved_model_predicts_the_same() {
    // By kind, the arms in which nine in ten die. The last patient's kind occurs in one arm only.
    let kinds = ["sure", "persuadable", "disturbed", "lost"];
    let dies = |row: usize| {
        [[false, false], [true, false], [false, true], [true, true]][row / 40 % 4][row % 2]
    };
    let labels = Categorical::new((0..161).map(|row| kinds.get(row / 40).unwrap_or(&"rare")));
    let frame = Frame::new([("kind", labels)]).unwrap();
    let y = (0..161).map(|row| f64::from(dies(row) != (row % 20 < 2)));
    let trial =
        Cohort::adverse(frame.clone(), y).unwrap().randomised((0..161).map(|row| row % 2 == 1));
    let learner = TwoModel(MeanImputer::new().then(Encode).then(Regression::new()));
    let trial = trial.unwrap();
    let model = learner.fit(&trial, &Context::default()).unwrap();
    let means = model.means(&frame.subset(&[0, 40, 80, 120])).unwrap();
    assert_eq!(ResponseType::of(&means, trial.outcome()).unwrap(), ResponseType::ALL);
    let predicted = model.predict(&frame).unwrap();
    assert!(predicted[40] > 0.7 && predicted[80] < -0.7);

    let saved = model.save(PatientRows::Omit).unwrap();
    assert_eq!(crate::loader().load::<Benefit>(&saved).unwrap().predict(&frame), Ok(predicted));
    assert!(crate::loader().load::<Benefit>(&saved.with_parts(vec![])).is_err());
    assert!(model.predict(&Frame::new([("kind", Categorical::new(["new"]))]).unwrap()).is_err());
}
