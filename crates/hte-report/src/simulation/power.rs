//! The report of a power study.

use hte_core::Estimate;
use hte_metrics::Scale;
use hte_studies::{PowerAt, PowerResult};

use super::incidents;
use crate::chart::{Axis, Plot};
use crate::words::{count, counted};
use crate::{Page, Report, Table, Unit};

impl Report for PowerResult {
    fn page(&self) -> Page {
        let (mut page, settings) = (Page::new("Power to find a modifier"), &self.settings);
        let (unit, wanted) = (Unit::PERCENT, Unit::PERCENT.amount(self.settings.power));
        let patients = needed(&self.patients);
        page.finding(format!("For {wanted} power to find that benefit differs, {patients}."));
        if let Some(patients) = &self.patients_to_name {
            page.finding(format!("To name the right modifier as often, {}.", needed(patients)));
        }
        page.heading("Power by size");
        let header =
            ["Patients".into(), unit.label("Finds a difference"), unit.label("Names the modifier")];
        let header = &header[..2 + usize::from(settings.modifier.is_some())];
        let table = Table::new("With 95% Monte Carlo intervals", header);
        let rows = self.curve.iter().map(|at| {
            let named = at.named.as_ref().map(|named| unit.estimate(named));
            [count(at.patients), unit.estimate(&at.power), named.unwrap_or_default()]
        });
        page.summary(|page| page.table(table.rows(rows)));
        let caption = "Power by the number of patients, with the 95% Monte Carlo intervals of finding a \
                       difference. The dashed line is the power wanted.";
        page.figure("power", caption, curve(self));
        let heading = "Cohorts that could not be analysed, and count as finding nothing";
        incidents(&mut page, heading, &self.failures, true);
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
    let point = |at: &PowerAt| Some((at.patients as f64, at.named.as_ref()?.value().ok()?));
    let (name, named) = ("Names the modifier", result.curve.iter().filter_map(point));
    match result.settings.modifier {
        Some(_) => plot.line(name, named.clone()).points(name, named),
        None => plot,
    }
}

fn needed(patients: &Estimate) -> String {
    let about = |size: f64| count(hte_core::significant(size, 2) as usize);
    let range =
        |(low, high)| format!(" ({} to {} within Monte Carlo error)", about(low), about(high));
    let range = patients.interval().map(range).unwrap_or_default();
    match patients.value() {
        Ok(size) => format!("about {} patients are needed{range}", about(size)),
        Err(reason) => reason.0,
    }
}
