//! One study speaks of one population.

use hte::causal::Target;
use hte::models::TwoModel;
use hte::prelude::*;
use hte::report::Report;
use hte::studies::{Adjust, EvaluationStudy, Judging, Nesting, Prepared, Uplift};
use hte::{Error, Result};
use rand::RngExt;

/// Nobody with `x` over 0.4 is treated, and half of the others are. The benefit is 5x, so it is 1 in the
/// treated and 2.5 in everyone. The prognosis curves, and `z` is noise.
fn cohort(rows: usize, seed: u64) -> Result<Cohort> {
    let mut rng = Seed(seed).rng();
    let [x, z, noise]: [Vec<f64>; 3] = [(); 3].map(|()| (0..rows).map(|_| rng.random()).collect());
    let treated: Vec<bool> = x.iter().map(|&x| x < 0.4 && rng.random_bool(0.5)).collect();
    let y = (0..rows).map(|r| 4. * x[r] * x[r] + f64::from(treated[r]) * 5. * x[r] + 2. * noise[r]);
    Cohort::desirable(Frame::new([("x", x.clone()), ("z", z)])?, y)?.observational(treated)
}

fn assert_near(found: &Estimate, truth: f64) {
    let (low, high) = found.interval().unwrap();
    assert!((found.value().unwrap() - truth).abs() < 0.8 * (high - low), "{found}, {truth}");
    assert!(high - low < 0.6, "{found}");
}

#[test]
fn every_figure_is_for_the_target_and_everybody_gets_a_prediction() -> Result<()> {
    let (cohort, cx) = (cohort(2000, 1)?, &Context::default());
    let study = EffectStudy::new().learner(TwoModel(Regression::new())).policy_depth(1);
    let refusal = study.run(&cohort, cx).err().unwrap();
    assert!(refusal.to_string().contains("--target treated"), "{refusal}");

    for target in [Target::Treated, Target::Overlap] {
        let study = study.clone().adjust(Adjust::new().target(target)).threshold(1.);
        let findings = study.run(&cohort, cx)?;
        let (result, ate) = (&findings.result, &findings.result.overview.metrics["ate"]);
        assert_eq!(findings.predictions.rows.len(), 2000);
        assert_near(ate, 1.);
        assert_eq!(*ate, result.held_out.average.benefit);
        assert_eq!(*ate, result.adjustment.as_ref().unwrap().effect.benefit);

        // The quartiles part the target, and half of it gains more than 1.
        for (quartile, truth) in result.held_out.quartiles.iter().zip([0.25, 0.75, 1.25, 1.75]) {
            assert_near(&quartile.observed.benefit, truth);
        }
        assert!((result.held_out.auc_benefit.area.value()? - 50.).abs() < 10.);

        // Treating the share s of the target with the highest x gains s(1 − s) beyond the threshold.
        let tree = &result.decisions.tree.as_ref().unwrap().held_out;
        assert!((tree.value.share_treated - 0.5).abs() < 0.12);
        for rule in [&result.decisions.threshold, tree] {
            let share = rule.value.share_treated;
            assert_near(&rule.net_over_none, share * (1. - share));
        }
        assert_near(
            &result.explanation.projection.as_ref().unwrap().terms[0].slope,
            2. / 12_f64.sqrt(),
        );

        let text = result.page().to_text().replace('\n', " ");
        for words in ["on average in those who", "\"x\" is at least 0.", "effective sample sizes"] {
            assert!(text.contains(words), "{text}");
        }
    }
    Ok(())
}

#[test]
fn the_other_studies_share_the_target() -> Result<()> {
    let (cohort, cx) = (cohort(1000, 2)?, &Context::default());
    let adjust = Adjust::new().target(Target::Treated);
    let ate = Prepared::new(&cohort, &adjust, cx)?.average()?;
    assert_near(&ate, 1.);

    let judging = Judging::new().adjust(adjust.clone());
    let evaluated =
        EvaluationStudy::benefit("x").judging(judging).run(&cohort, cohort.covariates(), cx)?;
    let nesting = Nesting { resamples: 2, populations: 0, splits: 1, split: Split::KFold(2) };
    let uplift = Uplift::new("linear", Regression::new()).nesting(nesting).adjust(adjust.clone());
    let tian = EffectStudy::new().lambda(0.001).policy_depth(0).adjust(adjust).run(&cohort, cx)?;
    for overview in [evaluated.result.overview, uplift.run(&cohort, cx)?.result.overview] {
        assert_eq!(overview.metrics["ate"], ate);
        assert!(overview.metrics["autoc"].interval()?.0 > 0.);
    }

    // A model without main effects would read the absent arm as harm, were it not fitted in the target.
    let middle = Frame::new([("x", vec![0.1, 0.3]), ("z", vec![0.5; 2])])?;
    let predicted = tian.model.unwrap().predict(&middle)?;
    assert!((predicted[0] - 0.5).abs() < 0.3 && (predicted[1] - 1.5).abs() < 0.3, "{predicted:?}");
    Ok(())
}

#[test]
fn the_effect_in_the_treated_is_covered() -> Result<()> {
    let (adjust, mut covered) = (Adjust::new().target(Target::Treated), 0);
    for seed in 0..100 {
        let prepared = Prepared::new(&cohort(600, seed)?, &adjust, &Context::new(Seed(seed)))?;
        covered += usize::from(prepared.average()?.covers(1.)?);
    }
    assert!((89..=99).contains(&covered), "{covered}");
    Ok(())
}

#[test]
fn a_restricted_study_says_who_was_left_out() -> Result<()> {
    let study =
        EffectStudy::new().lambda(0.01).policy_depth(0).adjust(Adjust::new().restricted(true));
    let result = study.run(&cohort(2000, 3)?, &Context::default())?.result;
    assert_near(&result.overview.metrics["ate"], 1.);
    let text = result.page().to_text().replace('\n', " ");
    assert!(text.contains("Left out: ") && text.contains("\"x\" is at least 0."), "{text}");
    Ok(())
}

#[test]
fn a_trial_has_no_other_target() {
    let (trial, adjust) = (crate::cohort(crate::trials(1)), Adjust::new().target(Target::Treated));
    let error = Prepared::new(&trial, &adjust, &Context::default()).err().unwrap();
    assert!(matches!(error.root(), Error::Setting { .. }), "{error}");
}

#[test]
fn a_fold_is_not_stopped_for_having_fewer_clusters_than_the_study() -> Result<()> {
    let mut rng = Seed(4).rng();
    let [x, y]: [Vec<f64>; 2] = [(); 2].map(|()| (0..480).map(|_| rng.random()).collect());
    let patients = Cohort::desirable(Frame::new([("x", x)])?, y)?;
    let study = EffectStudy::new().lambda(0.01).split(Split::KFold(3));

    // Eight hospitals that each give both treatments, and 24 that each give one.
    for (size, run) in [(60, 1), (20, 20)] {
        let hospitals = Vec::from_iter((0..480).map(|row| f64::from(row / size)));
        let treated = (0..480).map(|row| row / run % 2 == 1);
        let cohort = patients.with_clusters(hospitals)?.observational(treated)?;
        let result = study.run(&cohort, &Context::default())?.result;
        assert_near(&result.overview.metrics["ate"], 0.);
        assert!(result.decisions.tree.is_some(), "{:?}", result.overview.notes);
    }
    Ok(())
}
