//! The page of the effect study of several arms.

use hte_core::{Estimate, Outcome};
use hte_metrics::{ArmRuleValue, Spending};
use hte_models::ArmRule;
use hte_studies::{ArmContrast, ArmTree, MultiArmResult};

use super::finding::LEVEL;
use super::{explanation, finding, fits, modifiers};
use crate::chart::{Axis, Diagram, Forest, Plot, Tone};
use crate::sections::{self, by_side};
use crate::words::{and, count, counted, p_clause, p_value};
use crate::{Page, Report, Table, Unit};

impl Report for MultiArmResult {
    fn page(&self) -> Page {
        let outcome = &self.overview.data.outcome;
        let mut page = Page::new(format!("Which arm is best for whom? Outcome: {}", outcome.name));
        let names = self.rows_by_arm.iter().map(|(name, _)| name.as_str()).collect();
        let view = View { result: self, names, outcome, unit: Unit::benefit(outcome) };
        view.methods(&mut page);
        view.finding(&mut page);
        sections::average(&mut page, &self.overview);
        view.contrasts(&mut page);
        view.decisions(&mut page);
        view.budget(&mut page);
        sections::adjustment_of_arms(&mut page, &self.arms, view.names[0]);
        view.arms().for_each(|(name, own)| view.details(&mut page, name, own));
        sections::overview(&mut page, &self.overview);
        page
    }
}

struct View<'a> {
    result: &'a MultiArmResult,
    /// The arms, the control first.
    names: Vec<&'a str>,
    outcome: &'a Outcome,
    unit: Unit,
}

fn figure(contrast: &ArmContrast, name: &str) -> Estimate {
    contrast
        .metrics
        .get(name)
        .cloned()
        .unwrap_or_else(|| Estimate::undefined("it was not computed"))
}

fn is_clear(test: &Estimate) -> bool {
    test.p().is_some_and(|p| p < LEVEL)
}

impl View<'_> {
    fn arms(&self) -> impl Iterator<Item = (&str, &ArmContrast)> {
        self.names.iter().filter_map(|&name| Some((name, self.result.arms.get(name)?)))
    }

    fn methods(&self, page: &mut Page) {
        let MultiArmResult { settings, overview, rows_by_arm, .. } = self.result;
        let sizes = rows_by_arm.iter().map(|(name, rows)| format!("{name} ({})", count(*rows)));
        let method = settings.method.map(|method| format!("the method \"{method}\""));
        page.methods(format!(
            "The study had {}. The arms, with their rows, were {}. Each arm's benefit over {} was \
             predicted by {}, and validated by {} on folds that all arms shared.",
            sections::patients(&overview.data),
            and(sizes),
            self.names[0],
            method.unwrap_or_else(|| "a learner that the analyst supplied".into()),
            settings.split
        ));
        page.methods(format!(
            "Observed benefits are means of doubly robust scores, with each pair of arms weighted to \
             stand for the patients of all arms. Each test was adjusted for the number of arms by \
             Holm's method. The arm with the highest predicted benefit was advised if that was above {}.",
            self.unit.amount(settings.threshold)
        ));
    }

    fn finding(&self, page: &mut Page) {
        let average = |(name, own): (&str, &ArmContrast)| {
            let ate = figure(own, "ate");
            let verdict = match is_clear(&ate) {
                true => by_side(&ate, ["does better", "does worse", "differs"]),
                false => "does not clearly differ",
            };
            let test = ate.p().map(|p| format!(", adjusted {}", p_clause(p))).unwrap_or_default();
            format!("{name} {verdict}, with a benefit of {}{test}", self.unit.prose(&ate))
        };
        let averages = Vec::from_iter(self.arms().map(average)).join("; ");
        page.finding(format!("On average, against {}: {averages}.", self.names[0]));

        if self.result.without_overlap > 0 {
            page.finding(format!(
                "The figures are only for the patients who could have had any arm. This leaves out {}, \
                 which the notes describe.",
                counted(self.result.without_overlap, "row")
            ));
        }

        let varied = self.arms().filter(|(_, own)| is_clear(&figure(own, "heterogeneity")));
        page.finding(match &Vec::from_iter(varied.map(|(name, _)| name))[..] {
            [] => "No arm's benefit clearly differs between patients, which does not show that none does.".into(),
            names => format!("The benefit of {} differs between patients.", and(names)),
        });

        let value = &self.result.decisions.model;
        let verdicts = [
            "It beats every single arm. Confirm this in new patients before acting on it.",
            "It does worse than giving everybody one arm.",
            "This is no basis for choosing an arm patient by patient.",
        ];
        page.finding(format!(
            "In patients whom the models had not seen, giving each the advised arm gains {} over the \
             best single arm, which here is {}. {}",
            self.unit.prose(&value.gain_over_best_arm),
            self.names[value.best_arm],
            by_side(&value.gain_over_best_arm, verdicts)
        ));
    }

    fn contrasts(&self, page: &mut Page) {
        page.heading(format!("Each arm against {}", self.names[0]));
        let row = |(name, own): (&str, &ArmContrast)| {
            let [average, differs, ranks] =
                ["ate", "heterogeneity", "autoc"].map(|test| p_value(figure(own, test).p()));
            [name.to_owned(), self.unit.estimate(&figure(own, "ate")), average, differs, ranks]
        };
        let caption =
            "The p-values allow for the number of arms. Each 95% interval is for its arm alone.";
        let benefit = self.unit.label("Benefit");
        let header = ["Arm", &benefit, "p, no benefit", "p, same for all", "p, ranks by chance"];
        page.summary(|page| page.table(Table::new(caption, header).rows(self.arms().map(row))));
        let forest = Forest::new(self.unit.axis("Benefit")).reference(0.);
        let forest =
            self.arms().fold(forest, |all, (name, own)| all.row(name, &figure(own, "ate")));
        page.figure("arms", "Each arm's average benefit, with 95% intervals.", forest);
    }

    fn decisions(&self, page: &mut Page) {
        let decisions = &self.result.decisions;
        page.heading("Which arm to give");
        let mut rules: Vec<(&str, &ArmRuleValue)> = vec![("Models", &decisions.model)];
        rules.extend(decisions.tree.iter().map(|tree| ("Policy tree", &tree.held_out)));

        let caption = format!(
            "{}{}, with 95% intervals.",
            self.unit.label("Gain per held-out patient"),
            self.net()
        );
        let header = rules
            .iter()
            .flat_map(|(name, _)| [format!("{name}: given (%)"), "Gain over it".into()]);
        let mut table = Table::new(&caption, ["Arm".into()].into_iter().chain(header));
        for (arm, name) in self.names.iter().enumerate() {
            let cells = rules.iter().flat_map(|(_, own)| {
                [Unit::PERCENT.number(own.shares[arm]), self.unit.estimate(&own.gain_over_arm[arm])]
            });
            table = table.row([name.to_string()].into_iter().chain(cells));
        }
        let over_best =
            |own: &ArmRuleValue| [String::new(), self.unit.estimate(&own.gain_over_best_arm)];
        let cells = rules.iter().flat_map(|(_, own)| over_best(own));
        page.summary(|page| {
            page.table(table.row(["The best one".into()].into_iter().chain(cells)))
        });

        let mut forest = Forest::new(self.unit.axis("Gain per patient")).reference(0.);
        for (rule, own) in &rules {
            let rivals = self.names.iter().map(|name| format!("Over {name} for all"));
            forest = forest.heading(*rule).rows(rivals.zip(&own.gain_over_arm));
        }
        page.figure("decisions", caption, forest);
        page.methods(
            "The gain over the best single arm is the least of the gains over each arm, and its \
             interval allows for not knowing which arm is best, and for the folds' training each \
             other's models.",
        );
        if let Some((tree, policy)) = decisions.tree.as_ref().zip(decisions.policy.as_ref()) {
            self.saved_policy(page, tree.depth, policy);
        }
    }

    fn saved_policy(&self, page: &mut Page, deepest: usize, policy: &ArmTree) {
        page.methods(super::decisions::tree_methods(deepest));
        let verdict = match policy.depth {
            0 => {
                "No tree is shown to do better than one arm for all. This arm has the best estimate, which need not be clearly better than the others'."
            }
            _ if by_side(&policy.held_out.gain_over_best_arm, [true, false, false]) => {
                "In held-out patients such trees did better than every single arm."
            }
            _ => {
                "In held-out patients deeper trees did better than every single arm, but not clearly better than one question."
            }
        };
        page.summary(|page| {
            page.paragraph(format!("The saved policy is: {}. {verdict}", policy.words))
        });
        if matches!(policy.rule, ArmRule::If { .. }) {
            let mut chart = Diagram::default();
            self.flowchart(&mut chart, &policy.rule);
            let caption =
                "The policy tree from all rows. A gap that a question does not mention answers no.";
            page.figure("policy-tree", caption, chart);
        }
    }

    fn flowchart(&self, chart: &mut Diagram, rule: &ArmRule) -> usize {
        match rule {
            ArmRule::Give(0) => chart.node(format!("Give {}", self.names[0]), Tone::Orange),
            ArmRule::Give(arm) => {
                chart.node(format!("Give {}", self.names[*arm]), [Tone::Green, Tone::Blue][arm % 2])
            }
            ArmRule::If { condition, yes, no } => {
                let question = chart.node(format!("{condition}?"), Tone::Plain);
                for (answer, rest) in [("yes", yes), ("no", no)] {
                    let next = self.flowchart(chart, rest);
                    chart.arrow(question, next, answer);
                }
                question
            }
        }
    }

    fn budget(&self, page: &mut Page) {
        let decisions = &self.result.decisions;
        page.heading("Under a budget");
        let cost = |(name, cost): (&&str, &f64)| format!("{name} costs {cost}");
        let costs = and(self.names.iter().zip(&decisions.costs).skip(1).map(cost));
        let row = |own: &Spending| {
            let amounts = [own.budget, own.spent].map(|amount| Unit::PLAIN.number(amount));
            let shares = own.shares.iter().map(|&share| Unit::PERCENT.number(share));
            Vec::from_iter(amounts.into_iter().chain(shares).chain([self.unit.estimate(&own.gain)]))
        };
        let shares = self.names.iter().map(|name| format!("{name} (%)"));
        let header = ["Budget".into(), "Spent".into()].into_iter().chain(shares);
        let caption = format!(
            "The gain per held-out patient over {} for all{}, by the mean cost per patient, with 95% \
             intervals. For one patient, {costs}.",
            self.names[0],
            self.net()
        );
        let table = Table::new(&caption, header.chain([self.unit.label("Gain")]));
        page.summary(|page| page.table(table.clone().rows(decisions.budget.iter().map(row))));
        let curve = decisions.qini.iter().map(|own| (own.budget, &own.gain));
        let plot =
            Plot::new(Axis::linear("Budget per patient"), self.unit.axis("Gain per patient"));
        page.figure(
            "qini",
            format!("The Qini curve. {caption}"),
            plot.reference(0.).curve("Models", curve),
        );
        page.table(table.rows(decisions.qini.iter().step_by(2).skip(1).map(row)));
        page.methods(
            "Within each fold, a budget was spent on the steps from one arm to a dearer one with the \
             highest predicted benefit for their cost.",
        );
    }

    fn net(&self) -> String {
        match self.result.settings.threshold {
            0. => String::new(),
            cost => format!(
                ", less {} for each one not given {}",
                self.unit.amount(cost),
                self.names[0]
            ),
        }
    }

    /// The sections of a two-arm study.
    fn details(&self, page: &mut Page, name: &str, contrast: &ArmContrast) {
        let label = format!("{name} against {}.", self.names[0]);
        page.heading(format!("Arm {name} in detail"));
        page.paragraph(format!(
            "Here treatment is {name} and the control is {}. No p-value below allows for the number of arms. {}",
            self.names[0],
            match is_clear(&figure(contrast, "heterogeneity")) {
                true => finding::differences(&contrast.differences.absolute, &self.unit),
                false => String::new(),
            }
        ));
        page.aside(&format!("arm {name}"), &label, |page| {
            modifiers(page, &contrast.differences, self.outcome);
            if let Some((curves, endpoint)) =
                contrast.curves.as_ref().zip(self.result.overview.data.endpoint.as_ref())
            {
                sections::risk_over_time(page, curves, endpoint);
            }
            sections::benefit_performance(page, &contrast.held_out, self.outcome);
            fits::final_model(page, &contrast.final_model, self.outcome);
            explanation::add(page, &contrast.explanation, self.outcome);
        });
    }
}
