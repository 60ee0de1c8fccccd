//! Who was studied, how the table was read, and the notes.

use hte_core::{ColumnUse, Design, Direction, Dropped, Note, Role, list};
use hte_studies::{DataSummary, Overview};

use crate::words::{count, counted};
use crate::{Page, Table, Unit};

const ROLES: [(Role, &str); 11] = [
    (Role::Outcome, "outcome"),
    (Role::Time, "time of follow-up"),
    (Role::Treatment, "treatment"),
    (Role::Group, "group"),
    (Role::Cluster, "cluster"),
    (Role::Patient, "patient identifier"),
    (Role::Weight, "sampling weight"),
    (Role::Propensity, "known propensity"),
    (Role::Numeric, "numeric covariate"),
    (Role::Categorical, "categorical covariate"),
    (Role::Unused, "not used"),
];

/// The most names in one cell of the summary. The table of all columns has the rest.
const NAMES: usize = 80;

/// The sections "Data" and "Notes", and the version and seed in the methods. Call it last.
pub fn overview(page: &mut Page, overview: &Overview) {
    let data = &overview.data;
    page.heading("Data");
    page.summary(|page| {
        page.paragraph(format!("The study has {}. {}", patients(data), outcome(data)));
        page.list(data.dropped.iter().map(dropped));
        page.table(roles(&data.columns));
        page.list(column_notes(&data.columns));
    });
    page.table(gaps(&data.columns));
    let groups = data.groups.iter().map(|(name, rows)| [name.clone(), count(*rows)]);
    page.table(Table::new("The groups.", ["Group", "Rows"]).rows(groups));
    if !overview.notes.is_empty() {
        page.heading("Notes");
        page.summary(|page| page.list(overview.notes.iter().map(note)));
    }
    page.methods(format!(
        "The analysis was run with hte {} and seed {}.",
        overview.version, overview.seed.0
    ));
}

/// Who was studied, for a sentence: `602 patients in 4 groups, of whom 295 were randomised to treatment`.
pub(crate) fn patients(data: &DataSummary) -> String {
    let mut text = match data.patients == data.rows {
        true => counted(data.rows, "patient"),
        false => format!("{} rows from {}", count(data.rows), counted(data.patients, "patient")),
    };
    if data.units < data.patients && data.units != data.group_count {
        text += &format!(" in {}", counted(data.units, "cluster"));
    }
    if data.group_count > 0 {
        text += &format!(" in {}", counted(data.group_count, "group"));
    }
    if let Some((design, treated)) = data.design.zip(data.treated) {
        let how = match design {
            Design::Randomised => "randomised to treatment",
            Design::ClusterRandomised => "randomised to treatment with their cluster",
            _ => "treated, without randomisation",
        };
        text += &format!(", of whom {} were {how}", count(treated));
    }
    text
}

fn outcome(data: &DataSummary) -> String {
    let direction = match data.outcome.direction {
        Direction::Adverse => "adverse",
        Direction::Desirable => "desirable",
    };
    let kind = match data.events {
        Some(events) if data.endpoint.is_some() && data.lost > 0 => {
            format!(
                "was seen in {}, and {} were censored before then",
                count(events),
                count(data.lost)
            )
        }
        Some(events) => {
            let share = Unit::PERCENT.amount(events as f64 / (data.rows - data.lost) as f64);
            format!("occurred in {} ({share})", count(events))
        }
        None => "is continuous".into(),
    };
    let weights =
        if data.weighted { " Counts are unweighted; estimates are weighted." } else { "" };
    format!("The {direction} outcome, {}, {kind}.{weights}", data.outcome.name)
}

fn dropped(Dropped { reason, rows }: &Dropped) -> String {
    format!("Dropped {} because {reason}: {}", counted(rows.len(), "row"), list(rows))
}

fn roles(columns: &[ColumnUse]) -> Table {
    let row = |(role, label): (Role, &str)| {
        let named = columns.iter().filter(|column| column.role == role);
        let names: Vec<&str> = named.map(|column| column.name.as_str()).collect();
        let shown = match names.len() {
            0 => return None,
            1..=NAMES => names.join(", "),
            all => format!("{} and {} more", names[..NAMES].join(", "), count(all - NAMES)),
        };
        Some([label.to_owned(), shown])
    };
    Table::new("", ["Read as", "Columns"]).rows(ROLES.into_iter().filter_map(row))
}

/// Each remark once, with the columns that it concerns.
fn column_notes(columns: &[ColumnUse]) -> Vec<String> {
    let remarks = hte_core::distinct_names(columns.iter().filter_map(|c| c.note.as_deref()));
    let line = |remark: &String| {
        let concerned = columns.iter().filter(|column| column.note.as_ref() == Some(remark));
        format!("{}: {remark}", list(concerned.map(|column| &column.name)))
    };
    remarks.iter().map(line).collect()
}

fn gaps(columns: &[ColumnUse]) -> Table {
    let row = |column: &ColumnUse| {
        let role = ROLES.iter().find(|(role, _)| *role == column.role).map_or("", |role| role.1);
        [column.name.clone(), role.into(), count(column.gaps)]
    };
    Table::new("Every column of the table.", ["Column", "Read as", "Rows without a value"])
        .rows(columns.iter().map(row))
}

fn note(Note { text, times, .. }: &Note) -> String {
    if *times > 1 { format!("{text} ({} times)", count(*times)) } else { text.clone() }
}
