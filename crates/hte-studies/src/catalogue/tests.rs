use hte_core::{Categorical, Frame, Model, PatientRows, Seed};
use hte_metrics::c_statistic;
use hte_solve::expit;
use rand::RngExt;

use super::*;

/// Patients whose risk follows `crp`, which has gaps, and `class`. `rare` is missing in a fifth.
pub(crate) fn clinic(rows: usize, seed: u64) -> Cohort {
    let mut rng = Seed(seed).rng();
    let mut uniform = || (0..rows).map(|_| rng.random::<f64>()).collect::<Vec<_>>();
    let (crp, noise, rare, chance) = (uniform(), uniform(), uniform(), uniform());
    let risk = |row: usize| expit(6. * crp[row] - 3.5 + f64::from(row.is_multiple_of(3)));
    let y: Vec<f64> = (0..rows).map(|row| (chance[row] < risk(row)).into()).collect();
    let gaps = |values: &[f64], every: usize| -> Vec<f64> {
        (0..rows).map(|row| if row % every == 1 { f64::NAN } else { 100. * values[row] }).collect()
    };
    let covariates =
        Frame::new([("crp", gaps(&crp, 20)), ("rare", gaps(&rare, 5)), ("noise", noise)]);
    let class = Categorical::new((0..rows).map(|row| ["severe", "mild", "moderate"][row % 3]));
    Cohort::adverse(covariates.unwrap().with("class", class).unwrap(), y).unwrap()
}

#[test]
fn names_go_both_ways_and_a_slip_gets_a_hint() {
    for learner in OutcomeLearner::ALL.into_iter().chain(OutcomeLearner::TIMED) {
        assert_eq!(learner.to_string().parse(), Ok(learner));
    }
    let error = "forrest".parse::<OutcomeLearner>().unwrap_err();
    assert!(error.to_string().contains("did you mean \"forest\""));
}

#[test]
fn every_learner_takes_raw_covariates_and_fills_gaps_once_saved() {
    let (training, test) = (clinic(200, 1), clinic(500, 2));
    for name in OutcomeLearner::ALL {
        for learner in [name.quick(), name.tuned()] {
            let model = learner.fit(&training, &Context::default()).unwrap();
            let risks = model.predict(test.covariates()).unwrap();
            let c = c_statistic(&test, &risks).unwrap().value().unwrap();
            assert!(c > 0.7, "{name}: {c}");
            let rows =
                if name == OutcomeLearner::Knn { PatientRows::Keep } else { PatientRows::Omit };
            let loaded = crate::loader().load::<Mean>(&model.save(rows).unwrap()).unwrap();
            assert_eq!(loaded.predict(test.covariates()).unwrap(), risks);
        }
    }
}

#[test]
fn the_cox_learners_take_raw_covariates_and_need_times() -> Result<()> {
    let (untimed, test) = (clinic(200, 1), clinic(500, 2));
    let end = |(row, &y): (usize, &f64)| match y {
        1. => ((row % 10) as f64, hte_core::Status::Event),
        _ => (10., hte_core::Status::Censored),
    };
    let (times, statuses): (Vec<_>, Vec<_>) = untimed.y().iter().enumerate().map(end).unzip();
    let timed = untimed.with_follow_up(hte_core::Endpoint::risk(10.), times, statuses)?;
    for learner in OutcomeLearner::TIMED.into_iter().flat_map(|own| [own.quick(), own.tuned()]) {
        let risks = learner.fit(&timed, &Context::default())?.predict(test.covariates())?;
        assert!(c_statistic(&test, &risks)?.value()? > 0.7);
        let refusal = learner.fit(&untimed, &Context::default()).err().unwrap();
        assert!(refusal.to_string().contains("--time"), "{refusal}");
    }
    Ok(())
}

#[test]
fn tuning_keeps_groups_whole() {
    let sites = |rows: usize| (0..rows).map(|row| (row % 4) as f64).collect::<Vec<_>>();
    assert_eq!(tuning_split(&clinic(100, 1)), Split::KFold(10));
    assert_eq!(
        tuning_split(&clinic(2001, 1).with_groups(sites(2001)).unwrap()),
        Split::GroupedKFold(3)
    );
}

#[test]
fn trees_keep_the_untreated_risk_among_many_useless_columns() -> Result<()> {
    let mut rng = Seed(2).rng();
    let noise =
        (0..20).map(|j| (format!("x{j}"), (0..600).map(|_| rng.random()).collect::<Vec<f64>>()));
    // 40% of the controls and 20% of the treated have the event.
    let died = (0..600).map(|row| f64::from(row / 2 % 5 < 2 - row % 2));
    let trial =
        Cohort::adverse(Frame::new(noise)?, died)?.randomised((0..600).map(|row| row % 2 == 1))?;
    for learner in [OutcomeLearner::Forest, OutcomeLearner::Boosting] {
        let model =
            hte_models::Strategy::Model.around(learner.quick()).fit(&trial, &Context::default())?;
        let risk = trial.mean(&model.predict(trial.covariates())?);
        assert!((risk - 0.4).abs() < 0.03, "{learner}: {risk}");
    }
    Ok(())
}
