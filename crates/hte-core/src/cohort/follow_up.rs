//! Time to an event, reduced to an outcome at a horizon that the censored patients lack.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::enrolment::if_any_lost;
use super::{Cohort, Direction, Outcome, owned};
use crate::{Result, gather, require};

/// How a patient's follow-up ended. Where times are tied, these happen in the order given here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// With the event.
    Event,
    /// With another event, which rules it out.
    Competing,
    /// With neither.
    Censored,
}

/// What is asked of the times to an event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Endpoint {
    /// The name of the event, such as `status = dead`.
    pub event: String,
    /// The name of the time.
    pub time: String,
    /// The time up to which events count.
    pub horizon: f64,
    /// Whether the outcome is the time spent without the event up to the horizon, rather than
    /// whether it happened by then.
    pub restricted_mean: bool,
    /// The level of the status that rules the event out, if there is one.
    pub competing: Option<String>,
}

impl Endpoint {
    /// The risk of the event by `horizon`.
    pub fn risk(horizon: f64) -> Self {
        let (event, time) = ("event".into(), "time".into());
        Self { event, time, horizon, restricted_mean: false, competing: None }
    }

    /// The mean time without the event, up to `horizon`.
    pub fn restricted_mean(horizon: f64) -> Self {
        Self { restricted_mean: true, ..Self::risk(horizon) }
    }

    /// The outcome of a patient whose follow-up ended at `time` with `status`, unless they were
    /// censored before the horizon. After a competing event, the event never happens.
    pub fn outcome(&self, time: f64, status: Status) -> Option<f64> {
        match status {
            Status::Censored if time < self.horizon => None,
            Status::Event if time <= self.horizon => Some(self.with_event_at(time)),
            _ => Some(self.without_event()),
        }
    }

    /// The outcome of a patient who has the event at a `time` up to the horizon.
    pub fn with_event_at(&self, time: f64) -> f64 {
        if self.restricted_mean { time } else { 1. }
    }

    /// The outcome of a patient who does not have it by the horizon.
    pub fn without_event(&self) -> f64 {
        if self.restricted_mean { self.horizon } else { 0. }
    }

    /// Describes the outcome, for an event that is adverse or desirable.
    pub fn describe(&self, of_event: Direction) -> Outcome {
        let Self { event, time, horizon, .. } = self;
        if !self.restricted_mean {
            let name = format!("{event} by {time} {horizon}");
            return Outcome { name, direction: of_event, binary: true };
        }
        let direction = match of_event {
            Direction::Adverse => Direction::Desirable,
            Direction::Desirable => Direction::Adverse,
        };
        Outcome {
            name: format!("{time} without {event}, up to {horizon}"),
            direction,
            binary: false,
        }
    }
}

/// Each row's time and status, in a cohort whose outcome is a time to an event.
#[derive(Debug, Clone)]
pub struct FollowUp {
    endpoint: Endpoint,
    times: Vec<f64>,
    statuses: Vec<Status>,
    /// The outcomes with censoring made up for, once they have been estimated.
    completed: Option<Vec<f64>>,
}

impl FollowUp {
    /// The horizon, and what is asked at it.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// When each row's follow-up ended: finite, and zero or more.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// How it ended.
    pub fn statuses(&self) -> &[Status] {
        &self.statuses
    }

    /// The same as if nobody had been followed beyond the horizon.
    pub fn to_horizon(&self) -> Self {
        let horizon = self.endpoint.horizon;
        let ends = self.times.iter().zip(&self.statuses);
        let cut = |(&time, &status)| {
            if time > horizon { (horizon, Status::Censored) } else { (time, status) }
        };
        let (times, statuses) = ends.map(cut).unzip();
        Self { endpoint: self.endpoint.clone(), times, statuses, completed: None }
    }

    pub(super) fn subset(&self, rows: &[usize]) -> Self {
        Self {
            endpoint: self.endpoint.clone(),
            times: gather(&self.times, rows),
            statuses: gather(&self.statuses, rows),
            completed: self.completed.as_ref().map(|own| gather(own, rows)),
        }
    }
}

impl Cohort {
    /// The times and statuses, if the outcome is a time to an event. Subsets keep them, and
    /// [another outcome](Self::with_outcome) forgets them.
    ///
    /// Patients who were censored before the horizon are lost, so only a cohort that
    /// [holds](Self::enrolled) its lost patients has them. [Without them](Self::observed_only) the
    /// follow-up of the others ends at the horizon, since no weight accounts for later censoring.
    pub fn follow_up(&self) -> Option<&FollowUp> {
        self.follow_up.as_deref()
    }

    /// The same patients with a time to an event as their outcome. The event is adverse or desirable as
    /// the present outcome is. Those censored before the horizon stay, as [lost](Self::observed).
    ///
    /// ```
    /// use hte_core::Status::{Censored, Event};
    /// use hte_core::{Cohort, Endpoint, Frame};
    ///
    /// let patients = Cohort::adverse(Frame::empty(3), [0.; 3])?;
    /// let timed = patients.with_follow_up(Endpoint::risk(5.), [2., 3., 8.], [Event, Censored, Event])?;
    /// assert_eq!(timed.observed(), Some(&[true, false, true][..]));
    /// assert_eq!(timed.observed_only().y(), [1., 0.]);
    /// # Ok::<(), hte_core::Error>(())
    /// ```
    pub fn with_follow_up(
        &self,
        endpoint: Endpoint,
        times: impl IntoIterator<Item: Borrow<f64>>,
        statuses: impl IntoIterator<Item: Borrow<Status>>,
    ) -> Result<Self> {
        // Adding zero turns −0 into 0.
        let times: Vec<f64> = times.into_iter().map(|time| time.borrow() + 0.).collect();
        let (statuses, horizon): (Vec<Status>, _) = (owned(statuses), endpoint.horizon);
        require(horizon.is_finite() && horizon > 0., "the horizon", "finite and above 0", horizon)?;
        self.check_length("times", times.len())?;
        self.check_length("statuses", statuses.len())?;
        let possible = |time: f64| time.is_finite() && time >= 0.;
        self.check_values(
            &endpoint.time,
            &times,
            "zero or more, as a time of follow-up",
            possible,
        )?;

        let outcomes = || times.iter().zip(&statuses).map(|(&at, &how)| endpoint.outcome(at, how));
        let y = outcomes().map(Option::unwrap_or_default).collect();
        let observed = if_any_lost(outcomes().map(|y| y.is_some()).collect());
        let of_event = match self.follow_up() {
            // Describing a restricted mean turns the direction round, and so also turns it back.
            Some(earlier) => earlier.endpoint.describe(self.outcome.direction).direction,
            None => self.outcome.direction,
        };
        let cohort = self.with_outcome(endpoint.describe(of_event), y)?;
        let follow_up = Some(Arc::new(FollowUp { endpoint, times, statuses, completed: None }));
        Ok(Self { follow_up, observed, chance_observed: None, ..cohort })
    }

    /// Whether the cohort holds patients who were censored before the horizon.
    pub fn is_censored(&self) -> bool {
        self.follow_up.is_some() && self.observed.is_some()
    }

    /// Gives every row, censored or not, a number with the same expectation as its outcome. Subsets
    /// keep them. A cohort without follow-up stays as it is.
    pub fn with_completed_outcomes(&self, completed: Vec<f64>) -> Result<Self> {
        self.check_length("completed outcomes", completed.len())?;
        self.check_values("completed outcome", &completed, "finite", f64::is_finite)?;
        let with =
            |own: &FollowUp| Arc::new(FollowUp { completed: Some(completed), ..own.clone() });
        Ok(Self { follow_up: self.follow_up().map(with), ..self.clone() })
    }

    /// Everybody, with their [completed outcome](Self::with_completed_outcomes) as a measurement that
    /// nobody lacks. Without such outcomes it is a clone.
    pub fn completed(&self) -> Self {
        let Some(y) = self.completed_outcomes() else { return self.clone() };
        Self {
            outcome: Arc::new(Outcome { binary: false, ..self.outcome().clone() }),
            y: Arc::new(y.to_vec()),
            follow_up: None,
            observed: None,
            chance_observed: None,
            ..self.derived()
        }
    }

    /// The outcome of `row` minus `mean`, with loss made up for: by its
    /// [completed outcome](Self::with_completed_outcomes), or else its [weight](Self::observation_weight).
    pub fn residual(&self, row: usize, mean: f64) -> f64 {
        match self.completed_outcomes() {
            Some(completed) => completed[row] - mean,
            None => self.observation_weight(row) * (self.y[row] - mean),
        }
    }

    fn completed_outcomes(&self) -> Option<&[f64]> {
        self.follow_up()?.completed.as_deref()
    }
}
