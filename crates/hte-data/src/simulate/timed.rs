//! Times to an event, with censoring and a competing event.

use std::sync::Arc;

use hte_core::{Direction, Endpoint, Random, Status};
use rand::RngExt;
use rand_distr::Exp1;

use super::generator::{ArmMean, Response};
use super::{Generator, Patient};

/// A time to an event for a [`Generator`]. Each patient's hazards are constant over time, and are
/// functions of the patient and of whether they were treated.
///
/// ```
/// use hte_core::{Direction, Endpoint, Seed};
/// use hte_data::{Generator, Hazards};
///
/// let hazards = Hazards::new(|_, treated| if treated { 0.1 } else { 0.2 }).censoring(|_, _| 0.1);
/// let trial = Generator::new(100).time_to_event(Direction::Adverse, Endpoint::risk(5.), hazards);
/// let drawn = trial.draw(Seed(1))?;
/// assert!(drawn.cohort.is_censored());
/// assert!((drawn.truth.average_benefit() - ((-0.5_f64).exp() - (-1_f64).exp())).abs() < 1e-12);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Hazards {
    pub(super) event: Arc<ArmMean>,
    competing: Arc<ArmMean>,
    censoring: Arc<ArmMean>,
}

impl Hazards {
    /// The hazard of the event, with no competing event and no censoring before the horizon.
    pub fn new(event: impl Fn(&Patient, bool) -> f64 + Send + Sync + 'static) -> Self {
        let never = Arc::new(|_: &Patient, _: bool| 0.);
        Self { event: Arc::new(event), competing: never.clone(), censoring: never }
    }

    /// The hazard of an event that rules the first one out.
    pub fn competing(self, hazard: impl Fn(&Patient, bool) -> f64 + Send + Sync + 'static) -> Self {
        Self { competing: Arc::new(hazard), ..self }
    }

    /// The hazard of censoring.
    pub fn censoring(self, hazard: impl Fn(&Patient, bool) -> f64 + Send + Sync + 'static) -> Self {
        Self { censoring: Arc::new(hazard), ..self }
    }

    /// The expected outcome. A negative hazard gives none, which the generator refuses.
    fn mean(&self, patient: &Patient, treated: bool, endpoint: &Endpoint) -> f64 {
        let [event, competing, censoring] = self.of(patient, treated).map(|(hazard, _)| hazard);
        if ![event, competing, censoring].iter().all(|&hazard| hazard >= 0.) {
            return f64::NAN;
        }
        if event == 0. {
            return endpoint.without_event();
        }
        let (either, horizon) = (event + competing, endpoint.horizon);
        let ended = -(-either * horizon).exp_m1();
        match endpoint.restricted_mean {
            true => horizon - event / either * (horizon - ended / either),
            false => event / either * ended,
        }
    }

    /// Draws how the patient's follow-up ends, which is at twice the horizon at the latest.
    pub(super) fn draw(
        &self,
        patient: &Patient,
        treated: bool,
        endpoint: &Endpoint,
        rng: &mut Random,
    ) -> (f64, Status) {
        let ends = self
            .of(patient, treated)
            .map(|(hazard, how)| (rng.sample::<f64, _>(Exp1) / hazard, how));
        let last = (2. * endpoint.horizon, Status::Censored);
        ends.into_iter().fold(last, |first, end| if end.0 < first.0 { end } else { first })
    }

    fn of(&self, patient: &Patient, treated: bool) -> [(f64, Status); 3] {
        [
            ((self.event)(patient, treated), Status::Event),
            ((self.competing)(patient, treated), Status::Competing),
            ((self.censoring)(patient, treated), Status::Censored),
        ]
    }
}

impl Generator {
    /// The outcome is a time to an adverse or desirable event, and the truth is that at the `endpoint`.
    ///
    /// So that it matches the truth row by row, the cohort holds its censored patients. Studies take
    /// it as it is, and a learner takes it [with those set aside](hte_core::Cohort::with_lost_set_aside).
    pub fn time_to_event(self, direction: Direction, endpoint: Endpoint, hazards: Hazards) -> Self {
        let timed = Some((direction, endpoint.clone(), hazards.clone()));
        let outcome = endpoint.describe(direction);
        let mean = Arc::new(move |x: &Patient, treated: bool| hazards.mean(x, treated, &endpoint));
        Self { response: Some(Response { outcome, noise: 0., mean, timed }), ..self }
    }
}
