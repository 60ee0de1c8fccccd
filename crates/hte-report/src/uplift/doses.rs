//! How two doses became the treatment, and how much that choice matters.

use hte_core::Outcome;
use hte_metrics::{Distribution, Summary};
use hte_studies::{AtOffset, DoseSplit, Doses};

use crate::chart::{Axis, Panels, Plot};
use crate::words::count;
use crate::{Page, Table, Unit, sections};

pub(super) fn split(page: &mut Page, DoseSplit { line, by_arm, cells, .. }: &DoseSplit) {
    let Doses { first, second, slope, offset, offsets, .. } = line;
    page.heading("The two doses");
    let rule = format!("A patient counted as treated if {second} < {offset} + {slope} × {first}.");
    page.summary(|page| page.paragraph(&rule));
    page.methods(rule);
    let quartiles = |own: &Option<Summary>| {
        own.as_ref().map(|own| Unit::PLAIN.quartiles(own)).unwrap_or_default()
    };
    let rows = by_arm.characteristics.iter().filter_map(|dose| match &dose.distribution {
        Distribution::Continuous { groups, .. } => {
            Some(std::iter::once(dose.name.clone()).chain(groups.iter().map(quartiles)))
        }
        _ => None,
    });
    page.table(Table::new("Medians and quartiles.", ["Dose", "Control", "Treated"]).rows(rows));

    let whole = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
    let across = cells.iter().map(|cell| cell.first).reduce(whole);
    let Some((across, up)) = across.zip(cells.iter().map(|cell| cell.second).reduce(whole)) else {
        return;
    };
    let at = |offset: f64| [across.0, across.1].map(|x| (x, offset + slope * x));
    let plot = Plot::new(
        Axis::linear(first).range(across.0, across.1),
        Axis::linear(second).range(up.0, up.1),
    )
    .bins("Patients", cells.iter().map(|cell| (cell.first, cell.second, cell.patients as f64)));
    let others = offsets.iter().filter(|&other| other != offset);
    let plot = others.fold(plot, |plot, &other| plot.guide("Other offsets", at(other)));
    let caption = "The two doses. The treated lie below the line. Cells of under five patients are not shown.";
    page.figure("doses", caption, plot.line("The line", at(*offset)));
}

pub(super) fn sensitivity(page: &mut Page, offsets: &[AtOffset], outcome: &Outcome) {
    let unit = Unit::benefit(outcome);
    let found = || offsets.iter().filter_map(|at| Some((at.offset, at.figures.as_ref()?)));
    let rows = found().map(|(offset, figures)| {
        [
            offset.to_string(),
            count(figures.overlap.treated.rows),
            Unit::RATIO.number(figures.overlap.shared),
            unit.estimate(&figures.ate),
            unit.estimate(&figures.performance.uplift.above_random),
        ]
    });
    let header = ["Offset", "Treated", "Overlap", "Average benefit", "AUQC above random"];
    let caption = format!(
        "{}. Overlap is 1 for arms that are alike.",
        unit.label("The study at each offset")
    );
    let stop =
        |at: &AtOffset| Some(format!("At {} it stopped: {}", at.offset, at.stopped.as_ref()?));
    page.summary(|page| {
        page.table(Table::new(caption, header).rows(rows));
        page.list(offsets.iter().filter_map(stop));
    });
    if found().next().is_some() {
        let panels: Panels = found()
            .map(|(offset, figures)| {
                (format!("Offset {offset}"), sections::overlap(&figures.overlap))
            })
            .collect();
        page.figure("overlap-by-offset", "The propensity in each arm, at each offset.", panels);
    }
}
