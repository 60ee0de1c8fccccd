//! What every study's result opens with.

use std::collections::BTreeMap;

use hte_core::{
    Cohort, ColumnUse, Context, Design, Dropped, Endpoint, Estimate, Note, Outcome, Seed,
};
use serde::Serialize;

use crate::describe::{MOST_DESCRIBED, named_groups};
use crate::{Conventions, Curves, follow_up};

/// The version, seed, data, headline figures and notes of a study. Results flatten it into their JSON.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// The kind of study, such as `effect`.
    pub study: &'static str,
    /// The version of `hte` that ran it.
    pub version: &'static str,
    /// The seed that fixes the result.
    pub seed: Seed,
    /// Who was studied.
    pub data: DataSummary,
    /// The headline figures by name, such as `ate` or `c_statistic`.
    pub metrics: BTreeMap<String, Estimate>,
    /// How observed benefits were taken, if the study has any.
    pub conventions: Option<Conventions>,
    /// For a time to an event, its risk over time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub curves: Option<Curves>,
    /// What the reader should know.
    pub notes: Vec<Note>,
}

impl Overview {
    /// Call it last, since it takes the notes that `cx` holds by then.
    pub(crate) fn new<'a>(
        study: &'static str,
        cohort: &Cohort,
        metrics: impl IntoIterator<Item = (&'a str, Estimate)>,
        cx: &Context,
    ) -> Self {
        if cohort.covariates().names().len() > MOST_DESCRIBED {
            cx.note(format!("each table of covariates has at most the {MOST_DESCRIBED} that differ most, or have most gaps"));
        }
        Self {
            study,
            version: env!("CARGO_PKG_VERSION"),
            seed: cx.seed(),
            data: DataSummary::of(cohort),
            metrics: metrics.into_iter().map(|(name, figure)| (name.into(), figure)).collect(),
            conventions: None,
            curves: None,
            notes: cx.notes(),
        }
    }
}

/// A cohort in counts.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DataSummary {
    /// The rows analysed.
    pub rows: usize,
    /// The patients among them.
    pub patients: usize,
    /// The independent patients or clusters among them.
    pub units: usize,
    /// The rows whose outcome is missing, and is adjusted for.
    pub lost: usize,
    /// The treated rows among those.
    pub lost_treated: Option<usize>,
    /// The outcome.
    pub outcome: Outcome,
    /// For a time to an event, its horizon and what is asked at it. The lost are then those who were
    /// censored earlier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Endpoint>,
    /// For a binary outcome, the rows with the event.
    pub events: Option<usize>,
    /// How treatment was assigned.
    pub design: Option<Design>,
    /// The treated rows.
    pub treated: Option<usize>,
    /// Whether the rows have sampling weights.
    pub weighted: bool,
    /// The number of groups.
    pub group_count: usize,
    /// Each group's name and rows. Those of under five patients are listed as one.
    pub groups: Vec<(String, usize)>,
    /// The covariates.
    pub covariates: Vec<String>,
    /// How each column of the source table was read.
    pub columns: Vec<ColumnUse>,
    /// The rows left out. Unlike [`Cohort::dropped`] it counts them from 1 and by file, as readers do.
    pub dropped: Vec<Dropped>,
}

impl DataSummary {
    fn of(cohort: &Cohort) -> Self {
        let groups = cohort.groups().map(|groups| named_groups(cohort, groups)).unwrap_or_default();
        let lost = follow_up::lost(cohort);

        Self {
            rows: cohort.len(),
            patients: cohort.patients().1,
            lost: lost.len(),
            lost_treated: cohort
                .treated()
                .ok()
                .map(|own| lost.iter().filter(|&&row| own[row]).count()),
            units: cohort.units().1,
            outcome: cohort.outcome().clone(),
            endpoint: cohort.follow_up().map(|own| own.endpoint().clone()),
            events: cohort
                .outcome()
                .binary
                .then(|| cohort.y().iter().filter(|&&y| y == 1.).count()),
            design: cohort.design(),
            treated: cohort.treated().ok().map(|treated| treated.iter().filter(|&&t| t).count()),
            weighted: cohort.weights().is_some(),
            group_count: cohort.groups().map_or(0, |groups| groups.present().len()),
            groups: groups.into_iter().map(|(name, rows)| (name, rows.len())).collect(),
            covariates: cohort.covariates().names().to_vec(),
            columns: cohort.column_uses().to_vec(),
            dropped: cohort.dropped().iter().flat_map(|rows| by_file(rows, cohort)).collect(),
        }
    }
}

fn by_file(dropped: &Dropped, cohort: &Cohort) -> impl Iterator<Item = Dropped> {
    let mut files = BTreeMap::<_, Vec<usize>>::new();
    for &row in &dropped.rows {
        let (file, own) = cohort.origin(row).unzip();
        files.entry(file).or_default().push(own.unwrap_or(row) + 1);
    }
    files.into_iter().map(|(file, rows)| {
        let place = file.map(|file| format!(", in {file}")).unwrap_or_default();
        Dropped { reason: format!("{}{place}", dropped.reason), rows }
    })
}
