//! Imputing each trial or site by itself.

use std::sync::Arc;

use hte_core::{Categorical, Cohort, Column, Context, Error, Frame, Learner, Result, fit_step};
use rayon::prelude::*;

use super::summary::Aligned;

/// Fills the gaps of each group from that group's own rows, with any imputing step.
///
/// Only gaps change. A column that a group lacks altogether stays empty there, and without groups
/// the cohort is one group. This is no learner: held-out rows help to fill their own site's gaps, so
/// use it before a study that holds out whole groups.
pub fn impute_by_group(
    imputer: &impl Learner<Output = Frame>,
    cohort: &Cohort,
    cx: &Context,
) -> Result<Cohort> {
    let everyone = || vec![("all", (0..cohort.len()).collect())];
    let groups = cohort.groups().map_or_else(everyone, Categorical::partition);
    let impute = |(group, rows): &(&str, Vec<usize>)| {
        // The imputer's notes on dropped columns would be untrue here.
        let imputed = fit_step(imputer, &cohort.subset(rows), &cx.child(group).aside());
        imputed.map(|(_, imputed)| imputed).map_err(|e| e.within(format!("group {group:?}")))
    };
    let imputed: Vec<Result<Cohort>> = groups.par_iter().map(impute).collect();
    let imputed = imputed.into_iter().collect::<Result<Vec<_>>>()?;
    let mut covariates = cohort.covariates().clone();
    for (name, column) in cohort.covariates().columns().filter(|(_, column)| column.gaps() > 0) {
        let mut parts = vec![];
        for ((group, rows), part) in groups.iter().zip(&imputed) {
            match part.covariates().column(name) {
                Ok(filled) => parts.push((&rows[..], filled)),
                Err(_) => cx.note(format!("column {name:?} could not be imputed in {group:?}")),
            }
        }
        covariates = covariates.with(name, filled(name, &column, &parts)?)?;
    }
    cohort.with_covariates(covariates)
}

/// `column` with its gaps taken from the `parts`, each of which holds some of its rows.
fn filled(name: &str, column: &Column, parts: &[(&[usize], Column)]) -> Result<Column> {
    let changed = || Error::column(name, "was changed by a step that should only fill its gaps");
    match column {
        Column::Numeric(own) => {
            let mut values = own.to_vec();
            for (rows, part) in parts {
                for (&row, &value) in rows.iter().zip(part.to_numbers(name)?.iter()) {
                    if !own[row].is_nan() && own[row] != value {
                        return Err(changed());
                    }
                    values[row] = value;
                }
            }
            Ok(Column::Numeric(Arc::new(values)))
        }
        Column::Categorical(own) => {
            let mut codes = own.codes().to_vec();
            for (rows, part) in parts {
                let part = Aligned::new(&part.to_categorical(), own.levels());
                for (&row, code) in rows.iter().zip(part.codes) {
                    if own.code(row).is_some() && codes[row] != code {
                        return Err(changed());
                    }
                    codes[row] = code;
                }
            }
            Ok(Categorical::from_codes(codes, own.levels().to_vec()).into())
        }
    }
}
