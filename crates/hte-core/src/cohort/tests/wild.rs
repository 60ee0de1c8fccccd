//! Outcomes that would decide a result, and those that are merely skewed.

use rand::RngExt;

use super::guards::normal;
use super::*;
use crate::{Random, Seed};

fn builder(y: Vec<f64>) -> CohortBuilder {
    Cohort::builder(Frame::new([("y", y)]).unwrap()).outcome("y", Direction::Adverse)
}

type Draw = fn(&mut Random) -> f64;

#[test]
fn a_few_wild_outcomes_stop_a_study_unless_they_are_kept() {
    let ordinary: [Draw; 3] =
        [normal, |rng| rng.random_range(1..6).into(), |rng| (1. + 0.7 * normal(rng)).exp().round()];
    for (draw, wild) in ordinary.into_iter().zip([&[9999.][..], &[-999., 99.], &[9999.; 5]]) {
        let mut rng = Seed(1).rng();
        let mut y: Vec<f64> = (0..600).map(|_| draw(&mut rng)).collect();
        y[0] = f64::NAN;
        y[7..7 + wild.len()].copy_from_slice(wild);
        let error = builder(y.clone()).build().unwrap_err();
        assert!(matches!(error.root(), Error::Cell { row: 7, .. }), "{error}");
        assert!(error.to_string().contains("--keep-outliers"), "{error}");
        assert_eq!(builder(y).keep_outliers(true).build().unwrap().len(), 599);
    }
}

/// How many of so many cohorts of each skewed outcome and size are stopped, and of how many.
fn false_alarms(replicates: usize) -> (usize, usize) {
    let skewed: [Draw; 6] = [
        |rng| normal(rng).exp(),
        |rng| (2. * normal(rng)).exp(),
        |rng| (1. + 1.2 * normal(rng)).exp().ceil(),
        |rng| if rng.random_bool(0.8) { 0. } else { (7. + 1.8 * normal(rng)).exp() },
        |rng| (1.5 * normal(rng) - 1.5).exp().floor(),
        |rng| (1. - rng.random::<f64>()).powf(-1. / 1.2),
    ];
    let (mut rng, mut stopped, mut all) = (Seed(3).rng(), 0, 0);
    for (draw, rows) in skewed.into_iter().flat_map(|draw| [40, 200, 1000].map(|n| (draw, n))) {
        for _ in 0..replicates {
            let built = builder((0..rows).map(|_| draw(&mut rng)).collect()).build();
            stopped +=
                usize::from(built.is_err_and(|error| matches!(error.root(), Error::Cell { .. })));
            all += 1;
        }
    }
    (stopped, all)
}

#[test]
fn costs_stays_and_counts_are_ordinary() {
    let (stopped, all) = false_alarms(200);
    assert!(1000 * stopped < all, "{stopped} of {all}");
}

#[test]
#[ignore = "slow"]
fn under_one_honest_trial_in_a_thousand_is_stopped_for_a_skewed_outcome() {
    let (stopped, all) = false_alarms(3000);
    println!("{stopped} of {all} were stopped");
    assert!(1000 * stopped < all);
}
