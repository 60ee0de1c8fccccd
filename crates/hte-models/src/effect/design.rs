//! The matrix that effect models are fitted on.

use hte_core::{Cohort, Error, Result};
use ndarray::{Array2, ShapeBuilder};

use super::Coding;

/// The main effects, then the treatment, then its products.
pub(super) fn interaction_design(
    cohort: &Cohort,
    main_effects: bool,
    coding: Option<Coding>,
) -> Result<Array2<f64>> {
    let covariates = cohort.covariates();
    let columns = covariates.names().iter().map(|name| covariates.complete(name));
    let columns = columns.collect::<Result<Vec<_>>>().map_err(|error| cohort.locate(error))?;
    let mut values =
        Vec::with_capacity(cohort.len() * (1 + columns.len() * (1 + usize::from(main_effects))));
    if main_effects {
        columns.iter().for_each(|column| values.extend_from_slice(column));
    }
    if let Some(coding) = coding {
        let coded: Vec<f64> = cohort.treated()?.iter().map(|&treated| coding.of(treated)).collect();
        values.extend_from_slice(&coded);
        columns
            .iter()
            .for_each(|column| values.extend(column.iter().zip(&coded).map(|(z, t)| z * t)));
    }
    Array2::from_shape_vec((cohort.len(), values.len() / cohort.len().max(1)).f(), values)
        .map_err(|error| Error::Mismatch(error.to_string()))
}
