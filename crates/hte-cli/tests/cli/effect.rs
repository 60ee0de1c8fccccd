//! `hte effect`

use crate::{Desk, ROWS, STUDY, trial};

#[test]
fn a_tuned_study_draws_every_figure_and_states_what_it_ran() {
    let (desk, tuned) = (Desk::new(), STUDY.replace("--lambda 0.0001", "--max-weights 2"));
    let flags = "--median-splits --donors trial.csv --folds 3 --subgroups age=65,sex";
    desk.run(&format!("{tuned} trial.csv --out out {flags}"));
    let figures = desk.list("out/figures");
    for name in [
        "delta-benefit",
        "quartiles",
        "harm-and-benefit",
        "lambda-search",
        "coefficient-paths",
        "weights-by-fold",
        "z-scores",
        "decision-rule",
        "subgroups-by-age-and-sex",
    ] {
        assert!(figures.contains(&format!("{name}.svg")), "{name} in {figures:?}");
    }
    let report = desk.read("out/report.html");
    for words in [
        "split at their median",
        "240 outside donors",
        "at most 2 non-zero weights",
        "validated by stratified 3-fold",
    ] {
        assert!(report.contains(words), "{words}");
    }
}

#[test]
fn the_finding_claims_differences_only_where_there_are_some() {
    let desk = Desk::new();
    let flat = |text: String| text.replace('\n', " ");
    let with_age = flat(desk.study(""));
    assert!(
        with_age.contains("Treatment helps on average")
            && with_age.contains("Benefit differs between"),
        "{with_age}"
    );
    let without = flat(desk.study("--score age=65 --overwrite"));
    assert!(without.contains("no clear differences in benefit"), "{without}");
    assert!(desk.read("out/report.html").contains("age. Patients with a score above 65.0 are"));
}

#[test]
fn a_budget_and_a_policy_tree_reach_the_report() {
    let desk = Desk::new();
    desk.study("--budget 20% --policy-depth 1");
    let report = desk.read("out/report.html");
    assert!(report.contains("Model, at most 20.0%") && report.contains("trees of up to depth 1"));
}

#[test]
fn a_benefit_below_the_threshold_is_not_called_harm() {
    let desk = Desk::new();
    let (summary, report) = (desk.study("--threshold 0.2"), desk.read("out/report.html"));
    assert!(summary.contains("Do not treat") && !report.to_lowercase().contains("predicted harm"));
    // Each arm has as many women as men, so their standardised difference is 0.
    assert!(report.contains(r#"<td class="number">60 (50.0%)</td><td class="number">0.00</td>"#));
}

#[test]
fn the_target_that_a_refusal_offers_works_and_is_repeated() {
    let no_man_gets_it = |line: &str| line.replace(",male,drug", ",male,placebo") + "\n";
    let desk = Desk::with(&trial().lines().map(no_man_gets_it).collect::<String>());
    let study = STUDY.replace("--randomised", "--observational") + " trial.csv --out out";
    desk.refuses(&study, &["no overlap", "\"sex\" is male", "--target treated"]);
    desk.refuses(&format!("{study} --target treatde"), &["everyone, treated, overlap"]);

    desk.run(&format!("{study} --target treated"));
    assert_eq!(desk.table("out/predictions.csv").len(), ROWS);
    assert!(desk.read("out/report.html").contains("on average in those who were treated"));
    assert!(desk.read("out/analysis.toml").contains("target = \"treated\""));
    desk.run("run out/analysis.toml --out again");
    assert_eq!(desk.read("again/result.json"), desk.read("out/result.json"));
}

#[test]
fn with_loss_to_follow_up_the_text_and_the_tables_of_arms_agree_with_themselves() {
    // The drug does nothing, and the old among the treated are lost.
    let patient = |row: usize| {
        let (age, drug) = (40 + row / 2 * 7 % 51, row % 2 == 1);
        let died = ["no", "yes"][usize::from(row / 2 % 5 < 1 + usize::from(age > 65))];
        let died = if drug && age > 65 && row.is_multiple_of(3) { "" } else { died };
        format!("{age},{},{died}\n", if drug { "drug" } else { "placebo" })
    };
    let desk = Desk::with(&format!("age,arm,died\n{}", String::from_iter((0..600).map(patient))));
    let summary = desk.study("--subgroups age=60 --policy-depth 0");
    let words: Vec<&str> = summary.split_whitespace().collect();
    let text = words.join(" ");
    assert!(text.contains("no clear effect") && text.contains("To show clear"), "{summary}");
    assert!(text.contains("Adjusted benefit") && !text.contains("overturn"), "{summary}");

    let mut cells = 0;
    for pair in words.windows(2) {
        let Some((events, patients)) = pair[0].split_once('/') else { continue };
        let (Ok(events), Ok(patients)) = (events.parse::<f64>(), patients.parse::<f64>()) else {
            continue;
        };
        assert!(pair[1].starts_with(&format!("({:.1}%", 100. * events / patients)), "{pair:?}");
        cells += 1;
    }
    assert!(cells >= 4, "{summary}");
}
