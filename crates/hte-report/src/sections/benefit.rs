//! How well a score ranks patients by benefit, and whether its size is right.

use hte_core::{Estimate, Outcome};
use hte_metrics::{BenefitCurve, BenefitGroup, BenefitPerformance, CurvePoint, Qini, Toc};

use super::{harm_and_benefit, points, violin};
use crate::chart::{Axis, Plot};
use crate::words::count;
use crate::{Page, Table, Unit};

const SHARE_TREATED: &str = "Patients treated, highest score first";

/// Every table and figure of one score: its ranking, its calibration and the advice that it gives.
pub fn benefit_performance(page: &mut Page, performance: &BenefitPerformance, outcome: &Outcome) {
    page.heading("Does the score rank patients by benefit?");
    page.summary(|page| {
        page.table(benefit_metrics(&[("Estimate (95% CI)", performance)], outcome))
    });
    delta_benefit(page, &performance.auc_benefit, outcome);
    qini(page, &[("Score", &performance.qini)], outcome);
    toc(page, &performance.toc, outcome);
    page.heading(match performance.arbitrary_unit {
        true => "How much does each part of the score benefit?",
        false => "Is the predicted benefit the right size?",
    });
    let score = Unit::score(performance, outcome);
    quartiles(page, &performance.quartiles, &score, outcome);
    let (joint, within) = (&performance.deciles, &performance.deciles_within_arms);
    deciles(page, &[("Joint deciles", joint), ("Deciles within each arm", within)], outcome);
    if !performance.arbitrary_unit {
        benefit_calibration(page, &performance.calibration.curve, outcome);
    }
    page.heading("Whom would the score treat?");
    harm_and_benefit(page, &performance.harm_and_benefit, &score, outcome);
    rule_value(page, performance, outcome);
}

/// The headline figures, with a column for each named score.
pub(crate) fn benefit_metrics(scores: &[(&str, &BenefitPerformance)], outcome: &Outcome) -> Table {
    type Pick = fn(&BenefitPerformance) -> Option<&Estimate>;
    let (unit, plain) = (&Unit::benefit(outcome), &Unit::PLAIN);
    let metrics: [(&str, &Unit, Pick, &str); 8] = [
        ("Average benefit", unit, |p| Some(&p.average.benefit), ""),
        ("AUC-benefit", plain, |p| Some(&p.auc_benefit.area), "0"),
        ("AUQC", unit, |p| Some(&p.qini.area), ""),
        ("AUQC above random", unit, |p| Some(&p.qini.above_random), "0"),
        ("AUTOC", unit, |p| Some(&p.toc.area), "0"),
        ("c-for-benefit", plain, |p| p.c_for_benefit.as_ref(), "0.5"),
        (
            "Calibration slope",
            &Unit::RATIO,
            |p| (!p.arbitrary_unit).then_some(&p.calibration.slope),
            "0",
        ),
        (
            "Calibration intercept",
            unit,
            |p| (!p.arbitrary_unit).then_some(&p.calibration.intercept),
            "",
        ),
    ];
    let row = |(name, unit, pick, chance): (&str, &Unit, Pick, &str)| {
        let cell = |score| pick(score).map(|figure| unit.estimate(figure)).unwrap_or_default();
        let cells: Vec<String> = scores.iter().map(|(_, score)| cell(score)).collect();
        let applies = cells.iter().any(|cell| !cell.is_empty());
        applies.then(|| [vec![unit.label(name)], cells, vec![chance.into()]].concat())
    };
    let header = ["Measure"].into_iter().chain(scores.iter().map(|s| s.0)).chain(["By chance"]);
    Table::new("", header).rows(metrics.into_iter().filter_map(row))
}

/// The Δ-benefit curve.
pub(crate) fn delta_benefit(page: &mut Page, curve: &BenefitCurve, outcome: &Outcome) {
    // The curve is in percentage points already.
    let difference = Axis::linear(Unit::benefit(outcome).label("Δ-benefit"));
    let plot = Plot::new(Axis::linear("Threshold (percentile of the score)"), difference);
    let caption = format!(
        "The Δ-benefit curve: the observed benefit above each threshold less that at or below it, \
         with pointwise 95% intervals. The area under it, the AUC-benefit, is {}.",
        Unit::PLAIN.prose(&curve.area)
    );
    page.figure("delta-benefit", caption, plot.curve("", points(&curve.curve)).reference(0.));
}

/// The Qini curves of named scores, with the line of random order. Up to three get their bands.
pub(crate) fn qini(page: &mut Page, scores: &[(&str, &Qini)], outcome: &Outcome) {
    let height = |point: &CurvePoint| (point.at, point.value.value().unwrap_or(f64::NAN));
    let gain = Unit::benefit(outcome).axis("Benefit to the whole cohort");
    let mut plot = Plot::new(Unit::PERCENT.axis(SHARE_TREATED).range(0., 1.), gain);
    let banded = scores.len() <= 3;
    for (name, qini) in scores {
        plot = match banded {
            true => plot.curve(name, points(&qini.curve)),
            false => plot.line(name, qini.curve.iter().map(height)),
        };
    }
    if let Some(end) = scores.first().and_then(|(_, qini)| qini.curve.last()) {
        plot = plot.guide("Random order", [(0., 0.), height(end)]);
    }
    let caption = format!(
        "The Qini curve: the benefit from treating only the patients with the highest scores{}. A \
         useful score lies above the line of random order.",
        if banded { ", with pointwise 95% intervals" } else { "" }
    );
    page.figure("qini", caption, plot);
}

/// The targeting operator characteristic.
fn toc(page: &mut Page, toc: &Toc, outcome: &Outcome) {
    let unit = Unit::benefit(outcome);
    let plot = Plot::new(
        Unit::PERCENT.axis(SHARE_TREATED).range(0., 1.),
        unit.axis("Benefit above the average"),
    );
    let caption = format!(
        "The targeting operator characteristic: how much more than the average the patients with \
         the highest scores benefit, with pointwise 95% intervals. Its area, the AUTOC, is {}.",
        unit.prose(&toc.area)
    );
    page.figure("toc", caption, plot.curve("", points(&toc.curve)).reference(0.));
}

/// Violins of the predicted benefit beside the observed benefit, by quartile, and their table.
/// `score` is the unit of the scores; if it is not that of a benefit, they get no violins.
pub(crate) fn quartiles(page: &mut Page, groups: &[BenefitGroup], score: &Unit, outcome: &Outcome) {
    let unit = Unit::benefit(outcome);
    let comparable = *score == unit;
    let names = groups.iter().map(|group| group.group.to_string());
    let of = if comparable { "predicted benefit" } else { "the score" };
    let position = Axis::categories(format!("Quartile of {of} (1 is the lowest)"), names);
    let mut plot = Plot::new(position, unit.axis("Benefit"));
    for (at, group) in groups.iter().enumerate().filter(|_| comparable) {
        plot = violin(plot, "Predicted", at, group.predicted.as_ref());
    }
    let shown = if comparable {
        "Predicted and observed benefit by quartile. A violin spans the middle 95% of the \
         predictions; an observed benefit has its 95% interval."
    } else {
        "Observed benefit by quartile of the score, with 95% intervals."
    };
    let caption = format!("{shown} Tied scores can leave a quartile empty.");
    page.figure(
        "quartiles",
        caption,
        plot.estimates("Observed", observed(groups.iter())).reference(0.),
    );
    let row = |group: &BenefitGroup| {
        [
            group.group.to_string(),
            count(group.observed.patients),
            group.predicted.as_ref().map(|scores| score.number(scores.mean)).unwrap_or_default(),
            unit.estimate(&group.observed.benefit),
        ]
    };
    let mean = if comparable { "Mean predicted" } else { "Mean score (its own unit)" };
    let header = ["Quartile", "Patients", mean, "Observed (95% CI)"];
    page.table(
        Table::new(unit.label("Benefit by quartile") + ".", header).rows(groups.iter().map(row)),
    );
}

/// The observed benefit by decile, highest scores first, for each named set of deciles.
fn deciles(page: &mut Page, sets: &[(&str, &[BenefitGroup])], outcome: &Outcome) {
    let names = (0..10).map(|decile| format!("{}–{}", 10 * decile, 10 * decile + 10));
    let position = Axis::categories("Patients, highest score first (%)", names);
    let mut plot = Plot::new(position, Unit::benefit(outcome).axis("Observed benefit"));
    for (name, groups) in sets.iter().filter(|(_, groups)| !groups.is_empty()) {
        plot = plot.estimates(name, observed(groups.iter().rev()));
    }
    let caption = "Observed benefit by decile of the score, with 95% intervals. With a useful score \
                   it falls from left to right. A decile that lacks an arm is left blank.";
    page.figure("deciles", caption, plot.reference(0.));
}

fn observed<'a>(
    groups: impl Iterator<Item = &'a BenefitGroup>,
) -> impl Iterator<Item = (f64, &'a Estimate)> {
    groups.enumerate().map(|(at, group)| (at as f64, &group.observed.benefit))
}

fn benefit_calibration(page: &mut Page, curve: &[CurvePoint], outcome: &Outcome) {
    if curve.is_empty() {
        return;
    }
    let unit = Unit::benefit(outcome);
    let plot = Plot::new(unit.axis("Predicted benefit"), unit.axis("Observed benefit"));
    let caption = "Smooth calibration of benefit, with pointwise 95% intervals. On the dashed line \
                   the observed benefit equals the predicted one.";
    page.figure("benefit-calibration", caption, plot.curve("", points(curve)).diagonal());
}

fn rule_value(page: &mut Page, performance: &BenefitPerformance, outcome: &Outcome) {
    let (rule, mean, gain) = (&performance.rule, Unit::outcome(outcome), Unit::benefit(outcome));
    let row = |name: &str, share: f64, value: &Estimate, beaten_by: Option<&Estimate>| {
        let beaten_by = beaten_by.map(|by| gain.estimate(by)).unwrap_or_default();
        [name.into(), Unit::PERCENT.number(share), mean.estimate(value), beaten_by]
    };
    let header = [
        "Policy".into(),
        Unit::PERCENT.label("Treated"),
        mean.label(&outcome.name),
        gain.label("Gain from following the score"),
    ];
    page.table(Table::new("The outcome under each policy, with 95% intervals.", header).rows([
        row("Follow the score", rule.share_treated, &rule.value, None),
        row("Treat everybody", 1., &rule.treat_all, Some(&rule.gain_over_all)),
        row("Treat nobody", 0., &rule.treat_none, Some(&rule.gain_over_none)),
    ]));
}
