//! The held-out values of decisions, against a simulated truth.

use hte::models::{Regression, Rule, TwoModel};
use hte::resample::Split;
use hte::studies::{Decisions, EffectStudy, Method};
use hte::{Cohort, Context, Outcome, Result, Seed};
use hte_testkit::trial;
use rand::RngExt;

fn study() -> EffectStudy {
    EffectStudy::new().learner(TwoModel(Regression::new())).split(Split::KFold(5))
}

fn decide(study: &EffectStudy, cohort: &Cohort) -> Result<Decisions> {
    Ok(study.run(cohort, &Context::new(Seed(3)))?.result.decisions)
}

/// A trial in which treatment raises a measurement by `slope × x2`.
fn measured(rows: usize, slope: f64, seed: Seed) -> Result<Cohort> {
    let (cohort, mut rng) = (trial(rows, seed)?, seed.child("noise").rng());
    let (x2, treated) = (cohort.covariates().numbers("x2")?, cohort.treated()?);
    let y = |row: usize| slope * x2[row] * f64::from(treated[row]) + rng.random_range(-1.0..1.);
    cohort.with_outcome(Outcome::continuous("y"), (0..rows).map(y).collect())
}

#[test]
fn each_rule_is_worth_what_the_truth_says() -> Result<()> {
    let found = decide(&study().threshold(1.).budget(0.1), &measured(3000, 1., Seed(1))?)?;
    let (Some(budget), Some(tree)) = (found.budget, found.tree) else { panic!("a rule is absent") };
    // x2 is uniform on −2 to 2: a quarter lie above 1 with a mean of 1.5, a tenth above 1.6.
    for (rule, share, mean) in
        [(found.threshold, 0.25, 1.5), (tree.held_out, 0.25, 1.5), (budget.held_out, 0.1, 1.8)]
    {
        assert!((rule.value.share_treated - share).abs() < 0.04, "{rule:?}");
        assert!((rule.value.gain_over_none.value()? - share * mean).abs() < 0.06, "{rule:?}");
        assert!((rule.net_over_none.value()? - share * (mean - 1.)).abs() < 0.04, "{rule:?}");
        assert!((rule.net_over_all.value()? - 1. - share * (mean - 1.)).abs() < 0.1, "{rule:?}");
    }
    assert!((budget.cut - 1.6).abs() < 0.15 && tree.rule.columns().contains(&"x2".into()));
    Ok(())
}

#[test]
fn the_saved_policy_is_the_simplest_that_held_out_patients_support() -> Result<()> {
    let policy = |cohort: &Cohort| Ok::<_, hte::Error>(decide(&study(), cohort)?.policy.unwrap());
    let one_question = policy(&measured(1000, 1., Seed(2))?)?;
    assert_eq!((one_question.depth, one_question.rule.columns()), (1, vec!["x2".to_owned()]));

    // Everybody gains the same, or loses the same.
    let noise = measured(400, 0., Seed(3))?;
    for (gain, rule) in [(0.15, Rule::Treat), (-0.15, Rule::Withhold)] {
        let shifted = noise.y().iter().zip(noise.treated()?).map(|(y, &t)| y + gain * f64::from(t));
        assert_eq!(
            policy(&noise.with_outcome(noise.outcome().clone(), shifted.collect())?)?.rule,
            rule
        );
    }
    Ok(())
}

#[test]
fn the_tree_is_off_where_it_should_be_and_bad_settings_are_named() -> Result<()> {
    let cohort = trial(100, Seed(1))?;
    let published = EffectStudy::new().method(Method::Published).lambda(0.01);
    assert!(decide(&published, &cohort)?.tree.is_none());
    assert!(decide(&study().policy_depth(0), &cohort)?.tree.is_none());
    for (study, word) in [(study().budget(20.), "budget"), (study().policy_depth(3), "depth")] {
        assert!(decide(&study, &cohort).is_err_and(|error| error.to_string().contains(word)));
    }
    Ok(())
}

/// Without any effect every rule gains exactly nothing. A tree that had seen its fold would seem to.
#[test]
#[ignore = "a simulation"]
fn intervals_cover_when_there_is_nothing_to_gain() -> Result<()> {
    let (replicates, study, mut covered) = (400, study().budget(0.2), [0; 3]);
    for replicate in 0..replicates {
        let found = decide(&study, &measured(300, 0., Seed(9).nth(replicate))?)?;
        let (budget, tree) = (found.budget.map(|b| b.held_out), found.tree.map(|t| t.held_out));
        for (count, rule) in covered.iter_mut().zip([Some(found.threshold), budget, tree]) {
            let covers = rule.and_then(|rule| rule.value.gain_over_none.covers(0.).ok());
            *count += usize::from(covers == Some(true));
        }
    }
    println!("covered of {replicates}: {covered:?}");
    // The allowance for shared training rows errs on the wide side, so only too little cover fails.
    assert!(covered.iter().all(|&count| count >= 368), "{covered:?}");
    Ok(())
}

#[cfg(feature = "report")]
#[test]
fn the_report_trusts_a_tree_only_if_it_beats_both_simple_rules() -> Result<()> {
    use hte::report::Report;
    let page = |slope| {
        let findings =
            study().budget(0.2).run(&measured(300, slope, Seed(1))?, &Context::default());
        findings.map(|findings| findings.result.page())
    };
    let (signal, noise) = (page(1.)?, page(0.)?);
    assert!(signal.figures().any(|(name, _)| name == "policy-tree"));
    assert!(signal.to_html().contains("Model, at most 20.0%"));
    assert!(signal.to_html().contains("such trees did better"));
    assert!(!noise.to_html().contains("such trees did better"));
    Ok(())
}
