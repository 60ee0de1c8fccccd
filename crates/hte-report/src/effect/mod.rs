//! The page of the effect study.

mod arms;
mod decisions;
mod explanation;
mod finding;
mod fits;
mod methods;

use hte_core::Outcome;
use hte_metrics::Modifier;
use hte_studies::{Differences, Discrimination, EffectResult};

use crate::chart::{Axis, Forest};
use crate::words::{counted, p_value};
use crate::{Page, Report, Table, Unit, sections};

/// The most modifiers that the table lists.
const MODIFIERS: usize = 5;

const VARIANTS: &str = "The effect models 1 to 4 have main effects, and 1, 2, 5 and 6 an intercept. Odd \
    numbers code treatment as 0 and 1, even ones as ±1, so 8 is Tian's. The risk model lets the effect \
    vary with predicted risk alone.";

impl Report for EffectResult {
    fn page(&self) -> Page {
        let outcome = &self.overview.data.outcome;
        let mut page = Page::new(format!("Who benefits from treatment? Outcome: {}", outcome.name));
        methods::add(&mut page, self);
        finding::add(&mut page, self);
        if let Some(tests) = &self.differences {
            differences(&mut page, tests, outcome);
        }
        sections::curves(&mut page, &self.overview);
        sections::benefit_performance(&mut page, &self.held_out, outcome);
        decisions::add(&mut page, self);
        sections::z_scores(&mut page, "the model's advice", &self.profiles);
        sections::baseline(&mut page, "Covariates by the model's advice.", &self.by_advice);
        fits::final_model(&mut page, &self.final_model, outcome);
        page.aside(
            "apparent",
            "Final model on its own training rows, which flatter it and allow no interval.",
            |page| {
                apparent(page, &self.final_model.apparent, outcome);
            },
        );
        explanation::add(&mut page, &self.explanation, outcome);
        fits::folds(&mut page, self);
        comparison(&mut page, self);
        if !self.subgroups.is_empty() {
            page.heading("Subgroups");
            self.subgroups.iter().for_each(|by| sections::subgroups(&mut page, by, outcome));
        }
        if let Some(adjustment) = &self.adjustment {
            sections::adjustment(&mut page, adjustment, outcome);
        }
        page.heading("Covariates");
        sections::baseline(&mut page, "Covariates by arm.", &self.baseline);
        sections::missingness(&mut page, &self.missingness);
        sections::overview(&mut page, &self.overview);
        page
    }
}

fn differences(page: &mut Page, tests: &Differences, outcome: &Outcome) {
    page.heading("Does benefit differ between patients?");
    let questions = [
        ("Everyone has the same benefit", Some(&tests.absolute.test)),
        ("Everyone has the same odds ratio", tests.relative.as_ref().map(|test| &test.test)),
        ("The held-out predictions rank no better than chance", Some(&tests.held_out)),
    ];
    let rows = questions.into_iter().filter_map(|(hypothesis, test)| {
        let test = test?;
        Some([hypothesis.into(), test.p().map_or_else(|| test.to_string(), |p| p_value(Some(p)))])
    });
    page.summary(|page| page.table(Table::new("", ["Hypothesis", "p"]).rows(rows)));
    modifiers(page, tests, outcome);
}

fn modifiers(page: &mut Page, tests: &Differences, outcome: &Outcome) {
    let unit = Unit::benefit(outcome);
    let row = |modifier: &Modifier| {
        [finding::term(modifier), unit.estimate(&modifier.slope), p_value(modifier.slope.p())]
    };
    let caption =
        "The likeliest modifiers. The 95% intervals and p-values allow for all terms tried.";
    let table = Table::new(caption, ["Term", &unit.label("Gain in benefit"), "p"]);
    page.table(table.rows(tests.absolute.modifiers.iter().take(MODIFIERS).map(row)));
}

/// The study's model beside the variants, a random score and the outside scores.
fn comparison(page: &mut Page, result: &EffectResult) {
    if result.comparison.is_empty() && result.outside_scores.is_empty() {
        return;
    }
    page.heading("Other models and scores");
    if !result.comparison.is_empty() {
        page.summary(|page| page.paragraph(VARIANTS));
    }
    let variants = result.comparison.iter().map(|(name, area)| (name.as_str(), area));
    let scores = result.outside_scores.iter();
    let others = variants.chain(scores.map(|s| (s.name.as_str(), &s.performance.auc_benefit.area)));
    let rows: Vec<_> = [("This study's model", &result.held_out.auc_benefit.area)]
        .into_iter()
        .chain(others)
        .collect();
    let cells = rows.iter().map(|(name, area)| [name.to_string(), Unit::PLAIN.estimate(area)]);
    page.summary(|page| page.table(Table::new("", ["Score", "AUC-benefit (95% CI)"]).rows(cells)));
    let caption = "The AUC-benefit of each score, with 95% intervals. Models are judged on held-out \
                   patients, but the best of many is flattered by being chosen.";
    page.figure(
        "comparison",
        caption,
        Forest::new(Axis::linear("AUC-benefit")).reference(0.).rows(rows),
    );
    for score in &result.outside_scores {
        page.heading(format!("The score {}", score.name));
        if score.missing > 0 {
            page.paragraph(format!(
                "This leaves out {} without a score.",
                counted(score.missing, "row")
            ));
        }
        page.aside(&format!("score {}", score.name), &format!("{}.", score.name), |page| {
            outside(page, &score.performance, &result.overview.data.outcome);
        });
    }
}

fn apparent(page: &mut Page, views: &Discrimination, outcome: &Outcome) {
    sections::delta_benefit(page, &views.auc_benefit, outcome);
    sections::quartiles(page, &views.quartiles, &Unit::benefit(outcome), outcome);
    sections::harm_and_benefit(page, &views.harm_and_benefit, &Unit::benefit(outcome), outcome);
}

/// An outside score has a unit of its own, so it cannot be drawn beside the observed benefit.
fn outside(page: &mut Page, views: &Discrimination, outcome: &Outcome) {
    sections::delta_benefit(page, &views.auc_benefit, outcome);
    let names = ["Lowest quartile", "Second quartile", "Third quartile", "Highest quartile"];
    let quartiles: Vec<_> =
        names.into_iter().zip(views.quartiles.iter().map(|q| &q.observed)).collect();
    page.table(sections::arms_table("The effect by quartile of the score.", &quartiles, outcome));
    sections::harm_and_benefit(page, &views.harm_and_benefit, &Unit::PLAIN, outcome);
}
