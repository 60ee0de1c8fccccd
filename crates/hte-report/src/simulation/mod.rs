//! The reports of simulation studies.

mod power;
mod prognosis;

use hte_resample::Incident;

use crate::Page;
use crate::words::{count, counted};

/// The most kinds of failure or note that a page lists.
const MOST_INCIDENTS: usize = 20;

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
    let item = |Incident { scenario, method, text, replicates, .. }: &Incident| {
        format!("Scenario {scenario}, {method}, {}: {text}", counted(replicates.len(), "replicate"))
    };
    page.list(incidents.iter().take(MOST_INCIDENTS).map(item));
}
