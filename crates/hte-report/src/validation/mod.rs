//! The report of a validation study.

mod calibration;
mod discrimination;

use hte_metrics::Pooled;
use hte_models::Update;
use hte_studies::{
    DatasetUse, Gaps, ModelValidation, Quantity, Status, ValidationResult, ValidationStudy,
};

use crate::sections::{self, across, assessment};
use crate::words::{and, count, counted};
use crate::{Page, Report, Table, Unit};

/// The most datasets in one figure. The tables have the rest.
const MOST_DRAWN: usize = 40;

impl Report for ValidationResult {
    fn page(&self) -> Page {
        let (mut page, outcome) = (Page::new("External validation"), &self.overview.data.outcome);
        self.models.iter().for_each(|model| page.finding(model_finding(model)));
        sections::average(&mut page, &self.overview);
        sections::curves(&mut page, &self.overview);
        page.methods(methods(&self.settings));
        let of_risk: Vec<_> = self.models.iter().filter(|m| m.predicts == Quantity::Risk).collect();
        if !of_risk.is_empty() {
            discrimination::add(&mut page, &of_risk);
            calibration::add(&mut page, &of_risk, &self.settings.risk_cuts);
        }
        page.heading("Where each model was validated");
        page.summary(|page| page.list(self.models.iter().flat_map(left_out)));
        page.table(datasets(&self.models));
        if let Some(baseline) = &self.baseline {
            sections::baseline(&mut page, "The predictors in each dataset.", baseline);
        }
        sections::missingness(&mut page, &self.missingness);
        let assessed: Vec<_> = self.models.iter().filter_map(|m| m.assessment.as_ref()).collect();
        assessment::assessments(&mut page, &assessed, outcome);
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

fn model_finding(model: &ModelValidation) -> String {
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
        assessment::verdict(&assessed.performance, pooled_auc(model).map(|pooled| &pooled.random),)
    )
}

/// A line for each reason why the model was not validated somewhere.
fn left_out(model: &ModelValidation) -> Vec<String> {
    let unused = || model.datasets.iter().filter(|used| used.status != Status::Validated);
    let line = |reason: &String| {
        let datasets = unused().filter(|used| used.status.to_string() == *reason);
        let datasets = hte_core::list(datasets.map(|used| &used.dataset));
        format!("{} was not validated in dataset {datasets}: {reason}.", model.name)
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
        "The patients validated in and, in brackets, how many of them lacked a predictor.",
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
