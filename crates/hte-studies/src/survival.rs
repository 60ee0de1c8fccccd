//! What a study of a time to an event adds: curves of risk over time, and Uno's c.

use std::collections::{BTreeMap, HashMap};

use hte_core::{Cohort, Error, Estimate, FEWEST_SHOWN, FollowUp, Result, Status, gather};
use hte_metrics::EventTimes;
use serde::Serialize;

use crate::prepared::Score;
use crate::{Predictions, Quantity};

/// Curves are read at so many equal steps up to the horizon, so that they show nobody's own time.
const STEPS: u32 = 20;
const THIRDS: [&str; 3] = ["lowest third", "middle third", "highest third"];

/// The risk of the event over time: one minus the Kaplan–Meier curve or, with a competing event, the
/// Aalen–Johansen curve. Arms are weighted by their inverse probability, if the study knows it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Curves {
    /// The times at which each curve is read, from 0 to the horizon.
    pub times: Vec<f64>,
    /// Whether the arms are observational and were compared as they are.
    pub confounded: bool,
    /// A curve for each arm, or one for everybody.
    pub by_arm: Vec<Curve>,
    /// What was predicted.
    pub predicted: Quantity,
    /// The same in each third of the predictions, from the lowest. They are ranked within folds, and
    /// equal ones stay together, so a third may be absent.
    pub by_prediction: Vec<(&'static str, Vec<Curve>)>,
}

/// The curve of one set of patients. It ends once under five of them are at risk.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// `control`, `treated` or `everybody`.
    pub arm: &'static str,
    /// The risk by each time. With clusters or repeated rows it has no interval.
    pub risk: Vec<Estimate>,
    /// The rows that are followed until each time or longer.
    pub at_risk: Vec<usize>,
}

impl Curves {
    /// The curves of a `cohort` with follow-up, some of whose rows have `predictions`.
    pub(crate) fn of(
        cohort: &Cohort,
        predictions: &Predictions,
        predicted: Quantity,
    ) -> Result<Option<Self>> {
        let Some(follow_up) = cohort.follow_up() else { return Ok(None) };
        let horizon = follow_up.endpoint().horizon;
        let times =
            Vec::from_iter((0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS) * horizon));

        let mut by_prediction = vec![];
        for (name, rows) in THIRDS.into_iter().zip(thirds(cohort, predictions, predicted)?) {
            let curves = by_arm(&cohort.subset(&rows), &times)?;
            by_prediction.extend((!curves.is_empty()).then_some((name, curves)));
        }
        if by_prediction.len() < 2 {
            by_prediction.clear();
        }
        let confounded = cohort.design().is_some() && cohort.propensity().is_err();
        Ok(Some(Self {
            by_arm: by_arm(cohort, &times)?,
            times,
            confounded,
            predicted,
            by_prediction,
        }))
    }
}

/// The rows of `cohort` in each third of the predictions.
fn thirds(cohort: &Cohort, predictions: &Predictions, of: Quantity) -> Result<[Vec<usize>; 3]> {
    let places: HashMap<usize, usize> = cohort.rows().iter().copied().zip(0..).collect();
    let (values, folds) =
        (predictions.columns.numbers(of.name())?, predictions.columns.labels("fold").ok());
    let mut by_fold = BTreeMap::<_, Vec<usize>>::new();
    for at in (0..values.len()).filter(|&at| !values[at].is_nan()) {
        by_fold.entry(folds.as_ref().map(|own| own.codes()[at])).or_default().push(at);
    }

    let mut thirds = [vec![], vec![], vec![]];
    for mut fold in by_fold.into_values() {
        fold.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut below = 0;
        for tied in fold.chunk_by(|&a, &b| values[a] == values[b]) {
            let third = 3 * (2 * below + tied.len()) / (2 * fold.len());
            thirds[third].extend(tied.iter().filter_map(|&at| places.get(&predictions.rows[at])));
            below += tied.len();
        }
    }
    Ok(thirds)
}

fn by_arm(cohort: &Cohort, times: &[f64]) -> Result<Vec<Curve>> {
    let arms = match cohort.treated() {
        Ok(treated) => {
            let (treated, controls) = (0..cohort.len()).partition(|&row| treated[row]);
            vec![("control", controls), ("treated", treated)]
        }
        Err(_) => vec![("everybody", Vec::from_iter(0..cohort.len()))],
    };
    let mut curves = vec![];
    for (arm, rows) in arms.into_iter().filter(|(_, rows)| cohort.may_show(rows)) {
        let patients = cohort.subset(&rows);
        let propensity = patients.propensity().ok();
        let weight = |row: usize| {
            let chance = propensity
                .map_or(1., |own| if arm == "treated" { own[row] } else { 1. - own[row] });
            patients.weight(row) / chance
        };
        let weights = Vec::from_iter((0..rows.len()).map(weight));
        let fitted = event_times(&patients)?.weights(&weights)?.curve();

        let ends = timed(&patients)?.times();
        let shown = times.iter().copied().take_while(|&time| {
            patients.may_show(&Vec::from_iter((0..rows.len()).filter(|&row| ends[row] >= time)))
        });
        let read = |time: f64| (if_independent(fitted.risk(time), &patients), fitted.at_risk(time));
        let (risk, at_risk) = shown.map(read).unzip();
        curves.push(Curve { arm, risk, at_risk });
    }
    Ok(curves)
}

/// Uno's c of a `score` of the outcome, if `cohort` has follow-up. It is taken within each fold, and
/// averaged by the folds' events.
pub(crate) fn uno_c(cohort: &Cohort, score: &Score) -> Result<Option<Estimate>> {
    let Some(endpoint) = cohort.follow_up().map(FollowUp::endpoint) else { return Ok(None) };
    let mut folds = BTreeMap::<usize, Vec<usize>>::new();
    for at in 0..score.rows.len() {
        folds.entry(score.folds.as_ref().map_or(0, |own| own[at])).or_default().push(at);
    }
    // A long restricted mean foretells a late event.
    let sign = if endpoint.restricted_mean { -1. } else { 1. };

    let mut parts = vec![];
    for places in folds.values().filter(|places| places.len() >= FEWEST_SHOWN) {
        let patients = cohort.subset(&gather(&score.rows, places));
        let weights = Vec::from_iter((0..patients.len()).map(|row| patients.weight(row)));
        let scores = Vec::from_iter(places.iter().map(|&at| sign * score.values[at]));
        let c = event_times(&patients)?.weights(&weights)?.uno_c(&scores, endpoint.horizon)?;
        let follow_up = timed(&patients)?.to_horizon();
        let events = follow_up.statuses().iter().filter(|&&own| own == Status::Event).count();
        parts.extend(c.value().is_ok().then_some((events as f64, c)));
    }
    let total: f64 = parts.iter().map(|(events, _)| events).sum();
    let c = match &parts[..] {
        [] => Estimate::undefined("nobody outlasts an event before the horizon"),
        [(_, only)] => only.clone(),
        _ => {
            let (mut mean, mut variance) = (0., 0.);
            for (events, c) in &parts {
                mean += events / total * c.value()?;
                variance += (events / total * c.se().unwrap_or(0.)).powi(2);
            }
            Estimate::normal(mean, variance.sqrt())
                .map(|c| c.clamp(0., 1.))
                .with_se(variance.sqrt())
        }
    };
    Ok(Some(if_independent(c, &cohort.subset(&score.rows))))
}

/// The `estimate`, without its interval unless each row of `patients` is a unit of its own.
fn if_independent(estimate: Estimate, patients: &Cohort) -> Estimate {
    match estimate.value() {
        Ok(value) if patients.units().1 < patients.len() => {
            Estimate::point(value).without_interval("the rows are not independent")
        }
        _ => estimate,
    }
}

fn timed(patients: &Cohort) -> Result<&FollowUp> {
    patients.follow_up().ok_or_else(|| Error::setting("the outcome", "must be a time to an event"))
}

fn event_times(patients: &Cohort) -> Result<EventTimes> {
    let follow_up = timed(patients)?;
    let are =
        |status: Status| Vec::from_iter(follow_up.statuses().iter().map(|&own| own == status));
    EventTimes::new(follow_up.times(), &are(Status::Event))?.competing(&are(Status::Competing))
}
