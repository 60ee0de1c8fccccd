//! `hte evaluate`, `hte validate` and `hte uplift`, from files to files.

use std::fs::{read_to_string, write};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const TRIAL: &str = include_str!("../../../../data/indo_rct.csv");
const ARMS: &str = "--adverse outcome=yes --treatment rx=indomethacin --randomised";
const MODEL: &str = "name: Risk score\nintercept: -2.9\n0.4 * risk\n0.5 * (pep = yes)";

/// A folder with the trial, whole and with a file for each site.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    write(folder.path().join("trial.csv"), TRIAL).unwrap();
    write(folder.path().join("model.txt"), MODEL).unwrap();
    for site in ["UM", "IU"] {
        let lines =
            TRIAL.lines().filter(|line| line.starts_with("site,") || line.starts_with(site));
        write(folder.path().join(format!("{site}.csv")), lines.collect::<Vec<_>>().join("\n"))
            .unwrap();
    }
    folder
}

/// The result in the folder `out`, or the message of a failure.
fn hte(folder: &TempDir, out: &str, arguments: &str) -> Result<Value, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hte"));
    let output = command
        .current_dir(folder)
        .args(arguments.split(' '))
        .args(["--out", out])
        .output()
        .unwrap();
    if !output.status.success() {
        assert!(matches!(output.status.code(), Some(1 | 2)));
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    assert!(read_to_string(folder.path().join(out).join("report.html")).unwrap().contains("<svg"));
    Ok(serde_json::from_str(&read_to_string(folder.path().join(out).join("result.json")).unwrap())
        .unwrap())
}

#[test]
fn a_score_of_benefit_gets_the_headline_figures_on_any_number_of_threads() {
    let folder = folder();
    let evaluate = format!(
        "evaluate trial.csv --benefit risk --compare age --modifier age>45 --group site {ARMS}"
    );
    let result = hte(&folder, "one", &format!("{evaluate} --threads 1")).unwrap();
    for name in ["ate", "auc_benefit", "auqc", "autoc", "heterogeneity"] {
        assert!(
            result["metrics"][name]["low"].as_f64() < result["metrics"][name]["high"].as_f64(),
            "{name}"
        );
    }
    assert!(
        result["differences"]["autoc"]["p"].is_f64()
            && result["modifiers"][0]["ratio"]["p"].is_f64()
    );
    assert_eq!(result, hte(&folder, "two", &format!("{evaluate} --threads 2")).unwrap());
}

#[test]
fn a_column_of_risks_is_judged_like_the_model_that_made_it() {
    let folder = folder();
    let validated =
        hte(&folder, "a", "validate trial.csv --model model.txt --adverse outcome=yes").unwrap();
    let risks =
        read_to_string(folder.path().join("a/predictions.csv")).unwrap().replacen("risk", "p", 1);
    let scored: String =
        TRIAL.lines().zip(risks.lines()).map(|(a, b)| format!("{a},{b}\n")).collect();
    write(folder.path().join("scored.csv"), scored).unwrap();
    let evaluated =
        hte(&folder, "b", "evaluate scored.csv --risk p --adverse outcome=yes").unwrap();
    assert!(validated["metrics"]["c_statistic"]["estimate"].as_f64() > Some(0.55));
    assert_eq!(validated["metrics"], evaluated["metrics"]);
}

#[test]
fn a_model_recalibrated_at_one_site_is_validated_at_the_other() {
    let folder = folder();
    hte(
        &folder,
        "local",
        "validate UM.csv --model model.txt --adverse outcome=yes --recalibrate slope",
    )
    .unwrap();
    let both = "validate UM.csv IU.csv --model local/model.json model.txt --adverse outcome=yes";
    let result = hte(&folder, "out", both).unwrap();
    let [elsewhere, own] = [0, 1].map(|at| &result["models"][0]["datasets"][at]);
    assert_eq!(
        (&elsewhere["status"], &own["status"]),
        (&"validated".into(), &"development".into())
    );
    let slope = own["figures"]["metrics"]["calibration_slope"]["estimate"].as_f64().unwrap();
    assert!((slope - 1.).abs() < 1e-6);
}

#[test]
fn a_benefit_model_written_by_hand_is_validated() {
    let folder = folder();
    write(
        folder.path().join("who.txt"),
        "predicts: benefit\nform: direct\nintercept: -2\n1 * risk",
    )
    .unwrap();
    let validated = hte(
        &folder,
        "a",
        &format!("validate trial.csv --model who.txt {ARMS} --estimator weighted"),
    )
    .unwrap();
    let evaluated = hte(
        &folder,
        "b",
        &format!("evaluate trial.csv --benefit risk {ARMS} --estimator weighted"),
    )
    .unwrap();
    assert_eq!(validated["metrics"]["auc_benefit"], evaluated["metrics"]["auc_benefit"]);
}

#[test]
fn mistakes_name_their_file_line_or_column() {
    let folder = folder();
    write(folder.path().join("bad.txt"), "intercept: -2\n\n0,4 * risk").unwrap();
    let why = |arguments: &str| hte(&folder, "out", arguments).unwrap_err();
    assert!(
        why("validate trial.csv --model bad.txt --adverse outcome=yes").contains("bad.txt: line 3")
    );
    assert!(
        why("evaluate trial.csv --risk rsik --adverse outcome=yes")
            .contains("did you mean \"risk\"")
    );
    assert!(why("evaluate trial.csv --risk gender --adverse outcome=yes").contains("row 1"));
    assert!(why("evaluate trial.csv --benefit risk --adverse outcome=yes").contains("--treatment"));
    assert!(!folder.path().join("out/result.json").exists());
}

#[test]
fn an_uplift_study_takes_a_trial_or_two_doses_with_a_graph() {
    let folder = folder();
    let trial = format!("uplift trial.csv {ARMS} --covariates age,risk,pep --resamples 5");
    let result = hte(&folder, "trial", &trial).unwrap();
    assert!(result["adjustment"].is_null() && result["metrics"]["ate"]["low"].as_f64() > Some(0.));

    write(folder.path().join("graph.txt"), "t [exposure] t <- pep -> outcome <- t").unwrap();
    let doses = "uplift trial.csv --adverse outcome=yes --covariates pep,gender --resamples 5 \
                 --doses age,risk --slope 0.05 --offset 0 --offsets -9,0 --graph graph.txt";
    let result = hte(&folder, "doses", doses).unwrap();
    assert_eq!(result["adjustment"]["confounders"], serde_json::json!(["pep"]));
    assert!(result["sensitivity"][0]["stopped"].is_string());
}

#[test]
fn a_saved_model_is_not_validated_in_the_data_that_it_was_fitted_on() {
    let folder = folder();
    let risk = "risk trial.csv --adverse outcome=yes --covariates age,risk,pep --learner logistic --select none";
    hte(&folder, "all", &format!("{risk} --folds 3")).unwrap();
    let again = "validate trial.csv --adverse outcome=yes --model";
    for flags in ["", " --group site"] {
        let why = hte(&folder, "no", &format!("{again} all/model.json{flags}")).unwrap_err();
        assert!(why.contains("it was developed there"), "{why}");
    }
    // A site that was set aside stays a fair test, also after an update elsewhere.
    hte(&folder, "part", &format!("{risk} --group site --external UM")).unwrap();
    let statuses = |result: Value| -> Vec<bool> {
        let datasets = result["models"][0]["datasets"].as_array().unwrap().iter();
        datasets.map(|own| own["status"] == "validated").collect()
    };
    let sites = "validate UM.csv IU.csv --adverse outcome=yes --model part/model.json";
    assert_eq!(statuses(hte(&folder, "sites", sites).unwrap()), [false, true]);
    let update =
        "validate UM.csv --adverse outcome=yes --model part/model.json --recalibrate slope";
    hte(&folder, "updated", update).unwrap();
    assert!(hte(&folder, "no", &sites.replace("part", "updated")).is_err());
}

#[test]
fn perfect_risks_and_scores_that_are_no_risks_are_reported_as_they_are() {
    let folder = folder();
    let rows: String =
        (0..200).map(|row| format!("{0},{0},{row}\n", u8::from(row % 10 == 0))).collect();
    write(folder.path().join("perfect.csv"), format!("y,p,age\n{rows}")).unwrap();
    hte(&folder, "out", "evaluate perfect.csv --risk p --compare age --adverse y=1").unwrap();
    let read = |name: &str| read_to_string(folder.path().join("out").join(name)).unwrap();
    assert!(read("report.html").contains("are not clearly too high or too low"));
    assert!(read("report.html").contains("a risk of 50.0% for p and a score of 99.5 for age"));
    for figure in ["calibration", "risk-by-outcome", "decision-curves"] {
        assert!(!read(&format!("figures/{figure}.svg")).contains(">age"), "{figure}");
    }
}

#[test]
fn a_report_stays_short_with_hundreds_of_groups() {
    let folder = folder();
    let row =
        |row: usize| format!("s{},{},{},{}\n", row / 12, row % 2, u8::from(row % 7 < 3), row % 11);
    let rows: String = (0..1800).map(row).collect();
    write(folder.path().join("many.csv"), format!("site,arm,y,x\n{rows}")).unwrap();
    let flags = "--adverse y=1 --treatment arm=1 --randomised --group site --resamples 20";
    hte(&folder, "out", &format!("evaluate many.csv --benefit x --threshold 5 {flags}")).unwrap();
    for figure in folder.path().join("out/figures").read_dir().unwrap().flatten() {
        assert!(figure.metadata().unwrap().len() < 20_000, "{figure:?}");
    }
}

#[test]
fn an_uplift_study_of_too_many_columns_takes_the_lasso() {
    let folder = folder();
    let line =
        |cell: &dyn Fn(usize) -> String| (0..60).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let value =
        |row: usize, at: usize| hte::Seed(row as u64).nth(at).0 % if at < 2 { 2 } else { 999 };
    let rows: String = (0..80).map(|row| line(&|at| value(row, at).to_string())).collect();
    write(folder.path().join("wide.csv"), line(&|at| format!("x{at}")) + &rows).unwrap();
    let uplift = "uplift wide.csv --adverse x0=1 --treatment x1=1 --randomised --resamples 2";
    assert_eq!(hte(&folder, "a", uplift).unwrap()["settings"]["learner"], "lasso");
    let why = hte(&folder, "b", &format!("{uplift} --learner logistic")).unwrap_err();
    assert!(why.contains("use the lasso"), "{why}");
}
