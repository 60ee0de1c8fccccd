use approx::assert_abs_diff_eq;
use hte_core::{AnyModel, Direction, Endpoint, Model, Names, PatientRows, Saved, Seed};
use hte_data::{Generator, Hazards, Patient};
use hte_metrics::{Arms, EventTimes};

use super::*;

/// The weighted share of events at each level of the binary `sick`, or in everybody if it is `blind`.
struct ByLevel {
    blind: bool,
}

struct Shares([f64; 2]);

impl Learner for ByLevel {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Self::Model> {
        let sick = cohort.covariates().numbers("sick")?;
        let share = |level: f64| {
            let rows = (0..cohort.len()).filter(|&row| self.blind || sick[row] == level);
            let own = cohort.subset(&Vec::from_iter(rows));
            own.mean(own.y())
        };
        Ok(std::sync::Arc::new(Shares([share(0.), share(1.)])))
    }
}

impl Model for Shares {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(covariates.numbers("sick")?.iter().map(|&sick| self.0[sick as usize]).collect()))
    }

    fn columns(&self) -> Names {
        vec!["sick".into()]
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new("shares", &self.0)
    }
}

/// Treatment does nothing, but the sick leave early if they are treated.
fn trial(rows: usize, endpoint: Endpoint) -> Cohort {
    let hazards = Hazards::new(|x: &Patient, _| 0.2 + 1.2 * x["sick"])
        .competing(|_, _| 0.2)
        .censoring(|x, treated| 0.1 + 1.6 * x["sick"] * f64::from(treated));
    let patients = Generator::new(rows).binary("sick", 0.5);
    patients.time_to_event(Direction::Adverse, endpoint, hazards).draw(Seed(1)).unwrap().cohort
}

#[test]
fn without_covariates_it_is_aalen_johansen_even_with_ties() {
    for endpoint in [Endpoint::risk(1.), Endpoint::restricted_mean(1.)] {
        let cohort = trial(600, endpoint.clone()).arm(true).unwrap();
        let own = cohort.follow_up().unwrap();
        let times = Vec::from_iter(own.times().iter().map(|time| (time * 5.).floor() / 5.));
        let are = |status| Vec::from_iter(own.statuses().iter().map(|&how| how == status));
        let peer = EventTimes::new(&times, &are(Status::Event)).unwrap();
        let curve = peer.competing(&are(Status::Competing)).unwrap().curve();
        let truth =
            if endpoint.restricted_mean { curve.restricted_mean(1.) } else { curve.risk(1.) };

        let cohort = cohort.with_follow_up(endpoint, &times, own.statuses()).unwrap();
        let completed = Censoring::by_arm(&cohort).unwrap().cohort.completed();
        let (mean, len) = (completed.mean(completed.y()), completed.len() as f64);
        let se = completed.y().iter().map(|y| (y - mean).powi(2)).sum::<f64>().sqrt() / len;
        assert_abs_diff_eq!(mean, truth.value().unwrap(), epsilon = 1e-10);
        assert_abs_diff_eq!(se, truth.se().unwrap(), epsilon = 1e-10);

        let weighted = cohort.with_lost_set_aside().unwrap();
        assert_abs_diff_eq!(weighted.mean(weighted.y()), mean, epsilon = 1e-10);
    }
}

#[test]
fn either_model_is_enough() {
    let cx = &Context::default();
    for endpoint in [Endpoint::risk(1.), Endpoint::restricted_mean(1.)] {
        let cohort = trial(20_000, endpoint);
        let (patients, rows) = (Patients::of(&cohort).unwrap(), Vec::from_iter(0..cohort.len()));
        let courses = |blind| patients.courses(Some(&ByLevel { blind }), &rows, &rows, cx).unwrap();
        let finds_nothing = |blind_to_events: bool, blind_to_censoring: bool| {
            let mut mixed = courses(blind_to_events);
            for (own, other) in mixed.iter_mut().zip(courses(blind_to_censoring)) {
                own.replace_staying(other.staying);
            }
            let completed = patients.completed(&[(&rows, mixed)]).unwrap().cohort.completed();
            let benefit = Arms::new(&completed).unwrap().average();
            benefit.value().unwrap().abs() < 3. * benefit.se().unwrap()
        };
        assert!(
            finds_nothing(false, false) && finds_nothing(true, false) && finds_nothing(false, true)
        );
        assert!(!finds_nothing(true, true));
    }
}

#[test]
fn a_horizon_that_some_kind_of_patient_never_reaches_is_refused() {
    let hazards = Hazards::new(|_, _| 0.3).censoring(|x, _| 0.1 + 8. * x["sick"]);
    let at = |horizon: f64| {
        let patients = Generator::new(2000).binary("sick", 0.2);
        let trial =
            patients.time_to_event(Direction::Adverse, Endpoint::risk(horizon), hazards.clone());
        let cohort = trial.draw(Seed(1)).unwrap().cohort;
        Censoring::cross_fit(&ByLevel { blind: false }, &cohort, &Context::default()).map(drop)
    };
    let message = at(2.).unwrap_err().to_string();
    assert!(message.contains("out of reach") && message.contains("--horizon 0."), "{message}");
    assert!(at(0.3).is_ok());
}
