use approx::assert_abs_diff_eq;
use hte_core::{Design, Direction, Seed};
use hte_solve::Moments;

use super::*;
use crate::write::as_csv;

fn large(generator: Generator) -> Simulated {
    generator.rows(40_000).draw(Seed(1)).unwrap()
}

fn rate(simulated: &Simulated) -> f64 {
    simulated.cohort.mean(simulated.cohort.y())
}

#[test]
fn the_pneumonia_trials_have_their_sizes_gaps_and_modifier() {
    let trials = PneumoniaTrials::default().generator().draw(Seed(1)).unwrap().cohort;
    assert_eq!(trials.groups().unwrap().counts(), [46, 213, 304, 785, 120, 401]);
    assert_eq!(trials.covariates().names().len(), 23);
    assert!(trials.covariates().numbers("spo2").unwrap()[..46].iter().all(|x| x.is_nan()));
    assert!((60..130).contains(&trials.covariates().column("age").unwrap().gaps()));

    let complete = large(PneumoniaTrials { gaps: 0., ..Default::default() }.generator());
    let crp = complete.cohort.covariates().complete("crp").unwrap();
    let Moments { mean, sd } = Moments::of(&crp, None).unwrap();
    // The moments of a normal of mean 204.1 and standard deviation 133 that is censored at 5.
    assert!((mean - 208.).abs() < 2. && (sd - 125.3).abs() < 2.);
    let creatinine = complete.cohort.covariates().complete("creat").unwrap();
    let Moments { mean, sd } = Moments::of(&creatinine, None).unwrap();
    assert!((mean - 106.1).abs() < 2. && (sd - 65.1).abs() < 2.);
    assert_abs_diff_eq!(rate(&complete), 0.047, epsilon = 0.015);
    for name in complete.cohort.covariates().names()[..13].iter() {
        let most = if name == "spo2" { 100. } else { f64::MAX };
        let values = complete.cohort.covariates().complete(name).unwrap();
        assert!(values.iter().all(|&value| value > 0. && value <= most), "{name}");
    }
    let break_even = 204.1 - 133. * 0.25 / 0.6;
    assert!(crp.iter().zip(&*complete.truth.benefit).all(|(&x, &b)| (x > break_even) == (b > 0.)));
}

#[test]
fn every_prognosis_scenario_has_half_treated_and_a_tenth_with_the_outcome() {
    for scenario in PrognosisScenario::all() {
        let simulated = large(scenario.generator());
        assert_abs_diff_eq!(rate(&simulated), 0.1, epsilon = 0.005);
        assert_abs_diff_eq!(
            simulated.cohort.mean(&simulated.truth.propensity),
            0.5,
            epsilon = 0.005
        );
        assert_eq!(simulated.cohort.propensity().is_err(), scenario.confounded);
    }
}

#[test]
fn the_other_shapes_have_their_rates_and_designs() {
    let surgery = large(Generator::cystectomy());
    assert_abs_diff_eq!(rate(&surgery), 0.22, epsilon = 0.03);
    assert_eq!(surgery.cohort.design(), Some(Design::Observational));
    let [fluid, pressor] =
        ["fluid", "norepinephrine"].map(|dose| surgery.recorded.complete(dose).unwrap());
    let below: Vec<bool> =
        fluid.iter().zip(&*pressor).map(|(f, &p)| p < -0.04 + 0.02 * f).collect();
    assert_eq!(below, surgery.cohort.treated().unwrap());

    let treated = large(Generator::steroid_response());
    assert_abs_diff_eq!(rate(&treated), 0.39, epsilon = 0.03);
    assert!(treated.cohort.design().is_none() && treated.truth.average_benefit() > 0.);

    let studies = large(Generator::diagnostic_studies());
    assert_abs_diff_eq!(rate(&studies), 0.12, epsilon = 0.02);
    assert_eq!(studies.truth.average_benefit(), 0.);
}

fn sites() -> Generator {
    Generator::new(60)
        .groups("site", [1, 29, 30])
        .group_effect("level", 1.)
        .normal("x", 0., 1.)
        .mean("pain", Direction::Adverse, 0., |x, treated| x["level"] - x["x"] * f64::from(treated))
}

#[test]
fn the_truth_follows_the_rows_and_the_test_cohort_shares_only_the_groups() {
    let Draw { training, test } = sites().draw_with_test(Seed(3)).unwrap();
    assert_eq!(training.cohort.len(), 59, "the site of one patient has one arm");
    let x = training.cohort.covariates().complete("x").unwrap();
    assert_abs_diff_eq!(training.truth.benefit[..], x[..], epsilon = 1e-12);
    assert_eq!(training.truth.control.last(), test.truth.control.last());
    assert!(test.cohort.covariates().complete("x").unwrap().iter().all(|fresh| !x.contains(fresh)));
    assert_eq!(training.table().unwrap().names(), ["site", "treated", "pain", "x"]);
    let again = sites().draw(Seed(3)).unwrap();
    assert_eq!(as_csv(&again.table().unwrap()), as_csv(&training.table().unwrap()));
}

#[test]
fn mistakes_in_a_generator_are_named() {
    let error = |generator: Generator| generator.draw(Seed(1)).unwrap_err().to_string();
    assert!(error(sites().covariate("y", |x, _| x["levl"])).contains("did you mean \"level\""));
    assert!(error(sites().risk("y", Direction::Adverse, |_, _| 1.5)).contains("between 0 and 1"));
    assert!(error(sites().observational(|x| x[7])).contains("\"7\""));
    assert!(error(sites().binary("x", 0.5)).contains("twice"));
    assert!(error(sites().rows(usize::MAX)).starts_with("rows must be"));
    assert!(error(sites().gaps(f64::NAN)).contains("gaps"));
    assert!(error(Generator::new(10)).contains("a risk or a mean"));
}
