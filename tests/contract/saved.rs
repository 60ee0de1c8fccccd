//! The model files under `tests/models`, which every later release must open, whole and damaged.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use hte::data::{Encode, MeanImputer, read_table, write_table};
use hte::models::{Joint, Regression};
use hte::studies::{FinalModel, ModelFile, loader};
use hte::{Cohort, Context, Frame, Learner, PatientRows, Random, Seed};
use hte_testkit::Approx;
use rand::RngExt;
use serde_json::{Value, json};

use crate::learners::{effect_learners, outcome_learners, steps};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models")
}

/// The text of a kept model, and its rows with their `expected` predictions.
fn kept(kind: &str) -> Result<(String, Frame)> {
    let folder = folder().join(kind);
    Ok((fs::read_to_string(folder.join("model.json"))?, read_table(folder.join("rows.csv"))?))
}

/// The kinds that have a folder, in a fixed order.
fn kept_kinds() -> Result<Vec<String>> {
    let name = |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().display().to_string());
    let mut kinds = fs::read_dir(folder())?.map(name).collect::<Result<Vec<_>>>()?;
    kinds.sort();
    Ok(kinds)
}

fn predict(text: &str, rows: &Frame) -> hte::Result<Vec<f64>> {
    ModelFile::from_json(text)?.predict(rows, &loader(), &Context::default())
}

fn holds_kind(text: &str, kind: &str) -> bool {
    text.contains(&format!("\"kind\": \"{kind}\""))
}

/// Keeps, for each of `kinds`, the smallest model of the contract's learners that holds it and
/// tells patients apart.
fn write_new(kinds: &[String]) -> Result {
    let (cx, mut files) = (Context::default(), vec![]);
    let mut add = |model: FinalModel, cohort: Cohort| -> Result {
        let rows = cohort.covariates().subset(&Vec::from_iter(0..10));
        let expected = model.predict(&rows)?;
        if expected.iter().any(|&value| value != expected[0]) {
            let text = ModelFile::new(&model, &cohort, PatientRows::Keep)?.to_json()?;
            files.push((text, rows.with("expected", expected)?));
        }
        Ok(())
    };
    for case in steps() {
        let cohort = case.cohort(80)?;
        let chain = case.learner.then(MeanImputer::new()).then(Encode).then(Regression::new());
        add(FinalModel::Mean(chain.boxed().fit(&cohort, &cx)?), cohort)?;
    }
    for case in outcome_learners()? {
        let cohort = case.cohort(120)?;
        add(FinalModel::Mean(case.learner.fit(&cohort, &cx)?), cohort)?;
    }
    for case in effect_learners()? {
        let cohort = case.cohort(300)?;
        add(FinalModel::Benefit(case.learner.fit(&cohort, &cx)?), cohort)?;
    }
    let cohort = hte_testkit::trial(300, Seed(3))?;
    let cohort = cohort.observational(cohort.treated()?.to_vec())?;
    add(FinalModel::Benefit(Joint.fit(&cohort, &cx)?), cohort)?;
    files.sort_by_key(|(text, _)| text.len());
    for kind in kinds {
        let found = files.iter().find(|(text, _)| holds_kind(text, kind));
        let (text, rows) = found.ok_or(format!("no learner in learners.rs gives a {kind}"))?;
        let folder = folder().join(kind);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("model.json"), format!("{text}\n"))?;
        write_table(rows, fs::File::create(folder.join("rows.csv"))?)?;
    }
    Ok(())
}

#[test]
fn every_kind_has_a_file() -> Result {
    let mut lacking = loader().kinds();
    lacking.retain(|kind| !kept(kind).is_ok_and(|(text, _)| holds_kind(&text, kind)));
    if std::env::var_os("HTE_KEEP_NEW_KINDS").is_some() {
        return write_new(&lacking);
    }
    assert!(lacking.is_empty(), "{lacking:?} have no file; run again with HTE_KEEP_NEW_KINDS=1");
    Ok(())
}

#[test]
fn every_file_gives_its_predictions() -> Result {
    for kind in kept_kinds()? {
        let (text, rows) = kept(&kind)?;
        let predictions = predict(&text, &rows).map_err(|error| error.within(&kind))?;
        let expected = Approx::of(&rows.numbers("expected")?);
        assert_eq!(Approx::of(&predictions).difference(&expected, 1e-9), None, "{kind}");
    }
    Ok(())
}

#[test]
fn a_newer_or_damaged_file_gets_a_clear_error() -> Result {
    let (text, rows) = kept("two_model")?;
    let edit = |pointer: &str, new: Value| -> Result<String> {
        let mut file: Value = serde_json::from_str(&text)?;
        *file.pointer_mut(pointer).ok_or(pointer)? = new;
        Ok(file.to_string())
    };
    let cases = [
        (r#"{"format": "hte-model", "version": 99, "other": 1}"#.into(), "newer than this release"),
        (edit("/format", json!("onnx"))?, "not a model file"),
        (text[..text.len() / 2].into(), "damaged"),
        (String::new(), "not a model file"),
        (edit("/model/kind", json!("two_models"))?, "did you mean \"two_model\""),
        (edit("/model/parts", json!([]))?, "a part is missing"),
        (edit("/model/parts/0/state", json!(3))?, "the saved \"linear\" model is damaged"),
        (edit("/predicts", json!("risk"))?, "predicts something else"),
        ("[".repeat(1_000_000), "nest at most 100 levels"),
    ];
    for (text, expected) in cases {
        let message = predict(&text, &rows).err().ok_or(expected)?.to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(predict(&format!("\u{feff}{text}"), &rows)?, predict(&text, &rows)?);
    Ok(())
}

#[test]
fn the_limits_are_where_they_are_stated() -> Result {
    let (text, rows) = kept("linear")?;
    let mut file: Value = serde_json::from_str(&text)?;
    file["outcome"]["name"] = json!(format!("\\\"{}", "[".repeat(200)));
    for chains in 1..=50 {
        let parts = json!([{"kind": "unchanged", "state": null}, file["model"]]);
        file["model"] = json!({"kind": "chain", "state": null, "parts": parts});
        if [40, 50].contains(&chains) {
            assert_eq!(predict(&file.to_string(), &rows).is_ok(), chains == 40);
        }
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("large-model.json");
    fs::File::create(&path)?.set_len(ModelFile::MAX_BYTES + 1)?;
    let refused = ModelFile::read(&path).is_err_and(|error| error.to_string().contains("at most"));
    fs::remove_file(path)?;
    assert!(refused);
    Ok(())
}

/// A value somewhere within `value`.
fn somewhere<'a>(value: &'a mut Value, rng: &mut Random) -> &'a mut Value {
    let children = value.as_array().map(Vec::len).or(value.as_object().map(|map| map.len()));
    if children.unwrap_or(0) == 0 || rng.random_bool(0.12) {
        return value;
    }
    let at = rng.random_range(0..children.unwrap_or(1));
    let key = value.as_object().and_then(|map| map.keys().nth(at).cloned());
    match key {
        Some(key) if key == "kind" && rng.random_bool(0.9) => somewhere(value, rng),
        Some(key) => somewhere(&mut value[key], rng),
        None => somewhere(&mut value[at], rng),
    }
}

/// Mostly keeps the type, so that the damage gets past the parser.
fn damage(model: &mut Value, rng: &mut Random) {
    let other = somewhere(model, rng).clone();
    let target = somewhere(model, rng);
    let mut pick = |choices: Value| choices[rng.random_range(0..6)].clone();
    match (pick(json!([0, 1, 2, 3, 4, 5])).as_u64(), &mut *target) {
        (Some(0), _) => *target = other,
        (Some(1), Value::Array(items)) => items.clear(),
        (Some(2 | 3), Value::Array(items)) => _ = items.pop(),
        (Some(4), Value::Array(items)) => items.extend(items.clone()),
        (_, Value::Array(items)) => items.reverse(),
        (_, Value::Number(number)) if number.is_u64() => {
            *target = pick(json!([0, 1, 3, 255, u32::MAX, u64::MAX]));
        }
        (_, Value::Number(_)) => *target = pick(json!([0., -1., 1e308, -1e308, 5e-324, 7.])),
        (_, Value::String(_)) => *target = pick(json!(["", "x1", "x2", "site", "gaussian", "é"])),
        (_, Value::Bool(flag)) => *flag = !*flag,
        _ => *target = Value::Null,
    }
}

#[test]
fn damage_gives_an_error_or_predictions_and_never_a_panic() -> Result {
    let rounds = std::env::var("HTE_FUZZ_ROUNDS").map_or(Ok(200), |rounds| rounds.parse())?;
    let (mut faults, mut loaded) = (vec![], 0);
    for kind in kept_kinds()? {
        let (text, rows) = kept(&kind)?;
        let whole: Value = serde_json::from_str(&text)?;
        for round in 0..rounds {
            let (mut file, mut rng) = (whole.clone(), Seed(1).child(&kind).nth(round).rng());
            (0..=round % 3).for_each(|_| damage(&mut file["model"], &mut rng));
            match catch_unwind(|| predict(&file.to_string(), &rows)) {
                Ok(Ok(predictions)) if predictions.len() == rows.len() => loaded += 1,
                Ok(Err(_)) => {}
                _ => faults.push(format!("{kind}, round {round}")),
            }
        }
    }
    assert!(faults.is_empty(), "{}", hte::list(faults));
    assert!(loaded > rounds, "the damage does not get past the parser");
    Ok(())
}
