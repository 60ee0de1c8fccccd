//! The library as its users see it.

// Clippy allows `unwrap` in tests, but not in the functions that they share.
#![allow(clippy::unwrap_used)]

mod agreement;
mod confounding;
mod cox;
mod effect_study;
mod explanation;
mod follow_up;
mod in_memory;
mod released_log;
mod targets;
mod time_to_event;
mod traits;

use hte::prelude::*;
use rand::RngExt;

/// Four trials of 150 patients with gaps and a category, in which benefit rises steeply with `crp`.
fn trials(seed: u64) -> Frame {
    let (mut rng, rows) = (Seed(seed).rng(), 600);
    let mut uniform =
        |low: f64, high: f64| (0..rows).map(|_| rng.random_range(low..high)).collect::<Vec<f64>>();
    let (age, crp, luck, coin, gap) =
        (uniform(30., 90.), uniform(0., 400.), uniform(0., 1.), uniform(0., 1.), uniform(0., 1.));
    let risk = |row: usize| {
        0.5 + (age[row] - 60.) / 300.
            + if coin[row] < 0.5 { -1. } else { 1. } * (crp[row] - 200.) / 550.
    };
    let labels =
        |label: &dyn Fn(usize) -> &'static str| Categorical::new((0..rows).map(label)).into();
    let columns: [(&str, hte::Column); 6] = [
        ("trial", labels(&|row| ["a", "b", "c", "d"][row / 150])),
        ("arm", labels(&|row| if coin[row] < 0.5 { "steroid" } else { "placebo" })),
        ("died", labels(&|row| if luck[row] < risk(row) { "yes" } else { "no" })),
        ("sex", labels(&|row| if gap[row] > 0.97 { "" } else { ["f", "m"][row % 2] })),
        (
            "age",
            (0..rows)
                .map(|row| if gap[row] < 0.05 { f64::NAN } else { age[row] })
                .collect::<Vec<_>>()
                .into(),
        ),
        ("crp", crp.clone().into()),
    ];
    Frame::new(columns).expect("columns of one length")
}

fn cohort(table: Frame) -> Cohort {
    let builder = Cohort::builder(table).adverse("died", "yes").treatment("arm", "steroid");
    builder.group("trial").randomised().build().expect("a valid cohort")
}
