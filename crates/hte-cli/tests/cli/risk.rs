//! `hte risk`

use serde_json::Value;

use crate::{Desk, ROWS, trial};

const RISK: &str = "risk trial.csv --out out --adverse died=yes --treatment arm=drug --randomised";

fn result(desk: &Desk) -> Value {
    serde_json::from_str(&desk.read("out/result.json")).unwrap()
}

#[test]
fn the_saved_ensemble_repeats_the_validated_untreated_risks() {
    let desk = Desk::new();
    let summary = desk.run(&format!("{RISK} --internal 0.5 --tuning-folds 3 --keep age")).0;
    assert!(summary.contains("prognosis"), "{summary}");
    let metrics = &result(&desk)["metrics"];
    for name in ["c_statistic", "brier", "calibration_intercept", "calibration_slope"] {
        assert!(metrics[name]["low"].as_f64().unwrap() < metrics[name]["high"].as_f64().unwrap());
    }
    desk.run("predict out/model.json trial.csv --out again.csv");
    let (validated, again) = (desk.table("out/predictions.csv"), desk.table("again.csv"));
    let rows: Vec<usize> =
        validated.numbers("row").unwrap().iter().map(|&row| row as usize - 1).collect();
    assert_eq!(rows.len(), ROWS / 2);
    assert_eq!(again.subset(&rows).numbers("risk"), validated.numbers("risk"));
}

#[test]
fn neighbours_are_saved_only_on_request() {
    let desk = Desk::new();
    let knn = format!("{RISK} --learner knn --strategy ignore --folds 3 --overwrite");
    assert!(desk.run(&knn).0.contains("keep-rows"));
    assert!(!desk.path("out/model.json").exists());
    desk.run(&format!("{knn} --keep-rows"));
    assert!(desk.path("out/model.json").exists());
}

#[test]
fn what_labels_a_responder_is_no_covariate() {
    let with_stay = |(row, line): (usize, &str)| match row {
        0 => format!("{line},stay\n"),
        _ => format!("{line},{}\n", row * 7 % 23),
    };
    let desk = Desk::with(&trial().lines().enumerate().map(with_stay).collect::<String>());
    let labelled = "risk trial.csv --out out --durations stay --death died=yes --learner logistic";
    desk.refuses(&format!("{labelled} --adverse arm=drug"), &["--desirable response"]);
    desk.run(&format!("{labelled} --desirable response --group arm --external drug"));
    assert_eq!(result(&desk)["data"]["covariates"], serde_json::json!(["age", "sex"]));
    assert_eq!(result(&desk)["cohorts"][1]["name"], "external drug");
}

#[test]
fn slips_get_a_hint() {
    let desk = Desk::new();
    desk.refuses(&format!("{RISK} --learner bosting"), &["did you mean \"boosting\""]);
    desk.refuses(&format!("{RISK} --strategy weigth"), &["did you mean \"weight\""]);
    desk.refuses(&format!("{RISK} --internal 0.5 --votes 1,1"), &["one for each member"]);
}

#[test]
fn weighting_without_overlap_can_be_restricted_as_the_error_advises() {
    let men_get_drug = |line: &str| line.replace(",male,placebo", ",male,drug") + "\n";
    let desk = Desk::with(&trial().lines().map(men_get_drug).collect::<String>());
    let weight = RISK.replace("--randomised", "--observational --strategy weight");
    let weight = format!("{weight} --learner logistic --folds 3");
    desk.refuses(&weight, &["no overlap"]);
    let summary = desk.run(&format!("{weight} --restrict-to-overlap")).0;
    assert!(summary.contains("left out for lack of overlap"), "{summary}");
    assert_eq!(desk.table("out/predictions.csv").len(), ROWS);
}
