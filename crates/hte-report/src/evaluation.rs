//! The report of an evaluation study.

use hte_studies::{EvaluationResult, Performance};

use crate::sections::{self, across, assessment};
use crate::{Page, Report, Unit};

impl Report for EvaluationResult {
    fn page(&self) -> Page {
        let (score, settings, data) = (&self.score, &self.settings, &self.overview.data);
        let (mut page, outcome) =
            (Page::new(format!("Evaluation of {}", score.name)), &data.outcome);
        page.finding(format!(
            "The score {} was judged in {}. {}",
            score.name,
            sections::patients(data),
            assessment::verdict(&score.performance, None)
        ));
        sections::average(&mut page, &self.overview);
        sections::curves(&mut page, &self.overview);
        if matches!(&score.performance, Performance::Benefit(own) if !own.arbitrary_unit) {
            page.finding(format!(
                "The score is read as a predicted benefit, so 0.1 is {}. If it has a unit of its own, \
                 its ranking stands, but not its calibration.",
                Unit::benefit(outcome).amount(0.1)
            ));
        }
        if let Some(folds) = &settings.fold {
            page.methods(format!("The scores were held out in the folds of {folds}."));
        }
        let scores: Vec<_> = [score].into_iter().chain(&self.second).collect();
        assessment::assessments(&mut page, &scores, outcome);
        if let Some(second) = &self.second {
            let main = ["c_statistic", "auc_benefit", "brier"].into_iter();
            for key in main.filter(|key| self.differences.contains_key(key)).take(1) {
                let (label, difference) =
                    (across::metric(key, outcome).0, Unit::PLAIN.prose(&self.differences[key]));
                page.finding(format!("Its {label} less that of {} is {difference}.", second.name));
            }
            page.heading("Paired comparison");
            let table = across::differences(&score.name, &second.name, &self.differences, outcome);
            page.summary(|page| page.table(table));
        }
        if !self.wrong_decisions.is_empty() {
            page.heading("Wrong decisions");
            sections::wrong_decisions(&mut page, &[(&score.name, &self.wrong_decisions)]);
        }
        sections::modifiers(&mut page, &self.modifiers);
        self.adjustment
            .iter()
            .for_each(|adjusted| sections::adjustment(&mut page, adjusted, outcome));
        if !data.covariates.is_empty() {
            page.heading("Baseline characteristics");
            self.profiles
                .iter()
                .for_each(|profiles| sections::z_scores(&mut page, "predicted group", profiles));
            for (by, table) in &self.baselines {
                sections::baseline(&mut page, &format!("By {by}."), table);
            }
        }
        sections::overview(&mut page, &self.overview);
        page
    }
}
