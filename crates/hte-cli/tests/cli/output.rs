//! What a study writes, and what it leaves alone.

use serde_json::Value;

use crate::{Desk, ROWS, STUDY, trial, trial_with};

const FILES: [&str; 6] =
    ["analysis.toml", "figures", "model.json", "predictions.csv", "report.html", "result.json"];

#[test]
fn a_study_writes_its_files_and_says_how_it_read_the_data() {
    // Row 2 has no arm, and one more patient has no outcome.
    let desk = Desk::with(&(trial_with(2, 3, "NA") + "\nNHS-lost,61,male,placebo,NA"));
    let summary = desk.study("--seed 7");
    assert_eq!(desk.list("out"), FILES);
    assert_eq!(desk.list(""), ["out", "trial.csv"]);
    for words in [
        "Dropped 1 row because the treatment is missing: 2",
        "The outcome is missing for 0 of",
        "code: looks like identifiers",
    ] {
        assert!(
            summary.contains(words) && desk.read("out/report.html").contains(words),
            "{summary}"
        );
    }
    let result: Value = serde_json::from_str(&desk.read("out/result.json")).unwrap();
    let ate =
        ["low", "estimate", "high"].map(|key| result["metrics"]["ate"][key].as_f64().unwrap());
    assert!(ate.is_sorted() && ate[0] < 0.25 && 0.25 < ate[2], "{ate:?}");
    assert_eq!(result["seed"], 7);
    let predictions = desk.table("out/predictions.csv");
    assert_eq!(predictions.names()[..2], ["row", "benefit"]);
    assert_eq!(predictions.numbers("row").unwrap()[..2], [1., 3.]);
    assert_eq!(predictions.len(), ROWS);
    assert_eq!(
        desk.read("out/report.html").matches("<figure").count(),
        desk.list("out/figures").len()
    );
}

#[test]
fn an_earlier_result_is_replaced_only_when_asked_and_then_wholly() {
    let desk = Desk::new();
    desk.study("");
    let figure = desk.read(&format!("out/figures/{}", desk.list("out/figures")[0]));
    desk.write("out/figures/stale.svg", &figure);
    desk.write("out/figures/mine.svg", "<svg/>");
    let before = desk.read("out/result.json");
    // The refusal comes before the data is even looked for.
    desk.refuses(&format!("{STUDY} absent.csv --out out"), &["exists already", "--overwrite"]);
    desk.refuses(
        &format!("{STUDY} trial.csv --ignore nothing --out out --overwrite"),
        &["nothing"],
    );
    assert_eq!(desk.read("out/result.json"), before);

    desk.study("--seed 2 --overwrite");
    assert_ne!(desk.read("out/result.json"), before);
    assert_eq!(desk.list("out"), FILES);
    assert!(
        desk.path("out/figures/mine.svg").exists() && !desk.path("out/figures/stale.svg").exists()
    );
}

#[test]
fn an_input_is_never_written_over() {
    let desk = Desk::new();
    desk.write("out/predictions.csv", &trial());
    desk.refuses(
        &format!("{STUDY} out/../out/predictions.csv --out out --overwrite"),
        &["is an input"],
    );
    desk.refuses(&format!("{STUDY} trial.csv --out trial.csv --overwrite"), &["takes a folder"]);
    desk.refuses(&format!("{STUDY} absent.csv --out trial.csv/out"), &["cannot write"]);
    assert_eq!([desk.read("out/predictions.csv"), desk.read("trial.csv")], [trial(), trial()]);
}

#[test]
fn text_stays_text_and_identifiers_stay_out() {
    let desk = Desk::with(&trial().replace("age", "<script>\u{1b}[2J").replace("female", "=1+1"));
    let summary = desk.study("--id code --group sex");
    assert!(summary.contains("<script>\\u{1b}[2J") && !summary.contains('\u{1b}'));
    assert!(desk.read("out/report.html").contains("&lt;script&gt;"));
    assert!(desk.read("out/predictions.csv").contains(",'=1+1"));
    let figures = desk.list("out/figures").into_iter().map(|name| format!("figures/{name}"));
    let files = FILES.into_iter().filter(|&name| name != "figures");
    for name in files.map(String::from).chain(figures) {
        let text = desk.read(&format!("out/{name}"));
        assert!(name.ends_with("json") || !text.contains("<script"), "{name}");
        assert!(!text.contains("NHS") && !text.contains('\u{1b}'), "{name}");
    }
}

#[test]
fn a_neighbour_model_is_saved_only_when_asked() {
    let desk = Desk::new();
    let study = STUDY.replace("effect --lambda 0.0001", "uplift --learner knn --resamples 4");
    desk.run(&format!("{study} trial.csv --out out --keep-rows"));
    assert_eq!(desk.list("out"), FILES);
    let (summary, _) = desk.run(&format!("{study} trial.csv --out out --overwrite"));
    assert!(
        summary.contains("There is no model.json") && summary.contains("--keep-rows"),
        "{summary}"
    );
    assert!(!desk.path("out/model.json").exists());
}
