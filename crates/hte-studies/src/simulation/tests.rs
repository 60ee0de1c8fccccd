use approx::assert_abs_diff_eq;
use hte_core::{Benefit, Context, Direction, Seed};
use hte_data::{Generator, PrognosisScenario};
use hte_metrics::{Evaluation, Scale, c_statistic};
use hte_models::{Regression, Strategy};
use hte_resample::{Experiment, Measures};

use super::apparent::{CURVE, with_accuracy, with_curve};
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

#[test]
fn the_quick_measures_equal_the_general_metrics() {
    let simulated = PrognosisScenario::all()[2].generator().draw(Seed(1)).unwrap();
    let (cohort, truth) = (&simulated.cohort, &simulated.truth);
    let tied: Vec<f64> = truth.treated.iter().map(|risk| (risk * 7.).round() / 7.).collect();
    for risks in [&tied[..], &truth.treated] {
        let measures = with_curve(Measures::new(), risks, &truth.control);
        let measures = with_accuracy(measures, cohort.y(), risks, 0.1);
        let c = c_statistic(cohort, risks).unwrap().value().unwrap();
        assert_abs_diff_eq!(measures.get("c_statistic").unwrap(), c, epsilon = 1e-12);
        let evaluation = Evaluation::risk(cohort, risks).unwrap();
        for (threshold, names) in CURVE.iter() {
            let wrong =
                evaluation.wrong_decisions(&truth.control, &[*threshold]).unwrap().remove(0);
            for (name, share) in names.iter().zip([wrong.overtreated, wrong.undertreated]) {
                assert_abs_diff_eq!(
                    measures.get(name).unwrap(),
                    share.value().unwrap(),
                    epsilon = 1e-12
                );
            }
        }
    }
}

#[test]
fn the_prognosis_simulation_finds_what_its_paper_did() {
    let study = PrognosisSimulation { replicates: 20, ..Default::default() };
    let result = study.run(&Context::new(Seed(1))).unwrap();
    assert_eq!((result.table.len(), result.curves.len(), result.failures.len()), (540, 18, 0));
    let mean = |scenario, method, measure| {
        result.mean(scenario, method, measure).unwrap().value().unwrap()
    };
    assert!(mean(1, "SIT2", "false_negative") > 2. * mean(1, "MT2", "false_negative"));
    assert!(mean(1, "AUT2", "se_x1") > mean(1, "MT2", "se_x1"));
    assert!(mean(6, "AUT2", "observed_over_expected") > 1.3);
    assert_abs_diff_eq!(mean(6, "MT1", "observed_over_expected"), 1., epsilon = 1e-6);
    assert_eq!(mean(6, "true", "false_positive"), 0.);
    let at_ten = &result.curves[0].points[3];
    assert_eq!(
        (at_ten.threshold, Some(&at_ten.overtreated)),
        (0.1, result.mean(1, "SIT1", "false_positive"))
    );
}

#[test]
fn the_sample_size_is_near_that_of_the_test_of_one_interaction() {
    // That test needs 4 × (1.96 + 0.84)² / 0.4² = 196 patients. Trying other forms costs a little.
    let trial = PlannedTrial { modification: 0.4, covariates: 1, ..Default::default() };
    let study = PowerStudy::new().modifier(PlannedTrial::MODIFIER).replicates(100);
    let result = study.run(&trial.generator().unwrap(), &Context::new(Seed(1))).unwrap();
    let (fewest, most) =
        (result.patients.value().unwrap(), result.patients_to_name.unwrap().value().unwrap());
    assert!(170. < fewest && fewest <= most && most < 340., "{fewest} {most}");
    assert!(result.curve.len() <= 4, "the search stops");
}

#[test]
fn without_a_modifier_no_size_is_enough_and_bad_plans_are_refused() {
    let (null, cx) =
        (PlannedTrial { effect: 0.5, covariates: 2, ..Default::default() }, Context::default());
    let run = |study: PowerStudy| study.sizes([100]).run(&null.generator().unwrap(), &cx);
    let result = run(PowerStudy::new().replicates(100)).unwrap();
    assert!(result.curve[0].power.interval().unwrap().0 < 0.05);
    assert_eq!(result.patients.to_string(), "undefined: 100 patients are not enough");
    let new = PowerStudy::new;
    for study in [
        new().power(1.),
        new().level(0.),
        new().modifier("age"),
        new().scale(Scale::Relative),
        new().replicates(0),
    ] {
        assert!(run(study).is_err());
    }
    assert!(PlannedTrial { risk: Some(1.), ..null }.generator().is_err());
    assert!(new().run(&Generator::steroid_response(), &cx).is_err());
}
