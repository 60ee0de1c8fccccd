//! The flags that say how to adjust observational data.

use std::path::PathBuf;

use clap::Args;
use hte::causal::{Graph, NodeRole};
use hte::studies::Adjust;
use hte::{Cohort, Frame, Result, Role};

use crate::roles::columns;

/// What to adjust for. By default it is every covariate, and the trial or site.
#[derive(Args)]
#[command(next_help_heading = "Confounding")]
pub(crate) struct Adjusting {
    /// A causal graph in dagitty's syntax: adjust for its smallest back-door set
    #[arg(long, value_name = "FILE")]
    pub graph: Option<PathBuf>,
    /// The only covariates to adjust for; the others remain predictors [default: all]
    #[arg(long, value_name = "A,B", conflicts_with_all = ["graph", "randomised"])]
    confounders: Vec<String>,
    /// Leave out the patients who could have had only one treatment, rather than stop
    #[arg(long, conflicts_with_all = ["randomised", "propensity"])]
    restrict_to_overlap: bool,
}

impl Adjusting {
    /// The settings for `cohort`, which was built from `table`.
    pub(crate) fn settings(&self, cohort: &Cohort, table: &Frame) -> Result<Adjust> {
        let mut adjust = Adjust::new().restricted(self.restrict_to_overlap);
        if !self.confounders.is_empty() {
            adjust = adjust.confounders(columns(&self.confounders, table));
        }
        if let Some(path) = &self.graph {
            adjust = adjust.graph(marked(Graph::read(path)?, cohort));
        }
        Ok(adjust)
    }
}

/// Where the graph marks no exposure or outcome, they are the nodes named as those columns.
fn marked(mut graph: Graph, cohort: &Cohort) -> Graph {
    for (role, mark) in [(Role::Treatment, NodeRole::Treatment), (Role::Outcome, NodeRole::Outcome)]
    {
        let column = cohort.column_uses().iter().find(|column| column.role == role);
        if let Some(column) = column.filter(|_| graph.named(mark).is_none()) {
            graph = graph.clone().with_role(&column.name, mark).unwrap_or(graph);
        }
    }
    graph
}
