//! The report of a validation study.

use hte_core::{Estimate, Outcome};
use hte_metrics::{Pooled, RiskGroup};
use hte_models::Update;
use hte_studies::{
    DatasetUse, Gaps, ModelValidation, Quantity, Recalibration, Status, ValidationResult,
    ValidationStudy,
};

use crate::chart::{Axis, Forest, Panels, Plot};
use crate::sections::{self, across, judged};
use crate::words::{and, count, counted};
use crate::{Page, Report, Table, Unit};

/// With more datasets, colours could not be told apart.
const MOST_NAMED: usize = 8;

impl Report for ValidationResult {
    fn page(&self) -> Page {
        let (mut page, outcome) = (Page::new("External validation"), &self.overview.data.outcome);
        self.models.iter().for_each(|model| page.finding(model_finding(model, outcome)));
        page.methods(methods(&self.settings));
        let of_risk: Vec<_> = self.models.iter().filter(|m| m.predicts == Quantity::Risk).collect();
        if !of_risk.is_empty() {
            discrimination(&mut page, &of_risk);
            calibration(&mut page, &of_risk, &self.settings.risk_cuts);
        }
        page.heading("Where each model was validated");
        page.summary(|page| page.list(self.models.iter().flat_map(left_out)));
        page.table(datasets(&self.models));
        sections::missingness(&mut page, &self.missingness);
        let assessed: Vec<_> = self.models.iter().filter_map(|m| m.assessment.as_ref()).collect();
        judged::assessments(&mut page, &assessed, &self.settings.judging, outcome);
        if self.models.iter().any(|model| !model.against_headline.is_empty()) {
            page.heading("Paired comparisons");
        }
        for ModelValidation { name, against_headline, .. } in &self.models {
            page.table(across::differences(name, &self.headline_model, against_headline, outcome));
        }
        sections::modifiers(&mut page, &self.modifiers);
        self.adjustment
            .iter()
            .for_each(|adjusted| sections::adjustment(&mut page, adjusted, outcome));
        sections::overview(&mut page, &self.overview);
        page
    }
}

fn validated(model: &ModelValidation) -> impl Iterator<Item = &DatasetUse> {
    model.datasets.iter().filter(|used| used.status == Status::Validated)
}

fn pooled_auc(model: &ModelValidation) -> Option<&Pooled> {
    model
        .assessment
        .as_ref()?
        .by_group
        .pooled
        .get("c_statistic")
        .filter(|pooled| pooled.studies > 0)
}

fn model_finding(model: &ModelValidation, outcome: &Outcome) -> String {
    let Some(assessed) = &model.assessment else {
        return format!("{} could not be validated in any dataset.", model.name);
    };
    let patients =
        validated(model).filter_map(|used| used.figures.as_ref()).map(|f| f.patients).sum();
    format!(
        "{} was validated in {} of {}. {}",
        model.name,
        counted(patients, "patient"),
        counted(validated(model).count(), "dataset"),
        judged::verdict(
            &assessed.performance,
            pooled_auc(model).map(|pooled| &pooled.random),
            outcome
        )
    )
}

/// A line for each reason why the model was not validated somewhere.
fn left_out(model: &ModelValidation) -> Vec<String> {
    let unused = || model.datasets.iter().filter(|used| used.status != Status::Validated);
    let line = |reason: &String| {
        let datasets = unused().filter(|used| used.status.to_string() == *reason);
        let datasets = hte_core::list(datasets.map(|used| &used.dataset));
        format!("{} was not validated in {datasets}: {reason}.", model.name)
    };
    hte_core::distinct_names(unused().map(|used| used.status.to_string()))
        .iter()
        .map(line)
        .collect()
}

fn datasets(models: &[ModelValidation]) -> Table {
    let cell = |used: &DatasetUse| match (&used.status, &used.figures) {
        (Status::Validated, Some(figures)) => {
            format!("{} ({})", count(figures.patients), count(used.imputed))
        }
        (Status::Development, _) => "development".into(),
        _ => "skipped".into(),
    };
    by_dataset(
        "The patients validated in, and how many of them lacked a predictor.",
        &models.iter().collect::<Vec<_>>(),
        cell,
    )
}

/// A table with a row per dataset and a column per model.
fn by_dataset(
    caption: &str,
    models: &[&ModelValidation],
    cell: impl Fn(&DatasetUse) -> String,
) -> Table {
    let header = ["Dataset"].into_iter().chain(models.iter().map(|model| model.name.as_str()));
    let row = |(at, first): (usize, &DatasetUse)| {
        let cells = models.iter().map(|model| cell(&model.datasets[at]));
        [first.dataset.clone()].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let datasets = models.iter().take(1).flat_map(|model| model.datasets.iter().enumerate());
    Table::new(caption, header).rows(datasets.map(row))
}

fn discrimination(page: &mut Page, models: &[&ModelValidation]) {
    let written =
        |auc: Option<&Estimate>| auc.map(|auc| Unit::PLAIN.estimate(auc)).unwrap_or_default();
    let row = |model: &&ModelValidation| {
        let alone = validated(model).find_map(|used| used.figure("c_statistic"));
        [
            model.name.clone(),
            count(validated(model).count()),
            written(pooled_auc(model).map(|pooled| &pooled.random).or(alone)),
            written(pooled_auc(model).map(|pooled| &pooled.fixed)),
            model.mean_delta_auc.map(|delta| format!("{delta:+.3}")).unwrap_or_default(),
            written(model.development_auc.as_ref()),
        ]
    };
    let header = ["Model", "Datasets", "AUC", "Inverse variance", "Delta AUC", "As published"];
    let caption =
        "The AUC pooled with random effects and by inverse variance, and the mean delta AUC.";
    page.heading("Discrimination");
    page.summary(|page| page.table(Table::new(caption, header).rows(models.iter().map(row))));
    let cell = |used: &DatasetUse| match (&used.status, written(used.figure("c_statistic"))) {
        (Status::Skipped(_), _) => "skipped".into(),
        (Status::Development, auc) => format!("{auc} [development]"),
        (Status::Validated, auc) => auc,
    };
    page.table(by_dataset(
        "The AUC in each dataset. Development data are not pooled.",
        models,
        cell,
    ));
    if models.len() > 1 {
        page.figure(
            "auc",
            "Each model's AUC by dataset and pooled with random effects.",
            aucs(models),
        );
        let caption =
            "Delta AUC: each model's AUC less the mean of the models validated in that dataset.";
        page.figure("delta auc", caption, delta_aucs(models));
    }
}

fn aucs(models: &[&ModelValidation]) -> Forest {
    let mut forest = Forest::new(Axis::linear("AUC")).reference(0.5);
    for (series, model) in models.iter().enumerate().filter(|(_, model)| model.assessment.is_some())
    {
        forest = forest.heading(&model.name);
        for used in validated(model).filter(|_| model.datasets.len() * models.len() <= 120) {
            if let Some(auc) = used.figure("c_statistic") {
                forest = forest.row_of(series, &used.dataset, auc);
            }
        }
        forest = pooled_auc(model)
            .into_iter()
            .fold(forest, |f, pooled| f.pooled("Pooled", &pooled.random));
    }
    forest
}

fn delta_aucs(models: &[&ModelValidation]) -> Plot {
    let datasets = Axis::categories("Dataset", models[0].datasets.iter().map(|used| &used.dataset));
    let plot = Plot::new(datasets, Axis::linear("Delta AUC")).horizontal().reference(0.);
    models.iter().fold(plot, |plot, model| {
        let deltas = model.datasets.iter().enumerate();
        plot.points(&model.name, deltas.filter_map(|(at, used)| Some((at as f64, used.delta_auc?))))
    })
}

fn calibration(page: &mut Page, models: &[&ModelValidation], cuts: &[f64]) {
    let models = || models.iter().filter(|model| model.assessment.is_some());
    let panel = |model: &&ModelValidation| {
        let axis = |label| Unit::PERCENT.axis(label).including(0.);
        let mut plot = Plot::new(axis("Predicted risk"), axis("Observed risk")).square().diagonal();
        for used in &model.datasets {
            // Every dataset is named in every panel, so that it keeps its colour.
            let groups = used.risk_groups.iter().filter(|_| used.status == Status::Validated);
            let points =
                groups.clone().filter_map(|g| Some((g.predicted, g.observed.value().ok()?)));
            plot = match model.datasets.len() <= MOST_NAMED {
                true => plot
                    .line(&used.dataset, points)
                    .estimates(&used.dataset, groups.map(|g| (g.predicted, &g.observed))),
                false => plot.line("", points.clone()).points("", points),
            };
        }
        (model.name.clone(), cuts.iter().fold(plot, |plot, &cut| plot.marker(cut, "")))
    };
    page.heading("Calibration by risk group");
    let caption = "Observed against mean predicted risk in each dataset's risk groups of five patients or more.";
    page.figure("calibration by risk group", caption, models().map(panel).collect::<Panels>());
    let edges = [&[0.], cuts, &[1.]].concat();
    let mut table = Table::new(
        "",
        ["Model", "Dataset", "Risk group (%)", "Patients", "Predicted (%)", "Observed (%)"],
    );
    for (model, used) in models().flat_map(|model| validated(model).map(move |used| (model, used)))
    {
        table = table.rows(used.risk_groups.iter().map(
            |RiskGroup { group, patients, predicted, observed }| {
                let [low, high] =
                    [group - 1, *group].map(|edge| Unit::PLAIN.number(100. * edges[edge]));
                let (predicted, observed) =
                    (Unit::PERCENT.number(*predicted), Unit::PERCENT.estimate(observed));
                [
                    model.name.clone(),
                    used.dataset.clone(),
                    format!("{low} to {high}"),
                    count(*patients),
                    predicted,
                    observed,
                ]
            },
        ));
    }
    page.table(table);
    let updates =
        models().flat_map(|model| model.recalibrations.iter().map(|one| update(&model.name, one)));
    let caption = "Recalibration: new log odds = intercept + slope × old. The change in the Brier score is \
                   in patients that the update was not fitted on, and negative is better.";
    page.table(
        Table::new(caption, ["Model", "Refitted", "Intercept", "Slope", "Change in Brier score"])
            .rows(updates),
    );
}

fn update(
    model: &str,
    Recalibration { update, intercept, slope, brier_change, .. }: &Recalibration,
) -> [String; 5] {
    let [intercept, slope] = [intercept, slope].map(|value| format!("{value:.3}"));
    [model.into(), refitted(*update).into(), intercept, slope, Unit::PLAIN.estimate(brier_change)]
}

fn refitted(update: Update) -> &'static str {
    match update {
        Update::Intercept => "intercept",
        Update::InterceptAndSlope => "intercept and slope",
    }
}

fn methods(study: &ValidationStudy) -> String {
    let absent = format!(
        "A predictor with over {} missing was absent from a dataset, and the model was skipped there.",
        Unit::PERCENT.amount(study.max_missing)
    );
    let imputer = if study.has_default_imputer() {
        "from the five nearest patients"
    } else {
        "by the chosen imputer"
    };
    let gaps = match study.gaps {
        Gaps::Impute => format!(
            "{absent} Other gaps were filled once within each dataset, {imputer}, without the outcome."
        ),
        Gaps::CompleteCases => {
            format!("{absent} Other rows with a gap in a predictor were left out.")
        }
        Gaps::LeaveToModel => "Gaps were left to the models.".into(),
    };
    let cuts = and(study.risk_cuts.iter().map(|&cut| Unit::PERCENT.amount(cut)));
    let saved = study
        .recalibrate
        .map(|update| format!(" The saved model has its {} refitted.", refitted(update)));
    format!(
        "Each model was applied unchanged, outside the data that it was developed in. {gaps} Groups of \
         predicted risk were cut at {cuts}.{}",
        saved.unwrap_or_default()
    )
}
