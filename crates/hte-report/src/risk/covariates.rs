//! What the model does with each covariate, and how complete the covariates are.

use hte_metrics::{Characteristic, Distribution, Summary};
use hte_models::Importance;
use hte_studies::{LearnerImportance, RiskResult};

use crate::chart::{Axis, Forest, Panels, Plot};
use crate::{Page, Table, Unit, sections};

/// The most columns in a figure or table, and the most that are named in the lasso's path.
const SHOWN: usize = 20;
const NAMED: usize = 6;

pub(super) fn selection(page: &mut Page, result: &RiskResult) {
    let Some(selection) = result.selection.as_ref().filter(|own| own.lambdas.len() > 1) else {
        return;
    };
    let plot = |value| {
        Plot::new(Axis::log("Penalty λ"), Axis::linear(value)).marker(selection.lambda, "chosen")
    };
    let lambdas = || selection.lambdas.iter().copied();
    let mut path = plot("Weight per standard deviation").reference(0.);
    for (entry, (term, weights)) in selection.traces.iter().enumerate().take(5 * SHOWN) {
        let points = lambdas().zip(weights.iter().copied());
        path = if entry < NAMED { path.line(term, points) } else { path.faint(points) };
    }
    let losses = lambdas().zip(&selection.losses).filter_map(|(at, loss)| Some((at, (*loss)?)));
    let panels = Panels::default()
        .panel("Weights", path)
        .panel("Held-out loss", plot("Mean loss").line("", losses));
    page.figure("lasso path", "The lasso's path, with the terms that enter first named.", panels);
}

pub(super) fn importance(page: &mut Page, result: &RiskResult) {
    let Some(own) = result.importance.last().filter(|own| !own.columns.is_empty()) else { return };
    let columns = &own.columns[..own.columns.len().min(SHOWN)];
    let loss =
        if result.overview.data.outcome.binary { "Brier score" } else { "mean squared error" };
    let forest = Forest::new(Axis::linear(format!("Rise in the {loss}")))
        .reference(0.)
        .rows(columns.iter().map(|own| (&own.column, &own.increase)));
    let caption = format!(
        "Importance in the {} model: the cost of shuffling a column among held-out patients, with 95% intervals.",
        own.learner
    );
    page.figure("importance", caption, forest);
    if result.importance.len() == 1 {
        return;
    }
    let row = |Importance { column, .. }: &Importance| {
        let cell = |learner: &LearnerImportance| {
            let found = learner.columns.iter().find(|own| own.column == *column);
            Unit::PLAIN.number(found.and_then(|own| own.increase.value().ok()).unwrap_or(0.))
        };
        [column.clone()].into_iter().chain(result.importance.iter().map(cell)).collect::<Vec<_>>()
    };
    let header = ["Column"].into_iter().chain(result.importance.iter().map(|own| &own.learner[..]));
    let caption = format!("The rise in the {loss}, for every learner.");
    page.table(Table::new(caption, header).rows(columns.iter().map(row)));
}

pub(super) fn dependence(page: &mut Page, result: &RiskResult) {
    let axis = Unit::outcome(&result.overview.data.outcome).axis("Mean prediction");
    sections::dependence(page, &result.dependence, axis);
}

pub(super) fn imputed_values(page: &mut Page, result: &RiskResult) {
    let panels: Vec<_> = result.imputed.iter().filter_map(imputed).take(12).collect();
    if !panels.is_empty() {
        let caption = "Imputed beside observed values in the training rows: quartiles, with whiskers \
                       around the central 90%, or the share at each level.";
        page.figure("imputed values", caption, panels.into_iter().collect::<Panels>());
    }
}

/// The panel of one column, unless too few of its values were imputed to be shown.
fn imputed(Characteristic { name, distribution, .. }: &Characteristic) -> Option<(&String, Plot)> {
    const ORIGINS: [&str; 2] = ["Imputed", "Observed"];
    let plot = match distribution {
        Distribution::Continuous { groups, .. } => {
            let mut plot = Plot::new(Axis::categories("", [""]), Axis::linear(""));
            for (origin, summary) in ORIGINS.iter().zip(groups) {
                let Summary { quartiles: [a, b, c], whiskers: [low, high], .. } =
                    *summary.as_ref()?;
                plot = plot.box_at(origin, 0., [low, a, b, c, high]);
            }
            plot
        }
        Distribution::Categorical { levels } => {
            let names = Axis::categories("", levels.iter().map(|own| &own.level));
            let mut plot = Plot::new(names, Unit::PERCENT.axis("Share"));
            for (at, origin) in ORIGINS.iter().enumerate() {
                let shares: Option<Vec<f64>> =
                    levels.iter().map(|own| Some((*own.groups.get(at)?)?.share)).collect();
                plot = plot.bars(origin, (0..).map(f64::from).zip(shares?));
            }
            plot
        }
    };
    Some((name, plot))
}

pub(super) fn baselines(page: &mut Page, result: &RiskResult) {
    for (baseline, by) in [(&result.by_cohort, "cohort"), (&result.by_outcome, "outcome")] {
        if let Some(baseline) = baseline {
            sections::baseline(page, &format!("The covariates by {by}."), baseline);
        }
    }
}
