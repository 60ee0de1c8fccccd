//! The report of a power study.

use hte_core::Estimate;
use hte_metrics::Scale;
use hte_studies::PowerResult;

use super::incidents;
use crate::chart::{Axis, Plot};
use crate::words::{count, counted};
use crate::{Page, Report, Table, Unit};

impl Report for PowerResult {
    fn page(&self) -> Page {
        let (mut page, settings) = (Page::new("Power to find a modifier"), &self.settings);
        let (unit, wanted) = (Unit::PERCENT, Unit::PERCENT.amount(self.settings.power));
        page.finding(format!(
            "For {wanted} power to find that benefit differs, {}.",
            needed(&self.patients)
        ));
        if let Some(patients) = &self.patients_to_name {
            page.finding(format!("To name the right modifier as often, {}.", needed(patients)));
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
        let caption = "Power by the number of patients, with the 95% Monte Carlo intervals of finding a \
                       difference. The dashed line is the power wanted.";
        page.figure("power", caption, curve(self));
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

fn curve(result: &PowerResult) -> Plot {
    let found = || result.curve.iter().map(|at| (at.patients as f64, &at.power));
    let plot = Plot::new(Axis::log("Patients"), Unit::PERCENT.axis("Power").range(0., 1.))
        .reference(result.settings.power)
        .curve("Finds a difference", found())
        .estimates("Finds a difference", found());
    let named = result
        .curve
        .iter()
        .filter_map(|at| Some((at.patients as f64, at.named.as_ref()?.value().ok()?)));
    match result.settings.modifier {
        Some(_) => {
            plot.line("Names the modifier", named.clone()).points("Names the modifier", named)
        }
        None => plot,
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
