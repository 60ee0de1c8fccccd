//! What is read, and what is refused.

use std::fs::File;

use crate::{Desk, ROWS, STUDY, trial, trial_with};

#[test]
fn bad_data_is_refused_with_its_cause() {
    let cases: [(String, &[&str]); 7] = [
        (trial().replace("died", "dead_"), &["no column \"died\""]),
        (trial().replace("died", "dies"), &["did you mean \"dies\""]),
        (trial().replace("drug", "drugs"), &["no level \"drug\"", "did you mean \"drugs\""]),
        (trial().replace("placebo", "drug"), &["\"arm\"", "one arm"]),
        (trial().replace(",no", ",yes"), &["\"died\"", "one value"]),
        (trial_with(7, 1, "inf"), &["trial.csv", "\"age\"", "row 7"]),
        (trial_with(7, 1, "50,extra"), &["trial.csv", "line 8"]),
    ];
    for (data, words) in cases {
        Desk::with(&data).refuses(&format!("{STUDY} trial.csv --out out"), words);
    }
}

#[test]
fn the_design_and_the_direction_must_be_stated() {
    for (flag, asked) in
        [("--randomised", "--observational"), ("--adverse died=yes", "--desirable")]
    {
        Desk::new().refuses(&format!("{} trial.csv --out out", STUDY.replace(flag, "")), &[asked]);
    }
}

#[test]
fn names_and_levels_may_hold_equals_signs_and_commas() {
    let data =
        trial().replacen("code", "\"code,new\"", 1).replace("arm", "a=b").replace("drug", "=1");
    let (desk, plain) = (Desk::with(&data), Desk::new());
    let study = STUDY.replace("arm=drug", "a=b==1");
    desk.run(&format!("{study} trial.csv --ignore code,new,sex --out out"));
    plain.study("--ignore code,sex");
    assert_eq!(desk.read("out/predictions.csv"), plain.read("out/predictions.csv"));
}

#[test]
fn standard_input_gives_the_same_as_a_file_on_any_number_of_threads() {
    let desk = Desk::new();
    desk.study("--threads 1");
    let mut piped = desk.command(&format!("{STUDY} - --out piped --threads 3"));
    assert!(
        piped.stdin(File::open(desk.path("trial.csv")).unwrap()).output().unwrap().status.success()
    );
    for file in ["predictions.csv", "model.json"] {
        assert_eq!(desk.read(&format!("piped/{file}")), desk.read(&format!("out/{file}")));
    }
}

#[test]
fn rows_of_several_files_are_counted_within_their_file() {
    let desk = Desk::new();
    desk.write("south.csv", &trial_with(3, 3, "").replace("age", "years"));
    desk.write("map.toml", "study.south.rename.years = 'age'");
    let (summary, _) = desk.run(&format!("{STUDY} trial.csv south.csv --map map.toml --out both"));
    assert!(
        summary.contains("Dropped 1 row because the treatment is missing, in south: 3"),
        "{summary}"
    );
    let predictions = desk.table("both/predictions.csv");
    assert_eq!(predictions.numbers("row").unwrap()[ROWS - 1..ROWS + 3], [ROWS as f64, 1., 2., 4.]);
    assert_eq!(predictions.labels("file").unwrap().label(ROWS), Some("south.csv"));
    assert_eq!(predictions.labels("group").unwrap().label(ROWS), Some("south"));

    desk.write("south.csv", &trial_with(5, 1, "-1"));
    let weighted = format!("{STUDY} trial.csv south.csv --weights age --out other");
    desk.refuses(&weighted, &["south.csv", "\"age\", row 5"]);
}
