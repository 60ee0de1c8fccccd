//! The risk of an event over time, by arm and by prediction.

use hte_core::Endpoint;
use hte_studies::{Curve, Curves, Overview};

use crate::chart::{Axis, Panels, Plot};
use crate::words::count;
use crate::{Page, Table, Unit};

/// The table has the numbers at risk at the start, and after each of so many parts of the horizon.
const PARTS: usize = 4;

/// The section "Risk over time", if the outcome is a time to an event.
pub(crate) fn curves(page: &mut Page, overview: &Overview) {
    if let Some((curves, endpoint)) = overview.curves.as_ref().zip(overview.data.endpoint.as_ref())
    {
        risk_over_time(page, curves, endpoint);
    }
}

pub(crate) fn risk_over_time(page: &mut Page, curves: &Curves, endpoint: &Endpoint) {
    page.heading("Risk over time");
    let mut caption = match &endpoint.competing {
        Some(level) => format!(
            "Aalen–Johansen cumulative incidence of {}, which {level} rules out",
            endpoint.event
        ),
        None => format!("Kaplan–Meier risk of {}", endpoint.event),
    };
    caption += &format!(
        ", read at {} equal steps. The curves take censoring to be unrelated to the covariates, which \
         the study's other figures do not.",
        curves.times.len() - 1
    );
    if curves.confounded {
        caption += " The arms are not adjusted for confounding.";
    }
    let all = curves.by_arm.iter().chain(curves.by_prediction.iter().flat_map(|(_, own)| own));
    let heights = all
        .flat_map(|curve| &curve.risk)
        .filter_map(|risk| risk.interval().map(|(_, high)| high).or(risk.value()).ok());
    let risk = Unit::PERCENT.axis("Risk").including(0.);
    page.figure("risk over time", caption, plot(&curves.by_arm, curves, endpoint, &risk));

    if !curves.by_prediction.is_empty() {
        let (risk, predicted) =
            (risk.including(heights.fold(0., f64::max)), predicted(curves, endpoint));
        let panel = |(third, own): &(&str, Vec<Curve>)| {
            (third.to_string(), plot(own, curves, endpoint, &risk))
        };
        page.figure(
            "risk over time by prediction",
            format!("The same by thirds of the predicted {predicted}."),
            curves.by_prediction.iter().map(panel).collect::<Panels>(),
        );
    }
    page.table(at_risk(curves, endpoint));
}

fn predicted(curves: &Curves, endpoint: &Endpoint) -> &'static str {
    match curves.predicted.name() {
        "risk" if endpoint.restricted_mean => "restricted mean",
        name => name,
    }
}

fn plot(arms: &[Curve], curves: &Curves, endpoint: &Endpoint, risk: &Axis) -> Plot {
    let plot = Plot::new(Axis::linear(&endpoint.time).range(0., endpoint.horizon), risk.clone());
    arms.iter()
        .fold(plot, |plot, own| plot.curve(own.arm, curves.times.iter().copied().zip(&own.risk)))
}

fn at_risk(curves: &Curves, endpoint: &Endpoint) -> Table {
    let shown = || (0..curves.times.len()).step_by(((curves.times.len() - 1) / PARTS).max(1));
    let row = |name: String, curve: &Curve| {
        let number = |at: usize| curve.at_risk.get(at).map_or("< 5".into(), |&own| count(own));
        let last = curve.risk.get(curves.times.len() - 1).map(|risk| Unit::PERCENT.estimate(risk));
        Vec::from_iter([name].into_iter().chain(shown().map(number)).chain(last))
    };
    let mut rows = Vec::from_iter(curves.by_arm.iter().map(|own| row(own.arm.into(), own)));
    for (third, arms) in &curves.by_prediction {
        rows.extend(arms.iter().map(|own| row(format!("{third}, {}", own.arm), own)));
    }
    let times = shown().map(|at| Unit::PLAIN.number(curves.times[at]));
    let header =
        ["Patients".into()].into_iter().chain(times).chain([Unit::PERCENT.label("Risk by then")]);
    Table::new(format!("The numbers at risk, by {}.", endpoint.time), header).rows(rows)
}

/// What the headline figures of a time to an event are, for the finding and the methods.
pub(super) fn endpoint(page: &mut Page, overview: &Overview) {
    let Some(endpoint) = &overview.data.endpoint else { return };
    if let Some(c) = overview.metrics.get("uno_c") {
        let auc = match endpoint.restricted_mean {
            true => "",
            false => "The c-statistic is the time-dependent AUC at the horizon. ",
        };
        page.finding(format!(
            "{auc}Uno's c, which judges the order of the events up to the horizon, is {}.",
            Unit::PLAIN.prose(c)
        ));
    }
    if overview.data.lost > 0 {
        page.methods(
            "Proportional hazards of censoring and of each event were cross-fitted within each arm. \
             Doubly robust scores use both. Elsewhere, patients were weighted by the inverse of their \
             chance of being uncensored at their event or the horizon.",
        );
    }
}
