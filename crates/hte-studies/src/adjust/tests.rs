use hte_core::{Categorical, Frame, Random, Seed};
use hte_solve::expit;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::adjust;

/// Normal covariates `x1`, `x2`…, a treatment with the log odds `assigned(x)`, and an adverse event
/// with the log odds `risk(x, treated)`.
pub(crate) fn simulated(
    (rows, columns): (usize, usize),
    seed: u64,
    assigned: impl Fn(&[f64]) -> f64,
    risk: impl Fn(&[f64], f64) -> f64,
) -> Cohort {
    let mut rng = Seed(seed).rng();
    let row = |rng: &mut Random| (0..columns).map(|_| rng.sample(StandardNormal)).collect();
    let x: Vec<Vec<f64>> = (0..rows).map(|_| row(&mut rng)).collect();
    let treated: Vec<bool> = x.iter().map(|x| rng.random_bool(expit(assigned(x)))).collect();
    let event = |row: usize| rng.random_bool(expit(risk(&x[row], treated[row].into()))).into();
    let y: Vec<f64> = (0..rows).map(event).collect();
    let column = |j: usize| (format!("x{}", j + 1), x.iter().map(|x| x[j]).collect::<Vec<_>>());
    let frame = Frame::of_length(rows, (0..columns).map(column)).unwrap();
    Cohort::adverse(frame, y).unwrap().observational(treated).unwrap()
}

fn summary(cohort: &Cohort) -> Adjustment {
    adjust(cohort, &Context::default()).unwrap().summary.unwrap()
}

fn refusal(cohort: &Cohort) -> String {
    adjust(cohort, &Context::default()).unwrap_err().to_string()
}

#[test]
fn no_effect_is_covered_where_the_crude_difference_is_not() {
    let straight = simulated((2000, 5), 1, |x| x[0] - 0.5 * x[1], |x, _| x[0] - 1.);
    let curved = simulated((3000, 5), 2, |x| x[0].abs() - 1., |x, _| 1.5 * x[0].abs() - 2.);
    for found in [summary(&straight), summary(&curved)] {
        assert_eq!(found.crude.covers(0.), Ok(false));
        for effect in [found.effect.benefit, found.weighted.benefit, found.in_treated] {
            assert_eq!(effect.covers(0.), Ok(true), "{effect}");
        }
        for row in &found.balance {
            assert!(row.after.value().unwrap().abs() < 0.1, "{row:?}");
        }
    }
}

#[test]
fn randomised_cohorts_and_known_propensities_stay() {
    let cohort = simulated((200, 2), 3, |_| 0., |_, _| 0.);
    let trial = cohort.randomised(cohort.treated().unwrap().to_vec()).unwrap();
    assert!(adjust(&trial, &Context::default()).unwrap().summary.is_none());
    let known = cohort.with_propensity([0.4; 200]).unwrap();
    assert_eq!(
        adjust(&known, &Context::default()).unwrap().cohort.propensity(),
        known.propensity()
    );
}

#[test]
fn propensities_do_not_depend_on_any_outcome() {
    let cohort = simulated((200, 10), 4, |x| x[0], |x, _| x[1]);
    let reversed = cohort.y().iter().rev().copied().collect();
    let other = cohort.with_outcome(cohort.outcome().clone(), reversed).unwrap();
    let [a, b] = [cohort, other].map(|cohort| adjust(&cohort, &Context::default()).unwrap().cohort);
    assert_eq!(a.propensity(), b.propensity());
}

#[test]
fn noise_a_rare_treatment_and_strong_confounding_have_overlap() {
    let wide = summary(&simulated((120, 400), 5, |_| 0., |_, _| 0.));
    assert!(wide.overlap.treated.effective_size > 0.8 * wide.overlap.treated.rows as f64);
    summary(&simulated((4000, 2), 6, |x| 0.5 * x[0] - 4.5, |x, _| x[0]));
    for seed in 0..10 {
        summary(&simulated((200 + 200 * seed as usize, 3), seed, |x| 1.8 * x[0], |x, _| x[0]));
    }
}

#[test]
fn a_stop_says_who_lacks_overlap() {
    let cut_off = simulated((1000, 3), 7, |x| if x[1] > 1. { -50. } else { 0. }, |_, _| 0.);
    let message = refusal(&cut_off);
    assert!(message.contains("no overlap") && message.contains("\"x2\" is at least"), "{message}");
    assert!(message.contains("rows") && message.contains("--restrict-to-overlap"));
    let rule = refusal(&simulated((600, 4), 8, |x| 30. * (x[0] + x[1] - x[2]), |_, _| 0.));
    assert!(rule.contains("high \"x1\"") && rule.contains("low \"x3\""), "{rule}");

    let restricted = Adjust::new().restricted(true).run(&cut_off, &Context::default()).unwrap();
    assert!((780..880).contains(&restricted.cohort.len()));
    let sites =
        Categorical::new((0..1000).map(|row| {
            if row < 400 && cut_off.treated().unwrap()[row] { "north" } else { "south" }
        }));
    let by_site = cut_off.with_covariates(Frame::empty(1000)).unwrap().with_groups(sites).unwrap();
    assert!(refusal(&by_site).contains("\"group\" is north"));
}

#[test]
fn a_graph_picks_the_confounders_and_drops_descendants() {
    let cohort = simulated((300, 4), 9, |x| x[0], |x, _| x[0]);
    let run = |edges: &str| {
        let graph = format!("dag {{ t [exposure] y [outcome] t -> y {edges} }}").parse()?;
        Adjust::new().graph(graph).run(&cohort, &Context::default())
    };
    let adjusted = run("t <- x1 -> y  t -> x2 -> y  t <-> x3 <-> y").unwrap();
    assert_eq!(adjusted.cohort.covariates().names(), ["x1", "x3", "x4"]);
    assert_eq!(adjusted.summary.unwrap().confounders, ["x1"]);
    assert!(run("").unwrap().summary.unwrap().confounders.is_empty());
    let message = run("t <- frailty -> y").unwrap_err().to_string();
    assert!(message.contains("no valid adjustment set") && message.contains("frailty"));
}

#[test]
fn tiny_cohorts_give_a_result_or_an_error() {
    for seed in 0..40 {
        let cohort = simulated((12 + seed as usize, 3), seed, |x| x[0], |x, _| x[1] - 2.);
        if let Ok(adjusted) = adjust(&cohort, &Context::default()) {
            assert!(adjusted.summary.unwrap().effect.benefit.value().is_ok());
        }
    }
}
