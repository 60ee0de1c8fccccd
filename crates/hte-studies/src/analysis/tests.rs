use hte_core::Error;
use hte_data::Generator;

use super::*;
use crate::{EffectStudy, Method};

const ROLES: &str = "[roles]\nadverse = 'aki'\ntreatment = 'liberal'\nobservational = true\n";

fn with_table(text: &str) -> Result<Analysis> {
    let mut analysis = Analysis::from_toml(text)?;
    let table = Generator::cystectomy().rows(200).draw(Seed(1))?.table()?;
    analysis.data.tables.push(("ward".into(), table.without(&["fluid", "norepinephrine"])?));
    Ok(analysis)
}

/// The analysis that ends in `rest` must be refused at this `line`, with these `words`.
fn assert_refused(rest: &str, line: usize, words: &str) {
    let analysis = with_table(&format!("{ROLES}{rest}"));
    let error = analysis.and_then(|own| own.run(&Context::default())).err().unwrap();
    let message = error.to_string();
    assert!(message.starts_with(&format!("line {line}: ")) && message.contains(words), "{message}");
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (line, settings, words) in [
        (6, "treshold = 0.1", "treshold"),
        (6, "threshold = 'high'", "high"),
        (7, "# A comment.\nmethod = 'tain'", "tian"),
        (6, "folds = ", ""),
        (7, "threshold = 0.1\nbudget = 20", "budget"),
        (6, "policy_depth = 3", "depth"),
        (6, "subgroups = ['shoe size']", "shoe size"),
        (7, "folds = 3\nholdout = 0.5", "folds"),
    ] {
        assert_refused(&format!("[study.effect]\n{settings}"), line, words);
    }
}

#[test]
fn settings_that_clash_or_are_lacking_are_reported_with_their_line() {
    for (line, rest, words) in [
        (5, "desirable = 'aki'\n[study.effect]", "beside adverse"),
        (7, "[study.evaluate]\nbenefit = 'age'\nrisk = 'age'", "beside benefit"),
        (5, "[study.validate]", "models"),
        (7, "[study.risk]\nlearner = 'logistic'\nvotes = [1, 2]", "ensemble"),
        (7, "[study.risk]\nfolds = 3\n[study.effect]", "one study"),
    ] {
        assert_refused(rest, line, words);
    }
}

#[test]
fn a_list_is_written_with_one_column_in_each_entry() {
    let text = "[roles]\nadverse = 'y'\nignore = ['a,b, in kg,c']\n[study.evaluate]\nrisk = 'a'";
    let mut analysis = Analysis::from_toml(text).unwrap();
    let columns = ["y", "a", "b, in kg", "c"].map(|name| (name, vec![0., 1., 1., 0.]));
    analysis.data.tables.push(("ward".into(), Frame::new(columns).unwrap()));
    let output = analysis.run(&Context::default()).unwrap();
    assert_eq!(output.analysis.roles.ignore, ["a", "b, in kg", "c"]);
}

#[test]
fn builders_and_text_describe_the_same_study() {
    let study =
        EffectStudy::new().method(Method::Tian).lambda(0.02).threshold(0.01).policy_depth(0);
    let roles = Analysis::from_toml(&format!("{ROLES}[study.effect]")).unwrap().roles;
    let mut analysis = Analysis::new(DataSpec::default(), roles, StudySpec::Effect(study.clone()));
    analysis.seed = Seed(u64::MAX);
    let analysis = with_table(&analysis.to_toml(".").unwrap()).unwrap();

    let cohort = analysis.roles.builder(&analysis.data.tables[0].1).unwrap().build().unwrap();
    let direct = study.run(&cohort, &Context::new(Seed(u64::MAX))).unwrap().result;
    let described = analysis.run(&Context::default()).unwrap().result;
    assert_eq!(serde_json::to_value(described).unwrap(), serde_json::to_value(direct).unwrap());
    assert!(matches!(analysis.to_toml("."), Err(Error::Setting { .. })));
}
