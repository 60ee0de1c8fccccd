//! The finding and the methods, in words.

use hte_models::Strategy;
use hte_studies::{CohortKind, Imputation, RiskResult};

use crate::words::{and, counted};
use crate::{Page, Unit};

pub(super) fn finding(page: &mut Page, result: &RiskResult) {
    let (cohort, learner) = (result.headline(), &result.methods.learner);
    let (own, patients) = (cohort.own(), counted(cohort.rows, "patient"));
    let place = match cohort.kind {
        CohortKind::External => format!("In {patients} from groups that it never saw"),
        CohortKind::Internal => format!("In {patients} set aside at random"),
        _ => format!("Cross-validated in {patients}"),
    };
    let (figure, estimate, chance) = match cohort.events {
        Some(_) => ("a c-statistic", &own.c_statistic, 0.5),
        None => ("an R²", &own.scaled_brier, 0.),
    };
    let verdict = match estimate.interval() {
        Ok((low, _)) if low <= chance => " It is not shown to do better than chance.",
        _ => "",
    };
    page.finding(format!(
        "{place}, the {learner} model has {figure} of {} and a calibration slope of {}.{verdict}",
        Unit::PLAIN.prose(estimate),
        Unit::RATIO.prose(&own.calibration.slope),
    ));
    if let Some(strategy) = result.methods.strategy {
        page.finding(treatment(strategy));
    }
    page.finding(
        "This is prognosis, not benefit. Response among treated patients does not show who gains \
         from treatment, since those who did well might have done as well without it.",
    );
}

fn treatment(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Model => {
            "Treatment is in the model. It predicts the outcome if left untreated, and is judged \
             under the treatment that each patient received."
        }
        Strategy::Untreated => "The model is fitted and judged on the untreated patients only.",
        Strategy::Ignore => {
            "Treatment is ignored, so the predictions mix treated and untreated outcomes. They are \
             not those of a patient left untreated."
        }
        Strategy::Weight => {
            "Patients are weighted so that each arm stands for the whole cohort. The predictions \
             lie between the treated and the untreated outcome."
        }
    }
}

pub(super) fn methods(page: &mut Page, result: &RiskResult) {
    let methods = &result.methods;
    let filled = match methods.imputation {
        Imputation::Forest => "by random forests",
        Imputation::Mean => "with the mean or mode",
    };
    let rows =
        if methods.impute_by_site { "in each group by itself" } else { "from the training rows" };
    if let Some(limit) = methods.missing_limit.map(|limit| Unit::PERCENT.amount(limit)) {
        page.methods(format!("Covariates missing in {limit} or more were left out."));
    }
    let marked = if methods.gap_indicators { ", and marked by indicators" } else { "" };
    page.methods(format!("Gaps were filled {filled}, {rows}{marked}."));
    if result.selection.is_some() {
        let tests =
            if methods.nonlinear_screening { " and tests of curves and products" } else { "" };
        page.methods(format!("The lasso{tests} selected covariates."));
    }
    let learners = and(result.choices.iter().map(|choice| &choice.learner));
    page.methods(format!(
        "The learners ({learners}) were tuned by {} of the training rows.",
        methods.tuning
    ));
    page.methods(match methods.validation {
        Some(split) => format!(
            "The procedure was repeated in each fold of {split}, and patients were ranked within \
             their fold. The final model is fitted on all rows."
        ),
        None => "The final model is the one that was validated.".into(),
    });
    page.methods("Intervals hold the fitted models fixed.");
    if result.overview.data.outcome.binary {
        page.methods("That of the c-statistic is DeLong's, and those of proportions are Clopper and Pearson's.");
    }
}
