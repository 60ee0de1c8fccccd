//! From a table and the roles of its columns to a cohort.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cohort, Design, Direction, Origin, Outcome, giveaway, screen};
use crate::{Column, Error, Frame, Names, Result, find_name, list};

/// What a column of the source table is in the cohort.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The outcome.
    Outcome,
    /// The arm.
    Treatment,
    /// The trial or site.
    Group,
    /// The patient's identifier.
    Patient,
    /// The sampling weight.
    Weight,
    /// The known probability of treatment.
    Propensity,
    /// A numeric covariate.
    Numeric,
    /// A categorical covariate.
    Categorical,
    /// Not used.
    Unused,
}

/// How one column of the source table was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnUse {
    /// The column's name.
    pub name: String,
    /// What it became.
    pub role: Role,
    /// Its rows without a value.
    pub gaps: usize,
    /// Why it was left out unasked, or what the user should check.
    pub note: Option<String>,
}

/// Gives roles to the columns of a table. Columns without a role are the covariates.
///
/// Rows without outcome, treatment or group are dropped and [recorded](Cohort::dropped). Unless
/// they are [listed](Self::covariates), identifiers, dates and free text are
/// [left out](Cohort::column_uses), and a covariate that all but determines the arm or the outcome
/// is an error.
#[derive(Debug, Clone)]
pub struct CohortBuilder {
    table: Frame,
    /// The columns with a role other than covariate.
    roles: Vec<(Role, String)>,
    direction: Option<Direction>,
    event: Option<String>,
    treated: String,
    control: Option<String>,
    design: Option<Design>,
    covariates: Option<Names>,
    ignored: Names,
    categorical: Names,
    origins: Arc<Vec<Origin>>,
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
            treated: String::new(),
            control: None,
            design: None,
            covariates: None,
            ignored: vec![],
            categorical: vec![],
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

    /// Treatment was assigned by chance. See [`Cohort::randomised`].
    pub fn randomised(self) -> Self {
        Self { design: Some(Design::Randomised), ..self }
    }

    /// Treatment was assigned by choice.
    pub fn observational(self) -> Self {
        Self { design: Some(Design::Observational), ..self }
    }

    /// `column` holds the trial or site.
    pub fn group(self, column: &str) -> Self {
        self.role(Role::Group, column)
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

    /// For a table made from several files: each row's file, and its position there, from 0.
    /// Results then list dropped rows by file.
    pub fn origins(self, origins: impl IntoIterator<Item = (Arc<str>, usize)>) -> Self {
        Self { origins: Arc::new(origins.into_iter().collect()), ..self }
    }

    /// Checks the table and builds the cohort.
    pub fn build(&self) -> Result<Cohort> {
        let (covariates, uses) = self.read_covariates()?;
        let mut cohort = self.read_outcome(covariates)?;
        if let Some(name) = self.name(Role::Weight) {
            let weights = self.complete(name, &cohort)?;
            cohort.check_values(name, &weights, "zero or more", |weight| weight >= 0.)?;
            cohort = cohort.with_weights(weights)?;
        }
        if let Some(name) = self.name(Role::Group) {
            cohort = cohort.with_groups(self.column(name, &cohort)?)?;
        }
        if let Some(name) = self.name(Role::Patient) {
            let patients = self.column(name, &cohort)?;
            cohort = cohort.with_patients(patients).map_err(|error| error.within(name))?;
        }
        cohort = self.read_treatment(cohort)?;
        if cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            return Err(Error::data(format!(
                "the outcome {} has one value only",
                cohort.outcome().name
            )));
        }
        if self.covariates.is_none() {
            giveaway::refuse_giveaways(&cohort)?;
        }
        Ok(Cohort { column_uses: Arc::new(uses), origins: self.origins.clone(), ..cohort })
    }

    fn role(mut self, role: Role, column: &str) -> Self {
        self.roles.retain(|&(own, _)| own != role);
        self.roles.push((role, column.into()));
        self
    }

    fn name(&self, role: Role) -> Option<&str> {
        self.roles.iter().find(|&&(own, _)| own == role).map(|(_, name)| name.as_str())
    }

    /// A column of the table, for the rows still in `cohort`.
    fn column(&self, name: &str, cohort: &Cohort) -> Result<Column> {
        Ok(self.table.column(name)?.subset(cohort.rows()))
    }

    fn complete(&self, name: &str, cohort: &Cohort) -> Result<Vec<f64>> {
        let values =
            self.column(name, cohort)?.to_numbers(name).map_err(|error| cohort.locate(error))?;
        match values.iter().position(|value| value.is_nan()) {
            Some(row) => Err(Error::cell(name, cohort.rows()[row], "the value is missing")),
            None => Ok(values.to_vec()),
        }
    }

    fn resolve(&self, names: &[String]) -> Result<Vec<&str>> {
        names.iter().map(|name| self.table.resolve(name)).collect()
    }

    fn read_covariates(&self) -> Result<(Frame, Vec<ColumnUse>)> {
        let special = self.resolve(&names(self.roles.iter().map(|(_, name)| name)))?;
        let listed = self.covariates.as_deref().map(|names| self.resolve(names)).transpose()?;
        let (ignored, categorical) =
            (self.resolve(&self.ignored)?, self.resolve(&self.categorical)?);
        let (mut columns, mut uses) = (vec![], vec![]);
        for (name, mut column) in self.table.columns() {
            let is_listed = listed.as_ref().is_some_and(|listed| listed.contains(&name));
            let roles: Vec<Role> = (0..special.len())
                .filter(|&i| special[i] == name)
                .map(|i| self.roles[i].0)
                .collect();
            let (role, note) = match roles[..] {
                [role] if !is_listed || role == Role::Group => (role, None),
                [_, ..] => return Err(Error::column(name, "is given more than one role")),
                [] if ignored.contains(&name) || (listed.is_some() && !is_listed) => {
                    (Role::Unused, None)
                }
                [] if categorical.contains(&name) => (Role::Categorical, None),
                [] => screen::judge(name, &column, is_listed)?,
            };
            uses.push(ColumnUse { name: name.into(), role, gaps: column.gaps(), note });
            if role == Role::Categorical || (role == Role::Group && is_listed) {
                column = screen::within_level_limit(name, column.to_categorical())?.into();
            } else if role != Role::Numeric {
                continue;
            }
            columns.push((name, column));
        }
        Ok((Frame::of_length(self.table.len(), columns)?, uses))
    }

    fn read_outcome(&self, covariates: Frame) -> Result<Cohort> {
        let Some((name, direction)) = self.name(Role::Outcome).zip(self.direction) else {
            return Err(Error::data("name the outcome, as adverse or desirable"));
        };
        let name = self.table.resolve(name)?;
        let everyone = Cohort::new(covariates, direction, vec![0.; self.table.len()])?;
        let column = self.table.column(name)?;
        let cohort = everyone.drop_where("the outcome is missing", |row| column.is_gap(row))?;
        let (name, y) = match (&self.event, column) {
            (Some(event), column) => {
                let labels = column.to_categorical();
                let levels = labels.present();
                if levels.len() != 2 {
                    let count =
                        if levels.len() == 1 { "one value only" } else { "over two values" };
                    return Err(Error::column(
                        name,
                        format!("is the outcome, but has {count}: {}", list(levels)),
                    ));
                }
                let event = find_level(name, &levels, event)?;
                let y = cohort.rows().iter().map(|&row| (labels.label(row) == Some(event)).into());
                (format!("{name} = {event}"), y.collect())
            }
            (None, Column::Categorical(labels)) if labels.present().len() <= 2 => {
                let problem = format!(
                    "is the outcome; say which level is the event: {}",
                    list(labels.present())
                );
                return Err(Error::column(name, problem));
            }
            (None, _) => (name.to_owned(), self.complete(name, &cohort)?),
        };
        cohort.with_outcome(Outcome::of(&name, direction, &y), y)
    }

    fn read_treatment(&self, cohort: Cohort) -> Result<Cohort> {
        let (name, design) = match (self.name(Role::Treatment), self.design) {
            (None, None) => return Ok(cohort),
            (Some(name), Some(design)) => (self.table.resolve(name)?, design),
            (None, _) => return Err(Error::data("name the treatment")),
            (_, None) => {
                return Err(Error::data(
                    "say whether the treatment was randomised or observational",
                ));
            }
        };
        let arms = self.table.labels(name)?;
        let levels = arms.present();
        let refuse = |problem: &str| {
            Error::column(name, format!("is the treatment, but {problem}: {}", list(&levels)))
        };
        if levels.len() == 1 {
            return Err(refuse("has one arm only"));
        }
        let treated = find_level(name, &levels, &self.treated)?;
        let control = match (&self.control, &levels[..]) {
            (Some(control), _) => find_level(name, &levels, control)?,
            (None, &[first, second]) => {
                if first == treated {
                    second
                } else {
                    first
                }
            }
            (None, _) => return Err(refuse("has over two arms; name the control among them")),
        };
        let arm = |cohort: &Cohort, row: usize| arms.label(cohort.rows()[row]);
        let cohort =
            cohort.drop_where("the treatment is missing", |row| arm(&cohort, row).is_none())?;
        let other = |row| ![Some(treated), Some(control)].contains(&arm(&cohort, row));
        let cohort = cohort.drop_where("the patient is in another arm", other)?;
        let flags = (0..cohort.len()).map(|row| arm(&cohort, row) == Some(treated)).collect();
        let mut cohort = cohort.with_treatment(design, flags)?;
        if let Some(name) = self.name(Role::Propensity) {
            cohort = cohort.with_propensity(self.complete(name, &cohort)?)?;
        }
        cohort.allocated()
    }
}

fn find_level<'a>(column: &str, levels: &[&'a str], level: &str) -> Result<&'a str> {
    let unknown = || Error::unknown("level", level, levels).within(format!("column {column:?}"));
    find_name(levels, level).map(|position| levels[position]).ok_or_else(unknown)
}
