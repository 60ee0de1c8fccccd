//! Sites and trials whose column has a name that says nothing.

use rand::RngExt;

use super::guards::assert_refuses;
use super::*;
use crate::Seed;

/// 2,000 patients with a number `x` below `levels`, which sets their chance of treatment.
fn study(levels: usize, chance: impl Fn(usize) -> f64, seed: Seed) -> Frame {
    let mut rng = seed.rng();
    let x: Vec<usize> = (0..2000).map(|_| rng.random_range(0..levels)).collect();
    let treated = x.iter().map(|&level| rng.random_bool(chance(level)).into()).collect();
    Frame::new([
        ("t", treated),
        ("x", x.iter().map(|&level| 101. + level as f64).collect::<Vec<_>>()),
        ("y", x.iter().map(|_| rng.random_bool(0.3).into()).collect()),
        ("z", x.iter().map(|_| rng.random()).collect()),
    ])
    .unwrap()
}

fn builder(table: Frame) -> CohortBuilder {
    Cohort::builder(table).adverse("y", "1").treatment("t", "1")
}

fn is_categorical(builder: CohortBuilder) -> bool {
    matches!(builder.build().unwrap().covariates().column("x"), Ok(Column::Categorical(_)))
}

#[test]
fn codes_of_sites_are_categories_and_measurements_stay_numbers() {
    let habit = |site: usize| Seed(7).nth(site).rng().random_range(0.2..0.8);
    for sites in [5, 20, 100] {
        let builder = builder(study(sites, habit, Seed(1)));
        assert!(is_categorical(builder.clone().observational()), "{sites}");
        assert!(is_categorical(builder.clone().observational().covariates(["x"])), "{sites}");
        assert_refuses(builder.randomised(), "x", "--group");
    }
    let shapes: [fn(f64) -> f64; 4] = [
        |_| 0.1,
        |x| 0.1 + 0.8 * x,
        |x| 0.2 + 0.6 * f64::from(x > 0.55),
        |x| 0.2 + 2. * (x - 0.5).powi(2),
    ];
    for (shape, seed) in shapes.into_iter().flat_map(|shape| (0..10).map(move |at| (shape, at))) {
        let table = study(60, |level| shape(level as f64 / 60.), Seed(seed));
        assert!(!is_categorical(builder(table).observational()), "{seed}");
    }
}

#[test]
fn an_unlisted_column_stops_a_trial_if_it_marks_allocations_but_not_if_it_follows_treatment() {
    let listed = |table: Frame| builder(table).randomised().covariates(["z"]);
    let pooled = study(3, |trial| [0.5, 0.5, 0.75][trial], Seed(1));
    assert_refuses(listed(pooled), "x", "--group");

    // Together these two trials look like one of 1:1, so only their order or their name tells.
    let mirrored = study(2, |trial| [1. / 3., 2. / 3.][trial], Seed(1));
    let x = mirrored.numbers("x").unwrap();
    let mut order = Vec::from_iter(0..2000);
    order.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
    assert_refuses(listed(mirrored.subset(&order)), "x", "--group");
    let named = mirrored.clone().with("study", x.to_vec()).unwrap();
    assert_refuses(listed(named), "study", "--group");

    // A side effect that is twice as common under treatment gives the very same table.
    assert!(listed(mirrored).build().is_ok());
}
