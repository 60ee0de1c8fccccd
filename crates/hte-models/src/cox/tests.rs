use hte_core::{Cohort, Context, Endpoint, Frame, Learner, Mean, Model, PatientRows, Seed, Status};
use hte_metrics::Loss;
use hte_resample::{Split, Tuned};
use rand::RngExt;

use super::*;
use crate::Penalised;

/// The cumulative hazard is t² exp(x), and the other columns are noise. Censoring is uniform up to
/// 2.5. A share `competing` of the patients have a competing event instead, at time 0.3.
fn cohort(rows: usize, endpoint: Endpoint, competing: f64) -> Cohort {
    let mut rng = Seed(1).rng();
    let mut column = || (0..rows).map(|_| rng.random_range(-1.0..1.)).collect::<Vec<f64>>();
    let columns = ["x", "a", "b", "c"].map(|name| (name, column()));
    let end = |&x: &f64| {
        let own = match rng.random::<f64>() < competing {
            true => (0.3, Status::Competing),
            false => ((-rng.random::<f64>().ln() / x.exp()).sqrt(), Status::Event),
        };
        let censoring = rng.random_range(0.0..2.5);
        if censoring < own.0 { (censoring, Status::Censored) } else { own }
    };
    let (times, statuses): (Vec<_>, Vec<_>) = columns[0].1.iter().map(end).unzip();
    let patients = Cohort::adverse(Frame::new(columns).unwrap(), vec![0.; rows]).unwrap();
    patients.with_follow_up(endpoint, times, statuses).unwrap()
}

fn fit(cohort: &Cohort) -> CoxFit {
    Cox.fit(cohort, &Context::default()).unwrap()
}

/// Checks the model, and the same after saving and loading, at three values of x.
#[track_caller]
fn assert_predicts(model: &impl Model<Output = Mean>, truth: impl Fn(f64) -> f64, within: f64) {
    let x = [-0.8, 0., 0.8];
    let zeros = ["a", "b", "c"].map(|name| (name, vec![0.; 3]));
    let patients = Frame::new(zeros).unwrap().with("x", x.to_vec()).unwrap();
    let predictions = model.predict(&patients).unwrap();
    for (x, found) in x.into_iter().zip(predictions.iter()) {
        assert!((found - truth(x)).abs() < within, "at {x}, {found} is not {}", truth(x));
    }
    let loaded = crate::loader().load::<Mean>(&model.save(PatientRows::Omit).unwrap()).unwrap();
    assert_eq!(loaded.predict(&patients).unwrap(), predictions);
}

fn survival(time: f64, x: f64) -> f64 {
    (-time * time * x.exp()).exp()
}

#[test]
fn the_risk_and_the_hazard_ratio_are_recovered_under_censoring() {
    let everyone = cohort(8000, Endpoint::risk(1.), 0.);
    let set_aside = everyone.with_lost_set_aside().unwrap();
    let weighted = set_aside.subset(&Vec::from_iter(0..set_aside.len()));
    assert_eq!(fit(&everyone).coefficients(), fit(&set_aside).coefficients());
    for fit in [fit(&everyone), fit(&weighted)] {
        let x = fit.coefficient("x").unwrap();
        assert!((x.value().unwrap() - 1.).abs() < 3. * x.se().unwrap() && x.se() < Some(0.04));
        assert_predicts(&fit, |x| 1. - survival(1., x), 0.025);
    }
}

#[test]
fn the_restricted_mean_is_the_area_under_survival() {
    let area = |x| (0..1500).map(|step| survival((f64::from(step) + 0.5) / 1e3, x) / 1e3).sum();
    assert_predicts(&fit(&cohort(8000, Endpoint::restricted_mean(1.5), 0.)), area, 0.025);
}

#[test]
fn a_saved_baseline_has_five_events_in_each_period() {
    let cohort = cohort(60, Endpoint::restricted_mean(1.), 0.);
    let saved = serde_json::to_value(fit(&cohort).save(PatientRows::Omit).unwrap()).unwrap();
    let periods = saved["state"]["baseline"]["restricted_mean"].as_array().unwrap();
    let (follow_up, mut start) = (cohort.follow_up().unwrap(), 0.);
    for period in periods {
        let end = start + period["length"].as_f64().unwrap();
        let ends = follow_up.times().iter().zip(follow_up.statuses());
        let within =
            ends.filter(|&(time, &how)| how == Status::Event && (start..end).contains(time));
        assert!(within.count() >= 5);
        start = end;
    }
    assert!(periods.len() > 2 && (start - 1.).abs() < 1e-12);
}

#[test]
fn with_competing_events_it_predicts_the_cumulative_incidence() {
    // Taking the competing event for censoring would double the risk.
    let cohort = cohort(8000, Endpoint::risk(0.8), 0.5);
    assert_predicts(&fit(&cohort), |x| 0.5 * (1. - survival(0.8, x)), 0.03);
}

#[test]
fn the_tuned_lasso_finds_the_risk() {
    let cohort = cohort(3000, Endpoint::risk(1.), 0.).with_lost_set_aside().unwrap();
    let path = PenalisedCox(Penalised::lasso());
    let tuned = Tuned::new(hte_data::Standardise, path, Split::KFold(3), Loss);
    let model = tuned.fit(&cohort, &Context::default()).unwrap();
    assert_predicts(&model, |x| 1. - survival(1., x), 0.05);
}

#[test]
fn a_category_or_a_cohort_without_events_still_gives_a_model() {
    let rare = Frame::new([("rare", (0..40).map(|row| f64::from(row < 6)).collect::<Vec<_>>())]);
    let patients = Cohort::adverse(rare.unwrap(), [0.; 40]).unwrap();
    let timed = |has_event: fn(usize) -> bool| {
        let times = (0..40).map(|row| if has_event(row) { row as f64 } else { 50. });
        let status = |row| if has_event(row) { Status::Event } else { Status::Censored };
        patients.with_follow_up(Endpoint::risk(50.), times, (0..40).map(status)).unwrap()
    };
    let separated = fit(&timed(|row| row >= 23));
    let risks = separated.predict(patients.covariates()).unwrap();
    assert!(risks[0] < 0.05 && (risks[39] - 0.5).abs() < 0.02, "{risks:?}");
    assert!(separated.coefficient("rare").unwrap().interval().is_err());
    assert_eq!(fit(&timed(|_| false)).predict(patients.covariates()).unwrap().0, [0.; 40]);

    let untimed = Cox.fit(&patients, &Context::default()).unwrap_err();
    assert!(untimed.to_string().contains("--time"));
}
