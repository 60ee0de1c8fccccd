//! The models' calibration by risk group, and what recalibration would change.

use hte_metrics::RiskGroup;
use hte_studies::{DatasetUse, ModelValidation, Recalibration, Status};

use super::{MOST_DRAWN, refitted, validated};
use crate::chart::{Panels, Plot};
use crate::sections::of_all;
use crate::words::count;
use crate::{Page, Table, Unit};

/// With more datasets, colours could not be told apart.
const MOST_NAMED: usize = 8;

pub(super) fn add(page: &mut Page, models: &[&ModelValidation], cuts: &[f64]) {
    let datasets = models[0].datasets.len();
    let models: Vec<_> = models.iter().copied().filter(|own| own.assessment.is_some()).collect();
    if models.is_empty() {
        return;
    }
    page.heading("Calibration by risk group");
    let caption = format!(
        "Observed against mean predicted risk in each risk group of five patients or more, with a \
         line for each dataset{}. The upright dashed lines part the groups, and on the slanted one \
         the two risks are equal.",
        of_all(datasets.min(MOST_DRAWN), datasets)
    );
    let panels: Panels = models.iter().map(|model| (&model.name, plot(model, cuts))).collect();
    page.figure("calibration by risk group", caption, panels);
    page.table(groups(&models, cuts));
    page.table(updates(&models));
}

fn plot(model: &ModelValidation, cuts: &[f64]) -> Plot {
    let axis = |label| Unit::PERCENT.axis(label).including(0.);
    let plot = Plot::new(axis("Predicted risk"), axis("Observed risk")).square().diagonal();
    let plot = cuts.iter().fold(plot, |plot, &cut| plot.marker(cut, ""));
    // Every dataset is named in every panel, so that it keeps its colour.
    model.datasets.iter().take(MOST_DRAWN).fold(plot, |plot, used| {
        let groups = used.risk_groups.iter().filter(|_| used.status == Status::Validated);
        let points = groups.clone().filter_map(|g| Some((g.predicted, g.observed.value().ok()?)));
        match model.datasets.len() <= MOST_NAMED {
            true => plot
                .line(&used.dataset, points)
                .estimates(&used.dataset, groups.map(|g| (g.predicted, &g.observed))),
            false => plot.faint(points.clone()).points("", points),
        }
    })
}

fn groups(models: &[&ModelValidation], cuts: &[f64]) -> Table {
    let edges = [&[0.], cuts, &[1.]].concat();
    let row = |model: &str, used: &DatasetUse, own: &RiskGroup| {
        let [low, high] = [own.group - 1, own.group].map(|at| Unit::PLAIN.number(100. * edges[at]));
        [
            model.into(),
            used.dataset.clone(),
            format!("{low} to {high}"),
            count(own.patients),
            Unit::PERCENT.number(own.predicted),
            Unit::PERCENT.estimate(&own.observed),
        ]
    };
    let datasets = models.iter().flat_map(|model| validated(model).map(|used| (&model.name, used)));
    let rows = datasets
        .flat_map(|(name, used)| used.risk_groups.iter().map(move |own| row(name, used, own)));
    let header =
        ["Model", "Dataset", "Risk group (%)", "Patients", "Predicted (%)", "Observed (%)"];
    Table::new("Predicted and observed risk in each risk group.", header).rows(rows)
}

fn updates(models: &[&ModelValidation]) -> Table {
    let row = |model: &str, own: &Recalibration| {
        let [intercept, slope] = [own.intercept, own.slope].map(|value| format!("{value:.3}"));
        let change = Unit::PLAIN.estimate(&own.brier_change);
        [model.into(), refitted(own.update).into(), intercept, slope, change]
    };
    let rows =
        models.iter().flat_map(|own| own.recalibrations.iter().map(|one| row(&own.name, one)));
    let caption = "Recalibration: new log odds = intercept + slope × old. The change in the Brier score is \
                   in datasets, or with under three in folds, that the update was not fitted on. Negative is better.";
    Table::new(caption, ["Model", "Refitted", "Intercept", "Slope", "Change in Brier score"])
        .rows(rows)
}
