//! Labelling the patients who responded to treatment.

use hte_core::{Categorical, Error, Frame, Names, Result, distinct_names, find_name};
use hte_solve::median;

/// Labels responders as the PRCTC paper does.
///
/// Death is non-response. A survivor responds if every recorded duration is below its median among
/// the survivors of the same severity class. Without a vital status, and for a survivor without a
/// class or without any duration, the label is a gap.
///
/// ```
/// use hte_core::{Categorical, Frame};
/// use hte_data::Responders;
///
/// let table = Frame::new([("days", vec![3., 9., 20., 1.])])?
///     .with("status", Categorical::new(["home", "home", "home", "dead"]))?;
/// let labelled = Responders::new(["days"]).death("status", "dead").label(&table)?;
/// assert_eq!(*labelled.numbers(Responders::COLUMN)?, [1., 0., 0., 0.]);
/// assert_eq!(labelled.names(), ["response"]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Responders {
    durations: Names,
    death: Option<(String, String)>,
    severity: Option<String>,
}

impl Responders {
    /// The column that holds the labels: 1 for a responder, else 0.
    pub const COLUMN: &str = "response";

    /// Judges response by these durations, such as days in hospital and days on oxygen.
    pub fn new<S: Into<String>>(durations: impl IntoIterator<Item = S>) -> Self {
        Self { durations: distinct_names(durations), death: None, severity: None }
    }

    /// Patients with this `level` in `column` died. By default all survived.
    pub fn death(self, column: &str, level: &str) -> Self {
        Self { death: Some((column.into(), level.into())), ..self }
    }

    /// `column` holds the severity class. By default all patients are one class.
    pub fn severity(self, column: &str) -> Self {
        Self { severity: Some(column.into()), ..self }
    }

    /// The table with the [labels](Self::COLUMN), and without the durations and the vital status,
    /// which would give the label away.
    pub fn label(&self, table: &Frame) -> Result<Frame> {
        if self.durations.is_empty() {
            return Err(Error::setting("the durations", "must name at least one column"));
        }
        if table.has(Self::COLUMN) {
            return Err(Error::column(Self::COLUMN, "is already in the table; rename it"));
        }
        let died = self.died(table)?;
        let classes = match &self.severity {
            Some(column) => table.labels(column)?,
            None => Categorical::new(std::iter::repeat_n("all", table.len())),
        };
        let dead = |&died: &Option<bool>| if died == Some(true) { 0. } else { f64::NAN };
        let mut labels: Vec<f64> = died.iter().map(dead).collect();
        let mut classes = classes.partition();
        classes.iter_mut().for_each(|(_, rows)| rows.retain(|&row| died[row] == Some(false)));
        for name in &self.durations {
            let durations = table.numbers(name)?;
            for (_, survivors) in &classes {
                let Some(median) = median(&hte_core::gather(&durations, survivors)) else {
                    continue;
                };
                for &row in survivors.iter().filter(|&&row| !durations[row].is_nan()) {
                    labels[row] = (labels[row] != 0. && durations[row] < median).into();
                }
            }
        }
        let telling = self.durations.iter().chain(self.death.iter().map(|(column, _)| column));
        table.without(&telling.collect::<Vec<_>>())?.with(Self::COLUMN, labels)
    }

    fn died(&self, table: &Frame) -> Result<Vec<Option<bool>>> {
        let Some((column, level)) = &self.death else { return Ok(vec![Some(false); table.len()]) };
        let status = table.labels(column)?;
        let dead = find_name(status.levels(), level).ok_or_else(|| {
            Error::unknown("level", level, status.levels()).within(format!("column {column:?}"))
        })?;
        Ok((0..table.len()).map(|row| status.code(row).map(|code| code == dead)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn responders_are_below_every_median_of_their_class() {
        let gap = f64::NAN;
        let table = Frame::new([
            ("stay", vec![5., 6., 9., 12., 20., 30., 40., 1., gap]),
            ("oxygen", vec![gap, 8., 2., 5., 1., 9., 9., 1., gap]),
            ("class", vec![1., 1., 1., 1., 2., 2., 2., 2., 2.]),
            ("died", vec![0., 0., 0., 0., 0., 0., 0., 1., 0.]),
        ]);
        let responders = Responders::new(["stay", "oxygen"]).death("died", "1").severity("class");
        let labelled = responders.label(&table.unwrap()).unwrap();
        let labels = labelled.numbers(Responders::COLUMN).unwrap();
        assert_eq!(labels[..8], [1., 0., 0., 0., 1., 0., 0., 0.]);
        assert!(labels[8].is_nan());
        assert_eq!(labelled.names(), ["class", "response"]);
    }
}
