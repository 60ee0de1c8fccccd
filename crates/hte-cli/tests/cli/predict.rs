//! `hte predict`

use crate::Desk;

const PREDICT: &str = "predict out/model.json new.csv --out";

#[test]
fn it_needs_only_the_models_columns_in_any_order() {
    let desk = Desk::new();
    desk.study("");
    desk.run("predict out/model.json trial.csv --out all.csv");
    let reordered = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        format!("{};{}\n", cells[2].to_uppercase(), cells[1].replace('.', ","))
    };
    desk.write("new.csv", &desk.read("trial.csv").lines().map(reordered).collect::<String>());
    let (printed, _) = desk.run(&format!("{PREDICT} -"));
    assert!(printed.starts_with("row,benefit\n1,"));
    assert_eq!(printed, desk.read("all.csv"));
}

#[test]
fn it_names_what_it_cannot_use_and_notes_what_looks_wrong() {
    let desk = Desk::new();
    desk.study("");
    let predict = format!("{PREDICT} benefit.csv");
    desk.write("new.csv", "age,sex\n50,male\n60,other\n");
    desk.refuses(&predict, &["new.csv", "\"sex\"", "\"other\""]);
    desk.write("new.csv", "weight,sex\n50,male\n");
    desk.refuses(&predict, &["new.csv", "no column \"age\""]);
    desk.write("cut.json", &desk.read("out/model.json")[..200]);
    desk.refuses("predict cut.json trial.csv --out benefit.csv", &["cut.json", "damaged"]);

    desk.write("new.csv", "age,sex\n50,male\n720,male\n");
    desk.refuses(&format!("{PREDICT} new.csv --overwrite"), &["is an input"]);
    assert!(desk.run(&predict).1.contains("age is far outside its training range"));
    desk.refuses(&predict, &["exists already"]);
}

#[test]
fn it_takes_a_written_model_and_refuses_another_coding() {
    let desk = Desk::new();
    desk.write("model.txt", "intercept: -2\n2 * (crackles = yes)");
    let predict = "predict model.txt new.csv --out -";
    desk.write("new.csv", "age,crackles\n50,yes\n60,no\n");
    assert!(desk.run(predict).0.starts_with("row,risk\n1,0.5\n2,0.1192"));
    desk.write("new.csv", "age,crackles\n50,present\n60,absent\n");
    desk.refuses(predict, &["new.csv", "\"crackles\"", "reference level"]);
}

#[test]
fn it_follows_the_policy_tree_that_the_study_printed() {
    // The drug kills the young, and saves the old.
    let patient = |row: usize| {
        let (age, drug) = (40 + row * 7 % 51, row % 2 == 1);
        let died = if (age < 65) == drug && !row.is_multiple_of(5) { "yes" } else { "no" };
        format!("{age},{},{died}\n", if drug { "drug" } else { "placebo" })
    };
    let desk = Desk::with(&format!("age,arm,died\n{}", String::from_iter((0..240).map(patient))));
    desk.study("--policy-depth 1");
    let result: serde_json::Value = serde_json::from_str(&desk.read("out/result.json")).unwrap();
    let rule: hte::models::Rule =
        serde_json::from_value(result["decisions"]["policy"]["rule"].clone()).unwrap();
    desk.run("predict out/model.json trial.csv --policy --out advice.csv");
    let advice = desk.table("advice.csv").numbers("treat").unwrap();
    let advice: Vec<bool> = advice.iter().map(|&treat| treat == 1.).collect();
    assert_eq!(advice, rule.decide(&desk.table("trial.csv")).unwrap());
    assert!(advice.contains(&true) && advice.contains(&false));

    desk.study("--policy-depth 0 --overwrite");
    desk.refuses("predict out/model.json trial.csv --policy --out none.csv", &["no policy tree"]);
}

#[test]
fn the_default_model_gives_each_patient_an_interval() {
    let desk = Desk::new();
    desk.run(
        "effect trial.csv --adverse died=yes --treatment arm=drug --randomised --folds 2 --out out",
    );
    desk.run("predict out/model.json trial.csv --out all.csv");
    for file in ["out/predictions.csv", "all.csv"] {
        let text = desk.read(file);
        assert!(text.starts_with("row,benefit,low,high"), "{file}");
        for line in text.lines().skip(1) {
            let cell = |at| line.split(',').nth(at).unwrap().parse::<f64>().unwrap();
            assert!(
                [-1., cell(2), cell(1), cell(3), 1.].is_sorted() && cell(2) < cell(3),
                "{line}"
            );
        }
    }
}
