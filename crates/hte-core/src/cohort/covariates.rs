//! Deciding what each column of a table becomes.

use super::{CohortBuilder, ColumnUse, Role, screen};
use crate::{Categorical, Column, Error, Frame, Result, list, range_without_outliers};

impl CohortBuilder {
    /// The covariates, and how each column of the table was read.
    pub(super) fn read_covariates(&self) -> Result<(Frame, Vec<ColumnUse>)> {
        let special = self.roles.iter().map(|(role, name)| Ok((*role, self.table.resolve(name)?)));
        let special = special.collect::<Result<Vec<_>>>()?;
        let listed = self.covariates.as_deref().map(|names| self.resolve(names)).transpose()?;
        let (ignored, categorical) =
            (self.resolve(&self.ignored)?, self.resolve(&self.categorical)?);
        let repeated = self.repeated_patients()?;

        let (mut columns, mut uses) = (vec![], vec![]);
        for (name, column) in self.table.columns() {
            let is_listed = listed.as_ref().is_some_and(|listed| listed.contains(name));
            let mut roles: Vec<Role> =
                special.iter().filter(|own| own.1 == name).map(|own| own.0).collect();
            if roles.contains(&Role::Cluster) {
                // The cluster may be the group or the patient itself.
                roles.retain(|role| ![Role::Group, Role::Patient].contains(role));
            }
            let (role, note) = match roles[..] {
                [role] if !is_listed || role == Role::Group => (role, None),
                [_, ..] => return Err(Error::column(name, "is given more than one role")),
                [] if ignored.contains(name) || (listed.is_some() && !is_listed) => {
                    (Role::Unused, None)
                }
                [] if categorical.contains(name) => (Role::Categorical, None),
                [] => {
                    let by_patient = repeated.as_ref().and_then(|rows| rows.collapse(&column));
                    screen::infer_role(name, &column, by_patient.as_ref(), is_listed)?
                }
            };
            let notes: Vec<String> =
                note.into_iter().chain(self.outlier_note(role, &column)).collect();
            let note = (!notes.is_empty()).then(|| notes.join("; "));
            uses.push(ColumnUse { name: name.into(), role, gaps: column.gaps(), note });

            if role == Role::Categorical || (role == Role::Group && is_listed) {
                columns.push((
                    name,
                    screen::within_level_limit(name, column.to_categorical())?.into(),
                ));
            } else if role == Role::Numeric {
                columns.push((name, column));
            }
        }
        Ok((Frame::of_length(self.table.len(), columns)?, uses))
    }

    /// Names the rows of a covariate or an outcome that lie far outside the rest, but not their values.
    fn outlier_note(&self, role: Role, column: &Column) -> Option<String> {
        let (Role::Numeric | Role::Outcome, Column::Numeric(values)) = (role, column) else {
            return None;
        };
        let (low, high) = range_without_outliers(values)?;
        let place = |row: usize| match self.origins.get(row) {
            Some((file, own)) => format!("{} of {file}", own + 1),
            None => (row + 1).to_string(),
        };
        let outside = (0..values.len()).filter(|&row| values[row] < low || values[row] > high);
        Some(match &outside.map(place).collect::<Vec<_>>()[..] {
            [row] => format!("the value in row {row} lies far outside the rest; check it"),
            rows => {
                format!("the values in rows {} lie far outside the rest; check them", list(rows))
            }
        })
    }

    fn repeated_patients(&self) -> Result<Option<RepeatedPatients>> {
        let Some(name) = self.name(Role::Patient) else { return Ok(None) };
        let (codes, count) = self.table.column(name)?.to_codes();
        let rows = codes.iter().filter(|&&code| code != Categorical::GAP).count();
        Ok((count < rows).then_some(RepeatedPatients { codes, count }))
    }
}

/// Each row's patient, in a table where some have several rows.
struct RepeatedPatients {
    codes: Vec<u32>,
    count: usize,
}

impl RepeatedPatients {
    /// The column with one row per patient who has a value, unless it varies within a patient.
    fn collapse(&self, column: &Column) -> Option<Column> {
        let same = |a: usize, b: usize| match column {
            Column::Numeric(values) => values[a] == values[b],
            Column::Categorical(labels) => labels.codes()[a] == labels.codes()[b],
        };
        let (mut first, mut rows) = (vec![None; self.count], vec![]);
        for (row, &patient) in self.codes.iter().enumerate().filter(|&(row, _)| !column.is_gap(row))
        {
            match first.get_mut(patient as usize) {
                Some(Some(first)) if !same(*first, row) => return None,
                Some(first @ None) => {
                    *first = Some(row);
                    rows.push(row);
                }
                _ => {}
            }
        }
        Some(column.subset(&rows))
    }
}
