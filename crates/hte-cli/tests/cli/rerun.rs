//! `analysis.toml` and `hte run`

use crate::{Desk, STUDY, trial};

#[test]
fn every_study_is_repeated_from_its_file_in_any_folder() {
    let desk = Desk::new();
    desk.write("a/data.csv", &trial());
    desk.write("b/data.csv", &trial().replace("NHS", "GP"));
    desk.write("graph.txt", "dag { age -> died  arm -> died }");
    desk.write("age.txt", "intercept: -3\n0.04 * age");
    let roles = "--adverse died=yes --treatment arm=drug";
    let studies = [
        format!(
            "{STUDY} a/data.csv b/data.csv --seed 7 --budget 20% --variant 7 --donors trial.csv"
        ),
        format!("uplift trial.csv {roles} --observational --graph graph.txt --resamples 2"),
        "risk trial.csv --adverse died=yes --learner logistic --folds 3 --ignore arm,code".into(),
        format!("evaluate trial.csv {roles} --randomised --benefit age --estimator weighted"),
        "validate trial.csv --adverse died=yes --model age.txt --recalibrate slope".into(),
        "plan --continuous --modification 1 --sizes 40 --replicates 3".into(),
        "simulate prognosis --replicates 2 --rows 100 --seed 3".into(),
    ];
    for (at, study) in studies.iter().enumerate() {
        desk.run(&format!("{study} --out results/{at}"));
        let mut again =
            desk.command(&format!("run ../results/{at}/analysis.toml --out ../again/{at}"));
        let output = again.current_dir(desk.path("a")).output().unwrap();
        assert!(output.status.success(), "{study}: {}", String::from_utf8_lossy(&output.stderr));
        for file in ["result.json", "analysis.toml"] {
            let [first, second] =
                ["results", "again"].map(|out| desk.read(&format!("{out}/{at}/{file}")));
            assert!(first == second, "{file} of {study}");
        }
    }
}

#[test]
fn a_mistake_names_its_file_and_line_and_the_file_is_never_written_over() {
    let desk = Desk::new();
    let analysis = "[data]\nfiles = ['trial.csv']\n[roles]\nadverse = 'died=yes'\n[study.risk]\n";
    desk.write("plan.toml", &analysis.replace("died=", "dead="));
    desk.refuses("run plan.toml --out out", &["plan.toml: line 4", "\"dead\""]);
    desk.write("plan.toml", &format!("{analysis}learner = 'logisitc'"));
    desk.refuses("run plan.toml --out out", &["plan.toml: line 6", "\"logistic\""]);

    desk.study("");
    desk.refuses("run out/analysis.toml --out out --overwrite", &["is an input"]);
}
