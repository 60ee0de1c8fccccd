//! The report of the simulation of treatment in prognostic models.

use hte_studies::PrognosisResult;

use super::incidents;
use crate::sections::wrong_decisions;
use crate::words::{count, counted};
use crate::{Page, Report, Table, Unit};

const METHODS: [&str; 9] = ["SIT1", "AUT1", "IPW1", "MT1", "SIT2", "AUT2", "IPW2", "MT2", "true"];
/// A measure's name and caption, and whether it is a share of patients.
type Measure = (&'static str, &'static str, bool);
const MEASURES: [Measure; 6] = [
    ("false_positive", "Wrongly treated at a threshold of 10% (% of patients)", true),
    ("false_negative", "Wrongly left untreated at a threshold of 10% (% of patients)", true),
    ("brier", "Brier score", false),
    ("c_statistic", "C-statistic", false),
    ("observed_over_expected", "Observed over expected", false),
    ("se_x1", "Standard error of the coefficient of X1", false),
];

impl Report for PrognosisResult {
    fn page(&self) -> Page {
        let mut page = Page::new("Treatment in prognostic models");
        let missed = |scenario, method| {
            let mean = self.mean(scenario, method, "false_negative").and_then(|m| m.value().ok());
            mean.map_or("an unknown share".into(), |share| Unit::PERCENT.amount(share))
        };
        page.finding(format!(
            "With both predictors and a threshold of 10%, a model from a trial leaves {} of all \
             patients wrongly untreated if it ignores treatment, and {} if it models it. From \
             observational data the shares are {} and {}.",
            missed(1, "SIT2"),
            missed(1, "MT2"),
            missed(6, "SIT2"),
            missed(6, "MT2"),
        ));
        page.heading("Scenarios");
        page.table(scenarios(self));
        page.heading("Wrong decisions and apparent performance");
        page.summary(|page| {
            page.paragraph(
                "SIT ignores treatment, AUT fits on the untreated, IPW weights and MT models it. The \
                 digit is the number of predictors, and true is the model that made the data. Scenarios 1 to 5 are randomised.",
            );
            MEASURES[..2].iter().for_each(|measure| page.table(measure_table(self, measure)));
        });
        MEASURES[2..].iter().for_each(|measure| page.table(measure_table(self, measure)));
        by_threshold(&mut page, self);
        incidents(&mut page, "Failed fits", &self.failures, true);
        incidents(&mut page, "Notes", &self.notes, false);
        page.methods(format!(
            "The simulation follows Groenwold and colleagues (2016), with {} of {} patients per \
             scenario. Half are treated and 10% have the outcome. Decisions are judged against the \
             true risk without treatment. Performance is that on the rows fitted, under the \
             treatment received. It was run with hte {} and seed {}.",
            counted(self.settings.replicates, "dataset"),
            count(self.settings.rows),
            self.version,
            self.seed.0,
        ));
        page
    }
}

fn scenarios(result: &PrognosisResult) -> Table {
    let rows = result.scenarios.iter().zip(1..).map(|(scenario, number)| {
        let design = if scenario.confounded { "by X1 and X2" } else { "randomised" };
        let numbers =
            [scenario.correlation, scenario.slopes[0], scenario.slopes[1], scenario.odds_ratio];
        [format!("{number}"), design.into()].into_iter().chain(numbers.map(|n| n.to_string()))
    });
    let header =
        ["Scenario", "Treatment", "Correlation", "Slope of X1", "Slope of X2", "Odds ratio"];
    Table::new("", header).rows(rows)
}

/// Eight curves in one figure would hide each other.
fn by_threshold(page: &mut Page, result: &PrognosisResult) {
    for (scenario, design) in [("1", "a trial"), ("6", "observational data")] {
        page.heading(format!("By threshold in {design} (scenario {scenario})"));
        if scenario == "1" {
            page.paragraph(
                "Weighting changes next to nothing in a trial, so IPW lies on top of SIT.",
            );
        }
        for (digit, predictors) in [('1', "one predictor"), ('2', "both predictors")] {
            let curves = result.curves.iter().filter(|curve| curve.scenario == scenario);
            let curves = curves.filter(|curve| curve.method.ends_with(digit));
            let curves = Vec::from_iter(curves.map(|curve| (&curve.method[..], &curve.points[..])));
            let label = format!("Scenario {scenario}, {predictors}.");
            page.aside(&label, &label, |page| wrong_decisions(page, &curves));
        }
    }
}

fn measure_table(result: &PrognosisResult, &(measure, caption, share): &Measure) -> Table {
    let number = |value: f64, digits: usize| match share {
        true => format!("{:.*}", digits - 2, 100. * value),
        false => format!("{value:.digits$}"),
    };
    let row = |scenario: usize| {
        let means = METHODS.map(|method| result.mean(scenario, method, measure)?.value().ok());
        let cells = means.map(|mean| mean.map_or("undefined".into(), |mean| number(mean, 3)));
        [scenario.to_string()].into_iter().chain(cells)
    };
    let errors =
        result.table.iter().filter(|row| row.measure == measure).filter_map(|row| row.mean.se());
    let caption = match errors.reduce(f64::max) {
        Some(error) => format!("{caption}; Monte Carlo errors up to {}", number(error, 4)),
        None => caption.into(),
    };
    Table::new(caption, ["Scenario"].into_iter().chain(METHODS)).rows((1..=10).map(row))
}
