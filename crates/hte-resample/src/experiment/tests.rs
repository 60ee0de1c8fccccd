use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_abs_diff_eq;
use hte_core::Estimate;
use rand::RngExt;

use super::*;

fn uniform<'a>() -> Experiment<'a, f64, f64> {
    let generate = |width: &f64, seed: Seed| Ok(width * seed.rng().random::<f64>());
    Experiment::new(generate).scenario("unit", 1.).scenario("wide", 2.).replicates(40)
}

fn noisy(x: &f64, cx: &Context) -> Result<Measures> {
    Ok(Measures::new().with("value", x + cx.rng().random::<f64>()))
}

fn flaky(&x: &f64, cx: &Context) -> Result<Measures> {
    assert!(x < 1.8, "too large");
    require(x > 0.2, "x", "larger", "this")?;
    cx.note("it ran");
    Ok(Measures::new().with("value", x).with("root", (x - 0.5).sqrt()))
}

fn both<'a>() -> Experiment<'a, f64, f64> {
    uniform().method("noisy", noisy).method("flaky", flaky)
}

fn cx() -> Context {
    Context::new(Seed(7))
}

#[test]
fn means_errors_and_paired_differences_match_closed_forms() {
    let plain = |&x: &f64, _: &Context| {
        let estimate = Estimate::between(x, x - 0.25, x + 0.25);
        Ok(Measures::new().with("value", x).with_estimate("middle", &estimate, 0.5))
    };
    let run = uniform()
        .method("noisy", noisy)
        .method("plain", plain)
        .replicates(4000)
        .run(&cx())
        .unwrap();
    let se = (1. / 12. / 4000_f64).sqrt();
    let expected = [
        ("value", 0.5),
        ("middle_bias", 0.),
        ("middle_mse", 1. / 12.),
        ("middle_coverage", 0.5),
        ("middle_rejection", 0.75),
    ];
    for (measure, expected) in expected {
        let mean = run.mean("unit", "plain", measure).unwrap();
        assert_abs_diff_eq!(mean.value().unwrap(), expected, epsilon = 4. * mean.se().unwrap());
    }
    assert_abs_diff_eq!(run.table()[1].mean.se().unwrap(), se, epsilon = se / 20.);
    // Both saw the same data, so only the noise is left in the difference.
    let difference = run.difference("wide", ["noisy", "plain"], "value").unwrap();
    assert_abs_diff_eq!(difference.se().unwrap(), se, epsilon = se / 20.);
    assert!(run.mean("unit", "plain", "valeu").unwrap_err().to_string().contains("did you mean"));
}

#[test]
fn a_replicate_does_not_depend_on_the_rest_of_the_experiment() {
    let alone = uniform().method("noisy", noisy).replicates(9).run(&cx()).unwrap();
    let among = uniform()
        .scenario("more", 3.)
        .method("other", noisy)
        .method("noisy", noisy)
        .run(&cx())
        .unwrap();
    let values = |run: &Replicates, method| run.values("wide", method, "value").unwrap();
    assert_eq!(values(&alone, "noisy"), values(&among, "noisy")[..9]);
    assert_ne!(values(&among, "other"), values(&among, "noisy"));
}

#[test]
fn errors_panics_and_undefined_values_are_counted() {
    let run = both().method("broken", |_, _| Err(Error::data("no"))).run(&cx()).unwrap();
    let table = run.table();
    assert!(table.iter().all(|row| row.replicates + row.undefined + row.failed == 40));
    assert!(table.iter().any(|row| row.measure == "root" && row.undefined > 0 && row.failed > 0));
    assert!(table.iter().any(|row| row.method == "broken" && row.failed == 40));
    assert!(run.failures().iter().any(|f| f.scenario == "wide" && f.text == "panicked: too large"));
    assert_eq!(run.notes()[0].replicates.len(), table[1].replicates);

    let no_data = Experiment::new(|_: &(), _| Err(Error::data("empty"))).scenario("s", ());
    let failures = no_data.method("noisy", noisy).run(&cx()).unwrap().failures();
    assert_eq!(
        (&*failures[0].text, failures[0].replicates.len()),
        ("the generator failed: empty", 1000)
    );
}

#[test]
fn shards_merge_to_the_single_run() {
    let folder = tempfile::tempdir().unwrap();
    let logs = [3, 1, 2].map(|number| {
        let log = folder.path().join(number.to_string());
        both().run_shard(Shard::new(number, 3).unwrap(), &log, &cx()).unwrap();
        log
    });
    assert_eq!(both().merge(&logs, &cx()).unwrap(), both().run(&cx()).unwrap());
    let error = |logs: &[_], cx| both().merge(logs, &cx).unwrap_err().to_string();
    assert!(error(&logs[..2], cx()).starts_with("the logs lack replicates 2, 5, 8"));
    assert!(error(&logs, Context::new(Seed(8))).contains("the seed was 7, and is now 8"));
    assert!(["0/3", "4/3", "1/0", "3"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn a_run_resumes_wherever_its_log_was_cut() {
    let (folder, calls) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    let log = folder.path().join("log");
    let experiment = uniform().method("noisy", |x, cx| {
        calls.fetch_add(1, Ordering::Relaxed);
        noisy(x, cx)
    });
    let whole = experiment.run_shard(Shard::WHOLE, &log, &cx()).unwrap();
    let bytes = fs::read(&log).unwrap();
    for cut in (0..bytes.len()).step_by(97).chain([bytes.len() - 1]) {
        fs::write(&log, &bytes[..cut]).unwrap();
        calls.store(0, Ordering::Relaxed);
        assert_eq!(experiment.run_shard(Shard::WHOLE, &log, &cx()).unwrap(), whole);
        assert_eq!(fs::read(&log).unwrap().len(), bytes.len());
    }
    assert_eq!(
        calls.load(Ordering::Relaxed),
        3,
        "a check of each scenario, and the torn replicate"
    );
}

#[test]
fn changed_settings_and_other_files_are_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    both().run_shard(Shard::WHOLE, &log, &cx()).unwrap();
    let error = |experiment: Experiment<f64, f64>, shard| {
        let before = fs::read(&log).unwrap();
        let error = experiment.run_shard(shard, &log, &cx()).unwrap_err();
        assert_eq!(fs::read(&log).unwrap(), before);
        error.to_string()
    };
    assert!(error(both().replicates(41), Shard::WHOLE).contains("was 40, and is now 41"));
    assert!(error(both().setting("rows", 5), Shard::WHOLE).contains("rows was not set"));
    assert!(error(both(), Shard::new(1, 2).unwrap()).contains("the shard was 1/1"));
    let edited = uniform().method("noisy", flaky).method("flaky", flaky);
    assert!(error(edited, Shard::WHOLE).contains("\"noisy\" now gives other numbers"));
    fs::write(&log, "my notes").unwrap();
    assert!(error(both(), Shard::WHOLE).contains("not the log of an experiment"));
    assert!(error(both().method("noisy", noisy), Shard::WHOLE).contains("twice"));
}

#[test]
fn finished_logs_of_another_version_are_read_but_neither_continued_nor_mixed() {
    let folder = tempfile::tempdir().unwrap();
    let shard = |number| Shard::new(number, 2).unwrap();
    let later = || uniform().method("noisy", flaky).method("flaky", noisy);
    let version = format!("\"{}\"", env!("CARGO_PKG_VERSION"));
    for (at, (from, to)) in
        [(",\"revision\":", ",\"unread\":"), (&version, "\"0.0.1\"")].into_iter().enumerate()
    {
        let logs = [1, 2].map(|number| {
            let log = folder.path().join(format!("{at} {number}"));
            both().run_shard(shard(number), &log, &cx()).unwrap();
            fs::write(&log, fs::read_to_string(&log).unwrap().replacen(from, to, 1)).unwrap();
            log
        });
        assert_eq!(later().merge(&logs, &cx()), both().run(&cx()));
        let text = fs::read_to_string(&logs[0]).unwrap();
        assert!(later().run_shard(shard(1), &logs[0], &cx()).is_ok());
        assert_eq!(fs::read_to_string(&logs[0]).unwrap(), text);
        let error = later().setting("rows", 5).merge(&logs, &cx()).unwrap_err();
        assert!(matches!(error.root(), Error::Setting { .. }), "{error}");

        let new = folder.path().join(format!("{at} new"));
        later().run_shard(shard(2), &new, &cx()).unwrap();
        let error = later().merge(&[&logs[0], &new], &cx()).unwrap_err();
        assert!(error.to_string().contains("different versions"), "{error}");

        fs::write(&logs[0], &text[..text.len() / 2]).unwrap();
        let error = both().run_shard(shard(1), &logs[0], &cx()).unwrap_err();
        assert!(
            matches!(error.root(), Error::Mismatch(why) if why.contains("cannot add")),
            "{error}"
        );
        assert_eq!(fs::read_to_string(&logs[0]).unwrap(), text[..text.len() / 2]);
    }
    let error = both().merge(&[folder.path().join("absent")], &cx()).unwrap_err();
    assert!(matches!(error.root(), Error::Io(_)));
}
