//! What benefit depends on.

use hte_core::{Estimate, Outcome};
use hte_metrics::{Projection, ProjectionTerm};
use hte_models::Importance;
use hte_studies::Explanation;

use crate::chart::Forest;
use crate::sections::{self, of_all};
use crate::words::{and, count, p_value};
use crate::{Page, Table, Unit};

/// The most covariates or terms in a figure or table.
const SHOWN: usize = 15;

pub(super) fn add(page: &mut Page, explanation: &Explanation, outcome: &Outcome) {
    let Explanation { importance, dependence, projection, .. } = explanation;
    if importance.is_empty() && projection.is_none() {
        return;
    }
    let unit = Unit::benefit(outcome);
    page.heading("What benefit depends on");
    if !dependence.is_empty() {
        let text = format!(
            "The final model's predictions depend most on {}. The finding above says how far to \
             trust them.",
            and(dependence.iter().map(|curve| &curve.column))
        );
        page.summary(|page| page.paragraph(text));
    }
    reliance(page, importance, &unit);
    sections::dependence(page, dependence, unit.axis("Mean predicted benefit"));
    if let Some(projection) = projection {
        page.table(slopes(projection, &unit));
    }
}

fn reliance(page: &mut Page, importance: &[Importance], unit: &Unit) {
    if importance.is_empty() {
        return;
    }
    let change = |own: &Importance| own.increase.clone().map(f64::sqrt);
    let changes: Vec<Estimate> = importance.iter().take(SHOWN).map(change).collect();
    let rows = importance.iter().map(|own| &own.column).zip(&changes);
    let caption = format!(
        "Importance in the final model{}: the root mean square change in a patient's predicted \
         benefit when a covariate is shuffled. The 95% intervals hold the model fixed.",
        of_all(changes.len(), importance.len())
    );
    let forest = Forest::new(unit.axis("Change in predicted benefit")).reference(0.).rows(rows);
    page.figure("importance", caption, forest);
}

fn slopes(projection: &Projection, unit: &Unit) -> Table {
    let mut terms: Vec<&ProjectionTerm> = projection.terms.iter().collect();
    let p = |term: &ProjectionTerm| term.slope.p().unwrap_or(1.);
    terms.sort_by(|a, b| p(a).total_cmp(&p(b)));
    terms.truncate(SHOWN);

    let intervals = match projection.picked_from {
        Some(all) => format!(
            "The terms are the final model's most important, and the 95% intervals and p-values \
             allow for all {} that could have been.",
            count(all)
        ),
        None => {
            "Each 95% interval and p-value is for one term alone, so among many some are small \
                 by chance."
                .into()
        }
    };
    let caption = format!(
        "The best linear projection of benefit, from the patients' outcomes: each slope with the \
         other terms held fixed, the clearest first{}. {intervals}",
        of_all(terms.len(), projection.terms.len())
    );
    let row = |ProjectionTerm { term, slope, per_sd, .. }: &ProjectionTerm| {
        let step = if *per_sd { ", per standard deviation" } else { "" };
        [format!("{term}{step}"), unit.estimate(slope), p_value(slope.p())]
    };
    Table::new(caption, ["Term", &unit.label("Gain in benefit"), "p"])
        .rows(terms.into_iter().map(row))
}
