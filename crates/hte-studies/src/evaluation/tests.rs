use approx::assert_abs_diff_eq;
use hte_core::{Categorical, Seed};
use hte_metrics::{auc_benefit, c_statistic};
use hte_solve::expit;
use rand::RngExt;

use super::*;
use crate::{Adjust, Estimator, Judging};

const ROWS: usize = 1500;

/// Patients of three sites, with their true untreated `risk`, their true `benefit` and `noise`.
fn table(effect: f64, confounding: f64) -> Frame {
    let mut rng = Seed(2).rng();
    let mut patient = |row: usize| {
        let x = rng.random_range(-1.5..1.5);
        let treated = rng.random_bool(expit(confounding * x));
        let [control, treatment] = [expit(x), expit(x - effect * x)];
        let died = rng.random_bool(if treated { treatment } else { control });
        [
            x,
            treated.into(),
            died.into(),
            (row % 3) as f64,
            control,
            control - treatment,
            rng.random(),
        ]
    };
    let values: Vec<f64> = (0..ROWS).flat_map(&mut patient).collect();
    let names = ["x", "arm", "died", "site", "risk", "benefit", "noise"].into_iter().enumerate();
    let column = |at: usize| values.iter().copied().skip(at).step_by(7).collect::<Vec<_>>();
    Frame::new(names.map(|(at, name)| (name, column(at)))).unwrap()
}

fn patients(table: &Frame) -> hte_core::CohortBuilder {
    Cohort::builder(table.clone()).adverse("died", "1").covariates(["x"])
}

fn run(study: EvaluationStudy, cohort: &Cohort, table: &Frame) -> EvaluationResult {
    study.run(cohort, table, &Context::default()).unwrap().result
}

#[test]
fn a_true_benefit_beats_noise_in_every_site_and_overall() {
    let table = table(1.5, 0.);
    let trial = patients(&table).treatment("arm", "1").randomised().group("site").build().unwrap();
    let study = EvaluationStudy::benefit("benefit").compare("noise");
    let result = run(study.judging(Judging::new().modifier("x > 0")), &trial, &table);
    let direct = auc_benefit(&trial, &table.numbers("benefit").unwrap()[..]).unwrap();
    let weighted = Judging::new().adjust(Adjust::new().estimator(Estimator::Weighted));
    let weighted = run(EvaluationStudy::benefit("benefit").judging(weighted), &trial, &table);
    assert_eq!(weighted.overview.metrics["auc_benefit"].value(), direct.value());
    assert_eq!(result.overview.metrics["auc_benefit"].covers(direct.value().unwrap()), Ok(true));
    // None of the 1,999 redraws is as strong as the observed arms.
    assert_eq!(result.overview.metrics["heterogeneity"].p(), Some(1. / 2000.));
    assert!(result.overview.metrics["autoc"].p().unwrap() < 1e-4);
    assert!(result.differences["autoc"].interval().unwrap().0 > 0.);
    assert_eq!(result.score.by_group.pooled["auc_benefit"].studies, 3);
    assert!(result.modifiers[0].ratio.interval().unwrap().1 < 1.);
    assert_eq!(result.baselines.len(), 4);
    assert!(result.profiles.unwrap().profiles[0].separation > 1.5);
}

#[test]
fn confounding_does_not_pass_for_benefit() {
    let table = table(0., 1.);
    let cohort = patients(&table)
        .covariates(["noise"])
        .treatment("arm", "1")
        .observational()
        .build()
        .unwrap();
    let result = run(EvaluationStudy::benefit("x"), &cohort, &table);
    let (metrics, adjustment) = (&result.overview.metrics, result.adjustment.unwrap());
    assert!(adjustment.crude.interval().unwrap().1 < -0.05);
    assert!(metrics["ate"].covers(0.).unwrap() && metrics["auc_benefit"].covers(0.).unwrap());
    let robust = adjustment.effect.benefit.value().unwrap();
    assert_abs_diff_eq!(metrics["ate"].value().unwrap(), robust, epsilon = 1e-9);
}

#[test]
fn held_out_scores_are_ranked_within_their_fold() {
    let table = table(0., 0.);
    let cohort = patients(&table).build().unwrap();
    let (risks, sites) = (table.numbers("risk").unwrap(), table.numbers("site").unwrap());
    let shifted: Vec<f64> =
        risks.iter().zip(sites.iter()).map(|(risk, site)| risk + site).collect();
    let table = table.with("shifted", shifted).unwrap();
    let c = |study| run(study, &cohort, &table).overview.metrics["c_statistic"].value().unwrap();
    let within = c(EvaluationStudy::risk("shifted").folds("site"));
    assert_eq!(within, c(EvaluationStudy::risk("risk").folds("site")));
    assert!(c(EvaluationStudy::risk("shifted")) < within - 0.05);
}

#[test]
fn rows_without_a_score_are_dropped_and_counted() {
    let table = table(0., 0.);
    let mut risks = table.numbers("risk").unwrap().to_vec();
    risks[0] = f64::NAN;
    let table = table.with("risk", risks.clone()).unwrap();
    let cohort = patients(&table).build().unwrap();
    let result = run(EvaluationStudy::risk("risk").true_risk("risk"), &cohort, &table);
    assert_eq!(result.overview.data.dropped[0].rows, [1]);
    assert_eq!(
        result.overview.metrics["c_statistic"],
        c_statistic(&cohort.y()[1..], &risks[1..]).unwrap()
    );
    assert_eq!(result.wrong_decisions[3].overtreated.value(), Ok(0.));
    let short =
        EvaluationStudy::risk("risk").run(&cohort, &table.subset(&[0]), &Context::default());
    assert!(short.err().unwrap().to_string().contains("fewer rows"));
}

#[test]
fn a_true_risk_that_is_no_probability_is_blamed_by_name() {
    let table = table(0., 0.);
    let study = EvaluationStudy::risk("risk").true_risk("site");
    let error = study.run(&patients(&table).build().unwrap(), &table, &Context::default());
    assert!(error.err().unwrap().to_string().starts_with("column \"site\", row 3:"));
}

#[test]
fn a_score_within_one_that_cannot_be_a_benefit_keeps_its_own_unit() {
    let table = table(1.5, 0.);
    let died = table.numbers("died").unwrap();
    let rare: Vec<f64> = (0..ROWS).map(|row| died[row] * f64::from(row % 5 == 0)).collect();
    let small: Vec<f64> = table.numbers("benefit").unwrap().iter().map(|gain| gain / 5.).collect();
    let table = table.with("died", rare).unwrap().with("benefit", small).unwrap();
    let trial = patients(&table).treatment("arm", "1").randomised().group("site").build().unwrap();
    let own_unit = |study| {
        let score = run(study, &trial, &table).score;
        let Performance::Benefit(benefit) = score.performance else { panic!() };
        assert_ne!(benefit.arbitrary_unit, score.by_group.pooled.contains_key("calibration_slope"));
        benefit.arbitrary_unit
    };
    // A tenth die, so treatment cannot save half of the patients.
    assert!(own_unit(EvaluationStudy::benefit("noise")));
    assert!(!own_unit(EvaluationStudy::benefit("benefit")));
    assert!(own_unit(EvaluationStudy::benefit("benefit").ranking_only(true)));
}

#[test]
fn the_outcome_of_a_lone_patient_is_not_shown() {
    let site = Categorical::new((0..ROWS).map(|row| if row == 0 { "lone" } else { "others" }));
    let table = table(0., 0.).with("site", site).unwrap();
    let cohort = patients(&table).group("site").build().unwrap();
    let groups = run(EvaluationStudy::risk("risk"), &cohort, &table).score.by_group.groups;
    assert!(groups[0].events.is_some() && groups[1].events.is_none() && groups[1].group != "lone");
}

#[test]
fn the_interaction_in_a_site_of_four_patients_does_not_tell_their_outcomes() {
    let site = Categorical::new((0..ROWS).map(|row| if row < 4 { "four" } else { "others" }));
    let arm: Vec<f64> = (0..ROWS).map(|row| (row % 2) as f64).collect();
    let score: Vec<f64> = (0..ROWS).map(|row| (row / 2 % 2) as f64 / 10.).collect();
    let table = table(0., 0.).with("site", site).unwrap().with("arm", arm).unwrap();
    let table = table.with("benefit", score).unwrap();
    let trial = patients(&table).treatment("arm", "1").randomised().group("site").build().unwrap();
    let score = run(EvaluationStudy::benefit("benefit"), &trial, &table).score;
    let Performance::Benefit(benefit) = score.performance else { panic!() };
    let [(name, others)] = &benefit.harm_and_benefit.groups[..] else { panic!("one site") };
    assert!(name == "others" && others.interaction.absolute.p().is_some());
}

#[test]
fn a_site_shows_no_benefit_if_an_arm_has_under_five_patients() {
    let table = table(1.5, 0.);
    let arms = table.numbers("arm").unwrap();
    let first = |arm: f64, count| (0..ROWS).filter(|&row| arms[row] == arm).take(count).collect();
    let tiny: [Vec<usize>; 2] = [first(1., 1), first(0., 9)];
    let site = |row: usize| if tiny.concat().contains(&row) { "tiny" } else { "large" };
    let table = table.with("site", Categorical::new((0..ROWS).map(site))).unwrap();
    let trial = patients(&table).treatment("arm", "1").randomised().group("site").build().unwrap();
    let groups = run(EvaluationStudy::benefit("benefit"), &trial, &table).score.by_group.groups;
    assert!(groups[0].metrics.contains_key("ate"));
    assert_eq!((groups[1].patients, groups[1].events, groups[1].metrics.len()), (10, None, 0));
}

#[test]
fn a_wild_score_is_refused_unless_it_is_kept_or_only_ranks() {
    let table = table(1.5, 0.);
    let mut scores = table.numbers("benefit").unwrap().to_vec();
    scores[11] = 999.;
    let table = table.with("benefit", scores).unwrap();
    let builder = patients(&table).treatment("arm", "1").randomised();
    let (trial, study) = (builder.build().unwrap(), EvaluationStudy::benefit("benefit"));
    let error = study.run(&trial, &table, &Context::default()).err().unwrap().to_string();
    assert!(error.contains("row 12") && error.contains("--keep-outliers"), "{error}");
    let kept = run(study.clone(), &builder.keep_outliers(true).build().unwrap(), &table);
    let ranked = run(study.ranking_only(true), &trial, &table);
    assert_eq!(kept.overview.metrics["autoc"], ranked.overview.metrics["autoc"]);
}
