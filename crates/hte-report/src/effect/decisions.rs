//! Ways to decide whom to treat, side by side.

use hte_studies::{Decision, EffectResult, TreeDecision};

use super::fits::flowchart;
use crate::chart::{Diagram, Forest};
use crate::sections::by_side;
use crate::{Page, Table, Unit};

pub(super) fn add(page: &mut Page, result: &EffectResult) {
    let (decisions, cost) = (&result.decisions, result.settings.threshold);
    let unit = Unit::benefit(&result.overview.data.outcome);
    page.heading("Whom to treat");
    let mut rules = vec![("Model above the threshold".to_owned(), &decisions.threshold)];
    if let Some(budget) = &decisions.budget {
        let share = Unit::PERCENT.amount(budget.share);
        rules.push((format!("Model, at most {share}"), &budget.held_out));
        page.paragraph(format!(
            "To treat at most {share} of such patients, treat where the final model predicts a \
             benefit above {}.",
            unit.amount(budget.cut)
        ));
        page.methods("The budget was spent on the highest predicted benefits within each fold.");
    }
    if let Some(tree) = &decisions.tree {
        rules.push(("Policy tree".into(), &tree.held_out));
    }
    let net = match cost == 0. {
        true => String::new(),
        false => format!(", less a cost of {} for each one treated", unit.amount(cost)),
    };
    let gain = unit.label("Gain per held-out patient");
    let caption = format!("{gain}{net}, with 95% intervals.");
    let row = |(name, rule): &(String, &Decision)| {
        let [none, all] = [&rule.net_over_none, &rule.net_over_all].map(|gain| unit.estimate(gain));
        [name.clone(), Unit::PERCENT.number(rule.value.share_treated), none, all]
    };
    let header = ["Rule", "Treated (%)", "Over treating nobody", "Over treating all"];
    page.summary(|page| page.table(Table::new(&caption, header).rows(rules.iter().map(row))));
    let forest = Forest::new(unit.axis("Gain per patient"))
        .reference(0.)
        .heading("Over treating nobody")
        .rows(rules.iter().map(|(name, rule)| (name, &rule.net_over_none)))
        .heading("Over treating all")
        .rows(rules.iter().map(|(name, rule)| (name, &rule.net_over_all)));
    page.figure("decisions", caption, forest);
    if let Some((tree, policy)) = decisions.tree.as_ref().zip(decisions.policy.as_ref()) {
        saved_policy(page, tree.depth, policy);
    }
}

pub(super) fn tree_methods(deepest: usize) -> String {
    format!(
        "Policy trees of up to depth {deepest} maximised the mean doubly robust score less the \
         threshold, and were learnt afresh in each fold, nuisance models included."
    )
}

/// `deepest` is the depth of the tree in the table.
fn saved_policy(page: &mut Page, deepest: usize, policy: &TreeDecision) {
    let TreeDecision { depth, rule, held_out, .. } = policy;
    page.methods(tree_methods(deepest));
    let gains = [&held_out.net_over_none, &held_out.net_over_all];
    let verdict = match depth {
        0 => "No tree is shown to do better than treating all or nobody.",
        _ if gains.iter().all(|gain| by_side(gain, [true, false, false])) => {
            "In held-out patients such trees did better than treating all or nobody."
        }
        _ => {
            "In held-out patients deeper trees did better than treating all or nobody, but not \
             clearly better than one question."
        }
    };
    page.summary(|page| page.paragraph(format!("The saved policy is: {rule}. {verdict}")));
    if rule.columns().is_empty() {
        return;
    }

    let mut chart = Diagram::default();
    flowchart(&mut chart, rule);
    let caption = format!(
        "The policy tree from all rows. The folds' trees give {} of patients the same advice. A gap \
         that a question does not mention answers no.",
        Unit::PERCENT.amount(held_out.agreement)
    );
    page.figure("policy-tree", caption, chart);
}
