//! The two arms compared within parts of a cohort.

use hte_core::{Estimate, Outcome};
use hte_metrics::{Advice, Arm, ArmComparison, HarmAndBenefit, Interaction, Subgroups, WaldTest};

use crate::chart::{Axis, Forest, Plot};
use crate::words::{and, count, counted, p_clause, p_value};
use crate::{Page, Table, Unit};

/// Odds ratios beyond these come from a handful of events, and would squeeze the rest of the plot.
const ODDS_RATIOS: (f64, f64) = (0.02, 50.);

/// With more groups, a forest plot shows only all patients together. The table has the groups.
const MOST_GROUPS_DRAWN: usize = 20;

type Named<'a> = (&'a str, &'a ArmComparison);

/// The patients whom a score would not treat against those whom it would, overall and by group.
/// `score` is the unit of the threshold. At 0 the two sides are predicted harm and predicted benefit.
pub fn harm_and_benefit(page: &mut Page, result: &HarmAndBenefit, score: &Unit, outcome: &Outcome) {
    let (names, by) = match result.threshold == 0. {
        true => (["Predicted harm", "Predicted benefit"], "by predicted harm and benefit"),
        false => (["Do not treat", "Treat"], "by advice"),
    };
    let sides = |advice| sides(names, advice);
    let (overall, threshold) = (sides(&result.overall), score.amount(result.threshold));
    if let Some(empty) = overall.iter().position(|(_, side)| side.patients == 0) {
        let who = ["Every", "No"][empty];
        let text = format!(
            "{who} patient has a score above {threshold}, so there are no two sides to compare."
        );
        return page.summary(|page| page.paragraph(text));
    }
    let caption = format!("Patients with a score above {threshold} are advised treatment.");
    page.summary(|page| {
        page.table(arms_table(&caption, &overall, outcome));
        page.paragraph(interaction(&result.overall.interaction));
    });
    rates(page, by, &overall, outcome);
    let groups = result.groups.iter().filter(|_| result.groups.len() <= MOST_GROUPS_DRAWN);
    let groups = groups.map(|(name, advice)| (name.as_str(), sides(advice).to_vec()));
    let parts: Vec<_> = [("All patients", overall.to_vec())].into_iter().chain(groups).collect();
    forests(page, "harm-and-benefit", by, &parts, outcome);
    let unit = Unit::benefit(outcome);
    let row = |(name, advice): &(String, Advice)| {
        let test = &advice.interaction.absolute;
        let difference = unit.estimate(test.contrast.as_ref().unwrap_or(&test.chi_square));
        let [below, above] =
            [&advice.predicted_harm, &advice.predicted_benefit].map(|side| count(side.patients));
        [name.clone(), below, above, difference, p_value(test.p())]
    };
    let difference = unit.label("Difference in benefit");
    let header = ["Group", names[0], names[1], &difference, "p"];
    let caption =
        "Patients on each side by group, and how much more those advised treatment gained.";
    page.table(Table::new(caption, header).rows(result.groups.iter().map(row)));
}

/// The effect of treatment in each subgroup, with the test of a difference.
pub fn subgroups(page: &mut Page, result: &Subgroups, outcome: &Outcome) {
    let by = format!("by {}", and(&result.columns));
    let rows: Vec<Named> = result.subgroups.iter().map(|part| (&*part.label, &part.arms)).collect();
    let mut caption = format!("The effect of treatment {by}.");
    if result.missing > 0 {
        caption += &format!(" It leaves out {} without a value.", counted(result.missing, "row"));
    }
    page.summary(|page| {
        page.table(arms_table(&caption, &rows, outcome));
        page.paragraph(interaction(&result.interaction));
    });
    forests(page, &format!("subgroups {by}"), &by, &[("", rows)], outcome);
}

/// Each named comparison's outcomes by arm and its benefit, with odds ratio and NNT if binary.
pub(crate) fn arms_table(
    caption: &str,
    rows: &[(&str, &ArmComparison)],
    outcome: &Outcome,
) -> Table {
    let (mean, gain) = (Unit::outcome(outcome), Unit::benefit(outcome));
    let arm = |arm: &Arm| match (crude_rate(arm).zip(arm.events), arm.mean.value()) {
        (_, Err(_)) => String::new(),
        (Some((crude, events)), Ok(rate)) => {
            let differs = is_weighted(arm) && mean.amount(rate) != mean.amount(crude);
            let weighted = differs.then(|| format!("; weighted {}", mean.amount(rate)));
            format!(
                "{events}/{} ({}{})",
                arm.patients,
                mean.amount(crude),
                weighted.unwrap_or_default()
            )
        }
        (None, Ok(value)) => format!("{} (n = {})", mean.number(value), arm.patients),
    };
    let row = |(name, arms): &Named| {
        let marked = |ratio| Unit::RATIO.estimate(ratio) + if arms.firth { "*" } else { "" };
        let nnt = arms.nnt.as_ref().and_then(|nnt| nnt.value().ok());
        let ratio = arms.odds_ratio.as_ref().filter(|ratio| ratio.value().is_ok());
        [
            name.to_string(),
            arm(&arms.control),
            arm(&arms.treated),
            gain.estimate(&arms.benefit),
            ratio.map(marked).unwrap_or_default(),
            nnt.map(|nnt| format!("{nnt:.0}")).unwrap_or_default(),
        ]
    };
    let adjusted = rows.iter().any(|(_, arms)| is_adjusted(arms, outcome));
    let weighted =
        rows.iter().any(|(_, arms)| is_weighted(&arms.control) || is_weighted(&arms.treated));
    let benefit = gain.label(if adjusted { "Adjusted benefit" } else { "Benefit" });
    let ratio = match (weighted, adjusted) {
        (true, _) => "Weighted odds ratio",
        (false, true) => "Unadjusted odds ratio",
        (false, false) => "Odds ratio",
    };
    let header = ["Patients", "Control", "Treated", &benefit, ratio, "NNT"];
    let mut caption = format!("{caption} Intervals are 95%.");
    if weighted {
        caption += " Weighted rates allow for sampling, allocation and loss to follow-up.";
    }
    if adjusted {
        caption += " Only the benefit is adjusted by a model of the outcome, so it is not the \
            difference between the arms shown.";
    }
    if outcome.binary {
        caption += " A negative number needed to treat (NNT) means harm.";
    }
    if rows.iter().any(|(_, arms)| arms.firth) {
        caption += " *With Firth's correction.";
    }
    let columns = if outcome.binary { 6 } else { 4 };
    Table::new(caption, header.into_iter().take(columns)).rows(rows.iter().map(row))
}

/// The plain share of an arm that has the event.
fn crude_rate(arm: &Arm) -> Option<f64> {
    arm.events.map(|events| events as f64 / arm.patients as f64)
}

fn is_weighted(arm: &Arm) -> bool {
    crude_rate(arm)
        .zip(arm.mean.value().ok())
        .is_some_and(|(crude, rate)| (crude - rate).abs() > 1e-9)
}

/// Whether the benefit is other than the difference between the arms' means.
fn is_adjusted(arms: &ArmComparison, outcome: &Outcome) -> bool {
    match [&arms.control.mean, &arms.treated.mean, &arms.benefit].map(Estimate::value) {
        [Ok(control), Ok(treated), Ok(benefit)] => {
            (outcome.sign() * (treated - control) - benefit).abs()
                > 1e-9 * (control.abs() + treated.abs())
        }
        _ => false,
    }
}

fn sides<'a>([below, above]: [&'a str; 2], advice: &'a Advice) -> [Named<'a>; 2] {
    [(below, &advice.predicted_harm), (above, &advice.predicted_benefit)]
}

fn interaction(tests: &Interaction) -> String {
    let result = |test: &WaldTest| test.p().map_or_else(|| test.chi_square.to_string(), p_clause);
    let mut text = format!("Test of a difference in benefit: {}", result(&tests.absolute));
    if let Some(relative) = tests.relative.as_ref().filter(|test| test.p().is_some()) {
        let firth = if tests.firth { ", with Firth's correction" } else { "" };
        text += &format!("; of a difference in odds ratio{firth}: {}", result(relative));
    }
    text + "."
}

fn rates(page: &mut Page, by: &str, rows: &[Named], outcome: &Outcome) {
    let value = Unit::outcome(outcome).axis(if outcome.binary { &outcome.name } else { "Mean" });
    let means = |arm: fn(&ArmComparison) -> &Arm| {
        rows.iter().enumerate().map(move |(at, row)| (at as f64, &arm(row.1).mean))
    };
    let plot = Plot::new(Axis::categories("", rows.iter().map(|row| row.0)), value)
        .estimates("Control", means(|arms| &arms.control))
        .estimates("Treated", means(|arms| &arms.treated));
    let caption = format!("The outcome in each arm, {by}, with 95% intervals.");
    page.figure("outcome-by-arm", caption, plot.horizontal());
}

/// Forest plots of the benefit and, for a binary outcome, of the odds ratio.
fn forests(page: &mut Page, name: &str, by: &str, parts: &[(&str, Vec<Named>)], outcome: &Outcome) {
    let fill = |mut forest: Forest, pick: fn(&ArmComparison) -> Option<&Estimate>| {
        for (heading, rows) in parts {
            let headed = !heading.is_empty();
            forest = if headed { forest.heading(*heading) } else { forest };
            for (at, (label, arms)) in rows.iter().enumerate() {
                let Some(estimate) = pick(arms) else { continue };
                let label = format!("{label} (n = {})", count(arms.patients));
                forest = forest.row_of(usize::from(headed && at == 0), label, estimate);
            }
        }
        forest
    };
    let (control, treatment) = ("Favours control", "Favours treatment");
    let benefit = Forest::new(Unit::benefit(outcome).axis("Observed benefit")).reference(0.);
    let benefit = fill(benefit.sides(control, treatment), |arms| Some(&arms.benefit));
    page.figure(name, format!("Observed benefit {by}, with 95% intervals."), benefit);
    if outcome.binary {
        let label = format!("Odds ratio of {}, treated to control", outcome.name);
        let axis = Axis::log(label).within(ODDS_RATIOS.0, ODDS_RATIOS.1);
        let (left, right) =
            if outcome.sign() < 0. { (treatment, control) } else { (control, treatment) };
        let ratios = fill(Forest::new(axis).reference(1.).sides(left, right), |arms| {
            arms.odds_ratio.as_ref()
        });
        page.figure(
            &format!("odds-ratio {name}"),
            format!("Odds ratios {by}, with 95% intervals."),
            ratios,
        );
    }
}
