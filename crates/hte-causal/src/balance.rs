//! How alike the arms are, before and after weighting.

use hte_core::{Cohort, Column, Estimate, Result};
use hte_metrics::{FEWEST_SHOWN, Spread, StandardisedDifference};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Target, Weighting};

/// The treated minus the controls in one covariate, in standard deviations of the unweighted data.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Balance {
    /// A numeric covariate, a level such as `sex = f`, or a gap such as `crp is missing`.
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
    let spread = if weighting.target == Target::Treated { Spread::Treated } else { Spread::Pooled };
    let compare = |(name, values): (String, Vec<f64>)| {
        let difference = StandardisedDifference::new(cohort, &values, spread)?;
        Ok(Balance { name, before: difference.before(), after: difference.after(&weights)? })
    };
    let of_column = |name: &String| -> Result<Vec<Balance>> {
        features(name, &cohort.covariates().column(name)?).map(compare).collect()
    };
    let rows: Result<Vec<_>> = cohort.covariates().names().par_iter().map(of_column).collect();
    Ok(rows?.concat())
}

/// A covariate as named numbers: itself or its levels, then its gaps. Of two levels one is enough.
pub(crate) fn features<'a>(
    name: &'a str,
    column: &'a Column,
) -> impl Iterator<Item = (String, Vec<f64>)> + 'a {
    let (numbers, labels) = match column {
        Column::Numeric(values) => (Some((name.to_owned(), values.to_vec())), None),
        Column::Categorical(labels) => (None, Some(labels)),
    };
    let levels = labels.into_iter().flat_map(move |labels| {
        let present = labels.counts().into_iter().enumerate().filter(|&(_, count)| count > 0);
        let shown = present.skip((labels.present().len() == 2).into());
        shown.filter(|&(_, count)| count >= FEWEST_SHOWN).map(move |(level, _)| {
            let is = |row| labels.code(row).map_or(f64::NAN, |code| (code == level).into());
            (format!("{name} = {}", labels.levels()[level]), (0..column.len()).map(is).collect())
        })
    });
    let gaps = (column.gaps() >= FEWEST_SHOWN).then(|| {
        let is_gap = (0..column.len()).map(|row| column.is_gap(row).into());
        (format!("{name} is missing"), is_gap.collect())
    });
    numbers.into_iter().chain(levels).chain(gaps)
}
