use approx::assert_abs_diff_eq;
use hte_core::{Direction, Endpoint, Frame, Model, PatientRows, Seed};
use hte_data::{Generator, Hazards, MultiArmGenerator};
use hte_metrics::ArmRuleValue;
use hte_models::{Regression, TwoModel};
use rand::RngExt;

use super::*;
use crate::{Adjust, ModelFile, Predictor, loader};

/// Unpenalised regressions are quick, and follow noise as no default method does.
fn study() -> EffectStudy {
    EffectStudy::new().learner(TwoModel(Regression::new())).split(Split::KFold(3))
}

fn patients(rows: usize) -> MultiArmGenerator {
    let population = Generator::new(rows).normal("x", 0., 1.).normal("z", 0., 1.);
    population.mean("y", Direction::Desirable, 1., |x, _| x["z"]).control("usual")
}

/// Arm a is best for a positive x, and b for a negative one.
fn crossing(rows: usize) -> MultiArmGenerator {
    patients(rows).arm("a", 1., |x| x["z"] + 0.5 + x["x"]).arm("b", 0.7, |x| x["z"] + 0.5 - x["x"])
}

fn builder(table: Frame) -> hte_core::CohortBuilder {
    Cohort::builder(table).outcome("y", Direction::Desirable)
}

fn assert_near(figure: &Estimate, truth: f64) {
    let error = figure.value().unwrap_or(f64::NAN) - truth;
    assert!(error.abs() < 3. * figure.se().unwrap_or(0.), "{figure} against {truth}");
}

#[test]
fn the_best_arm_is_found_valued_and_saved() -> Result<()> {
    let (trial, cx) = (crossing(900).draw(Seed(1))?, &Context::default());
    let found = study().cost("a", 1.).cost("b", 4.).budget(0.1).run_arms(&trial.cohort, cx)?;
    let MultiArmResult { arms, decisions, .. } = &found.result;
    for own in arms.values() {
        assert_near(&own.metrics["ate"], 0.5);
        assert!(own.metrics["heterogeneity"].p() < Some(0.01));
    }
    let smaller = |a: f64, b: f64| a.min(b);
    let adjusted = arms.values().filter_map(|own| own.metrics["ate"].p()).fold(1., smaller);
    assert_eq!(adjusted, 2. * arms.values().map(|own| own.unadjusted_p["ate"]).fold(1., smaller));

    // The right arm gains the mean of |x| over either single one.
    let gain = (2. / std::f64::consts::PI).sqrt();
    assert_near(&decisions.model.gain_over_arm[1], gain);
    assert!(decisions.model.gain_over_best_arm.interval()?.0 > 0.);
    let everything = &decisions.qini[20].gain;
    assert_abs_diff_eq!(
        everything.value()?,
        decisions.model.gain_over_arm[0].value()?,
        epsilon = 1e-9
    );
    let tight =
        decisions.budget.as_ref().map(|own| (own.spent, own.shares.clone())).unwrap_or_default();
    assert_abs_diff_eq!(tight.0, 0.4, epsilon = 1e-9);
    assert!(tight.1[1] > 10. * tight.1[2]);

    let file =
        ModelFile::from_json(&found.model_file(&trial.cohort, PatientRows::Omit)?.to_json()?)?;
    let saved = Predictor::from_file("model", &file, &loader())?;
    let new = Frame::new([("x", vec![-1., 1.]), ("z", vec![0., 0.])])?;
    let (predicted, advised) =
        (saved.predictions(&new, cx)?, saved.advice(&new.select(&["x"])?, cx)?);
    assert_eq!(
        predicted.numbers("benefit of a")?,
        found.model.predict(&new)?.numbers("benefit of a")?
    );
    for arms in [predicted.labels("best")?, advised.labels("arm")?] {
        assert_eq!([arms.label(0), arms.label(1)], [Some("b"), Some("a")]);
    }
    assert!(file.load(&loader()).is_err());
    Ok(())
}

#[test]
fn no_held_out_outcome_reaches_a_prediction() -> Result<()> {
    let table = crossing(240).draw(Seed(2))?.table;
    let run = |table: Frame| -> Result<Frame> {
        let cohort = builder(table).randomised().build_arms("arm", "usual")?;
        Ok(study().policy_depth(0).run_arms(&cohort, &Context::default())?.predictions.columns)
    };
    let before = run(table.clone())?;
    let (folds, mut y) = (before.labels("fold")?, table.numbers("y")?.to_vec());
    let first = &folds.partition()[0].1;
    first.iter().for_each(|&row| y[row] = -y[row]);
    let after = run(table.with("y", y)?)?;
    for name in ["benefit of a", "benefit of b"] {
        assert_eq!(before.subset(first).numbers(name)?, after.subset(first).numbers(name)?);
        assert_ne!(before.numbers(name)?, after.numbers(name)?);
    }
    Ok(())
}

#[test]
fn chosen_arms_stand_for_the_same_patients() -> Result<()> {
    // Both arms gain x, so 0 on average. Among its own patients and the controls, a would gain 0.3.
    let gain = |x: &hte_data::Patient| x["z"] + x["x"];
    let chosen = patients(2500)
        .chosen_arm("a", |x| (0.6 * x["x"] + 0.3 * x["z"]).exp(), gain)
        .chosen_arm("b", |x| (-0.6 * x["x"]).exp(), gain);
    let cohort = chosen.draw(Seed(1))?.cohort;
    let result = study().policy_depth(0).run_arms(&cohort, &Context::default())?.result;
    for own in result.arms.values() {
        assert_near(&own.metrics["ate"], 0.);
        assert_near(&own.held_out.average.benefit, 0.);
        let in_pair = own.pair_adjustment.as_ref().map(|pair| pair.effect.benefit.covers(0.));
        assert_eq!(in_pair, Some(Ok(false)));
    }
    Ok(())
}

#[test]
fn an_arm_that_some_could_not_have_stops_the_study_or_restricts_all_arms() -> Result<()> {
    let gain = |x: &hte_data::Patient| x["z"] + 1.;
    let chosen = patients(900).chosen_arm("a", |_| 1., gain).chosen_arm(
        "b",
        |x| f64::from(x["x"] < 0.7),
        gain,
    );
    let (drawn, cx) = (chosen.draw(Seed(1))?, &Context::default());
    let refusal =
        study().run_arms(&drawn.cohort, cx).err().map(|why| why.to_string()).unwrap_or_default();
    assert!(
        refusal.contains("--restrict-to-overlap") && !refusal.contains("--target"),
        "{refusal}"
    );

    let found = study()
        .policy_depth(0)
        .adjust(Adjust::new().restricted(true))
        .run_arms(&drawn.cohort, cx)?;
    let x = hte_core::gather(&drawn.table.numbers("x")?, &found.predictions.rows);
    assert!(x.len() > 500 && x.iter().filter(|&&x| x > 0.8).count() < 10);
    found.result.arms.values().for_each(|own| assert_near(&own.metrics["ate"], 1.));
    Ok(())
}

#[test]
fn trials_with_other_allocations_count_by_their_sizes() -> Result<()> {
    // The first trial is 1:1:6 and gains 2 from a. The second is 3:3:2 and gains nothing.
    let arms = [
        ["usual", "a", "b", "b", "b", "b", "b", "b"],
        ["usual", "usual", "usual", "a", "a", "a", "b", "b"],
    ];
    let (mut rng, arm) = (Seed(1).rng(), |row: usize| arms[row / 240][row % 8]);
    let y = (0..480).map(|row| rng.random::<f64>() + 2. * f64::from(row < 240 && arm(row) == "a"));
    let table = Frame::new([
        ("y", Vec::from_iter(y)),
        ("trial", (0..480).map(|row| f64::from(row / 240)).collect()),
    ])?;
    let table = table.with("arm", Categorical::new((0..480).map(arm)))?;
    let build = |table| builder(table).group("trial").randomised().build_arms("arm", "usual");
    let result = study().run_arms(&build(table.clone())?, &Context::default())?.result;
    let ate = result.arms["a"].metrics["ate"].value()?;
    assert_abs_diff_eq!(ate, 1., epsilon = 0.1);
    let ArmRuleValue { gain_over_arm: gains, .. } = &result.decisions.model;
    assert_abs_diff_eq!(gains[0].value()? - gains[1].value()?, ate, epsilon = 1e-9);

    let apart = (0..480).map(|row| if row < 240 && arm(row) == "a" { "b" } else { arm(row) });
    let refusal = build(table.with("arm", Categorical::new(apart))?).map(drop);
    assert!(refusal.is_err_and(|why| why.to_string().contains("nobody in the arm \"a\"")));
    Ok(())
}

#[test]
fn the_best_arm_is_found_from_censored_times() -> Result<()> {
    let hazard =
        |x: &hte_data::Patient, side: f64| 0.6 * (0.4 * x["z"] - 0.5 + side * x["x"]).exp();
    let hazards = Hazards::new(|x, _| 0.6 * (0.4 * x["z"]).exp())
        .censoring(|x, _| 0.4 * (0.5 * x["z"]).exp());
    let trial = Generator::new(1200).normal("x", 0., 1.).normal("z", 0., 1.);
    let trial =
        trial.time_to_event(Direction::Adverse, Endpoint::risk(1.), hazards).control("usual");
    let drawn = trial
        .arm("a", 1., move |x| hazard(x, -1.))
        .arm("b", 1., move |x| hazard(x, 1.))
        .draw(Seed(1))?;
    let found = study().policy_depth(1).run_arms(&drawn.cohort, &Context::default())?;

    let everyone = drawn.cohort.everyone();
    assert!(everyone.is_censored() && found.predictions.rows.len() == 1200);
    for (own, truth) in found.result.arms.values().zip(&drawn.benefits[1..]) {
        assert_near(&own.metrics["ate"], everyone.mean(truth));
        assert!(own.curves.is_some());
    }
    let best = found.predictions.columns.labels("best")?;
    let truth = |row: usize| {
        let arm = drawn.cohort.arms().iter().position(|arm| Some(&arm[..]) == best.label(row));
        drawn.benefits[arm.unwrap_or(0)][row]
    };
    let gain = everyone.mean(&Vec::from_iter((0..1200).map(truth)));
    assert_near(&found.result.decisions.model.gain_over_arm[0], gain);
    assert!(found.result.decisions.model.gain_over_best_arm.interval()?.0 > 0.);
    assert!(found.model_file(&drawn.cohort, PatientRows::Omit)?.endpoint().is_some());
    Ok(())
}

/// So many clusters of 15 in each arm, without any benefit. A fifth of the outcomes are missing.
fn clustered(per_arm: usize, seed: Seed) -> Result<MultiArmCohort> {
    let (rows, mut rng) = (45 * per_arm, seed.child("clusters").rng());
    let table = patients(rows).arm("a", 1., |x| x["z"]).draw(seed)?.table;
    let levels = Vec::from_iter((0..3 * per_arm).map(|_| rng.random_range(-1.0..1.)));
    let y = table.numbers("y")?;
    let y = (0..rows)
        .map(|row| if rng.random_bool(0.2) { f64::NAN } else { y[row] + levels[row / 15] });
    let table = table
        .with("y", Vec::from_iter(y))?
        .with("ward", Vec::from_iter((0..rows).map(|row| (row / 15) as f64)))?
        .with("arm", Categorical::new((0..rows).map(|row| ["usual", "a", "b"][row / 15 % 3])))?;
    builder(table).cluster("ward").randomised().build_arms("arm", "usual")
}

#[test]
fn folds_hold_whole_clusters_of_every_arm_and_the_lost_are_predicted() -> Result<()> {
    let cohort = clustered(4, Seed(1))?;
    let found = study().split(Split::KFold(10)).run_arms(&cohort, &Context::default())?;
    assert_eq!(found.predictions.rows.len(), 180);
    for (_, rows) in found.predictions.columns.labels("fold")?.partition() {
        let mut arms = hte_core::gather(&cohort.assigned(), &rows);
        arms.sort_unstable();
        assert_eq!(arms, [[0; 15], [1; 15], [2; 15]].concat());
    }
    assert_eq!(found.result.decisions.policy.map(|own| own.depth), Some(0));
    Ok(())
}

/// In each design, no arm differs from the control for anybody, so every rule gains exactly 0.
#[test]
#[ignore = "slow"]
fn false_findings_among_three_arms() -> Result<()> {
    let replicates =
        std::env::var("HTE_REPLICATES").ok().and_then(|own| own.parse().ok()).unwrap_or(100);
    let same = |x: &hte_data::Patient| x["z"];
    let risk = |x: &hte_data::Patient| hte_solve::expit(x["z"] - 0.5);
    let binary = Generator::new(450).normal("x", 0., 1.).normal("z", 0., 1.);
    let binary = binary.risk("y", Direction::Adverse, move |x, _| risk(x)).control("usual");
    let binary = binary.arm("a", 0.6, risk).arm("b", 0.4, risk);
    let trial = patients(300).arm("a", 1., same).arm("b", 1., same);
    let chosen = patients(450).chosen_arm("a", |x| (0.5 * x["z"]).exp(), same);
    let chosen = chosen.chosen_arm("b", |x| (0.4 * (x["x"] - x["z"])).exp(), same);
    type Draw<'a> = &'a (dyn Fn(Seed) -> Result<MultiArmCohort> + Sync);
    let designs: [(&str, Draw); 4] = [
        ("continuous", &|seed| Ok(trial.draw(seed)?.cohort)),
        ("binary", &|seed| Ok(binary.draw(seed)?.cohort)),
        ("clusters", &|seed| clustered(8, seed)),
        ("observational", &|seed| Ok(chosen.draw(seed)?.cohort)),
    ];
    for (name, draw) in designs {
        let errors = in_parallel(name, replicates, &Context::new(Seed(1)), |_, cx| {
            let cohort = draw(cx.seed())?;
            let result =
                study().policy_depth(0).run_arms(&cohort, &cx.child("study").aside())?.result;
            let any =
                |test: &str| result.arms.values().any(|own| own.metrics[test].p() < Some(0.05));
            let (low, high) = result.decisions.model.gain_over_best_arm.interval()?;
            Ok([any("ate"), any("heterogeneity"), any("autoc"), low > 0., high < 0.])
        })?;
        let rate =
            |at: usize| errors.iter().filter(|own| own[at]).count() as f64 / replicates as f64;
        let rates = [0, 1, 2, 3, 4].map(rate);
        println!(
            "{name}: average, differences, ranking, beats the best arm, loses to it {rates:.3?}"
        );
        let most = 0.05 + 3. * (0.05 * 0.95 / replicates as f64).sqrt();
        assert!(rates[..3].iter().all(|&rate| rate <= most) && rates[3] + rates[4] <= most);
    }
    Ok(())
}
