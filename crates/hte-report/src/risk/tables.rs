//! The tables of performance and of the model.

use hte_core::list;
use hte_studies::{Choice, CohortKind, CohortResult, LearnerResult, RiskResult};

use crate::words::{count, counted};
use crate::{Page, Table, Unit};

/// A row for each learner.
pub(super) fn performance(cohort: &CohortResult) -> Table {
    let events = cohort.events.map(|events| format!(", {} with the event", count(events)));
    let remark = match cohort.kind {
        CohortKind::Training => "The models have seen them, so these figures are optimistic.",
        _ => "Estimates with 95% intervals.",
    };
    let caption =
        format!("{}{}. {remark}", counted(cohort.rows, "patient"), events.unwrap_or_default());
    let binary = cohort.events.is_some();
    let [first, second] =
        if binary { ["c-statistic", "Brier score"] } else { ["R²", "Mean squared error"] };
    let row = |LearnerResult { learner, performance: own, .. }: &LearnerResult| {
        [
            learner.clone(),
            Unit::PLAIN.estimate(if binary { &own.c_statistic } else { &own.scaled_brier }),
            Unit::PLAIN.estimate(&own.brier),
            Unit::RATIO.estimate(&own.calibration.intercept),
            Unit::RATIO.estimate(&own.calibration.slope),
        ]
    };
    Table::new(caption, ["Learner", first, second, "Calibration intercept", "Calibration slope"])
        .rows(cohort.learners.iter().map(row))
}

pub(super) fn model(page: &mut Page, result: &RiskResult) {
    let choice = |Choice { learner, setting, vote, .. }: &Choice| {
        let vote = vote.map(|share| Unit::RATIO.number(share));
        [learner.clone(), setting.clone(), vote.unwrap_or_default()]
    };
    let voted = result.choices.iter().any(|choice| choice.vote.is_some());
    let header =
        ["Learner", "Settings", "Share of the vote"].into_iter().take(2 + usize::from(voted));
    let settings = Table::new("The final model's settings.", header);
    page.summary(|page| {
        if !result.excluded.is_empty() {
            page.paragraph(format!("Left out for their gaps: {}.", list(&result.excluded)));
        }
        match result.selection.as_ref().map(|selection| &selection.columns[..]) {
            Some([]) => {
                page.paragraph("No covariate was selected, so all get the same prediction.")
            }
            Some(columns) => page.paragraph(format!("Selected: {}.", list(columns))),
            None => {}
        }
        page.table(settings.rows(result.choices.iter().map(choice)));
    });

    let scale = if result.overview.data.outcome.binary { "log odds" } else { "outcome" };
    let caption = format!("The change in the {scale} per unit of each term.");
    let row = |(term, weight): &(String, f64)| [term.clone(), Unit::PLAIN.number(*weight)];
    let rows = result.coefficients.iter().flatten().map(row);
    page.table(Table::new(caption, ["Term", "Coefficient"]).rows(rows));
}
