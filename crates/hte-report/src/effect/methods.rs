//! What an effect study ran.

use hte_studies::{EffectResult, Method, PathSettings, Variant};

use crate::words::{and, counted};
use crate::{Page, Unit, sections};

pub(super) fn add(page: &mut Page, result: &EffectResult) {
    let (settings, data) = (&result.settings, &result.overview.data);
    page.methods(format!(
        "The study had {}. Benefit is the expected outcome under {}.",
        sections::patients(data),
        if data.outcome.sign() < 0. {
            "control less that under treatment"
        } else {
            "treatment less that under control"
        }
    ));
    match (&settings.path, settings.method) {
        (Some(path), _) => page.methods(penalised(path, result)),
        (_, Some(method)) => page.methods(other(method, result)),
        _ => page.methods("It was predicted by a learner that the analyst supplied."),
    }
    page.methods(format!(
        "The whole procedure was validated by {}, and then fitted on all rows to give the final model.",
        settings.split
    ));
    if settings.preset.drop_unavailable {
        page.methods(
            "Covariates were also dropped when over a third missing in the held-out fold.",
        );
    }
    if result.differences.is_some() {
        page.methods(
            "Differences in benefit were tested within groups over all covariates at once, against \
             a null distribution from drawing the arms again.",
        );
    }
    page.methods(format!(
        "Treatment was advised above a predicted benefit of {}.",
        Unit::benefit(&data.outcome).amount(settings.threshold)
    ));
}

fn penalised(path: &PathSettings, result: &EffectResult) -> String {
    let model = match path.variant.unwrap_or_default() {
        Variant::Effect(8) => "the model of Tian et al. (treatment coded ±1 and its products with the covariates, without main effects or intercept)".into(),
        variant => format!("the model \"{variant}\" of Smit et al."),
    };
    let donors = path.donor_rows.as_ref().map(|donors| counted(donors.len(), "outside donor"));
    let donors =
        donors.map(|donors| format!(" among the training rows and {donors}")).unwrap_or_default();
    let splits =
        if path.median_splits { ", continuous ones were also split at their median" } else { "" };
    let penalty = if path.ridge { "a ridge" } else { "a lasso" };
    let cap = path
        .max_weights
        .map(|most| format!(", among those with at most {}", counted(most, "non-zero weight")));
    let lambda = match (path.lambda, &result.final_model.fit.search) {
        (Some(lambda), _) => format!("fixed at λ = {lambda}"),
        (_, search) => format!(
            "chosen on a wide and then a fine grid for the highest median bootstrapped AUC-benefit{}{}",
            search
                .as_ref()
                .map(|search| format!(" in nested {}", search.split))
                .unwrap_or_default(),
            cap.unwrap_or_default()
        ),
    };
    format!(
        "Covariates known for under two thirds of the training rows were dropped, gaps were filled \
         from the five nearest neighbours{donors}{splits}, and all were standardised. Benefit was \
         predicted by {model}, with {penalty} penalty {lambda}."
    )
}

fn other(method: Method, result: &EffectResult) -> String {
    let candidates = result.final_model.fit.candidates.iter().map(|candidate| &candidate.name);
    let how = match method {
        Method::Auto => format!(
            ", an average of models ({}) weighted by their held-out R-loss",
            and(hte_core::distinct_names(candidates))
        ),
        _ => {
            ", after gaps were marked and filled with the mean or mode, and covariates standardised"
                .into()
        }
    };
    format!("It was predicted by the method \"{method}\"{how}.")
}
