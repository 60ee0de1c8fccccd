//! From a table and the roles of its columns to a cohort.

use std::sync::Arc;

use super::enrolment::{LOST, if_any_lost};
use super::{Cohort, CohortBuilder, Outcome, Role, guards};
use crate::name::number;
use crate::{Column, Error, Frame, Result, find_name, list};

impl CohortBuilder {
    /// Checks the table and builds the cohort.
    pub fn build(&self) -> Result<Cohort> {
        let (covariates, uses) = self.read_covariates()?;
        let enrolled = self.read_treatment(self.read_sampling(self.read_outcome(covariates)?)?)?;
        let enrolled = Cohort {
            column_uses: Arc::new(uses),
            origins: self.origins.clone(),
            refuses_outliers: !self.keep_outliers,
            ..enrolled
        };
        self.check_follow_up(&enrolled)?;
        self.check_observed(&enrolled.observed_only())?;

        let listed = self.covariates.as_deref();
        let vouched =
            self.resolve(&[listed.unwrap_or_default(), &self.ignored, &self.categorical].concat())?;
        let enrolled = guards::checked(enrolled, &self.table, &vouched, listed.is_some())?;
        enrolled.with_lost_set_aside()
    }

    /// Refuses a cohort whose patients with an outcome leave nothing to estimate.
    fn check_observed(&self, cohort: &Cohort) -> Result<()> {
        if cohort.is_empty() {
            return Err(Error::TooFew(format!("no rows are left: in all of them {LOST}")));
        }
        if cohort.design().is_some() {
            cohort.arm(true).and(cohort.arm(false))?;
        }
        if cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            let name = &cohort.outcome().name;
            return Err(Error::TooFew(format!("the outcome {name} has one value only")));
        }
        if !cohort.outcome().binary && cohort.follow_up().is_none() {
            cohort.refuse_outliers(&cohort.outcome().name, cohort.y())?;
        }
        self.name(Role::Weight).map_or(Ok(()), |name| cohort.refuse_dominant_weights(name))
    }

    /// A column of the table, for the rows still in `cohort`.
    fn column(&self, name: &str, cohort: &Cohort) -> Result<Column> {
        Ok(self.table.column(name)?.subset(cohort.rows()))
    }

    /// The numbers in a column, for the rows still in `cohort`. A gap is an error.
    fn complete(&self, name: &str, cohort: &Cohort) -> Result<Vec<f64>> {
        let values =
            self.column(name, cohort)?.to_numbers(name).map_err(|error| cohort.locate(error))?;
        match values.iter().position(|value| value.is_nan()) {
            Some(row) => Err(Error::cell(name, cohort.rows()[row], "the value is missing")),
            None => Ok(values.to_vec()),
        }
    }

    /// Drops the lost patients whose number in column `name`, their `what`, is missing or not `usable`.
    /// For a patient with an outcome that is an error instead.
    fn without_unusable(
        &self,
        cohort: &Cohort,
        (name, what): (&str, &str),
        usable: fn(f64) -> bool,
    ) -> Result<Cohort> {
        let column = self.column(name, cohort)?;
        let is_usable = |row: usize| match &column {
            Column::Numeric(values) => usable(values[row]),
            Column::Categorical(labels) => labels.label(row).and_then(number).is_some_and(usable),
        };
        let reason = format!("there is neither an outcome nor a usable {what}");
        cohort.drop_where(&reason, |row| cohort.is_unknown(row) && !is_usable(row))
    }

    /// Everybody in the table, with a placeholder of 0 where the outcome is missing.
    fn read_outcome(&self, covariates: Frame) -> Result<Cohort> {
        let Some((name, direction)) = self.name(Role::Outcome).zip(self.direction) else {
            return Err(Error::setting("the outcome", "must be named, as adverse or desirable"));
        };
        let name = self.table.resolve(name)?;
        let everyone = Cohort::new(covariates, direction, vec![0.; self.table.len()])?;
        if let Some(timed) = self.read_follow_up(&everyone, name)? {
            return Ok(timed);
        }
        let column = self.table.column(name)?;
        let observed: Vec<bool> = (0..column.len()).map(|row| !column.is_gap(row)).collect();
        if !observed.contains(&true) {
            return Err(Error::TooFew(format!("no rows are left: in all of them {LOST}")));
        }
        let (name, y) = match (&self.event, &column) {
            (Some(event), _) => read_events(name, &column, event)?,
            (None, Column::Categorical(labels)) if labels.present().len() <= 2 => {
                let levels = list(labels.present());
                let problem = format!("is the outcome; say which level is the event: {levels}");
                return Err(Error::column(name, problem));
            }
            (None, _) => {
                let values = column.to_numbers(name).map_err(|error| everyone.locate(error))?;
                (name.to_owned(), values.iter().map(|&y| if y.is_nan() { 0. } else { y }).collect())
            }
        };
        let cohort = everyone.with_outcome(Outcome::of(&name, direction, &y), y)?;
        Ok(Cohort { observed: if_any_lost(observed), ..cohort })
    }

    /// Adds the weights, groups, patients and clusters.
    fn read_sampling(&self, mut cohort: Cohort) -> Result<Cohort> {
        if let Some(name) = self.name(Role::Weight) {
            cohort = self.without_unusable(&cohort, (name, "weight"), |weight| weight >= 0.)?;
            let weights = self.complete(name, &cohort)?;
            cohort.check_values(name, &weights, "zero or more", |weight| weight >= 0.)?;
            cohort = cohort.with_weights_named(name, weights)?;
        }
        if let Some(name) = self.name(Role::Group) {
            cohort = cohort.with_groups(self.column(name, &cohort)?)?;
        }
        if let Some(name) = self.name(Role::Patient) {
            let patients = self.column(name, &cohort)?;
            let unknown = |row| cohort.is_unknown(row) && patients.is_gap(row);
            cohort = cohort.drop_where("there is neither an outcome nor an identifier", unknown)?;
            let patients = self.column(name, &cohort)?;
            cohort = cohort.with_patients(patients).map_err(|error| error.within(name))?;
        }
        if let Some(name) = self.name(Role::Cluster) {
            cohort = cohort.with_clusters(self.column(name, &cohort)?)?;
        }
        Ok(cohort)
    }

    fn read_treatment(&self, cohort: Cohort) -> Result<Cohort> {
        let (name, design) = match (self.name(Role::Treatment), self.design) {
            (None, None) => return Ok(cohort),
            (Some(name), Some(design)) => (self.table.resolve(name)?, design),
            (None, _) => return Err(Error::setting("the treatment", "must be named")),
            (_, None) => {
                return Err(Error::setting(
                    "the treatment",
                    "must be said to be randomised or observational",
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
            let uncertain = |e| (f64::EPSILON..=1. - f64::EPSILON).contains(&e);
            cohort = self.without_unusable(&cohort, (name, "propensity"), uncertain)?;
            cohort = cohort.with_propensity(self.complete(name, &cohort)?)?;
        }
        cohort.with_design_resolved()
    }
}

/// The outcome's name with its `event`, and 1 in the rows that have it.
fn read_events(name: &str, column: &Column, event: &str) -> Result<(String, Vec<f64>)> {
    let labels = column.to_categorical();
    let levels = labels.present();
    if levels.len() != 2 {
        let count = if levels.len() == 1 { "one value only" } else { "over two values" };
        return Err(Error::column(
            name,
            format!("is the outcome, but has {count}: {}", list(levels)),
        ));
    }
    let event = find_level(name, &levels, event)?;
    let y = (0..column.len()).map(|row| (labels.label(row) == Some(event)).into());
    Ok((format!("{name} = {event}"), y.collect()))
}

pub(super) fn find_level<'a>(column: &str, levels: &[&'a str], level: &str) -> Result<&'a str> {
    let unknown = || Error::unknown("level", level, levels).within(format!("column {column:?}"));
    find_name(levels, level).map(|position| levels[position]).ok_or_else(unknown)
}
