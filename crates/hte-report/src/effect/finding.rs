//! What an effect study found, in plain words.

use hte_core::Estimate;
use hte_metrics::{Heterogeneity, Modifier};
use hte_studies::EffectResult;

use crate::words::p_clause;
use crate::{Page, Unit};

/// The p-value below which a difference is called clear, to match the 95% intervals.
const LEVEL: f64 = 0.05;

pub(super) fn add(page: &mut Page, result: &EffectResult) {
    let unit = Unit::benefit(&result.overview.data.outcome);
    let area = &result.held_out.auc_benefit.area;
    let ranks = side(result.differences.as_ref().map_or(area, |tests| &tests.held_out));
    let differences = match (&result.differences, ranks) {
        (Some(tests), _) => differences(&tests.absolute, &unit),
        (None, Side::Above) => "Benefit appears to differ between patients.".into(),
        (None, _) => "The model finds no clear differences in benefit between patients.".into(),
    };
    let ate = &result.held_out.average.benefit;
    page.finding(format!("{} {differences}", average(ate, &unit)));

    let ranking = match ranks {
        Side::Above => "ranks patients by benefit better than chance",
        Side::Below => "ranks patients by benefit worse than chance",
        Side::Unclear => "does not clearly rank patients by benefit better than chance",
    };
    let test = result.differences.as_ref().and_then(|tests| tests.held_out.p());
    let test = test.map(|p| format!(" (held-out test, {})", p_clause(p))).unwrap_or_default();
    let advice = match ranks {
        Side::Above => "Confirm this in new patients before acting on it.",
        _ => "This is no basis for choosing whom to treat.",
    };
    page.finding(format!(
        "On patients whom it had not seen, the model {ranking}{test}. Its AUC-benefit is {}, where \
         chance gives 0. {advice}",
        Unit::PLAIN.prose(area)
    ));
}

/// Where an interval lies with respect to 0.
#[derive(Clone, Copy)]
enum Side {
    Above,
    Below,
    Unclear,
}

fn side(estimate: &Estimate) -> Side {
    match estimate.interval() {
        Ok((low, _)) if low > 0. => Side::Above,
        Ok((_, high)) if high < 0. => Side::Below,
        _ => Side::Unclear,
    }
}

fn average(ate: &Estimate, unit: &Unit) -> String {
    let verdict = match side(ate) {
        Side::Above => "Treatment helps on average",
        Side::Below => "Treatment harms on average",
        Side::Unclear => "Treatment has no clear effect on average",
    };
    format!("{verdict}: the benefit is {}.", unit.prose(ate))
}

fn differences(result: &Heterogeneity, unit: &Unit) -> String {
    let Some(p) = result.test.p() else {
        return format!("Differences in benefit could not be tested ({}).", result.test);
    };
    if p >= LEVEL {
        return format!(
            "There are no clear differences in benefit between patients ({}), which does not show \
             that there are none.",
            p_clause(p)
        );
    }
    let cause = match result.modifiers.first() {
        Some(first) if first.slope.p().is_some_and(|p| p < LEVEL) => {
            format!(
                "It changes most clearly with {}: by {}.",
                term(first),
                unit.prose(&first.slope)
            )
        }
        _ => "No single covariate clearly accounts for it.".into(),
    };
    format!("Benefit differs between patients ({}). {cause}", p_clause(p))
}

pub(super) fn term(modifier: &Modifier) -> String {
    format!("{}{}", modifier.term, if modifier.per_sd { ", per standard deviation" } else { "" })
}
