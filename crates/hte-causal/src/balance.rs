//! How alike the arms are, before and after weighting.

use hte_core::{Cohort, Column, Estimate, Result};
use hte_metrics::{Spread, StandardisedDifference};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Target, Weighting};

/// The treated minus the controls in one covariate, in standard deviations of the unweighted data.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// A numeric covariate, a level such as `sex = f`, a gap such as `crp is missing`, or a product
    /// of two of those.
    pub name: String,
    /// Without adjustment.
    pub before: Estimate,
    /// Under the weights. Within ±0.1 is usually taken as balanced.
    pub after: Estimate,
}

/// The standardised difference of every covariate, before and after `weighting`.
///
/// The standard deviation is the treated's for the effect in the treated, and pooled otherwise.
/// Levels and gaps of under five patients are left out.
pub fn balance(cohort: &Cohort, weighting: Weighting) -> Result<Vec<Balance>> {
    let weights = weighting.weights(cohort)?;
    let spread = spread_of(weighting);
    let compare = |(name, values): (String, Vec<f64>)| {
        let difference = StandardisedDifference::new(cohort, &values, spread)?;
        Ok(Balance { name, before: difference.before(), after: difference.after(&weights)? })
    };
    let of_column = |name: &String| -> Result<Vec<Balance>> {
        features(cohort, name, &cohort.covariates().column(name)?).map(compare).collect()
    };
    let rows: Result<Vec<_>> = cohort.covariates().names().par_iter().map(of_column).collect();
    Ok(rows?.concat())
}

pub(crate) fn spread_of(weighting: Weighting) -> Spread {
    if weighting.target == Target::Treated { Spread::Treated } else { Spread::Pooled }
}

/// A covariate as named numbers: itself or its levels, then its gaps. Of two levels one is enough.
/// Levels and gaps of under five patients are left out.
pub(crate) fn features<'a>(
    cohort: &'a Cohort,
    name: &'a str,
    column: &'a Column,
) -> impl Iterator<Item = (String, Vec<f64>)> + 'a {
    let (numbers, labels) = match column {
        Column::Numeric(values) => (Some((name.to_owned(), values.to_vec())), None),
        Column::Categorical(labels) => (None, Some(labels)),
    };
    let levels = labels.into_iter().flat_map(move |labels| {
        let levels = labels.partition();
        let redundant = usize::from(levels.len() == 2);
        let shown = levels.into_iter().skip(redundant).filter(|(_, rows)| cohort.may_show(rows));
        shown.map(move |(level, rows)| {
            let own = labels.code(rows[0]);
            let is = |row| labels.code(row).map_or(f64::NAN, |code| (Some(code) == own).into());
            (format!("{name} = {level}"), (0..column.len()).map(is).collect())
        })
    });
    let gaps: Vec<usize> = (0..column.len()).filter(|&row| column.is_gap(row)).collect();
    let gaps = cohort.may_show(&gaps).then(|| {
        let is_gap = (0..column.len()).map(|row| column.is_gap(row).into());
        (format!("{name} is missing"), is_gap.collect())
    });
    numbers.into_iter().chain(levels).chain(gaps)
}
