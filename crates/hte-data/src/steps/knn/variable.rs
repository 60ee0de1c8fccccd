//! A column as plain numbers, and back.

use std::sync::Arc;

use hte_core::{Cohort, Column, Error, Frame, Result, gather};
use serde::{Deserialize, Serialize};

use crate::steps::levels::{OTHER, common_levels};
use crate::steps::summary::Aligned;

/// A column as the training rows had it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variable {
    pub name: String,
    /// The levels, if it is categorical.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
    /// The positions of the levels of under five patients. They fill a gap as [`OTHER`], since
    /// they would else pass for common in a later step, which would save them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rare: Vec<usize>,
}

impl Variable {
    pub(super) fn of(name: &str, column: &Column, cohort: &Cohort) -> Self {
        let Column::Categorical(labels) = column else {
            return Self { name: name.into(), levels: None, rare: vec![] };
        };
        let (counts, common) = (labels.counts(), common_levels(labels, cohort));
        let present: Vec<usize> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
        let rare = (0..present.len()).filter(|&at| !common[present[at]]).collect();
        Self { name: name.into(), levels: Some(gather(labels.levels(), &present)), rare }
    }

    /// The same without its labels, which only the donors' codes need.
    pub(super) fn without_labels(&self) -> Self {
        Self { name: self.name.clone(), levels: self.levels.as_ref().map(|_| vec![]), rare: vec![] }
    }

    /// The values, or the positions of the levels. A level that training lacked counts as a gap.
    pub(super) fn to_numbers(&self, column: &Column) -> Result<Arc<Vec<f64>>> {
        let Some(levels) = &self.levels else { return column.to_numbers(&self.name) };
        let number =
            |&code: &u32| if (code as usize) < levels.len() { code.into() } else { f64::NAN };
        let aligned = Aligned::new(&column.to_categorical(), levels);
        Ok(Arc::new(aligned.codes.iter().map(number).collect()))
    }

    /// The [numbers](Self::to_numbers) of outside donors, who may lack the column.
    pub(super) fn among_donors(&self, outside: &Frame) -> Result<Arc<Vec<f64>>> {
        match outside.has(&self.name) {
            true => self.to_numbers(&outside.column(&self.name)?),
            false => Ok(Arc::new(vec![f64::NAN; outside.len()])),
        }
    }

    /// `column` with the `fills`, each a row and its number, in its gaps. No gap may remain.
    pub(super) fn filled(&self, column: &Column, fills: &[(usize, f64)]) -> Result<Column> {
        let fills = fills.iter().filter(|&&(row, _)| column.is_gap(row));
        let filled = match &self.levels {
            None => {
                let mut values = column.to_numbers(&self.name)?;
                fills.for_each(|&(row, fill)| Arc::make_mut(&mut values)[row] = fill);
                Column::Numeric(values)
            }
            Some(levels) => {
                let mut aligned = Aligned::new(&column.to_categorical(), levels);
                let other = aligned.levels.len() as u32;
                aligned.levels.extend((!self.rare.is_empty()).then(|| OTHER.into()));
                for &(row, fill) in fills {
                    let is_rare = self.rare.binary_search(&(fill as usize)).is_ok();
                    aligned.codes[row] = if is_rare { other } else { fill as u32 };
                }
                aligned.into_labels().into()
            }
        };
        if filled.gaps() == 0 {
            return Ok(filled);
        }
        let row = (0..filled.len()).take_while(|&row| !filled.is_gap(row)).count();
        let problem = "the value is missing, and the model was saved without the patients' rows \
                       from which it fills gaps";
        Err(Error::cell(&self.name, row, problem))
    }
}
