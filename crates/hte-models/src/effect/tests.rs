use approx::assert_relative_eq;
use hte_core::{Benefit, Cohort, Context, Frame, Learner, Model};
use hte_resample::Tunable;

use super::*;

/// In each of two strata, 100 treated and 300 controls. The event rates are 20% and 30% where
/// `z` is −1, and 50% and 40% where it is 1.
fn unequal_arms() -> Cohort {
    let cells =
        [(-1., true, 100, 20), (-1., false, 300, 90), (1., true, 100, 50), (1., false, 300, 120)];
    let rows: Vec<(f64, bool, f64)> = cells
        .iter()
        .flat_map(|&(z, t, n, events)| (0..n).map(move |i| (z, t, (i < events).into())))
        .collect();
    let covariates = Frame::new([("z", rows.iter().map(|row| row.0).collect::<Vec<_>>())]).unwrap();
    Cohort::adverse(covariates, rows.iter().map(|row| row.2))
        .unwrap()
        .randomised(rows.iter().map(|row| row.1))
        .unwrap()
}

fn benefit_by_stratum(model: EffectModel, cohort: &Cohort) -> Benefit {
    let strata = Frame::new([("z", vec![-1., 1.])]).unwrap();
    model.at(1e-9).fit(cohort, &Context::default()).unwrap().predict(&strata).unwrap()
}

#[test]
fn saturated_models_give_the_observed_differences_under_unequal_allocation() {
    let saturated = [1, 2, 8].map(|number| EffectModel::variant(number).unwrap());
    for model in saturated.into_iter().chain([EffectModel::risk()]) {
        assert_relative_eq!(
            &benefit_by_stratum(model, &unequal_arms())[..],
            &[0.1, -0.1][..],
            epsilon = 1e-5
        );
    }
}

#[test]
fn without_allocation_weights_prognosis_passes_for_benefit() {
    let benefit =
        benefit_by_stratum(EffectModel::tian().allocation_weights(false), &unequal_arms());
    assert!(benefit[0] < -0.1);
}

#[test]
fn a_continuous_outcome_gives_differences_in_its_unit_whatever_its_level() {
    let cohort = unequal_arms();
    let y: Vec<f64> = cohort.y().iter().map(|y| 500. + 10. * y).collect();
    let cohort = cohort.with_outcome(hte_core::Outcome::continuous("score"), y).unwrap();
    assert_relative_eq!(
        &benefit_by_stratum(EffectModel::tian(), &cohort)[..],
        &[-1., 1.][..],
        epsilon = 1e-5
    );
}

#[test]
fn the_grid_starts_with_the_last_empty_model_and_the_cap_counts_weights() {
    let (cohort, cx, model) =
        (unequal_arms(), Context::default(), EffectModel::tian().max_weights(0));
    let grid = model.grid(&cohort).unwrap();
    let fits = model.fit_grid(&cohort, &grid, &cx).unwrap();
    assert_eq!((grid.len(), model.admits(&fits[0]), model.admits(&fits[1])), (50, false, true));
    assert_eq!(model.allows(&cohort, &grid, &cx).unwrap()[..2], [true, false]);
}
