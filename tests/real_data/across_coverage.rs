//! How often the pooled and mixed-model intervals hold their truth.

#![allow(clippy::unwrap_used)]

use hte::metrics::{Centring, c_statistic, mixed_interaction, pool, pool_auc};
use hte::solve::{expit, logit};
use hte::{Cohort, Estimate, Frame, Random, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

fn normal(rng: &mut Random) -> f64 {
    rng.sample(StandardNormal)
}

fn check(name: &str, repeats: usize, run: impl Fn(&mut Random) -> (Estimate, f64) + Sync) {
    let covered = |&repeat: &usize| {
        let (estimate, truth) = run(&mut Seed(1).child(name).nth(repeat).rng());
        estimate.covers(truth).unwrap()
    };
    let share = (0..repeats).into_par_iter().filter(covered).count() as f64 / repeats as f64;
    println!("| {name} | {:.1} |", 100. * share);
    assert!((0.93..=0.97).contains(&share), "{name} covers {share}");
}

fn studies(rng: &mut Random, tau: f64) -> Vec<Estimate> {
    let study = |_| {
        let se = rng.random_range(0.1..0.3);
        Estimate::normal(0.5 + tau * normal(rng) + se * normal(rng), se)
    };
    (0..8).map(study).collect()
}

fn auc(rng: &mut Random) -> Estimate {
    let truth = expit(logit(0.75) + 0.25 * normal(rng));
    // An exponential score whose mean is m times higher in events has the AUC m / (1 + m).
    let y: Vec<f64> = (0..400).map(|row| f64::from(row < 80)).collect();
    let score = |&y: &f64| -rng.random::<f64>().ln() * (truth / (1. - truth)).powf(y);
    let scores: Vec<f64> = y.iter().map(score).collect();
    c_statistic(&Cohort::adverse(Frame::empty(400), y).unwrap(), &scores).unwrap()
}

fn interaction(rng: &mut Random, centring: Centring, confounded: bool) -> (Estimate, f64) {
    let (mut x, mut y, mut trial, mut treated, mut propensity) =
        (vec![], vec![], vec![], vec![], vec![]);
    for group in 0..8 {
        let (level, slope, mean) = (0.5 * normal(rng), 0.25 * normal(rng), 0.3 * normal(rng));
        for _ in 0..250 {
            let value = mean + normal(rng);
            let e = if confounded { expit(0.8 * value) } else { 0.5 };
            let t = rng.random_bool(e);
            let eta = level - 1.5 + 0.5 * value + f64::from(t) * (slope - 0.3 - 0.3 * value);
            y.push(f64::from(rng.random_bool(expit(eta))));
            x.push(value);
            trial.push(f64::from(group));
            treated.push(t);
            propensity.push(e);
        }
    }
    let cohort = Cohort::adverse(Frame::empty(y.len()), y).unwrap().with_groups(trial).unwrap();
    let cohort = cohort.randomised(treated).unwrap().with_propensity(propensity).unwrap();
    (mixed_interaction(&cohort, &x, centring).unwrap().interaction, -0.3)
}

#[test]
#[ignore = "a simulation"]
fn pooled_intervals_cover() {
    check("fixed effect", 4000, |rng| (pool(&studies(rng, 0.)).fixed, 0.5));
    check("random effects", 4000, |rng| (pool(&studies(rng, 0.25)).random, 0.5));
    check("prediction", 2000, |rng| {
        (pool(&studies(rng, 0.25)).new_study, 0.5 + 0.25 * normal(rng))
    });
    check("auc", 2000, |rng| (pool_auc(&[(); 8].map(|()| auc(rng))).random, 0.75));
}

#[test]
#[ignore = "a simulation"]
fn intervals_of_the_mixed_interaction_cover() {
    check("centred", 1000, |rng| interaction(rng, Centring::WithinTrial, false));
    check("uncentred", 1000, |rng| interaction(rng, Centring::None, false));
    check("weighted", 1000, |rng| interaction(rng, Centring::WithinTrial, true));
}
