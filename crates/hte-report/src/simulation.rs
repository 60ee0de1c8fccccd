//! The reports of the prognosis simulation and of a power study.

use hte_core::Estimate;
use hte_metrics::Scale;
use hte_resample::Incident;
use hte_studies::{PowerResult, PrognosisResult};

use crate::chart::{Axis, Plot};
use crate::sections::wrong_decisions;
use crate::words::{count, counted};
use crate::{Page, Report, Table, Unit};

const METHODS: [&str; 9] = ["SIT1", "AUT1", "IPW1", "MT1", "SIT2", "AUT2", "IPW2", "MT2", "true"];
/// Each measure's name and caption, and whether it is a share of patients.
const MEASURES: [(&str, &str, bool); 6] = [
    ("false_positive", "Wrongly treated at a threshold of 10% (% of patients)", true),
    ("false_negative", "Wrongly left untreated at a threshold of 10% (% of patients)", true),
    ("brier", "Brier score", false),
    ("c_statistic", "C-statistic", false),
    ("observed_over_expected", "Observed over expected", false),
    ("se_x1", "Standard error of the coefficient of X1", false),
];
/// The most kinds of failure or note that a page lists.
const MOST_INCIDENTS: usize = 20;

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
        page.heading("Wrong decisions and apparent performance");
        page.summary(|page| {
            page.paragraph(
                "SIT ignores treatment, AUT fits on the untreated, IPW weights and MT models it. The \
                 digit is the number of predictors. Scenarios 1 to 5 are randomised.",
            );
            MEASURES[..2].iter().for_each(|measure| page.table(measure_table(self, measure)));
        });
        MEASURES[2..].iter().for_each(|measure| page.table(measure_table(self, measure)));
        for (scenario, design) in [("1", "a trial"), ("6", "observational data")] {
            page.heading(format!("By threshold in {design} (scenario {scenario})"));
            let curves =
                self.curves.iter().filter(|c| c.scenario == scenario && c.method != "true");
            let curves: Vec<_> =
                curves.map(|curve| (&curve.method[..], &curve.points[..])).collect();
            wrong_decisions(&mut page, &curves);
        }
        page.heading("Scenarios");
        let rows = self.scenarios.iter().zip(1..).map(|(scenario, number)| {
            let design = if scenario.confounded { "by X1 and X2" } else { "randomised" };
            let numbers =
                [scenario.correlation, scenario.slopes[0], scenario.slopes[1], scenario.odds_ratio];
            [format!("{number}"), design.into()]
                .into_iter()
                .chain(numbers.map(|value| value.to_string()))
        });
        let header =
            ["Scenario", "Treatment", "Correlation", "Slope of X1", "Slope of X2", "Odds ratio"];
        page.table(Table::new("", header).rows(rows));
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

fn measure_table(
    result: &PrognosisResult,
    &(measure, caption, share): &(&str, &str, bool),
) -> Table {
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

impl Report for PowerResult {
    fn page(&self) -> Page {
        let (mut page, settings) = (Page::new("Power to find a modifier"), &self.settings);
        let (unit, wanted) = (Unit::PERCENT, Unit::PERCENT.amount(self.settings.power));
        page.finding(format!(
            "For {wanted} power to find that benefit differs, {}.",
            needed(&self.patients)
        ));
        if let Some((name, patients)) =
            settings.modifier.as_ref().zip(self.patients_to_name.as_ref())
        {
            page.finding(format!("To single out {name:?} as often, {}.", needed(patients)));
        }
        page.heading("Power by size");
        let header =
            ["Patients".into(), unit.label("Finds a difference"), unit.label("Names the modifier")];
        let table = Table::new(
            "With 95% Monte Carlo intervals",
            &header[..2 + usize::from(settings.modifier.is_some())],
        );
        let rows = self.curve.iter().map(|at| {
            [count(at.patients), unit.estimate(&at.power)]
                .into_iter()
                .chain(at.named.iter().map(|named| unit.estimate(named)))
        });
        page.summary(|page| page.table(table.rows(rows)));
        let found = || self.curve.iter().map(|at| (at.patients as f64, &at.power));
        let mut plot = Plot::new(Axis::log("Patients"), unit.axis("Power").range(0., 1.))
            .curve("Finds a difference", found())
            .estimates("Finds a difference", found());
        if settings.modifier.is_some() {
            let named =
                self.curve.iter().filter_map(|at| Some((at.patients as f64, at.named.as_ref()?)));
            plot = plot.curve("Names the modifier", named);
        }
        let caption = "Power by the number of patients, with 95% Monte Carlo intervals. The dashed line is the power wanted.";
        page.figure("power", caption, plot.reference(settings.power));
        incidents(
            &mut page,
            "Cohorts that could not be analysed, and count as finding nothing",
            &self.failures,
            true,
        );
        let null = match settings.scale {
            Scale::Absolute => "absolute benefit",
            Scale::Relative => "odds ratio",
        };
        page.methods(format!(
            "At each size, {} were tested at the level {} for whether everyone has the same {null}, \
             with the outcome cross-fitted by the {} learner. Sizes in between are interpolated. It \
             was run with hte {} and seed {}.",
            counted(settings.replicates, "simulated cohort"), settings.level, settings.learner, self.version, self.seed.0,
        ));
        page
    }
}

fn needed(patients: &Estimate) -> String {
    let about = |size: f64| count(hte_core::significant(size, 2) as usize);
    match (patients.value(), patients.interval()) {
        (Err(reason), _) => reason.0,
        (Ok(size), Err(_)) => format!("about {} patients are needed", about(size)),
        (Ok(size), Ok((low, high))) => format!(
            "about {} patients are needed ({} to {} within Monte Carlo error)",
            about(size),
            about(low),
            about(high)
        ),
    }
}

fn incidents(page: &mut Page, heading: &str, incidents: &[Incident], in_summary: bool) {
    if incidents.is_empty() {
        return;
    }
    page.heading(heading);
    let total = incidents.iter().map(|incident| incident.replicates.len()).sum();
    let total = format!("There are {} in all; result.json lists each.", count(total));
    match in_summary {
        true => page.summary(|page| page.paragraph(total)),
        false => page.paragraph(total),
    }
    page.list(incidents.iter().take(MOST_INCIDENTS).map(
        |Incident { scenario, method, text, replicates }| {
            format!(
                "Scenario {scenario}, {method}, {}: {text}",
                counted(replicates.len(), "replicate")
            )
        },
    ));
}
