use std::sync::{Arc, Mutex};

use hte_core::{Categorical, Cohort, Context, Frame, Learner, Mean, PatientRows, Result, Seed};
use hte_models::{Regression, RegressionModel, Strategy, TREATED};
use hte_resample::Split;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::*;
use crate::OutcomeLearner::{Ensemble, Knn, Lasso, Logistic, Svm};
use crate::catalogue::tests::clinic;
use crate::{ModelFile, loader};

fn sites(cohort: &Cohort, count: usize) -> Cohort {
    cohort
        .with_groups(Categorical::new(
            (0..cohort.len()).map(|row| ["A", "B", "C", "D"][row / 7 % count]),
        ))
        .unwrap()
}

fn plain() -> RiskStudy {
    RiskStudy::new().learner(Logistic).imputation(Imputation::Mean)
}

fn run(study: RiskStudy, cohort: &Cohort) -> Findings<RiskResult> {
    study.run(cohort, &Context::new(Seed(1))).unwrap()
}

fn c_statistic(findings: &Findings<RiskResult>) -> f64 {
    findings.result.overview.metrics["c_statistic"].value().unwrap()
}

#[test]
fn the_papers_design_judges_six_learners_in_three_cohorts() {
    let cohort = sites(&clinic(600, 1), 3);
    let findings = run(RiskStudy::new().published(true).internal(0.5).external(["c"]), &cohort);
    let result = &findings.result;
    let names: Vec<&str> = result.cohorts.iter().map(|cohort| &cohort.name[..]).collect();
    assert_eq!(names, ["training", "internal", "external C"]);
    assert_eq!(result.cohorts.iter().map(|cohort| cohort.rows).sum::<usize>(), 600);
    let learners: Vec<&str> = result.choices.iter().map(|choice| &choice.learner[..]).collect();
    assert_eq!(learners, ["logistic", "boosting", "network", "svm", "knn", "ensemble"]);
    assert!(
        (result.choices.iter().filter_map(|choice| choice.vote).sum::<f64>() - 1.).abs() < 1e-9
    );
    assert!(c_statistic(&findings) > 0.75);
    assert_eq!(result.importance[5].columns[0].column, "crp");
    assert!(result.dependence[0].points[9].mean > result.dependence[0].points[0].mean + 0.4);
    assert_eq!(result.imputed[0].name, "crp");

    // The saved chain gives the validated predictions again, in rows with gaps too.
    let file =
        ModelFile::new(findings.model.as_ref().unwrap(), &cohort, PatientRows::Omit).unwrap();
    let text = file.to_json().unwrap();
    let validated = cohort.covariates().subset(&findings.predictions.rows);
    let again =
        ModelFile::from_json(&text).unwrap().predict(&validated, &loader(), &Context::default());
    assert_eq!(again.unwrap(), *findings.predictions.columns.numbers("risk").unwrap());
    let written = text + &serde_json::to_string(result).unwrap();
    let noise = cohort.covariates().numbers("noise").unwrap();
    assert!(noise.iter().filter(|value| written.contains(&value.to_string())).count() < 30);
}

#[test]
fn shuffled_outcomes_score_a_half() {
    let cohort = clinic(300, 2);
    let mut y = cohort.y().to_vec();
    y.shuffle(&mut Seed(3).rng());
    let shuffled = cohort.with_outcome(cohort.outcome().clone(), y).unwrap();
    let study = RiskStudy::new().split(Split::KFold(3)).tuning(Split::KFold(3)).selection(false);
    for learner in &run(study, &shuffled).result.headline().learners {
        let c = learner.performance.c_statistic.value().unwrap();
        assert!((c - 0.5).abs() < 0.1, "{}: {c}", learner.learner);
    }
}

#[test]
fn two_thousand_columns_of_noise_score_a_half() {
    let mut rng = Seed(4).rng();
    let noise: Vec<_> = (0..2000)
        .map(|j| (format!("x{j}"), (0..200).map(|_| rng.random()).collect::<Vec<f64>>()))
        .collect();
    let cohort =
        Cohort::adverse(Frame::new(noise).unwrap(), (0..200).map(|i| f64::from(i % 2))).unwrap();
    // This penalty lets some twenty columns in, which then fit the training rows very well.
    let study = RiskStudy::new().split(Split::KFold(4)).tuning(Split::KFold(3)).lambda(0.08);
    let findings = run(study, &cohort);
    assert!(findings.result.cohorts[0].own().c_statistic.value().unwrap() > 0.8);
    assert!((c_statistic(&findings) - 0.5).abs() < 0.12, "{}", c_statistic(&findings));
}

#[test]
fn validation_rows_do_not_reach_the_model() {
    let cohort = sites(&clinic(300, 5), 2);
    let aside = |row: usize| cohort.groups().unwrap().label(row) == Some("B");
    let y = (0..300).map(|row| if aside(row) { 1. - cohort.y()[row] } else { cohort.y()[row] });
    let crp = cohort.covariates().numbers("crp").unwrap();
    let crp: Vec<f64> =
        (0..300).map(|row| if aside(row) { crp[row] + 50. } else { crp[row] }).collect();
    let changed = cohort.with_outcome(cohort.outcome().clone(), y.collect()).unwrap();
    let changed =
        changed.with_covariates(cohort.covariates().clone().with("crp", crp).unwrap()).unwrap();
    let [first, second] = [&cohort, &changed].map(|own| {
        let model = run(RiskStudy::new().external(["B"]).tuning(Split::KFold(3)), own).model;
        model.unwrap().predict(cohort.covariates()).unwrap()
    });
    assert_eq!(first, second);
}

#[test]
fn groups_are_left_out_in_turn_and_the_paper_finds_a_fifth_missing_too_much() {
    let findings = run(plain().published(true), &sites(&clinic(400, 6), 4));
    assert_eq!(findings.result.methods.validation, Some(Split::LeaveOneGroupOut));
    assert_eq!(findings.result.methods.tuning, Split::GroupedKFold(10));
    assert_eq!(findings.result.excluded, ["rare"]);
    let columns = &findings.predictions.columns;
    assert_eq!(columns.labels("fold").unwrap(), columns.labels("group").unwrap());
    assert_eq!(findings.predictions.rows, (0..400).collect::<Vec<_>>());
}

#[test]
fn modelling_treatment_outputs_the_untreated_risk() {
    // Treatment prevents every other event, and the sicker are likelier to get it.
    let (untreated, mut rng) = (clinic(3000, 7), Seed(8).rng());
    let treated: Vec<bool> =
        (0..3000).map(|row| rng.random_bool(if row % 3 == 0 { 0.8 } else { 0.4 })).collect();
    let y = (0..3000).map(|row| if treated[row] && rng.random() { 0. } else { untreated.y()[row] });
    let cohort = untreated.with_outcome(untreated.outcome().clone(), y.collect()).unwrap();
    let cohort = cohort.observational(treated).unwrap();
    let level = |findings: &Findings<RiskResult>, name| {
        cohort.mean(&findings.predictions.columns.numbers(name).unwrap())
    };
    let (truth, observed) = (cohort.mean(untreated.y()), cohort.mean(cohort.y()));
    let quick = || plain().split(Split::KFold(2));
    let modelled = run(quick(), &cohort);
    assert!((level(&modelled, "risk") - truth).abs() < 0.04);
    assert!((level(&modelled, "risk_as_treated") - observed).abs() < 0.01);
    assert!(modelled.result.overview.metrics["calibration_intercept"].covers(0.).unwrap());
    assert!(!modelled.model.unwrap().columns().contains(&TREATED.into()));
    let alone = run(quick().strategy(Strategy::Untreated), &cohort);
    assert!((level(&alone, "risk") - truth).abs() < 0.04);
    assert_eq!(alone.result.headline().rows, cohort.arm(false).unwrap().len());
    for strategy in [Strategy::Ignore, Strategy::Weight] {
        assert!(level(&run(quick().strategy(strategy), &cohort), "risk") < truth - 0.08);
    }
    let strict = run(quick().lambda(10.), &cohort);
    assert_eq!(strict.result.selection.unwrap().columns, [TREATED]);
}

/// Regression that records how many rows it was given.
struct Counting(Arc<Mutex<Vec<usize>>>);

impl Learner for Counting {
    type Output = Mean;
    type Model = RegressionModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<RegressionModel> {
        self.0.lock().unwrap().push(cohort.len());
        Regression::new().fit(cohort, cx)
    }
}

#[test]
fn a_users_learner_stands_alone_or_votes() {
    let (cohort, sizes) = (clinic(200, 9), Arc::new(Mutex::new(vec![])));
    let own = Entrant::own("mine", Counting(sizes.clone()));
    let alone = run(plain().learner(own.clone()).compare([Lasso]).internal(0.25), &cohort);
    assert_eq!(*sizes.lock().unwrap(), [150]);
    assert_eq!(c_statistic(&alone), c_statistic(&run(plain().internal(0.25), &cohort)));
    let voting = || {
        plain().learner(Ensemble).voters([own.clone(), Svm.into()]).compare([Knn]).internal(0.25)
    };
    let given = run(voting().vote(Vote::Given(vec![1., 0.])), &cohort);
    assert_eq!(c_statistic(&given), c_statistic(&alone));
    assert!(
        (c_statistic(&run(voting().vote(Vote::Stacked), &cohort)) - c_statistic(&alone)).abs()
            < 0.05
    );
}

#[test]
fn a_continuous_outcome_has_no_svm_and_a_level_new_to_a_site_is_a_gap() {
    let cohort = sites(&clinic(200, 10), 2);
    let y: Vec<f64> =
        cohort.covariates().numbers("noise").unwrap().iter().map(|x| 5. + 9. * x).collect();
    let class =
        Categorical::new((0..200).map(|row| if row == 7 { "new" } else { ["a", "b"][row % 2] }));
    let cohort =
        Cohort::desirable(cohort.covariates().clone().with("class", class).unwrap(), y).unwrap();
    let study = RiskStudy::new().external(["B"]).impute_by_site(true).selection(false);
    let result = run(study.tuning(Split::KFold(3)), &sites(&cohort, 2)).result;
    assert!(result.choices.iter().all(|choice| choice.learner != "svm"));
    assert!(result.overview.metrics["r_squared"].value().unwrap() > 0.99);
}

#[test]
fn the_threads_do_not_change_the_result() {
    let study = RiskStudy::new().internal(0.3).tuning(Split::KFold(3));
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        serde_json::to_string(&pool.install(|| run(study.clone(), &clinic(150, 11)).result))
            .unwrap()
    });
    assert_eq!(one, three);
}

#[test]
fn impossible_settings_are_named() {
    let cohort = sites(&clinic(60, 12), 2);
    let twins =
        cohort.with_patients((0..60).map(|row| f64::from(row % 30)).collect::<Vec<_>>()).unwrap();
    let cases = [
        (plain().external(["Z"]), &cohort, "no group \"Z\""),
        (plain().external(["A", "B"]), &cohort, "none is left"),
        (plain().external(["A"]), &twins, "also in an external cohort"),
        (plain().internal(1.), &cohort, "held-out share"),
        (plain().strategy(Strategy::Weight), &cohort, "with a treatment"),
        (plain().keep(["crpp"]), &cohort, "did you mean \"crp\""),
        (plain().vote(Vote::Stacked), &cohort, "needs the ensemble"),
        (RiskStudy::new().voters([Ensemble]), &cohort, "distinct learners"),
        (RiskStudy::new().vote(Vote::Given(vec![1.])), &cohort, "one for each member"),
    ];
    for (study, cohort, words) in cases {
        let error = study.run(cohort, &Context::default()).err().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn an_external_cohort_of_under_five_patients_is_refused() {
    let site = |row: usize| if row < 4 { "tiny" } else { "large" };
    let cohort = clinic(200, 1).with_groups(Categorical::new((0..200).map(site))).unwrap();
    let error = plain().external(["tiny"]).run(&cohort, &Context::default()).err().unwrap();
    assert!(error.to_string().contains("under 5 patients"), "{error}");
}
