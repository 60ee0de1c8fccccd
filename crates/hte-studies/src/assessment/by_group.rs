//! The main figures of a score in each trial or site, and their pooling.

use std::collections::BTreeMap;

use hte_core::{Context, Estimate};
use hte_metrics::{Pooled, pool, pool_auc};
use serde::Serialize;

/// Figures by name.
pub type Figures = BTreeMap<&'static str, Estimate>;

/// The main figures of a score in one trial or site.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GroupFigures {
    /// The trial or site.
    pub group: String,
    /// Its rows.
    pub patients: usize,
    /// How many have the event, if the outcome is binary and the `metrics` may be shown.
    pub events: Option<usize>,
    /// For a risk `c_statistic`, `brier`, `observed_over_expected`, `calibration_intercept` and
    /// `calibration_slope`, as far as they apply. For a benefit `ate`, `auc_benefit`, `autoc` and
    /// `calibration_slope`. There are none for under five patients, nor of benefit if an arm has
    /// under five.
    pub metrics: Figures,
}

/// A score's figures in each trial or site, and over them.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ByGroup {
    /// Each group.
    pub groups: Vec<GroupFigures>,
    /// The meta-analysis of each figure: the c-statistic by [`pool_auc`], the others by [`pool`].
    /// The Brier score and O:E, which follow each group's event rate, are not pooled.
    pub pooled: BTreeMap<&'static str, Pooled>,
}

impl ByGroup {
    pub(crate) fn pooling(groups: Vec<GroupFigures>, cx: &Context) -> Self {
        let mut by_name: BTreeMap<&str, Vec<Estimate>> = BTreeMap::new();
        for (&name, figure) in groups.iter().flat_map(|group| &group.metrics) {
            by_name.entry(name).or_default().push(figure.clone());
        }
        by_name.retain(|name, _| !["brier", "observed_over_expected"].contains(name));
        let pooled = |(name, figures): (&'static str, Vec<Estimate>)| {
            let pooled = if name == "c_statistic" { pool_auc(&figures) } else { pool(&figures) };
            if (1..groups.len()).contains(&pooled.studies) {
                cx.note(format!(
                    "the pooled {name} leaves out groups where it has no standard error"
                ));
            }
            (name, pooled)
        };
        Self { pooled: by_name.into_iter().map(pooled).collect(), groups }
    }
}
