//! Wald intervals and tests, which every unpenalised regression gives in the same way.

use hte_core::{Cohort, Context, Error, Estimate, Result, gather, list};
use ndarray::Array2;

/// The `model`'s own covariance, or the `sandwich` where weights or repeated rows make that wrong.
pub(crate) fn covariance(
    cohort: &Cohort,
    model: &Array2<f64>,
    sandwich: impl FnOnce(Option<&[usize]>) -> Result<Array2<f64>>,
) -> Option<Array2<f64>> {
    let (units, count) = cohort.units();
    let clusters = (count < cohort.len()).then_some(&units[..]);
    let robust = clusters.is_some() || cohort.weights().is_some();
    if robust { sandwich(clusters).ok() } else { Some(model.clone()) }
}

/// Each of the `values` with its interval and test, but for the `aliased` positions.
pub(crate) fn estimates(
    values: &[f64],
    covariance: Option<Array2<f64>>,
    aliased: &[usize],
) -> Vec<Estimate> {
    let estimate = |(at, &value): (usize, &f64)| match &covariance {
        _ if aliased.contains(&at) => Estimate::undefined("other columns determine this one"),
        Some(covariance) => Estimate::normal(value, covariance[[at, at]].sqrt()).tested(),
        None => Estimate::point(value).without_interval("there are too few patients"),
    };
    values.iter().enumerate().map(estimate).collect()
}

pub(crate) fn note_aliased(names: &[String], aliased: &[usize], cx: &Context) {
    if !aliased.is_empty() {
        let aliased = list(gather(names, aliased));
        cx.note(format!("left out, because other columns determine them: {aliased}"));
    }
}

/// The last of the `coefficients` that has this `name`.
pub(crate) fn named(coefficients: &[(String, Estimate)], name: &str) -> Result<Estimate> {
    let names = || coefficients.iter().map(|(own, _)| own).collect::<Vec<_>>();
    let found = coefficients.iter().rfind(|(own, _)| own == name);
    found
        .map(|(_, estimate)| estimate.clone())
        .ok_or_else(|| Error::unknown("coefficient", name, &names()))
}
