//! Partial dependence.

use hte_core::{Categorical, Cohort, Column, Context, Estimate, Model, Prediction, Result};
use hte_data::common_levels;
use hte_solve::{Quantiles, is_continuous};
use serde::Serialize;

/// The most patients who are averaged over.
const ROWS: usize = 1000;

/// A model's mean prediction as one column is set to the same value in every patient.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Dependence {
    /// The column.
    pub column: String,
    /// The values tried, in rising order.
    pub points: Vec<DependencePoint>,
}

/// One value of a column, and the mean prediction there.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DependencePoint {
    /// The level, or the value as text.
    pub label: String,
    /// The value, if the column is numeric.
    pub value: Option<f64>,
    /// The weighted mean prediction.
    pub mean: f64,
    /// If the model gives [intervals](Model::intervals), the means of their lower and upper ends. That
    /// is conservative, since the patients' errors partly cancel in their mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub band: Option<(f64, f64)>,
}

/// The partial dependence of `model` on `column`, over at most 1,000 patients drawn from `cohort`.
///
/// A continuous column is set to its 5th, 15th … 95th percentiles, to three significant digits of
/// their span; any other to each value that at least five patients have. It describes the model,
/// not what changing the column would do to a patient.
pub fn partial_dependence<M: Model<Output: Prediction>>(
    model: &M,
    cohort: &Cohort,
    column: &str,
    cx: &Context,
) -> Result<Dependence> {
    let name = cohort.covariates().resolve(column)?;
    let patients = cohort.subset(&cx.child("dependence").sample(cohort.len(), ROWS));
    let used = patients.covariates().select(&model.columns())?;
    let point = |(label, value): (String, Option<f64>)| {
        let set: Column = match value {
            Some(value) => vec![value; used.len()].into(),
            None => Categorical::from_codes(vec![0; used.len()], vec![label.clone()]).into(),
        };
        let changed = used.clone().with(used.resolve(name).unwrap_or(name), set)?;
        let predictions = model.predict(&changed)?;
        patients.check_length("predictions", predictions.len())?;
        let band = model.intervals(&changed)?.and_then(|own| mean_interval(&own, &patients));
        Ok(DependencePoint { label, value, mean: patients.mean(&predictions), band })
    };
    let points = grid(&cohort.covariates().column(name)?, cohort).into_iter().map(point);
    Ok(Dependence { column: name.into(), points: points.collect::<Result<_>>()? })
}

/// The means of the intervals' ends, unless one of the `patients` has none.
fn mean_interval(estimates: &[Estimate], patients: &Cohort) -> Option<(f64, f64)> {
    let ends = estimates.iter().map(|estimate| estimate.interval().ok());
    let (low, high): (Vec<f64>, Vec<f64>) = ends.collect::<Option<_>>()?;
    (low.len() == patients.len()).then(|| (patients.mean(&low), patients.mean(&high)))
}

fn grid(column: &Column, cohort: &Cohort) -> Vec<(String, Option<f64>)> {
    if let Column::Numeric(values) = column
        && is_continuous(values)
        && let Some(quantiles) = Quantiles::of(values)
    {
        let span = quantiles.at(0.95) - quantiles.at(0.05);
        let decimals = (2. - span.log10().floor()).clamp(0., 17.) as usize;
        let rounded =
            |tenth: i32| format!("{:.decimals$}", quantiles.at(0.05 + 0.1 * f64::from(tenth)));
        let mut values: Vec<f64> =
            (0..10).filter_map(|tenth| rounded(tenth).parse().ok()).collect();
        values.dedup();
        return values.into_iter().map(|value| (value.to_string(), Some(value))).collect();
    }
    let (labels, numeric) = (column.to_categorical(), matches!(column, Column::Numeric(_)));
    let common =
        labels.levels().iter().zip(common_levels(&labels, cohort)).filter(|&(_, common)| common);
    common.map(|(level, _)| (level.clone(), level.parse().ok().filter(|_| numeric))).collect()
}
