use approx::assert_abs_diff_eq;
use hte_core::{Categorical, Frame, PatientRows, Seed};
use hte_metrics::c_statistic;
use hte_models::Update;
use hte_solve::expit;
use rand::RngExt;

use super::*;
use crate::{Judging, ModelFile, Performance, loader};

const TRUTH: &str = "name: truth\nintercept: -2\n1.5 * crp\n1 * (fever = yes)";
const SIZE: usize = 600;

/// Three studies, a, b and c, in which treatment helps where `crp` is above 0.
fn table() -> Frame {
    let mut rng = Seed(5).rng();
    let rows = 0..3 * SIZE;
    let crp: Vec<f64> = rows.clone().map(|_| rng.random_range(-1.5..1.5)).collect();
    let fever: Vec<bool> = rows.clone().map(|_| rng.random()).collect();
    let arm = |row: usize| (row % 2) as f64;
    let risk = |row: usize| expit(-2. + (1.5 - arm(row)) * crp[row] + f64::from(fever[row]));
    let ill = rows.clone().map(|row| rng.random_bool(risk(row)).into()).collect();
    let numbers = [("ill", ill), ("arm", rows.clone().map(arm).collect()), ("crp", crp)];
    let fever = Categorical::new(fever.iter().map(|&yes| if yes { "yes" } else { "no" }));
    let study = Categorical::new(rows.map(|row| ["a", "b", "c"][row / SIZE]));
    Frame::new(numbers).unwrap().with("fever", fever).unwrap().with("study", study).unwrap()
}

fn cohort(table: Frame) -> Cohort {
    let builder = Cohort::builder(table).adverse("ill", "1").group("study");
    builder.treatment("arm", "1").randomised().build().unwrap()
}

fn with_gaps(missing: impl Fn(usize) -> bool) -> Cohort {
    let crp = table().numbers("crp").unwrap();
    let blank = |(row, &value): (usize, &f64)| if missing(row) { f64::NAN } else { value };
    cohort(table().with("crp", crp.iter().enumerate().map(blank).collect::<Vec<_>>()).unwrap())
}

fn study(texts: &[&str]) -> ValidationStudy {
    ValidationStudy::new(texts.iter().map(|text| FrozenModel::from_text(text).unwrap()))
}

fn run(study: ValidationStudy, cohort: &Cohort) -> Findings<ValidationResult> {
    study.run(cohort, &Context::default()).unwrap()
}

fn statuses(model: &ModelValidation) -> Vec<String> {
    model.datasets.iter().map(|used| used.status.to_string()).collect()
}

fn auc(used: &DatasetUse) -> f64 {
    used.figure("c_statistic").unwrap().value().unwrap()
}

#[test]
fn a_development_set_is_shown_beside_but_counts_nowhere() {
    let (patients, own) = (cohort(table()), format!("{TRUTH}\ndeveloped in: B"));
    let findings = run(study(&[&own, "name: fever\nintercept: -2\n1 * fever = yes"]), &patients);
    let [truth, fever] = &findings.result.models[..] else { panic!() };
    assert_eq!(truth.datasets[1].status, Status::Development);
    let in_b = patients.subset(&(SIZE..2 * SIZE).collect::<Vec<_>>());
    let risks = FrozenModel::from_text(TRUTH).unwrap().model.predict(in_b.covariates()).unwrap();
    assert_eq!(auc(&truth.datasets[1]), c_statistic(&in_b, &risks).unwrap().value().unwrap());

    let lead = (auc(&truth.datasets[0]) - auc(&fever.datasets[0])) / 2.;
    assert_abs_diff_eq!(truth.datasets[0].delta_auc.unwrap(), lead, epsilon = 1e-12);
    assert_eq!((truth.datasets[1].delta_auc, fever.datasets[1].delta_auc), (None, Some(0.)));
    assert!(fever.against_headline["c_statistic"].interval().unwrap().1 < 0.);

    let without_b = patients.drop_where("b", |row| row / SIZE == 1).unwrap();
    assert_eq!(
        findings.result.overview.metrics,
        run(study(&[TRUTH]), &without_b).result.overview.metrics
    );
    assert_eq!(findings.predictions.columns.column("risk").unwrap().gaps(), SIZE);
}

#[test]
fn a_predictor_is_absent_above_33_per_cent_missing_and_imputed_up_to_it() {
    let patients = with_gaps(|row| row % SIZE < [198, 199, SIZE][row / SIZE]);
    let model = run(study(&[TRUTH]), &patients).result.models.remove(0);
    assert_eq!(statuses(&model), ["validated", "crp is 33% missing", "crp is not recorded"]);
    assert_eq!(model.datasets[0].imputed, 198);
    let complete = run(study(&[TRUTH]).gaps(Gaps::CompleteCases), &patients);
    assert_eq!(complete.predictions.rows, (198..SIZE).collect::<Vec<_>>());
}

#[test]
fn gaps_are_filled_from_their_own_dataset_and_without_the_outcome() {
    let patients = with_gaps(|row| row % 11 == 0);
    let risks = |patients: &Cohort| {
        run(study(&[TRUTH]), patients).predictions.columns.numbers("risk").unwrap()[..SIZE].to_vec()
    };
    let alone = patients.subset(&(0..SIZE).collect::<Vec<_>>());
    let flipped = alone.y().iter().map(|y| 1. - y).collect();
    assert_eq!(
        risks(&patients),
        risks(&alone.with_outcome(alone.outcome().clone(), flipped).unwrap())
    );
}

#[test]
fn a_level_that_is_misspelt_or_coded_otherwise_is_never_taken_as_zero() {
    let fever = table().labels("fever").unwrap();
    let code = |row: usize| {
        [["no", "yes"], ["No", "Yes"], ["0", "1"]][row / SIZE][fever.code(row).unwrap()]
    };
    let recoded = cohort(table().with("fever", Categorical::new((0..3 * SIZE).map(code))).unwrap());
    let model = run(study(&[TRUTH]), &recoded).result.models.remove(0);
    let plain = run(study(&[TRUTH]), &cohort(table())).result.models.remove(0);
    assert_eq!(auc(&model.datasets[1]), auc(&plain.datasets[1]));
    assert!(statuses(&model)[2].contains("no level \"yes\""));
    let misspelt =
        study(&[&TRUTH.replace("yes", "yess")]).run(&cohort(table()), &Context::default());
    assert!(misspelt.err().unwrap().to_string().contains("did you mean \"yes\""));
}

#[test]
fn risk_groups_are_closed_below_and_shown_from_five_patients() {
    let x = [vec![-1.; 4], vec![0.; 5], vec![1.; 6]].concat();
    let patients =
        Cohort::adverse(Frame::new([("x", x)]).unwrap(), (0..15).map(|row| f64::from(row % 2)));
    let halves = study(&["intercept: 0\n2 * x"]).risk_cuts([0.5, 0.8]);
    let model = run(halves, &patients.unwrap()).result.models.remove(0);
    let groups: Vec<_> =
        model.datasets[0].risk_groups.iter().map(|g| (g.group, g.patients)).collect();
    assert_eq!(groups, [(2, 5), (3, 6)]);
}

#[test]
fn recalibration_repairs_a_distorted_model_and_can_be_saved() {
    let controls = cohort(table()).arm(false).unwrap();
    let distorted = study(&["intercept: -2\n3 * crp\n2 * (fever = yes)"]);
    let findings = run(distorted.recalibrate(Update::InterceptAndSlope), &controls);
    let both = &findings.result.models[0].recalibrations[1];
    assert_abs_diff_eq!(both.slope, 0.5, epsilon = 0.1);
    assert!(both.brier_change.interval().unwrap().1 < 0.);
    let file = ModelFile::new(&findings.model.unwrap(), &controls, PatientRows::Omit).unwrap();
    let loaded = ModelFile::from_json(&file.to_json().unwrap()).unwrap().load(&loader()).unwrap();
    let again = run(ValidationStudy::new([FrozenModel::new("updated", loaded)]), &controls);
    let metrics = again.result.overview.metrics;
    assert_abs_diff_eq!(metrics["calibration_slope"].value().unwrap(), 1., epsilon = 1e-6);
    assert_abs_diff_eq!(metrics["calibration_intercept"].value().unwrap(), 0., epsilon = 1e-6);
}

#[test]
fn a_frozen_benefit_model_is_judged_in_the_new_trials_only() {
    let model = "predicts: benefit\nform: tian\noutcome: adverse\ndeveloped in: a\n-0.5 * crp";
    let judging = Judging::new().modifier("crp").modifier("fever");
    let result = run(study(&[model]).judging(judging), &cohort(table())).result;
    assert!(result.overview.metrics["auc_benefit"].interval().unwrap().0 > 0.);
    let Performance::Benefit(benefit) = &result.models[0].assessment.as_ref().unwrap().performance
    else {
        panic!()
    };
    assert_eq!(benefit.average.patients, 2 * SIZE);
    assert!(result.modifiers[0].ratio.covers((-1f64).exp()).unwrap());
    assert_eq!(
        (result.modifiers[1].modifier.as_str(), result.modifiers[1].models[0].trials),
        ("fever = yes", 3)
    );
}

#[test]
fn what_cannot_be_validated_is_an_error_that_says_why() {
    let why = |study: ValidationStudy| {
        study.run(&cohort(table()), &Context::default()).err().unwrap().to_string()
    };
    assert!(why(study(&[])).contains("at least 1"));
    assert!(why(study(&[TRUTH, TRUTH])).contains("name of another"));
    assert!(why(study(&["intercept: 0\n1 * crpp"])).contains("did you mean \"crp\""));
    assert!(why(study(&["intercept: 0\noutcome: desirable"])).contains("opposite event"));
    assert!(why(study(&[TRUTH]).risk_cuts([0.3, 0.1])).contains("rising"));
    assert!(why(study(&[TRUTH]).max_missing(f64::NAN)).contains("max_missing"));
    assert!(
        why(study(&[TRUTH]).judging(Judging::new().modifier("fever = hot"))).contains("no level")
    );
}
