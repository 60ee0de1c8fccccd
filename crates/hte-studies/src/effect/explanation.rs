//! What benefit depends on: in the final model, and in the patients' scores.

use hte_core::{
    AnyModel, Benefit, Cohort, Column, Context, Error, Frame, Model, Names, Result, fit_step,
};
use hte_data::Prepare;
use hte_metrics::{Projection, effective_size};
use hte_models::{Dependence, Importance, Permutation, partial_dependence};
use hte_solve::{Moments, Quantiles, is_continuous, systematic_sample};
use serde::Serialize;

use crate::Prepared;

/// The model is asked about so many patients, whatever the size of the cohort.
const PATIENTS: usize = 500;
/// The most covariates that are shuffled, and that get a curve.
const MOST_SHUFFLED: usize = 100;
const MOST_CURVES: usize = 4;
/// Each shuffle has the model read all its columns again, so of a wide model fewer are shuffled.
const MOST_COLUMNS_READ: usize = 20_000;
const FEWEST_SHUFFLED: usize = 20;
/// A covariate gets a curve if the model leans on it at least this much, beside the leading one.
const LEADING: f64 = 0.02;
/// The projection has at most so many terms, and so many patients or clusters for each.
const MOST_TERMS: usize = 100;
const UNITS_PER_TERM: f64 = 10.;
/// In a long cohort it has as many as fill a table of this size, but at least the leading ones.
const MOST_CELLS: usize = 5_000_000;

/// What benefit depends on, in the study's target.
///
/// The importance and the curves describe the final model, whether or not it is right. The projection
/// is estimated from the patients' outcomes.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// For each covariate that the model leans on, the mean squared change in predicted benefit when
    /// it is shuffled, the largest first. If the model reads over 100, those are tried that its
    /// predictions follow most closely.
    pub importance: Vec<Importance>,
    /// The partial dependence of predicted benefit on up to four leading covariates.
    pub dependence: Vec<Dependence>,
    /// The best linear projection of benefit on all covariates or, if the patients are too few for
    /// that, on the most important ones. It is absent if no term can be estimated.
    pub projection: Option<Projection>,
}

impl Explanation {
    /// `covariates` are those of every row, as `model` reads them. A model that cannot predict the
    /// changed patients gets a note and an empty explanation, and does not sink the study.
    pub(super) fn of(
        model: &AnyModel<Benefit>,
        prepared: &Prepared,
        covariates: &Frame,
        cx: &Context,
    ) -> Result<Self> {
        match Self::compute(model, prepared, covariates, cx) {
            Err(why) if !matches!(why.root(), Error::Cancelled) => {
                cx.note(format!("what benefit depends on could not be described: {why}"));
                Ok(Self::default())
            }
            other => other,
        }
    }

    fn compute(
        model: &AnyModel<Benefit>,
        prepared: &Prepared,
        covariates: &Frame,
        cx: &Context,
    ) -> Result<Self> {
        let cx = &cx.child("explanation").aside().silent();
        let read = covariates.select(&model.columns())?;
        let patients = representatives(&prepared.population.with_covariates(read)?, cx);

        let shuffled = most_followed(patients.covariates(), &model.predict(patients.covariates())?);
        let mut importance =
            Permutation::new().repeats(2).reliance(model, &patients, &shuffled, cx)?;
        let size = |own: &Importance| own.increase.value().unwrap_or(0.);
        importance.retain(|own| size(own) > 0.);

        let leading = importance.iter().filter(|own| size(own) >= LEADING * size(&importance[0]));
        let curve = |own: &Importance| partial_dependence(model, &patients, &own.column, cx);
        let mut dependence = leading.take(MOST_CURVES).map(curve).collect::<Result<Vec<_>>>()?;
        dependence.retain(|curve| curve.points.len() > 1);

        let projection = match projection(prepared, &importance, cx) {
            Err(Error::TooFew(_)) => None,
            other => other?,
        };
        Ok(Self { importance, dependence, projection })
    }
}

/// At most [`PATIENTS`] rows that stand for `population` without weights.
fn representatives(population: &Cohort, cx: &Context) -> Cohort {
    let Some(weights) = population.weights() else {
        return population.subset(&cx.sample(population.len(), PATIENTS));
    };
    population.unweighted().subset(&systematic_sample(weights, PATIENTS))
}

/// The names of `covariates`, or of those among too many that explain most of the `predictions`.
fn most_followed(covariates: &Frame, predictions: &[f64]) -> Names {
    if covariates.names().len() <= MOST_SHUFFLED {
        return covariates.names().to_vec();
    }
    let most = (MOST_COLUMNS_READ / covariates.names().len()).clamp(FEWEST_SHUFFLED, MOST_SHUFFLED);
    let explained = |(name, column): (&str, Column)| (explained(&column, predictions), name.into());
    let mut columns: Vec<(f64, String)> = covariates.columns().map(explained).collect();
    columns.sort_by(|a, b| b.0.total_cmp(&a.0));
    columns.into_iter().take(most).map(|(_, name)| name).collect()
}

/// The sum of squares of `predictions` between the levels or quartiles of `column`, beyond chance.
fn explained(column: &Column, predictions: &[f64]) -> f64 {
    let mut parts = column.clone();
    if let Column::Numeric(values) = column
        && let Some(sorted) = Quantiles::of(values).filter(|_| is_continuous(values))
    {
        let cuts = [0.25, 0.5, 0.75].map(|p| sorted.at(p));
        let quartile = |value: &f64| cuts.partition_point(|cut| cut < value) as f64;
        parts = Vec::from_iter(values.iter().map(quartile)).into();
    }
    let Some(Moments { mean, sd }) = Moments::of(predictions, None) else { return 0. };
    let between = |(_, rows): (&str, Vec<usize>)| {
        let deviation: f64 = rows.iter().map(|&row| predictions[row] - mean).sum();
        deviation * deviation / rows.len() as f64 - sd * sd
    };
    parts.to_categorical().partition().into_iter().map(between).sum()
}

fn projection(
    prepared: &Prepared,
    importance: &[Importance],
    cx: &Context,
) -> Result<Option<Projection>> {
    let (population, most) = (&prepared.population, most_terms(&prepared.population));
    let names = population.covariates().names();
    let candidates: usize = population.covariates().columns().map(|(_, own)| width(&own)).sum();

    let (mut chosen, picked_from) = (names.to_vec(), (candidates > most).then_some(candidates));
    if picked_from.is_some() {
        let mut room = most;
        chosen.clear();
        for Importance { column, .. } in importance {
            if let Some(left) = room.checked_sub(width(&population.covariates().column(column)?)) {
                room = left;
                chosen.push(column.clone());
            }
        }
    }

    // The labels that are common enough to be named are found among all patients, whatever their weight.
    let cohort = prepared.cohort.with_covariates(population.covariates().select(&chosen)?)?;
    let terms = fit_step(&Prepare, &cohort, cx)?.1.covariates().clone();
    let mut estimable = vec![];
    for name in terms.names() {
        if is_estimable(&terms.numbers(name)?, population)? {
            estimable.push(name);
        }
    }
    if estimable.is_empty() {
        return Ok(None);
    }
    prepared.arms()?.projection(&terms.select(&estimable)?, picked_from).map(Some)
}

/// How many terms the effective number of units can carry, at a bounded cost.
fn most_terms(population: &Cohort) -> usize {
    let (units, count) = population.units();
    let mut weights = vec![0.; count];
    units.iter().enumerate().for_each(|(row, &unit)| weights[unit] += population.weight(row));
    let carried = (effective_size(weights) / UNITS_PER_TERM) as usize;
    carried.min((MOST_CELLS / population.len()).clamp(MOST_CURVES, MOST_TERMS)).max(1)
}

/// The most terms that a covariate becomes.
fn width(column: &Column) -> usize {
    let levels = match column {
        Column::Numeric(_) => 1,
        Column::Categorical(labels) => labels.present().len().saturating_sub(1),
    };
    levels + usize::from(column.gaps() > 0)
}

/// Whether five patients of each arm with an outcome lie on each side of the term's mean. The slope of
/// a rarer term would show the outcomes of a few, or rest on the outcome model alone.
fn is_estimable(values: &[f64], cohort: &Cohort) -> Result<bool> {
    let (treated, mean) = (cohort.treated()?, cohort.mean(values));
    let mut cells = [[vec![], vec![]], [vec![], vec![]]];
    for row in (0..cohort.len()).filter(|&row| cohort.observation_weight(row) > 0.) {
        cells[usize::from(treated[row])][usize::from(values[row] > mean)].push(row);
    }
    Ok(cells.as_flattened().iter().all(|rows| cohort.may_show(rows)))
}
