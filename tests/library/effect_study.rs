//! The effect study from end to end.

use hte::metrics::SubgroupBy;
use hte::prelude::*;
use hte::studies::{EffectResult, Findings, ModelFile};
use hte::{PatientRows, Result};

use crate::{cohort, trials};

fn run(study: EffectStudy, cohort: &Cohort) -> Findings<EffectResult> {
    study.run(cohort, &Context::new(Seed(4))).unwrap()
}

fn benefits(findings: &Findings<EffectResult>) -> Vec<f64> {
    findings.predictions.columns.numbers("benefit").unwrap().to_vec()
}

#[test]
fn a_held_out_trials_outcomes_do_not_reach_its_predictions() -> Result<()> {
    let trials = cohort(trials(1));
    let flipped = trials.y().iter().enumerate().map(|(row, y)| if row < 150 { 1. - y } else { *y });
    let changed = trials.with_outcome(trials.outcome().clone(), flipped.collect())?;
    for method in [Method::Published, Method::Tian, Method::Auto] {
        let [before, after] = [&trials, &changed]
            .map(|cohort| benefits(&run(EffectStudy::new().method(method), cohort)));
        assert_eq!(before[..150], after[..150], "{method}");
        assert_ne!(before[150..], after[150..], "{method}");
    }
    Ok(())
}

#[test]
fn a_held_out_sites_treatments_do_not_reach_its_predictions_through_propensities() -> Result<()> {
    let trials = cohort(trials(1));
    let swapped = trials.treated()?.iter().enumerate().map(|(row, &treated)| treated ^ (row < 50));
    let cohorts =
        [trials.observational(trials.treated()?.to_vec())?, trials.observational(swapped)?];
    let [before, after] =
        cohorts.map(|cohort| benefits(&run(EffectStudy::new().lambda(0.01), &cohort)));
    assert_eq!(before[..150], after[..150]);
    Ok(())
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let trials = cohort(trials(2));
    for method in [Method::Tian, Method::Auto] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            serde_json::to_string(
                &pool.install(|| run(EffectStudy::new().method(method), &trials)).result,
            )
            .unwrap()
        });
        assert!(one == three, "{method}");
    }
}

#[test]
fn every_method_runs_and_predicts_the_same_bits_from_its_file() -> Result<()> {
    let trials = cohort(trials(3));
    let patients = Frame::new([("crp", vec![20., 380.]), ("age", vec![60., 60.])])?
        .with("sex", Categorical::new(["f", "f"]))?;
    for (method, _) in Method::ALL {
        let model = run(EffectStudy::new().method(method).split(Split::Holdout(0.3)), &trials)
            .model
            .unwrap();
        let file =
            ModelFile::from_json(&ModelFile::new(&model, &trials, PatientRows::Omit)?.to_json()?)?;
        let benefit = file.predict(&patients, &hte::studies::loader(), &Context::default())?;
        assert_eq!(benefit, model.predict(&patients)?, "{method}");
        let by_risk_alone = matches!(method, Method::ConstantOddsRatio | Method::RiskSpline);
        assert!(by_risk_alone || benefit[1] > benefit[0] + 0.2, "{method}: {benefit:?}");
    }
    Ok(())
}

#[test]
fn one_weight_gives_a_threshold_in_the_columns_own_unit() -> Result<()> {
    let trials = cohort(trials(5));
    for threshold in [0., 0.1] {
        let findings = run(EffectStudy::new().max_weights(1).threshold(threshold), &trials);
        let rule = findings.result.final_model.rule.unwrap();
        assert!(rule.to_string().starts_with("treat if crp > "), "{rule}");
        let advised: Vec<bool> = findings
            .model
            .unwrap()
            .predict(trials.covariates())?
            .iter()
            .map(|&b| b > threshold)
            .collect();
        assert_eq!(rule.decide(trials.covariates())?, advised);
    }
    Ok(())
}

#[test]
fn variants_subgroups_and_outside_scores_are_judged() -> Result<()> {
    let table = trials(6);
    let study = EffectStudy::new()
        .method(Method::Published)
        .lambda(0.02)
        .median_splits(true)
        .compare(true)
        .subgroups([SubgroupBy::cut("crp", 200.), SubgroupBy::column("sex")])
        .outside_score("crp", table.numbers("crp")?.to_vec(), 200.);
    let result = run(study, &cohort(table)).result;
    let area = |name: &str| result.comparison.iter().find(|row| row.0 == name).unwrap().1.clone();
    assert_eq!((result.comparison.len(), result.subgroups[0].subgroups.len()), (19, 4));
    assert_eq!(area("effect-8, lasso"), result.held_out.auc_benefit.area);
    assert!(area("random score").value()? < area("effect-8, lasso").interval()?.0);
    assert!(result.outside_scores[0].performance.auc_benefit.area.interval()?.0 > 0.);
    Ok(())
}

#[test]
fn tiny_trials_trials_without_events_and_absent_columns_are_ordinary() -> Result<()> {
    let table = trials(7);
    let (trial, died, age) = (table.labels("trial")?, table.labels("died")?, table.numbers("age")?);
    let table = table
        .with(
            "trial",
            Categorical::new(
                (0..600).map(|row| if row < 4 { "tiny" } else { trial.label(row).unwrap() }),
            ),
        )?
        .with(
            "died",
            Categorical::new(
                (0..600).map(|row| if row < 150 { "no" } else { died.label(row).unwrap() }),
            ),
        )?
        .with(
            "age",
            (0..600).map(|row| if row >= 450 { f64::NAN } else { age[row] }).collect::<Vec<_>>(),
        )?;
    for method in [Method::Published, Method::Tian, Method::Auto] {
        let findings = run(EffectStudy::new().method(method), &cohort(table.clone()));
        assert!(findings.result.overview.metrics["auc_benefit"].value()? > 0., "{method}");
    }
    Ok(())
}

#[test]
fn the_published_method_refuses_unequal_arms() -> Result<()> {
    let unequal = cohort(trials(8)).randomised((0..600).map(|row| row % 3 == 0))?;
    let refusal = EffectStudy::new().method(Method::Published).run(&unequal, &Context::default());
    assert!(refusal.err().unwrap().to_string().contains("allocation is not 1:1"));
    Ok(())
}
