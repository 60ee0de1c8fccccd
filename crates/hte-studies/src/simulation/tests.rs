use approx::assert_abs_diff_eq;
use hte_core::{Benefit, Context, Direction, Seed};
use hte_data::{Generator, PrognosisScenario};
use hte_models::{Regression, Strategy};
use hte_resample::Experiment;

use super::*;

#[test]
fn treating_everybody_regrets_the_harm_done() {
    let gain = |x: &hte_data::Patient, treated| x["x"] * f64::from(treated);
    let trial =
        Generator::new(20_000).normal("x", 0., 1.).mean("y", Direction::Desirable, 1., gain);
    let truth = trial.draw(Seed(1)).unwrap().truth;
    let errors = benefit_errors(&Benefit(vec![1.; 20_000]), &truth).unwrap();
    for (measure, expected) in [("bias", 1.), ("mse", 2.), ("regret", 0.399)] {
        assert_abs_diff_eq!(errors.get(measure).unwrap(), expected, epsilon = expected / 25.);
    }
    assert_eq!(benefit_errors(&truth.benefit, &truth).unwrap().get("regret"), Some(0.));
    assert!(benefit_errors(&Benefit(vec![1.]), &truth).is_err());
}

#[test]
fn only_modelling_treatment_gives_the_untreated_risk() {
    let method = |strategy: Strategy| risk_method(strategy.around(Regression::new()));
    let run = Experiment::new(Generator::draw_with_test)
        .scenario("trial", PrognosisScenario::all()[0].generator().test_rows(500))
        .method("ignore", method(Strategy::Ignore))
        .method("model", method(Strategy::Model))
        .replicates(100)
        .run(&Context::new(Seed(1)))
        .unwrap();
    let bias = |method| run.mean("trial", method, "bias").unwrap().value().unwrap();
    assert!(bias("model").abs() < 0.005 && bias("ignore") < -0.02);
}
