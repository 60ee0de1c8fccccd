//! The report of the risk study.

mod covariates;
mod tables;
mod text;

use hte_metrics::RiskPerformance;
use hte_studies::{CohortResult, Mistakes, RiskResult};

use crate::chart::{Panels, Plot};
use crate::{Page, Report, Unit, sections};

impl Report for RiskResult {
    fn page(&self) -> Page {
        let outcome = &self.overview.data.outcome;
        let own: Vec<_> = self.cohorts[1..].iter().map(|c| (&c.name[..], c.own())).collect();
        let mut page = Page::new(format!("Predicting {}", outcome.name));
        text::finding(&mut page, self);
        sections::average(&mut page, &self.overview);
        sections::curves(&mut page, &self.overview);
        for (at, cohort) in self.cohorts.iter().enumerate().rev() {
            page.heading(format!("The {} cohort", cohort.name));
            match at {
                0 => page.table(tables::performance(cohort)),
                _ => page.summary(|page| page.table(tables::performance(cohort))),
            }
            sections::roc(&mut page, &learners(cohort));
            // More than three columns of intervals would not fit the page.
            for some in learners(cohort).chunks(3) {
                page.table(sections::classification(some));
            }
        }
        page.heading(format!("Calibration of the {} model", self.methods.learner));
        sections::risk_calibration(&mut page, &own, outcome);
        sections::risk_by_outcome(&mut page, &own);
        if outcome.binary {
            page.heading("Decisions");
            mistakes(&mut page, &self.cohorts[1..]);
            sections::decision_curves(&mut page, &own);
        }
        page.heading("The model");
        tables::model(&mut page, self);
        covariates::selection(&mut page, self);
        covariates::importance(&mut page, self);
        covariates::dependence(&mut page, self);
        page.heading("Covariates");
        sections::missingness(&mut page, &self.missingness);
        covariates::imputed_values(&mut page, self);
        covariates::baselines(&mut page, self);
        text::methods(&mut page, self);
        sections::overview(&mut page, &self.overview);
        page
    }
}

fn learners(cohort: &CohortResult) -> Vec<(&str, &RiskPerformance)> {
    cohort.learners.iter().map(|own| (&own.learner[..], &own.performance)).collect()
}

fn mistakes(page: &mut Page, cohorts: &[CohortResult]) {
    let panel = |CohortResult { name, mistakes, .. }: &CohortResult| {
        let line =
            |share: fn(&Mistakes) -> f64| mistakes.iter().map(move |m| (m.threshold, share(m)));
        let share = Unit::PERCENT.axis("Share of all patients").including(0.);
        let plot = Plot::new(Unit::PERCENT.axis("Risk threshold"), share)
            .line("False positive", line(|own| own.false_positive))
            .line("False negative", line(|own| own.false_negative));
        (name.clone(), plot)
    };
    let caption = "Wrong decisions by threshold: patients at or above it without the event, and \
                   patients below it with the event.";
    page.figure("wrong decisions", caption, cohorts.iter().map(panel).collect::<Panels>());
}
