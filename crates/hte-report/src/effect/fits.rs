//! What the procedure chose, in each fold and on all rows.

use std::collections::BTreeMap;

use hte_core::{Linear, Outcome};
use hte_metrics::Scale;
use hte_models::Rule;
use hte_studies::{EffectResult, FinalFit, Fit, PathPoint};

use crate::chart::{Axis, Diagram, HeatMap, Panels, Plot, Tone};
use crate::sections::of_all;
use crate::unit::fixed;
use crate::words::counted;
use crate::{Page, Table, Unit};

/// The most terms in the heat map, in colour on the path, and in the summary.
const MAPPED: usize = 30;
const COLOURED: usize = 7;
const SUMMARISED: usize = 12;
/// The most lines of the path.
const TRACED: usize = 60;

const WEIGHT: &str = "Weight (per standard deviation)";

pub(super) fn final_model(page: &mut Page, model: &FinalFit, outcome: &Outcome) {
    page.heading("The final model");
    let score = model.score.as_ref().filter(|score| **score != Linear::default());
    if score.is_none() && model.score.is_some() {
        let text =
            "The final model has no term for treatment, so it says nothing about whom to treat.";
        page.summary(|page| page.paragraph(text));
    } else if let Some(rule) = &model.rule {
        let text = format!(
            "As a rule, the final model says: {rule}. The finding above says how far to trust it."
        );
        page.summary(|page| page.paragraph(text));
    }
    if let Some(rule @ Rule::If { .. }) = &model.rule {
        let mut chart = Diagram::default();
        flowchart(&mut chart, rule);
        page.figure("decision-rule", "The final model as a decision rule.", chart);
    }
    if model.fit.search.as_ref().is_some_and(|search| search.all_excluded) {
        let text = "No penalty could be scored, so the final model is the simplest one.";
        page.summary(|page| page.paragraph(text));
    }
    if let Some(score) = score {
        let scale = if outcome.binary { "log odds" } else { "the outcome's unit" };
        let caption = format!("The gain from treatment in {scale}, per unit of each term.");
        let terms = score
            .terms
            .iter()
            .map(|(term, weight)| [term.to_string(), Unit::PLAIN.number(*weight)]);
        let table = Table::new(caption, ["Term", "Weight"]);
        let table =
            table.row(["(intercept)".into(), Unit::PLAIN.number(score.intercept)]).rows(terms);
        if score.terms.len() <= SUMMARISED {
            page.summary(|page| page.table(table));
        } else {
            let size = format!("The final model has {}.", counted(score.terms.len(), "term"));
            page.summary(|page| page.paragraph(size));
            page.table(table);
        }
    }
    let candidates = model.fit.candidates.iter().map(|candidate| {
        let scale = if candidate.scale == Scale::Relative { "odds ratio" } else { "difference" };
        [
            candidate.name.clone(),
            scale.into(),
            fixed(candidate.score, 1),
            Unit::PERCENT.number((1e3 * candidate.weight).round() / 1e3),
        ]
    });
    let caption = "The models that it averages. A score is the held-out log-likelihood above that of no effect.";
    let table = Table::new(caption, ["Model", "Scale", "Score", "Weight (%)"]);
    page.table(table.rows(candidates));
    paths(page, &model.path, model.fit.lambda, outcome);
}

/// Adds the boxes of `rule`, and returns the first.
pub(super) fn flowchart(chart: &mut Diagram, rule: &Rule) -> usize {
    match rule {
        Rule::Treat => chart.node("Treat", Tone::Blue),
        Rule::Withhold => chart.node("Do not treat", Tone::Orange),
        Rule::If { condition, yes, no } => {
            let question = chart.node(format!("{condition}?"), Tone::Plain);
            for (answer, rest) in [("yes", yes), ("no", no)] {
                let next = flowchart(chart, rest);
                chart.arrow(question, next, answer);
            }
            question
        }
    }
}

fn paths(page: &mut Page, path: &[PathPoint], chosen: Option<f64>, outcome: &Outcome) {
    // Dividing by the total makes the large penalties count, where the leading terms stand alone.
    let shares = path.iter().flat_map(|point| {
        let total: f64 = point.weights.iter().map(|(_, weight)| weight.abs()).sum();
        point.weights.iter().map(move |(term, weight)| (term.as_str(), weight / total))
    });
    let terms = by_size(shares);
    if terms.is_empty() {
        return;
    }
    let mut plot = Plot::new(Axis::log("Penalty λ"), Axis::linear(WEIGHT));
    let trace = |term| path.iter().map(move |point| (point.lambda, weight(&point.weights, term)));
    plot =
        terms.iter().take(TRACED).skip(COLOURED).fold(plot, |plot, term| plot.faint(trace(term)));
    plot = terms.iter().take(COLOURED).fold(plot, |plot, term| plot.line(term, trace(term)));
    plot = chosen.into_iter().fold(plot, |plot, lambda| plot.marker(lambda, "λ used"));
    let caption = format!(
        "The final model's weights along the penalty{}, with the leading terms in colour. {}",
        of_all(terms.len().min(TRACED), terms.len()),
        sign(outcome)
    );
    page.figure("coefficient-paths", caption, plot);
}

/// Each fold's search and weights, beside the final model's.
pub(super) fn folds(page: &mut Page, result: &EffectResult) {
    let folds = result.folds.iter().map(|(label, fit)| (label.as_str(), fit));
    let fits: Vec<(&str, &Fit)> = folds.chain([("Final model", &result.final_model.fit)]).collect();
    if result.settings.path.is_none() {
        return;
    }
    page.heading("What each fold chose");
    let row = |(label, fit): &(&str, &Fit)| {
        let lambda = fit.lambda.map(|lambda| Unit::PLAIN.number(lambda)).unwrap_or_default();
        [label.to_string(), lambda, fit.weights.len().to_string()]
    };
    page.table(
        Table::new("", ["Fold held out", "λ", "Non-zero weights"]).rows(fits.iter().map(row)),
    );
    searches(page, &fits);
    let terms = by_size(
        fits.iter()
            .flat_map(|(_, fit)| &fit.weights)
            .map(|(term, weight)| (term.as_str(), *weight)),
    );
    let shown = &terms[..terms.len().min(MAPPED)];
    if !shown.is_empty() {
        let map = HeatMap::new(
            Axis::categories("Fold held out", fits.iter().map(|fit| fit.0)),
            Axis::categories("", shown.iter().copied()),
            Axis::linear(WEIGHT),
            |fold, term| Some(weight(&fits[fold].1.weights, shown[term])).filter(|&w| w != 0.),
        );
        let caption = format!(
            "The weights of each fold's model, largest first{}. A dash is a term that was left out. {}",
            of_all(shown.len(), terms.len()),
            sign(&result.overview.data.outcome)
        );
        page.figure("weights-by-fold", caption, map);
    }
}

fn searches(page: &mut Page, fits: &[(&str, &Fit)]) {
    let panel = |&(label, fit): &(&str, &Fit)| {
        let search = fit.search.as_ref()?;
        let mut plot = Plot::new(Axis::log("Penalty λ"), Axis::linear("Median AUC-benefit"));
        for (name, stage) in ["Wide grid", "Fine grid"].into_iter().zip(&search.stages) {
            let scores = stage.scores.iter().map(|score| score.unwrap_or(f64::NAN));
            plot = plot.line(name, stage.settings.iter().copied().zip(scores));
        }
        Some((label.to_owned(), plot.marker(search.chosen, "")))
    };
    let panels: Vec<_> = fits.iter().filter_map(panel).collect();
    if !panels.is_empty() {
        let caption = "The search for the penalty, by the fold held out. The dashed line is the \
                       choice. A penalty has no score if it left an inner fold's model empty, or \
                       over a cap on weights.";
        page.figure("lambda-search", caption, panels.into_iter().collect::<Panels>());
    }
}

/// The weights are those of a model of the outcome, and so not always in the sign of benefit.
fn sign(outcome: &Outcome) -> String {
    let helpful = if outcome.sign() < 0. { "negative" } else { "positive" };
    format!("A {helpful} weight on treatment, or on a product with it, means more benefit.")
}

fn weight(weights: &[(String, f64)], term: &str) -> f64 {
    weights.iter().find(|(own, _)| own == term).map_or(0., |found| found.1)
}

/// Each term once, in falling order of its summed absolute weights.
fn by_size<'a>(weights: impl Iterator<Item = (&'a str, f64)>) -> Vec<&'a str> {
    let mut sizes = BTreeMap::<&str, f64>::new();
    weights.for_each(|(term, weight)| *sizes.entry(term).or_default() += weight.abs());
    let mut terms: Vec<&str> = sizes.keys().copied().collect();
    terms.sort_by(|a, b| sizes[b].total_cmp(&sizes[a]));
    terms
}
