//! Applying each model to each dataset: absent predictors, gaps and predictions.

use std::collections::HashSet;

use hte_core::{
    AnyLearner, Categorical, Cohort, Column, Context, Error, Frame, Result, Term, distinct_names,
    find_name, gather, list,
};
use hte_resample::in_parallel;

use super::{Gaps, Status, ValidationStudy};
use crate::describe::datasets;
use crate::prepared::Score;
use crate::{FrozenModel, Quantity};

/// A model with its predictions.
pub(super) struct Applied<'a> {
    pub frozen: &'a FrozenModel,
    /// One for each row of the cohort, NaN where there is none.
    pub predictions: Vec<f64>,
    pub parts: Vec<(String, Part)>,
}

/// A model in one dataset.
pub(super) struct Part {
    pub status: Status,
    /// The rows of the cohort that have a prediction.
    pub rows: Vec<usize>,
    pub imputed: usize,
}

impl Applied<'_> {
    /// The rows that count in the validation, rising.
    pub(super) fn validated(&self) -> Vec<usize> {
        let counted = self.parts.iter().filter(|(_, part)| part.status == Status::Validated);
        let mut rows: Vec<usize> = counted.flat_map(|(_, part)| part.rows.clone()).collect();
        rows.sort_unstable();
        rows
    }

    /// Its predictions for these `rows`.
    pub(super) fn score(&self, rows: &[usize]) -> Score {
        Score::new(rows.to_vec(), gather(&self.predictions, rows), None)
    }
}

struct Dataset {
    name: String,
    rows: Vec<usize>,
    /// The covariates as recorded.
    recorded: Frame,
    /// The models' predictors that are not absent, imputed unless gaps are handled otherwise.
    usable: Frame,
}

impl ValidationStudy {
    /// `seen` are the datasets that each model recognised as its own.
    pub(super) fn apply(
        &self,
        imputer: &AnyLearner<Frame>,
        cohort: &Cohort,
        seen: &[HashSet<String>],
        cx: &Context,
    ) -> Result<Vec<Applied<'_>>> {
        let parts = datasets(cohort);
        let prepare = |at: usize, cx: &Context| {
            let (name, rows) = parts[at].clone();
            let patients = cohort.subset(&rows);
            let patients = patients.with_covariates(with_own_levels(patients.covariates())?)?;
            // The imputer's notes on columns that it drops would not concern the models.
            let usable = self.usable(imputer, &patients, &cx.aside());
            let usable = usable.map_err(|error| error.within(format!("dataset {name:?}")))?;
            Ok(Dataset { name, rows, recorded: patients.covariates().clone(), usable })
        };
        let datasets = in_parallel("datasets", parts.len(), cx, prepare)?;
        let models = self.models.iter().zip(seen);
        models.map(|(frozen, seen)| self.apply_one(frozen, seen, &datasets, cohort, cx)).collect()
    }

    fn usable(
        &self,
        imputer: &AnyLearner<Frame>,
        patients: &Cohort,
        cx: &Context,
    ) -> Result<Frame> {
        let recorded = patients.covariates();
        let available = recorded.select(&recorded.available(1. - self.max_missing)?)?;
        let predictors = self.models.iter().flat_map(|frozen| frozen.model.columns());
        let wanted = distinct_names(
            predictors.filter_map(|name| Some(available.resolve(&name).ok()?.to_owned())),
        );
        let usable = available.select(&wanted)?;
        if self.gaps != Gaps::Impute || usable.columns().all(|(_, column)| column.gaps() == 0) {
            return Ok(usable);
        }
        // An imputer that looked at the outcome would flatter every model.
        let blind = patients.with_outcome(patients.outcome().clone(), vec![0.; patients.len()])?;
        imputer
            .fit(&blind.with_covariates(available.clone())?, cx)?
            .predict_only(&available, &wanted)
    }

    fn apply_one<'a>(
        &self,
        frozen: &'a FrozenModel,
        seen: &HashSet<String>,
        datasets: &[Dataset],
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Applied<'a>> {
        let developed = development_sets(frozen, datasets, cohort, cx);
        let codings = codings(frozen, datasets);
        let mut applied =
            Applied { frozen, predictions: vec![f64::NAN; cohort.len()], parts: vec![] };
        for (at, dataset) in datasets.iter().enumerate() {
            cx.check()?;
            let predicted = codings.iter().try_for_each(|coding| coding.check(dataset));
            let (mut status, rows, imputed) =
                match predicted.and_then(|()| self.predict(frozen, dataset, cohort)) {
                    Ok(Predicted { rows, values, imputed }) => {
                        rows.iter()
                            .zip(values)
                            .for_each(|(&row, value)| applied.predictions[row] = value);
                        (Status::Validated, rows, imputed)
                    }
                    Err(why) => (Status::Skipped(why.to_string()), vec![], 0),
                };
            if developed.contains(&at) || seen.contains(&dataset.name) {
                status = Status::Development;
            }
            applied.parts.push((dataset.name.clone(), Part { status, rows, imputed }));
        }
        Ok(applied)
    }

    /// An error is the reason why the model cannot be applied here.
    fn predict(
        &self,
        frozen: &FrozenModel,
        dataset: &Dataset,
        cohort: &Cohort,
    ) -> Result<Predicted> {
        let (columns, as_recorded) = (frozen.model.columns(), self.gaps == Gaps::LeaveToModel);
        let recorded = dataset.recorded.select(&columns)?;
        let absent = |(name, column): (&str, Column)| match column.gaps() {
            _ if as_recorded || dataset.usable.has(name) => None,
            gaps if gaps == column.len() => Some(format!("{name} is not recorded")),
            gaps => {
                Some(format!("{name} is {:.0}% missing", 100. * gaps as f64 / column.len() as f64))
            }
        };
        let absent: Vec<String> = recorded.columns().filter_map(absent).collect();
        if !absent.is_empty() {
            return Err(Error::TooFew(list(absent)));
        }
        let mut complete = vec![true; recorded.len()];
        for (_, column) in recorded.columns() {
            complete.iter_mut().enumerate().for_each(|(row, whole)| *whole &= !column.is_gap(row));
        }
        let kept: Vec<usize> = (0..recorded.len())
            .filter(|&row| complete[row] || self.gaps != Gaps::CompleteCases)
            .collect();
        if kept.is_empty() {
            return Err(Error::TooFew("no row has every predictor".into()));
        }
        let (rows, frame) =
            (gather(&dataset.rows, &kept), if as_recorded { &recorded } else { &dataset.usable });
        let values =
            frozen.model.predict(&frame.subset(&kept)).and_then(|values| proper(frozen, values));
        let values = values.map_err(|error| cohort.subset(&rows).locate(error))?;
        Ok(Predicted { rows, values, imputed: kept.iter().filter(|&&row| !complete[row]).count() })
    }
}

struct Predicted {
    rows: Vec<usize>,
    values: Vec<f64>,
    imputed: usize,
}

fn proper(frozen: &FrozenModel, values: Vec<f64>) -> Result<Vec<f64>> {
    let (range, problem) = match frozen.predicts() {
        Quantity::Risk => (0.0..=1., "the prediction is not a probability"),
        Quantity::Benefit => (f64::MIN..=f64::MAX, "the prediction is not finite"),
    };
    match values.iter().position(|value| !range.contains(value)) {
        Some(row) => Err(Error::cell(frozen.predicts().name(), row, problem)),
        None => Ok(values),
    }
}

/// The frame without the levels that only other datasets have, so that a model's `yes` finds this
/// dataset's `Yes`.
fn with_own_levels(frame: &Frame) -> Result<Frame> {
    let own = |column: Column| match column {
        Column::Categorical(labels) => {
            Categorical::new((0..frame.len()).map(|row| labels.label(row).unwrap_or(""))).into()
        }
        numbers => numbers,
    };
    Frame::of_length(frame.len(), frame.columns().map(|(name, column)| (name, own(column))))
}

/// The positions of the datasets that the model was developed in.
fn development_sets(
    frozen: &FrozenModel,
    datasets: &[Dataset],
    cohort: &Cohort,
    cx: &Context,
) -> Vec<usize> {
    // Groups that are too small to be named in a result are still found by their names.
    let mut places = vec![];
    for (at, dataset) in datasets.iter().enumerate() {
        let own = cohort.strata().map(|groups| groups.subset(&dataset.rows));
        let names = own.as_ref().map_or(vec![dataset.name.as_str()], Categorical::present);
        places.extend(names.into_iter().map(|name| (name.to_owned(), at)));
    }
    let names: Vec<&str> = places.iter().map(|(name, _)| name.as_str()).collect();
    let find = |name: &String| {
        find_name(&names, name).or_else(|| {
            let shown: Vec<&str> = datasets.iter().map(|dataset| dataset.name.as_str()).collect();
            let unknown = Error::unknown("dataset", name, &shown);
            cx.note(format!(
                "nothing was left out as {:?}'s development set: {unknown}",
                frozen.name
            ));
            None
        })
    };
    frozen.developed_in.iter().filter_map(find).map(|at| places[at].1).collect()
}

/// A level that a model asks for. A term is 0 wherever the level is not found, so a misspelt one,
/// or a dataset that codes the column otherwise, would give wrong predictions without any error.
struct Coding {
    column: String,
    level: String,
    /// The column's levels, in lower case, in the datasets that have this one.
    known: HashSet<String>,
}

fn codings(frozen: &FrozenModel, datasets: &[Dataset]) -> Vec<Coding> {
    let coding = |(column, level): (&str, &str)| {
        let labels = datasets.iter().filter_map(|dataset| dataset.recorded.labels(column).ok());
        let with_level = labels.filter(|labels| find_name(labels.levels(), level).is_some());
        let known = with_level.flat_map(|labels| labels.levels().to_vec());
        Coding {
            column: column.into(),
            level: level.into(),
            known: known.map(|l| l.to_lowercase()).collect(),
        }
    };
    frozen.written_terms.iter().flat_map(Term::levels).map(coding).collect()
}

impl Coding {
    /// A dataset may lack the level, provided that its own are those of the datasets that have it.
    fn check(&self, dataset: &Dataset) -> Result<()> {
        let labels = dataset.recorded.labels(&self.column)?;
        let familiar = labels.levels().iter().all(|own| self.known.contains(&own.to_lowercase()));
        if familiar {
            return Ok(());
        }
        let unknown = Error::unknown("level", &self.level, labels.levels());
        Err(unknown.within(format!("column {:?}", self.column)))
    }
}
