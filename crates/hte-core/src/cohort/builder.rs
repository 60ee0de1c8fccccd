//! Naming the roles of a table's columns.

use std::collections::HashSet;
use std::sync::Arc;

use super::timed::Timing;
use super::{Design, Direction, Origin, Role};
use crate::{Frame, Names, Result};

/// Gives roles to the columns of a table. Columns without a role are the covariates.
///
/// Rows without outcome, treatment, group or cluster are dropped and [recorded](crate::Cohort::dropped).
/// Those that lack only the outcome are [remembered](crate::Cohort::enrolled).
///
/// Unless they are [listed](Self::covariates), identifiers, dates and free text are
/// [left out](crate::Cohort::column_uses), and these columns are errors:
///
/// - an identifier that repeats, and has been given no role;
/// - a covariate that all but determines the arm or the outcome;
/// - a covariate that looks like the time for which the outcome was followed;
/// - in a trial, a covariate that differs between the arms by more than chance can explain.
#[derive(Debug, Clone)]
pub struct CohortBuilder {
    pub(super) table: Frame,
    /// The columns with a role other than covariate.
    pub(super) roles: Vec<(Role, String)>,
    pub(super) direction: Option<Direction>,
    pub(super) event: Option<String>,
    pub(super) timing: Timing,
    pub(super) treated: String,
    pub(super) control: Option<String>,
    pub(super) design: Option<Design>,
    pub(super) covariates: Option<Names>,
    pub(super) ignored: Names,
    pub(super) categorical: Names,
    pub(super) keep_outliers: bool,
    pub(super) origins: Arc<Vec<Origin>>,
}

fn names<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Names {
    names.into_iter().map(Into::into).collect()
}

impl CohortBuilder {
    pub(super) fn new(table: Frame) -> Self {
        Self {
            table,
            roles: vec![],
            direction: None,
            event: None,
            timing: Timing::default(),
            treated: String::new(),
            control: None,
            design: None,
            covariates: None,
            ignored: vec![],
            categorical: vec![],
            keep_outliers: false,
            origins: Arc::default(),
        }
    }

    /// The outcome is a bad event: `column` having the level `event`.
    pub fn adverse(self, column: &str, event: &str) -> Self {
        Self { event: Some(event.into()), ..self.outcome(column, Direction::Adverse) }
    }

    /// The outcome is a good event: `column` having the level `event`.
    pub fn desirable(self, column: &str, event: &str) -> Self {
        Self { event: Some(event.into()), ..self.outcome(column, Direction::Desirable) }
    }

    /// The outcome is the number in `column`: an event if all are 0 or 1, else a measurement.
    pub fn outcome(self, column: &str, direction: Direction) -> Self {
        Self { direction: Some(direction), event: None, ..self.role(Role::Outcome, column) }
    }

    /// Patients with the level `treated` in `column` were treated.
    pub fn treatment(self, column: &str, treated: &str) -> Self {
        Self { treated: treated.into(), ..self.role(Role::Treatment, column) }
    }

    /// Names the control arm, where there are over two arms. The other arms are dropped.
    pub fn control(self, level: &str) -> Self {
        Self { control: Some(level.into()), ..self }
    }

    /// Treatment was assigned by chance. See [`Cohort::randomised`](crate::Cohort::randomised).
    pub fn randomised(self) -> Self {
        Self { design: Some(Design::Randomised), ..self }
    }

    /// Treatment was assigned by choice.
    pub fn observational(self) -> Self {
        Self { design: Some(Design::Observational), ..self }
    }

    /// `column` holds the trial, site, block or pair.
    pub fn group(self, column: &str) -> Self {
        self.role(Role::Group, column)
    }

    /// `column` holds the unit that was assigned as a whole, which may lie within a group. See
    /// [`Cohort::with_clusters`](crate::Cohort::with_clusters).
    pub fn cluster(self, column: &str) -> Self {
        self.role(Role::Cluster, column)
    }

    /// `column` identifies the patient, who may have several rows.
    pub fn id(self, column: &str) -> Self {
        self.role(Role::Patient, column)
    }

    /// `column` holds sampling weights.
    pub fn weights(self, column: &str) -> Self {
        self.role(Role::Weight, column)
    }

    /// `column` holds each patient's known probability of treatment.
    pub fn propensity(self, column: &str) -> Self {
        self.role(Role::Propensity, column)
    }

    /// Uses exactly these columns as covariates.
    pub fn covariates<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { covariates: Some(names(columns)), ..self }
    }

    /// Leaves these columns out of the covariates.
    pub fn ignore<S: Into<String>>(mut self, columns: impl IntoIterator<Item = S>) -> Self {
        self.ignored.extend(names(columns));
        self
    }

    /// Reads these covariates as categories, whatever they look like.
    pub fn categorical<S: Into<String>>(mut self, columns: impl IntoIterator<Item = S>) -> Self {
        self.categorical.extend(names(columns));
        self
    }

    /// Whether to keep a few outcomes or scores that lie so far outside the rest that they hold most
    /// of the variance. By default they are [an error](crate::Cohort::refuse_outliers).
    pub fn keep_outliers(self, keep_outliers: bool) -> Self {
        Self { keep_outliers, ..self }
    }

    /// For a table made from several files: each row's file, and its position there, from 0.
    /// Results then list dropped rows by file.
    pub fn origins(self, origins: impl IntoIterator<Item = (Arc<str>, usize)>) -> Self {
        Self { origins: Arc::new(origins.into_iter().collect()), ..self }
    }

    /// The column that has this `role`, as the user spelt it.
    pub(super) fn name(&self, role: Role) -> Option<&str> {
        self.roles.iter().find(|&&(own, _)| own == role).map(|(_, name)| name.as_str())
    }

    /// The table's own spelling of these names.
    pub(super) fn resolve(&self, names: &[String]) -> Result<HashSet<&str>> {
        names.iter().map(|name| self.table.resolve(name)).collect()
    }

    pub(super) fn role(mut self, role: Role, column: &str) -> Self {
        self.roles.retain(|&(own, _)| own != role);
        self.roles.push((role, column.into()));
        self
    }
}
