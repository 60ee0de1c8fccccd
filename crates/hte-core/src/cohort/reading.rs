//! From a table and the roles of its columns to a cohort.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Cohort, CohortBuilder, ColumnUse, Outcome, Role, giveaway, screen};
use crate::{Column, Error, Frame, Result, find_name, list};

impl CohortBuilder {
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

    fn resolve(&self, names: &[String]) -> Result<HashSet<&str>> {
        names.iter().map(|name| self.table.resolve(name)).collect()
    }

    fn read_covariates(&self) -> Result<(Frame, Vec<ColumnUse>)> {
        let special = self.roles.iter().map(|(role, name)| Ok((*role, self.table.resolve(name)?)));
        let special = special.collect::<Result<Vec<_>>>()?;
        let listed = self.covariates.as_deref().map(|names| self.resolve(names)).transpose()?;
        let (ignored, categorical) =
            (self.resolve(&self.ignored)?, self.resolve(&self.categorical)?);
        let (mut columns, mut uses) = (vec![], vec![]);
        for (name, mut column) in self.table.columns() {
            let is_listed = listed.as_ref().is_some_and(|listed| listed.contains(name));
            let roles: Vec<Role> =
                special.iter().filter(|own| own.1 == name).map(|own| own.0).collect();
            let (role, note) = match roles[..] {
                [role] if !is_listed || role == Role::Group => (role, None),
                [_, ..] => return Err(Error::column(name, "is given more than one role")),
                [] if ignored.contains(name) || (listed.is_some() && !is_listed) => {
                    (Role::Unused, None)
                }
                [] if categorical.contains(name) => (Role::Categorical, None),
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
            (None, both @ [_, _]) => both[usize::from(both[0] == treated)],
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
