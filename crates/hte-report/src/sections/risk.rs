//! How well predicted risks discriminate, how well they are calibrated, and what decisions they lead to.
//!
//! Each function takes named models, or one model in named cohorts. A lone name may be empty.

use hte_core::{Estimate, Outcome};
use hte_metrics::{RiskPerformance, WrongDecisions};

use super::{points, violin};
use crate::chart::{Axis, Panels, Plot};
use crate::words::{and, count};
use crate::{Page, Table, Unit};

type Models<'a> = [(&'a str, &'a RiskPerformance)];
type Pick = fn(&RiskPerformance) -> Option<&Estimate>;

/// The table of headline figures in the summary, and every figure that suits the outcome.
pub fn risk_performance(page: &mut Page, models: &Models, outcome: &Outcome) {
    page.summary(|page| page.table(risk_metrics(models, outcome)));
    roc(page, models);
    risk_calibration(page, models, outcome);
    risk_by_outcome(page, models);
    page.table(classification(models));
    decision_curves(page, models);
}

/// Discrimination, loss and calibration, with a column for each model.
fn risk_metrics(models: &Models, outcome: &Outcome) -> Table {
    let (plain, ratio) = (&Unit::PLAIN, &Unit::RATIO);
    let (brier, scaled) = match outcome.binary {
        true => ("Brier score", "Scaled Brier score"),
        false => ("Mean squared error", "R²"),
    };
    let metrics: [(&str, &Unit, Pick); 8] = [
        ("c-statistic", plain, |p| p.events.and(Some(&p.c_statistic))),
        (brier, plain, |p| Some(&p.brier)),
        (scaled, plain, |p| Some(&p.scaled_brier)),
        ("Log loss", plain, |p| p.events.and(Some(&p.log_loss))),
        ("Observed over expected", ratio, |p| Some(&p.observed_over_expected)),
        ("Calibration intercept", ratio, |p| Some(&p.calibration.intercept)),
        ("Calibration slope", ratio, |p| Some(&p.calibration.slope)),
        ("Mean calibration error", &Unit::benefit(outcome), |p| Some(&p.calibration.e_average)),
    ];
    by_model("Estimates with 95% intervals.", models, &metrics)
}

/// Accuracy and its kin at the models' threshold.
pub(crate) fn classification(models: &Models) -> Table {
    let (share, ratio) = (&Unit::PERCENT, &Unit::RATIO);
    let metrics: [(&str, &Unit, Pick); 7] = [
        ("Accuracy", share, |p| Some(&p.classification.as_ref()?.accuracy)),
        ("Sensitivity", share, |p| Some(&p.classification.as_ref()?.sensitivity)),
        ("Specificity", share, |p| Some(&p.classification.as_ref()?.specificity)),
        ("Positive predictive value", share, |p| Some(&p.classification.as_ref()?.ppv)),
        ("Negative predictive value", share, |p| Some(&p.classification.as_ref()?.npv)),
        ("Kappa", ratio, |p| Some(&p.classification.as_ref()?.kappa)),
        ("F1", ratio, |p| Some(&p.classification.as_ref()?.f1)),
    ];
    let threshold = |model: &RiskPerformance| {
        let at = model.classification.as_ref()?.threshold;
        Some(if has_size(model) {
            format!("a risk of {}", share.amount(at))
        } else {
            format!("a score of {}", Unit::PLAIN.number(at))
        })
    };
    let thresholds =
        hte_core::distinct_names(models.iter().filter_map(|(_, model)| threshold(model)));
    let each = |&(name, model): &(&str, _)| Some(format!("{} for {name}", threshold(model)?));
    let from =
        if thresholds.len() > 1 { and(models.iter().filter_map(each)) } else { and(thresholds) };
    by_model(&format!("Classification from {from}, with 95% intervals."), models, &metrics)
}

/// Whether the scores are risks or means. Any other score only ranks, and has no place on their axes.
fn has_size(model: &RiskPerformance) -> bool {
    model.brier.value().is_ok()
}

fn with_size<'a>(models: &Models<'a>) -> Vec<(&'a str, &'a RiskPerformance)> {
    models.iter().copied().filter(|(_, model)| has_size(model)).collect()
}

fn by_model(caption: &str, models: &Models, metrics: &[(&str, &Unit, Pick)]) -> Table {
    let row = |&(name, unit, pick): &(&str, &Unit, Pick)| {
        let cells = models.iter().map(|(_, model)| Some(unit.estimate(pick(model)?)));
        Some([vec![unit.label(name)], cells.collect::<Option<_>>()?].concat())
    };
    let names = models.iter().map(|&(name, _)| if name.is_empty() { "Estimate" } else { name });
    Table::new(caption, ["Measure"].into_iter().chain(names)).rows(metrics.iter().filter_map(row))
}

/// The ROC curves on one pair of axes.
pub(crate) fn roc(page: &mut Page, models: &Models) {
    if models.iter().all(|(_, model)| model.roc.is_empty()) {
        return;
    }
    let axis = |label| Unit::PERCENT.axis(label).range(0., 1.);
    let mut plot = Plot::new(axis("1 − specificity"), axis("Sensitivity")).square().diagonal();
    for (name, model) in models.iter().filter(|(_, model)| !model.roc.is_empty()) {
        let label = format!("{name} c = {}", Unit::PLAIN.estimate(&model.c_statistic));
        let curve = model.roc.iter().map(|point| (point.false_positive_rate, point.sensitivity));
        plot = plot.line(label.trim_start(), curve);
    }
    let caption = "ROC curves, with each c-statistic and its 95% interval. The diagonal is chance.";
    page.figure("roc", caption, plot);
}

/// A panel for each model, with its smooth calibration curve and its groups of like risk.
pub(crate) fn risk_calibration(page: &mut Page, models: &Models, outcome: &Outcome) {
    let (unit, models) = (Unit::outcome(outcome), with_size(models));
    if models.is_empty() {
        return;
    }
    let panel = |&(name, model): &(&str, &RiskPerformance)| {
        let (curve, groups) = (&model.calibration.curve, &model.groups);
        let predicted = curve.iter().map(|p| p.at).chain(groups.iter().map(|g| g.predicted));
        let observed = groups.iter().filter_map(|group| group.observed.value().ok());
        let span: Vec<f64> =
            predicted.chain(observed).chain(outcome.binary.then_some(0.)).collect();
        let axis = |label| span.iter().fold(unit.axis(label), |axis, &end| axis.including(end));
        let plot = Plot::new(axis("Predicted"), axis("Observed")).square().diagonal();
        let groups = groups.iter().map(|group| (group.predicted, &group.observed));
        (
            name.to_owned(),
            plot.curve("Smooth curve", points(curve))
                .estimates("Groups of like prediction", groups),
        )
    };
    let caption = "Calibration, with 95% intervals. On the dashed line the observed outcome equals \
                   the predicted one.";
    page.figure("calibration", caption, models.iter().map(panel).collect::<Panels>());
}

/// Violins of the predicted risk among patients with and without the event.
pub(crate) fn risk_by_outcome(page: &mut Page, models: &Models) {
    let models = with_size(models);
    if models.iter().all(|(_, model)| model.with_event.is_none() && model.without_event.is_none()) {
        return;
    }
    let label =
        |&(name, model): &(&str, &RiskPerformance)| format!("{name} (n={})", count(model.patients));
    let position = Axis::categories("", models.iter().map(label));
    let mut plot = Plot::new(position, Unit::PERCENT.axis("Predicted risk").including(0.));
    for (at, (_, model)) in models.iter().enumerate() {
        plot = violin(plot, "Without the event", at, model.without_event.as_ref());
        plot = violin(plot, "With the event", at, model.with_event.as_ref());
    }
    let caption = "Predicted risk by outcome. A violin spans the middle 95% of the predictions, and \
                   its line is the median.";
    page.figure("risk-by-outcome", caption, plot);
}

/// The net benefit of treating by each model, beside treating everybody or nobody.
pub(crate) fn decision_curves(page: &mut Page, models: &Models) {
    let models = &with_size(models);
    let curves = || models.iter().map(|(name, model)| (*name, model, &model.decision_curve));
    let heights = curves().flat_map(|(.., curve)| curve).filter_map(|at| at.model.value().ok());
    let Some(top) = heights.reduce(f64::max).map(|top| 1.1 * top.max(1e-3)) else { return };
    let plot = |members: &[(&str, &RiskPerformance)]| {
        let net = Axis::linear("Net benefit (true positives per patient)").range(-0.2 * top, top);
        let mut plot = Plot::new(Unit::PERCENT.axis("Risk threshold").including(0.), net);
        for (name, model) in members {
            let curve = model.decision_curve.iter().map(|at| (at.threshold, &at.model));
            plot = match (members.len(), name) {
                (1, _) => plot.curve("Treat by the model", curve),
                _ => plot.line(name, curve.map(|(at, net)| (at, net.value().unwrap_or(f64::NAN)))),
            };
        }
        let longest = members.iter().map(|(_, model)| &model.decision_curve);
        let end = |curve: &[hte_metrics::NetBenefit]| curve.last().map_or(0., |at| at.threshold);
        let longest =
            longest.max_by(|a, b| end(a).total_cmp(&end(b))).map_or(&[][..], Vec::as_slice);
        plot.guide("Treat everybody", longest.iter().map(|at| (at.threshold, at.treat_all)))
            .guide("Treat nobody", [(0., 0.), (end(longest), 0.)])
    };
    // Treating everybody is worth more where events are commoner, so other patients need their own panel.
    let same_patients = models
        .iter()
        .all(|(_, m)| (m.patients, m.events) == (models[0].1.patients, models[0].1.events));
    let panels: Panels = match same_patients {
        true => Panels::default().panel("", plot(models)),
        false => models.iter().map(|model| (model.0, plot(&[*model]))).collect(),
    };
    let banded = models.len() == 1 || !same_patients;
    let caption = format!(
        "Decision curves{}. A model is worth using at the thresholds where it lies above both grey lines.",
        if banded { ", with pointwise 95% intervals" } else { "" }
    );
    page.figure("decision-curves", caption, panels);
}

/// The shares of patients who are wrongly treated and wrongly left untreated, by threshold.
pub fn wrong_decisions(page: &mut Page, models: &[(&str, &[WrongDecisions])]) {
    let panel = |pick: fn(&WrongDecisions) -> &Estimate| {
        let share = Unit::PERCENT.axis("Share of all patients").including(0.);
        let plot = Plot::new(Unit::PERCENT.axis("Treatment threshold"), share);
        models.iter().fold(plot, |plot, (name, wrong)| {
            plot.curve(name, wrong.iter().map(|at| (at.threshold, pick(at))))
        })
    };
    let panels = Panels::default()
        .panel("Wrongly treated", panel(|at| &at.overtreated))
        .panel("Wrongly left untreated", panel(|at| &at.undertreated));
    let caption = "Wrong treatment decisions by threshold, judged against the true risk without treatment, with 95% intervals.";
    page.figure("wrong-decisions", caption, panels);
}
