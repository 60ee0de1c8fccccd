//! `--arms`

use crate::{Desk, trial};

const ROLES: &str = "trial.csv --adverse died=yes --arms arm --control placebo --randomised";

/// Half of the treated have a third arm.
fn three_arms() -> Desk {
    Desk::with(&trial().replace("female,drug", "female,diet").replace("sex", "note"))
}

#[test]
fn a_study_of_several_arms_is_written_repeated_and_applied() {
    let desk = three_arms();
    let more = "--ignore note --lambda 0.001 --folds 3 --cost drug=3 --cost diet=1 --budget 20%";
    let summary = desk.run(&format!("effect {ROLES} {more} --out out")).0;
    assert!(summary.contains("best single arm") && summary.contains("drug costs 3"), "{summary}");
    desk.run("run out/analysis.toml --out again");
    assert!(desk.read("out/result.json") == desk.read("again/result.json"));

    desk.run("predict out/model.json trial.csv --out new.csv");
    assert_eq!(
        desk.table("new.csv").names(),
        ["row", "benefit of diet", "benefit of drug", "best"]
    );
    assert!(desk.table("out/predictions.csv").has("best"));
    desk.run("predict out/model.json trial.csv --policy --out advice.csv");
    assert_eq!(desk.table("advice.csv").names(), ["row", "arm"]);
    let validate = "validate trial.csv --adverse died=yes --model out/model.json --out no";
    desk.refuses(validate, &["several arms"]);
}

#[test]
fn what_does_not_take_several_arms_says_so() {
    let desk = three_arms();
    for command in ["uplift", "risk", "evaluate --benefit age"] {
        desk.refuses(&format!("{command} {ROLES} --out out"), &["--arms", "hte effect"]);
    }
    let refuses = |more: &str, words: &[&str]| {
        desk.refuses(&format!("effect {ROLES} --ignore note {more} --out out"), words);
    };
    refuses("--method published", &["--method published", "several arms"]);
    refuses("--treatment arm=drug", &["--arms", "--treatment"]);
    refuses("--cost drug=2", &["--cost", "diet"]);
    refuses("--cost drugs=2", &["drugs"]);
    refuses("--cost drug=-1 --cost diet=1", &["positive"]);
    desk.write("trial.csv", &trial().replacen("drug", "durg", 1));
    desk.refuses(&format!("effect {ROLES} --out out"), &["durg", "under 5"]);
}
