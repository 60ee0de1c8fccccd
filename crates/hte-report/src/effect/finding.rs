//! What an effect study found, in plain words.

use hte_metrics::{Heterogeneity, Modifier};
use hte_studies::EffectResult;

use crate::sections::{self, by_side};
use crate::words::p_clause;
use crate::{Page, Unit};

/// The p-value below which a difference is called clear, to match the 95% intervals.
pub(super) const LEVEL: f64 = 0.05;

pub(super) fn add(page: &mut Page, result: &EffectResult) {
    sections::average(page, &result.overview);
    let (tests, area) = (result.differences.as_ref(), &result.held_out.auc_benefit.area);
    let ranks = tests.map_or(area, |tests| &tests.held_out);
    let finds_them = by_side(ranks, [true, false, false]);
    page.finding(match tests {
        Some(tests) => differences(&tests.absolute, &Unit::benefit(&result.overview.data.outcome)),
        None if finds_them => "Benefit appears to differ between patients.".into(),
        None => "The model finds no clear differences in benefit between patients.".into(),
    });

    let verdicts = [
        "ranks patients by benefit better than chance",
        "ranks patients by benefit worse than chance",
        "does not clearly rank patients by benefit better than chance",
    ];
    let test = tests.and_then(|tests| tests.held_out.p());
    let test = test.map(|p| format!(" (held-out test, {})", p_clause(p))).unwrap_or_default();
    let advice = match finds_them {
        true => "Confirm this in new patients before acting on it.",
        false => "This is no basis for choosing whom to treat.",
    };
    page.finding(format!(
        "On patients whom it had not seen, the model {}{test}. Its AUC-benefit is {}, where chance \
         gives 0. {advice}",
        by_side(ranks, verdicts),
        Unit::PLAIN.prose(area)
    ));
}

pub(super) fn differences(result: &Heterogeneity, unit: &Unit) -> String {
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
