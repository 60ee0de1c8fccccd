//! `hte simulate` and `hte plan`, from arguments to files.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// What the command printed, or the message of its failure.
fn hte(folder: &TempDir, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hte"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1 | 2) => Err(String::from_utf8(output.stderr).unwrap()),
        other => panic!("exit status {other:?}"),
    }
}

fn read(folder: &TempDir, file: &str) -> String {
    fs::read_to_string(folder.path().join(file)).unwrap()
}

#[test]
fn every_shape_is_written_with_its_truth_apart() {
    let folder = TempDir::new().unwrap();
    let shapes = [
        ("pneumonia", 1869),
        ("cystectomy", 1482),
        ("prognosis", 1000),
        ("response", 666),
        ("diagnosis", 5308),
    ];
    for (shape, rows) in shapes {
        hte(&folder, &format!("simulate cohort {shape} --out {shape}")).unwrap();
        let [cohort, truth] =
            ["cohort", "truth"].map(|file| read(&folder, &format!("{shape}/{file}.csv")));
        assert_eq!((cohort.lines().count(), truth.lines().count()), (rows + 1, rows + 1));
        assert!(truth.starts_with("row,benefit,") && !cohort.contains("benefit"));
    }
    assert!(
        hte(&folder, "simulate cohort response --out response").unwrap_err().contains("exists")
    );
    let null =
        hte(&folder, "simulate cohort pneumonia --effect 0 --modification 0 --out null").unwrap();
    assert!(null.contains("averages 0.0000"));
}

#[test]
fn resumed_and_merged_shards_give_the_files_of_one_run() {
    let folder = TempDir::new().unwrap();
    let simulate =
        |how: &str| hte(&folder, &format!("simulate prognosis --replicates 5 --rows 300 {how}"));
    simulate("--out whole").unwrap();
    simulate("--shard 1/2 --log a --threads 1").unwrap();
    simulate("--shard 2/2 --log b").unwrap();
    let log = read(&folder, "b");
    fs::write(folder.path().join("b"), &log[..log.len() / 2]).unwrap();
    assert!(simulate("--merge a b --out merged").unwrap_err().contains("lack replicates"));
    assert!(simulate("--shard 2/2 --log b --seed 2").unwrap_err().contains("the seed was 1"));
    simulate("--shard 2/2 --log b").unwrap();
    simulate("--merge b a --out merged").unwrap();
    for file in [
        "result.json",
        "table.csv",
        "report.html",
        "figures/scenario-6-both-predictors-wrong-decisions.svg",
    ] {
        assert_eq!(
            read(&folder, &format!("whole/{file}")),
            read(&folder, &format!("merged/{file}"))
        );
    }
    assert_eq!(read(&folder, "whole/table.csv").lines().count(), 1 + 10 * 9 * 6);
}

#[test]
fn a_plan_gives_a_size_and_a_power_curve() {
    let folder = TempDir::new().unwrap();
    let plan = "plan --risk 0.3 --candidates 3 --sizes 100,800 --replicates 20 --out plan";
    assert!(hte(&folder, &format!("{plan} --modification -1")).unwrap_err().contains("above 0"));
    assert!(hte(&folder, &format!("{plan} --modification 0.4")).unwrap().contains("are needed"));
    let result: Value = serde_json::from_str(&read(&folder, "plan/result.json")).unwrap();
    assert!((100. ..800.).contains(&result["patients"]["estimate"].as_f64().unwrap()));
    assert_eq!(result["trial"]["modification"], 0.4_f64.ln());
    assert!(read(&folder, "plan/figures/power.svg").contains("Names the modifier"));
}
