//! The average benefit in words, and how every observed benefit was taken.

use hte_causal::Target;
use hte_core::Estimate;
use hte_studies::{Conventions, DataSummary, Estimator, Overview};

use crate::words::count;
use crate::{Page, Unit};

/// Of `above`, `below` and `unclear`, the one that says where an interval lies with respect to 0.
pub(crate) fn by_side<T>(estimate: &Estimate, [above, below, unclear]: [T; 3]) -> T {
    match estimate.interval() {
        Ok((low, _)) if low > 0. => above,
        Ok((_, high)) if high < 0. => below,
        _ => unclear,
    }
}

/// Adds the average benefit and any loss to follow-up to the finding, and their methods.
pub(crate) fn average(page: &mut Page, overview: &Overview) {
    let (data, unit) = (&overview.data, Unit::benefit(&overview.data.outcome));
    if let Some((ate, conventions)) = overview.metrics.get("ate").zip(overview.conventions) {
        let verdict = by_side(ate, ["helps", "harms", "has no clear effect"]);
        let whose = whose(conventions.target);
        let mut text =
            format!("Treatment {verdict} on average{whose}: the benefit is {}.", unit.prose(ate));
        let plain = overview.metrics.get("ate_unadjusted");
        if let Some(plain) = plain.filter(|_| conventions.estimator == Estimator::DoublyRobust) {
            text += &format!(" Without adjustment for covariates it is {}.", unit.estimate(plain));
        }
        page.finding(text);
        page.methods(observed_benefits(conventions));
    }
    super::survival::endpoint(page, overview);
    if data.lost > 0 {
        page.finding(loss(data) + &tipping_point(overview, &unit).unwrap_or_default());
    }
    if data.lost > 0 && data.endpoint.is_none() {
        page.methods(
            "Patients with an outcome were weighted by the inverse of their chance of having one, \
             which was cross-fitted within each arm.",
        );
    }
}

/// The words that follow a benefit to say whose it is. There are none for everyone.
pub(super) fn whose(target: Target) -> &'static str {
    match target {
        Target::Treated => " in those who were treated",
        Target::Overlap => " in those who could have had either treatment",
        _ => "",
    }
}

fn observed_benefits(conventions: Conventions) -> String {
    let estimator = match conventions.estimator {
        Estimator::DoublyRobust => "a mean of the same cross-fitted doubly robust scores",
        Estimator::Weighted => "a difference between arms weighted by their inverse probability",
        _ => "the plain difference between the arms",
    };
    let ranks = if conventions.pooled_ranks { "across" } else { "within" };
    format!(
        "Every observed benefit is {estimator}. Held-out scores were ranked {ranks} folds, and the \
         variance of a contrast along them was doubled, as the folds train each other's models. \
         Intervals cover the performance of these predictions, not that of a model fitted anew."
    )
}

fn loss(data: &DataSummary) -> String {
    let part = |lost: usize, all: usize, who: &str| {
        let share = Unit::PERCENT.amount(lost as f64 / all as f64);
        format!("{} of {} {who} ({share})", count(lost), count(all))
    };
    let who = match data.treated.zip(data.lost_treated) {
        Some((treated, lost)) => {
            let controls = part(data.lost - lost, data.rows - treated, "controls");
            format!("{} and {controls}", part(lost, treated, "treated patients"))
        }
        None => part(data.lost, data.rows, "patients"),
    };
    if data.endpoint.is_some() {
        return format!(
            "Follow-up ended before the horizon for {who}. They are taken to fare as did like patients \
             who were followed on."
        );
    }
    format!("The outcome is missing for {who}. They are taken to fare as like patients did.")
}

fn tipping_point(overview: &Overview, unit: &Unit) -> Option<String> {
    let shift = overview.metrics.get("tipping_point")?.value().ok()?;
    let ate = overview.metrics.get("ate")?;
    let leans_to_help = ate.value().ok()? > 0.;
    let for_treatment = by_side(ate, [false, true, leans_to_help]);
    let side = if for_treatment { "benefit" } else { "harm" };
    let (to_overturn, to_show) = ("overturn the finding", &format!("show clear {side}")[..]);
    let change = by_side(ate, [to_overturn, to_overturn, to_show]);
    if overview.data.outcome.binary && shift > 1. {
        return Some(format!(" No outcomes of theirs could {change}."));
    }
    let (treated, controls) = if for_treatment { ("better", "worse") } else { ("worse", "better") };
    Some(format!(
        " To {change}, the treated among them must have fared {treated} than that by {}, and the \
         controls {controls} by as much.",
        unit.amount(shift)
    ))
}
