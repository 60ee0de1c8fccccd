//! The models' AUCs, dataset by dataset and pooled.

use hte_core::Estimate;
use hte_studies::{DatasetUse, ModelValidation, Status};

use super::{MOST_DRAWN, by_dataset, pooled_auc, validated};
use crate::chart::{Axis, Forest, Plot};
use crate::sections::of_all;
use crate::words::count;
use crate::{Page, Table, Unit};

pub(super) fn add(page: &mut Page, models: &[&ModelValidation]) {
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
    let caption = "The AUC pooled with random effects, and by inverse variance, which overstates it in small datasets. \
                   The delta AUC is the mean over the datasets.";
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
            "Each model's AUC, pooled over the datasets with random effects.",
            aucs(models),
        );
        let datasets = models[0].datasets.len();
        let caption = format!(
            "Delta AUC: each model's AUC less the mean of the models validated in that dataset{}.",
            of_all(datasets.min(MOST_DRAWN), datasets)
        );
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
    let names = models[0].datasets.iter().take(MOST_DRAWN).map(|used| &used.dataset);
    let datasets = Axis::categories("Dataset", names);
    let plot = Plot::new(datasets, Axis::linear("Delta AUC")).horizontal().reference(0.);
    models.iter().fold(plot, |plot, model| {
        let deltas = model.datasets.iter().take(MOST_DRAWN).enumerate();
        plot.points(&model.name, deltas.filter_map(|(at, used)| Some((at as f64, used.delta_auc?))))
    })
}
