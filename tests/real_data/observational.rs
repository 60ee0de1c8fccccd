//! Average effects and back-door sets against R, and the uplift study on real and simulated cohorts.

use approx::assert_abs_diff_eq;
use hte::causal::{Graph, NodeRole, Propensity, Weighting, iptw};
use hte::data::{Encode, read_table};
use hte::metrics::{Evaluation, QiniAboveRandom};
use hte::models::Regression;
use hte::solve::expit;
use hte::studies::{Nesting, OutcomeLearner, Uplift, adjust};
use hte::{Cohort, Context, Direction, Frame, Learner, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{reference, shared};

/// The weight gained by those who quit smoking, with the textbook's confounders and their `squares`.
fn nhefs(squares: &[&str]) -> Cohort {
    let mut table = read_table(shared("data/nhefs.csv")).expect("NHEFS");
    for name in squares {
        let square = table.numbers(name).expect(name).iter().map(|x| x * x).collect::<Vec<_>>();
        table = table.with(format!("{name}²"), square).expect("a square");
    }
    Cohort::builder(table)
        .outcome("wt82_71", Direction::Desirable)
        .treatment("qsmk", "1")
        .observational()
        .ignore(["death", "sbp", "dbp", "cholesterol", "income"])
        .categorical(["education", "exercise", "active"])
        .build()
        .expect("a cohort")
}

#[test]
#[ignore = "reads the shared folder"]
fn the_weighted_effect_of_quitting_is_that_of_r() {
    let (cohort, cx) = (nhefs(&["age", "smokeintensity", "smokeyrs", "wt71"]), Context::default());
    let fitted =
        Propensity::new(Encode.then(Regression::new())).in_sample(true).fit(&cohort, &cx).unwrap();
    let (expected, plain) = (reference("iptw_nhefs"), Weighting::default());
    let fixed = iptw(&fitted.cohort, plain).unwrap().benefit;
    assert_abs_diff_eq!(
        fixed.value().unwrap(),
        expected["estimate"]["qsmk"].as_f64().unwrap(),
        epsilon = 1e-6
    );
    assert_abs_diff_eq!(
        fixed.se().unwrap(),
        expected["se"]["qsmk"].as_f64().unwrap(),
        epsilon = 1e-6
    );
    let largest = plain.weights(&fitted.cohort).unwrap().into_iter().fold(0., f64::max);
    assert_abs_diff_eq!(largest, expected["weight_range"][1].as_f64().unwrap(), epsilon = 1e-5);
    let allowing = fitted.iptw(plain, &cx).unwrap().benefit;
    println!("fixed {fixed:.4} {:?}, fitted {allowing:.4} {:?}", fixed.se(), allowing.se());
    assert!(allowing.value() == fixed.value() && (0.47..0.5).contains(&allowing.se().unwrap()));
}

#[test]
#[ignore = "reads the shared folder"]
fn the_back_door_sets_are_those_of_dagitty() {
    let expected = reference("back_door");
    let text = |key: &str| expected[key].as_str().unwrap();
    let graph = text("graph").parse::<Graph>().unwrap();
    let graph = graph.with_role(text("treatment"), NodeRole::Treatment).unwrap();
    let mut found =
        graph.with_role(text("outcome"), NodeRole::Outcome).unwrap().back_door_sets().unwrap();
    let mut sets: Vec<Vec<String>> =
        serde_json::from_value(expected["minimal_sets"].clone()).unwrap();
    sets.iter_mut().for_each(|set| set.sort());
    sets.sort();
    found.sort();
    assert_eq!(found, sets);
}

#[test]
#[ignore = "reads the shared folder"]
fn ordinary_observational_data_have_overlap_and_come_into_balance() {
    let table = read_table(shared("data/rhc.csv")).unwrap();
    let rhc =
        Cohort::builder(table).adverse("death", "1").treatment("treatment", "1").observational();
    for (cohort, plausible) in [(rhc.build().unwrap(), -0.07..-0.01), (nhefs(&[]), 2.9..3.9)] {
        for seed in 0..5 {
            let found = adjust(&cohort, &Context::new(Seed(seed))).unwrap().summary.unwrap();
            println!("{} {} {}", found.crude, found.weighted.benefit, found.effect.benefit);
            assert!(plausible.contains(&found.effect.benefit.value().unwrap()));
            // One treated patient has colon cancer, and no weight can make one stand for several.
            let mut common = found.balance.iter().filter(|row| row.name != "colcan");
            assert!(common.all(|row| row.after.value().unwrap().abs() < 0.1));
        }
    }
}

/// Treatment follows x1, which raises the risk. Its effect on the log odds is `modified` × x2.
fn simulated(rows: usize, modified: f64, seed: Seed) -> hte::Result<Cohort> {
    let mut rng = seed.rng();
    let x = hte::ndarray::Array2::from_shape_fn((rows, 6), |_| rng.sample(StandardNormal));
    let e: Vec<f64> = x.column(0).iter().map(|x| expit(0.7 * x)).collect();
    let treated: Vec<bool> = e.iter().map(|&e| rng.random_bool(e)).collect();
    let risk = |r: usize| expit(x[[r, 0]] - 1. - f64::from(treated[r]) * modified * x[[r, 1]]);
    let y: Vec<f64> = (0..rows).map(|row| rng.random_bool(risk(row)).into()).collect();
    let cohort = Cohort::adverse(Frame::from_array(x.view())?, y)?.observational(treated)?;
    // A cohort large enough to stand for the truth keeps its true propensities.
    if rows > 10_000 { cohort.with_propensity(e) } else { Ok(cohort) }
}

#[test]
#[ignore = "a slow simulation"]
fn uplift_intervals_cover_what_the_final_model_does_in_new_patients() {
    for modified in [0., 0.4, 0.8] {
        let fresh = simulated(40_000, modified, Seed(u64::MAX)).unwrap();
        let (mut gains, mut positive, mut effects) = (0, 0, [0; 3]);
        for seed in (0..200).map(Seed) {
            let cohort = simulated(800, modified, seed).unwrap();
            let nesting = Nesting { resamples: 20, ..Nesting::suited_to(&cohort) };
            let study = Uplift::new("logistic", OutcomeLearner::Logistic.quick()).nesting(nesting);
            let found = study.run(&cohort, &Context::new(seed)).unwrap();
            let scores = found.model.unwrap().predict(fresh.covariates()).unwrap();
            let truth =
                Evaluation::benefit(&fresh, &scores).unwrap().value(&QiniAboveRandom).unwrap();
            let gain = found.result.performance.uplift.above_random;
            gains += usize::from(gain.covers(truth).unwrap());
            positive += usize::from(gain.interval().unwrap().0 > 0.);
            let ate = found.result.adjustment.unwrap();
            for (count, effect) in
                effects.iter_mut().zip([ate.effect.benefit, ate.weighted.benefit, ate.crude])
            {
                *count += usize::from(effect.covers(0.).unwrap());
            }
        }
        println!(
            "modifier {modified}: {gains} cover, {positive} above 0; effects covering 0 {effects:?}"
        );
        assert!(gains >= 184);
        if modified == 0. {
            assert!(positive <= 10 && effects[0] >= 180 && effects[1] >= 180 && effects[2] < 40);
        } else if modified > 0.5 {
            assert!(positive >= 100);
        }
    }
}
