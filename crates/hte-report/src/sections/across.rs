//! Figures by trial or site with their pooling, paired differences, and named modifiers.

use hte_core::{Estimate, Outcome};
use hte_metrics::Pooled;
use hte_studies::{ByGroup, Figures, GroupFigures, ModifierTest};

use crate::chart::{Axis, Forest};
use crate::words::{count, p_clause, p_value};
use crate::{Page, Table, Unit};

/// With more groups, a forest plot shows only the pooled figures.
const MOST_IN_FOREST: usize = 60;

/// What readers call the figure with this name in a result, and its unit.
pub(crate) fn metric<'a>(name: &'a str, outcome: &Outcome) -> (&'a str, Unit) {
    match name {
        "ate" => ("Average benefit", Unit::benefit(outcome)),
        "auc_benefit" => ("AUC-benefit", Unit::PLAIN),
        "auqc" => ("AUQC", Unit::benefit(outcome)),
        "autoc" => ("AUTOC", Unit::benefit(outcome)),
        "rule_gain" => ("Gain of the rule", Unit::benefit(outcome)),
        "c_for_benefit" => ("c-for-benefit", Unit::PLAIN),
        "c_statistic" => ("AUC", Unit::PLAIN),
        "brier" => ("Brier score", Unit::PLAIN),
        "log_loss" => ("Log loss", Unit::PLAIN),
        "observed_over_expected" => ("O:E", Unit::RATIO),
        "calibration_intercept" => ("Calibration intercept", Unit::RATIO),
        "calibration_slope" => ("Calibration slope", Unit::RATIO),
        other => (other, Unit::PLAIN),
    }
}

/// The main figures of the score called `name` in each group, their pooling, and a forest plot.
pub(crate) fn by_group(page: &mut Page, name: &str, by_group: &ByGroup, outcome: &Outcome) {
    let ByGroup { groups, pooled, .. } = by_group;
    let shown = hte_core::distinct_names(groups.iter().flat_map(|g| g.metrics.keys().copied()));
    let metrics: Vec<_> = shown.iter().map(|key| (key.as_str(), metric(key, outcome))).collect();
    let labels = metrics.iter().map(|(_, (label, unit))| unit.label(label));
    let row = |group: &GroupFigures| {
        let figures = metrics.iter().map(|(key, (_, unit))| {
            group.metrics.get(key).map(|figure| unit.estimate(figure)).unwrap_or_default()
        });
        [group.group.clone(), count(group.patients)].into_iter().chain(figures).collect::<Vec<_>>()
    };
    let header = ["Group".to_owned(), "Patients".into()].into_iter().chain(labels);
    page.table(
        Table::new(format!("The figures of {name} in each group."), header)
            .rows(groups.iter().map(row)),
    );
    page.table(pooling(pooled.iter().map(|(key, pooled)| (metric(key, outcome), pooled))));
    for (key, chance) in [("c_statistic", 0.5), ("auc_benefit", 0.)] {
        let Some(pooled) = pooled.get(key) else { continue };
        let (label, unit) = metric(key, outcome);
        let rows = groups.iter().filter_map(|group| Some((&group.group, group.metrics.get(key)?)));
        let forest = Forest::new(unit.axis(label))
            .reference(chance)
            .rows(rows.filter(|_| groups.len() <= MOST_IN_FOREST))
            .pooled("Random effects", &pooled.random)
            .pooled("Inverse variance", &pooled.fixed);
        let each = if groups.len() <= MOST_IN_FOREST { "in each group and " } else { "" };
        let caption =
            format!("The {label} of {name}, {each}pooled over the groups, with 95% intervals.");
        page.figure(&format!("{label} by group {name}"), caption, forest);
    }
}

fn pooling<'a>(figures: impl Iterator<Item = ((&'a str, Unit), &'a Pooled)>) -> Table {
    let row = |((label, unit), pooled): ((&str, Unit), &Pooled)| {
        let new_study = pooled.new_study.interval();
        let bare = |unit: Unit, figure: &Estimate| figure.value().map(|value| unit.number(value));
        [
            unit.label(label),
            count(pooled.studies),
            unit.estimate(&pooled.random),
            new_study.map_or(String::new(), |(low, high)| {
                format!("{} to {}", unit.number(low), unit.number(high))
            }),
            bare(Unit::PLAIN, &pooled.tau2.clone().map(|tau2| tau2 * unit.factor().powi(2)))
                .unwrap_or_default(),
            bare(Unit::PERCENT, &pooled.i2).unwrap_or_default(),
            unit.estimate(&pooled.fixed),
        ]
    };
    let caption = "Pooled over the groups. The range for a new group is a 95% prediction interval, and \
                   an AUC's τ² is on the logit scale.";
    let header = [
        "Figure",
        "Groups",
        "Random effects",
        "In a new group",
        "τ²",
        "I² (%)",
        "Inverse variance",
    ];
    Table::new(caption, header).rows(figures.map(row))
}

/// The table of paired `differences`: the figures of the score called `first` less those of `second`.
pub(crate) fn differences(
    first: &str,
    second: &str,
    differences: &Figures,
    outcome: &Outcome,
) -> Table {
    let row = |(key, difference): (&&str, &Estimate)| {
        let (label, unit) = metric(key, outcome);
        [unit.label(label), unit.estimate(difference), p_value(difference.p())]
    };
    let caption = format!("{first} minus {second}, in the same patients.");
    Table::new(caption, ["Figure", "Difference", "p"]).rows(differences.iter().map(row))
}

/// The section "Named modifiers", if any were tested.
pub(crate) fn modifiers(page: &mut Page, tests: &[ModifierTest]) {
    if tests.is_empty() {
        return;
    }
    let row = |test: &ModifierTest| {
        let fit = test.models.first();
        let spread =
            |at: usize| fit.map(|fit| Unit::RATIO.number(fit.random_covariance[at][at].sqrt()));
        // A ratio per unit can be very near 1, so it needs more digits than most.
        let precise = |ratio: &Estimate| format!("{:.4}", ratio.clone().with_p(f64::NAN));
        [
            test.modifier.clone(),
            precise(&test.ratio),
            p_value(test.ratio.p()),
            precise(&test.uncentred_ratio),
            p_value(test.uncentred_ratio.p()),
            spread(1).unwrap_or_default(),
        ]
    };
    let caption = "The factor on treatment's odds ratio per unit of each modifier. The last column is the \
                   standard deviation of its log odds ratio between trials.";
    let table = Table::new(caption, ["Modifier", "Within trials", "p", "Uncentred", "p", "SD"]);
    page.heading("Named modifiers");
    page.summary(|page| page.table(table.rows(tests.iter().map(row))));
    let label = |test: &ModifierTest| match test.ratio.p() {
        Some(p) => format!("{} ({})", test.modifier, p_clause(p)),
        None => test.modifier.clone(),
    };
    let forest = Forest::new(Axis::log("Ratio of odds ratios, per unit")).reference(1.);
    let forest = forest.rows(tests.iter().map(|test| (label(test), &test.ratio)));
    page.figure("modifiers", "Each modifier's interaction with treatment, within trials.", forest);
    page.methods(
        "Each named modifier was tested in a logistic model with a correlated random intercept and \
         treatment slope per trial (Laplace approximation), both centred within trial and as it is. \
         The tests are not adjusted for their number.",
    );
}
