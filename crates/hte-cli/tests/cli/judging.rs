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
    let result = hte(&folder, "out", &format!("{both} --developed-in local=UM")).unwrap();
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
    let validated =
        hte(&folder, "a", &format!("validate trial.csv --model who.txt {ARMS}")).unwrap();
    let evaluated =
        hte(&folder, "b", &format!("evaluate trial.csv --benefit risk {ARMS}")).unwrap();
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
