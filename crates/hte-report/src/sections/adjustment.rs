//! How an observational cohort was adjusted for confounding.

use std::collections::BTreeMap;

use hte_causal::{ArmOverlap, Balance, NodeRole, Overlap, Target};
use hte_core::{Estimate, Outcome, list};
use hte_studies::{Adjustment, ArmContrast, GraphUse};

use super::average::whose;
use crate::chart::{Axis, Diagram, Plot, Tone};
use crate::unit::fixed;
use crate::words::{and, count, counted, p_value};
use crate::{Page, Table, Unit};

/// The usual limit of a standardised difference that counts as balanced.
const BALANCED: f64 = 0.1;
/// The most imbalances that the finding names.
const MOST_NAMED: usize = 3;
const MOST_BALANCE_ROWS: usize = 30;
const MOST_NODES_DRAWN: usize = 60;
const MOST_SETS_SHOWN: usize = 12;

/// The section "Adjustment for confounding", a caution in the finding, and their methods.
pub(crate) fn adjustment(page: &mut Page, adjustment: &Adjustment, outcome: &Outcome) {
    page.finding(population(adjustment));
    page.finding(caution(adjustment));
    page.heading("Adjustment for confounding");
    page.summary(|page| {
        page.paragraph(quality(adjustment));
        page.table(effects(adjustment, &Unit::benefit(outcome)));
    });
    if let Some(graph) = &adjustment.graph {
        causal_graph(page, graph);
    }
    let caption =
        "The propensity in each arm. The arms can be compared only where both have patients.";
    page.figure("overlap", caption, overlap(&adjustment.overlap));
    balance(page, &adjustment.balance);
    page.table(products(&adjustment.balance_of_products));
    page.methods(format!("Propensities {}.", adjustment.propensities));
}

/// The same for each of several `arms` against the `control`, if the data are observational.
pub(crate) fn adjustment_of_arms(
    page: &mut Page,
    arms: &BTreeMap<String, ArmContrast>,
    control: &str,
) {
    let pairs = arms.iter().filter_map(|(name, own)| Some((name, own.pair_adjustment.as_ref()?)));
    let Some((_, first)) = pairs.clone().next() else { return };
    page.finding(
        "The arms were not randomised. The figures hold only if the covariates include everything \
         that decided both the arm and the outcome, and no data can show that.",
    );
    page.heading("Adjustment for confounding");
    if let Some(graph) = &first.graph {
        causal_graph(page, graph);
    }
    for (name, pair) in pairs {
        let label = format!("With {name} as treated and {control} as the control.");
        let imbalance = remaining_imbalance(pair).unwrap_or_default();
        page.summary(|page| page.paragraph(format!("{label} {} {imbalance}", quality(pair))));
        page.aside(&format!("arm {name}"), &label, |page| {
            page.figure("overlap", "The propensity in each arm.", overlap(&pair.overlap));
            balance(page, &pair.balance);
            page.table(products(&pair.balance_of_products));
        });
    }
    page.methods(format!("Propensities {}.", first.propensities));
}

/// The two arms' histograms of the propensity, the controls' hanging below.
pub(crate) fn overlap(overlap: &Overlap) -> Plot {
    let bins = overlap.treated.histogram.len();
    let edges: Vec<f64> = (0..=bins).map(|edge| edge as f64 / bins as f64).collect();
    let heights = |arm: &ArmOverlap, side: f64| -> Vec<f64> {
        arm.histogram.iter().map(|&rows| side * rows as f64).collect()
    };
    Plot::new(Axis::linear("Propensity").range(0., 1.), Axis::linear("Patients").mirrored())
        .histogram("Treated", &edges, heights(&overlap.treated, 1.))
        .histogram("Control", &edges, heights(&overlap.control, -1.))
}

/// Whom the figures are for, what the arms are worth, and the imbalance that remains.
fn population(adjustment: &Adjustment) -> String {
    let Adjustment { target, left_out, outside_target, overlap, .. } = adjustment;
    let mut sentences = vec![];
    if !left_out.is_empty() {
        sentences.push(format!(
            "The figures are only for the patients with overlap. Left out: {}.",
            left_out.join("; then ")
        ));
    }
    if *target != Target::Everyone {
        sentences.push(format!("Every observed benefit is that{}.", whose(*target)));
    }
    if !outside_target.is_empty() {
        sentences.push(format!(
            "Some patients have next to no part in it, and their predictions are extrapolated: {}.",
            outside_target.join("; ")
        ));
    }
    if sentences.is_empty() {
        sentences.push("Nobody was left out for lack of overlap.".into());
    }

    let worth = |arm: &ArmOverlap| count(arm.effective_size.round() as usize);
    sentences.push(format!(
        "After weighting, the {} treated count as {} and the {} controls as {} (the effective sample sizes).",
        count(overlap.treated.rows),
        worth(&overlap.treated),
        count(overlap.control.rows),
        worth(&overlap.control),
    ));
    sentences.extend(remaining_imbalance(adjustment));
    sentences.join(" ")
}

/// A square or product is named only if chance does not explain it, since there are so many.
fn remaining_imbalance(adjustment: &Adjustment) -> Option<String> {
    if adjustment.balance.is_empty() {
        return None;
    }
    let is_clear = |row: &&Balance| row.after.p().is_some_and(|p| p < 0.05);
    let products = adjustment.balance_of_products.iter().filter(is_clear);
    let mut rows: Vec<&Balance> = adjustment.balance.iter().chain(products).collect();
    rows.retain(|row| size(&row.after) > BALANCED);
    rows.sort_by(|a, b| size(&b.after).total_cmp(&size(&a.after)));
    if rows.is_empty() {
        return Some("No covariate, square or product remains clearly unbalanced.".into());
    }
    let named = rows.iter().take(MOST_NAMED);
    let named = named.map(|row| format!("{} ({})", row.name, fixed(size(&row.after), 2)));
    let more = (rows.len() > MOST_NAMED).then(|| format!("{} more", rows.len() - MOST_NAMED));
    Some(format!(
        "The arms still differ by over 0.1 standard deviations in {}.",
        and(named.chain(more))
    ))
}

fn products(rows: &[Balance]) -> Table {
    let shown = |own: &Estimate| own.value().map_or_else(|_| String::new(), |own| fixed(own, 2));
    let row = |row: &Balance| {
        [row.name.clone(), shown(&row.before), shown(&row.after), p_value(row.after.p())]
    };
    let caption = "The least balanced squares and products of centred covariates, as standardised \
                   differences. The p-values allow for all that were tried.";
    Table::new(caption, ["Term", "Before weighting", "After weighting", "p"])
        .rows(rows.iter().map(row))
}

fn caution(adjustment: &Adjustment) -> String {
    let mut text = String::from(
        "Treatment was not randomised, so these are effects only if every common cause of treatment \
         and outcome was adjusted for.",
    );
    let e_value = &adjustment.effect.e_value;
    if let (Ok(estimate), Ok(interval)) = (e_value.estimate.value(), e_value.interval.value())
        && interval > 1.
    {
        text += &format!(
            " An unmeasured one would need a risk ratio of {estimate:.2} with both to explain the \
             average effect away, and of {interval:.2} to make its interval reach zero (the E-values)."
        );
    }
    text
}

fn size(difference: &Estimate) -> f64 {
    difference.value().map_or(0., f64::abs)
}

fn quality(Adjustment { confounders, balance, .. }: &Adjustment) -> String {
    if confounders.is_empty() {
        return "There was nothing to adjust for.".into();
    }
    let before = balance.iter().filter(|row| size(&row.before) > BALANCED).count();
    let after: Vec<_> = balance.iter().filter(|row| size(&row.after) > BALANCED).collect();
    let names = list(after.iter().map(|row| &row.name));
    format!(
        "Adjusted for {}. Of {}, {before} exceeded 0.1 before weighting and {} after{}.",
        list(confounders),
        counted(balance.len(), "standardised difference"),
        after.len(),
        if after.is_empty() { String::new() } else { format!(" ({names})") },
    )
}

fn effects(adjustment: &Adjustment, unit: &Unit) -> Table {
    let whose = match adjustment.target {
        Target::Treated => ", in the treated",
        Target::Overlap => ", in the overlap population",
        _ => "",
    };
    let mut rows = vec![
        ("Crude, and so confounded".to_owned(), &adjustment.crude),
        (format!("Weighted (IPTW){whose}"), &adjustment.weighted.benefit),
        (format!("Doubly robust{whose}"), &adjustment.effect.benefit),
    ];
    if adjustment.target == Target::Everyone {
        rows.push(("Doubly robust, in the treated".into(), &adjustment.in_treated));
    }
    if adjustment.target != Target::Overlap {
        rows.push(("Doubly robust, in the overlap population".into(), &adjustment.in_overlap));
    }
    Table::new("The average benefit, with 95% intervals.", ["Estimate", &unit.label("Benefit")])
        .rows(rows.into_iter().map(|(name, estimate)| [name, unit.estimate(estimate)]))
}

fn causal_graph(page: &mut Page, GraphUse { graph, sets, .. }: &GraphUse) {
    let set = |set: &Vec<String>| if set.is_empty() { "nothing".into() } else { set.join(", ") };
    page.paragraph(format!(
        "The causal graph has {}. The first was used:",
        counted(sets.len(), "minimal back-door set")
    ));
    page.list(sets.iter().take(MOST_SETS_SHOWN).map(set));
    if graph.nodes().len() > MOST_NODES_DRAWN || graph.edges().len() > 3 * MOST_NODES_DRAWN {
        return page.paragraph("The graph is too large to draw.");
    }
    let mut diagram = Diagram::default();
    for node in graph.nodes() {
        let tone = match node.role {
            NodeRole::Treatment => Tone::Blue,
            NodeRole::Outcome => Tone::Orange,
            NodeRole::Latent => Tone::Dashed,
            _ if sets.first().is_some_and(|used| used.contains(&node.name)) => Tone::Green,
            NodeRole::Measured => Tone::Plain,
        };
        diagram.node(&node.name, tone);
    }
    for edge in graph.edges() {
        if edge.bidirected {
            let cause = diagram.node("unmeasured", Tone::Dashed);
            [edge.from, edge.to].into_iter().for_each(|effect| diagram.arrow(cause, effect, ""));
        } else {
            diagram.arrow(edge.from, edge.to, "");
        }
    }
    let caption = "The causal graph: the treatment in blue, the outcome in orange, what was adjusted \
                   for in green, and what is unmeasured dashed.";
    page.figure("causal-graph", caption, diagram);
}

fn balance(page: &mut Page, balance: &[Balance]) {
    let mut rows: Vec<&Balance> = balance.iter().collect();
    let worst = |row: &Balance| size(&row.before).max(size(&row.after));
    rows.sort_by(|a, b| worst(b).total_cmp(&worst(a)));
    rows.truncate(MOST_BALANCE_ROWS);
    if rows.is_empty() {
        return;
    }
    let points = |side: fn(&Balance) -> &Estimate| {
        let point = move |(at, row): (usize, &&Balance)| Some((at as f64, side(row).value().ok()?));
        rows.iter().enumerate().filter_map(point)
    };
    let names = Axis::categories("", rows.iter().map(|row| &row.name));
    let plot = Plot::new(names, Axis::linear("Standardised difference, treated minus control"))
        .horizontal()
        .reference(-BALANCED)
        .reference(BALANCED)
        .points("Before weighting", points(|row| &row.before))
        .points("After weighting", points(|row| &row.after));
    let which = if rows.len() < balance.len() { " Only the largest are shown." } else { "" };
    let caption =
        format!("Balance. Between the dashed lines, a covariate counts as balanced.{which}");
    page.figure("balance", caption, plot);
}
