//! What a study returns.

use hte_core::{
    AnyModel, Benefit, Categorical, Cohort, Error, Estimate, Frame, Model, Names, Prediction,
    Result,
};
use hte_models::FinalModel;
use hte_resample::HeldOut;

use crate::development::Development;

/// What a study gives: its result, its predictions and its model.
#[derive(Clone)]
pub struct Findings<R> {
    /// Every figure and table. It holds no patient's row.
    pub result: R,
    /// Each patient's held-out prediction, or the score that was judged.
    pub predictions: Predictions,
    /// The model fitted on all rows, if the study fits one.
    pub model: Option<FinalModel>,
    pub(crate) background: Background,
}

/// What a model's file holds beside the model.
#[derive(Clone, Default)]
pub(crate) struct Background {
    /// The policy tree from all rows.
    pub policy: Option<AnyModel<Benefit>>,
    /// The rows of the cohort that are in external groups, and so reached no fit.
    pub external: Vec<usize>,
    /// For an update of an earlier model, the data that this was developed in: by digest and by name.
    pub earlier: (Development, Names),
}

impl<R> Findings<R> {
    pub(crate) fn new(result: R, predictions: Predictions, model: Option<FinalModel>) -> Self {
        Self { result, predictions, model, background: Background::default() }
    }

    pub(crate) fn map<T>(self, wrap: fn(Box<R>) -> T) -> Findings<T> {
        let Self { result, predictions, model, background } = self;
        Findings { result: wrap(result.into()), predictions, model, background }
    }
}

/// Predictions, tied to the rows of the source table.
#[derive(Debug, Clone)]
pub struct Predictions {
    /// Each prediction's row in the source table, from 0.
    pub rows: Vec<usize>,
    /// `benefit` or `risk`, then `low`, `high`, `group`, `fold` and the like where they apply.
    pub columns: Frame,
}

impl Predictions {
    /// One value, called `name`, for each row of `cohort`.
    pub(crate) fn new(cohort: &Cohort, name: &str, values: Vec<f64>) -> Result<Self> {
        Self::of(cohort, table(name, values, None)?)
    }

    pub(crate) fn of(cohort: &Cohort, mut columns: Frame) -> Result<Self> {
        if let Some(groups) = cohort.groups() {
            columns = columns.with("group", groups.clone())?;
        }
        Ok(Self { rows: cohort.rows().to_vec(), columns })
    }

    /// Held-out predictions, called `name`, with their intervals and folds.
    pub(crate) fn held_out<O: Prediction, M: Model>(
        cohort: &Cohort,
        name: &str,
        held_out: &HeldOut<O, M>,
    ) -> Result<Self> {
        let intervals = held_out_intervals(cohort, held_out)?;
        let columns = table(name, held_out.predictions.to_vec(), intervals)?;
        let Self { rows, columns } = Self::of(&cohort.subset(&held_out.rows), columns)?;
        let folds =
            Categorical::new(held_out.fold_of.iter().map(|&fold| &held_out.folds[fold].label));
        Ok(Self { rows, columns: columns.with("fold", folds)? })
    }
}

/// The column `name` of `values` and, with `intervals`, their ends as `low` and `high`. A row that has
/// no interval has gaps there.
pub(crate) fn table(
    name: &str,
    values: Vec<f64>,
    intervals: Option<Vec<Estimate>>,
) -> Result<Frame> {
    let table = Frame::empty(values.len()).with(name, values)?;
    let Some(intervals) = intervals else { return Ok(table) };
    let ends = intervals.iter().map(|own| own.interval().unwrap_or((f64::NAN, f64::NAN)));
    let (low, high): (Vec<f64>, Vec<f64>) = ends.unzip();
    table.with("low", low)?.with("high", high)
}

/// Each held-out row's interval from the model of its fold, if any of those gives intervals.
fn held_out_intervals<O, M: Model>(
    cohort: &Cohort,
    held_out: &HeldOut<O, M>,
) -> Result<Option<Vec<Estimate>>> {
    let (read, mut by_row) = (cohort.covariates(), vec![None; cohort.len()]);
    for (fold, model) in held_out.folds.iter().zip(&held_out.models) {
        let covariates =
            read.subset(&fold.held_out).with_levels_of(&read.subset(&fold.training))?;
        let Some(intervals) = model.intervals(&covariates)? else { continue };
        if intervals.len() != fold.held_out.len() {
            return Err(Error::Mismatch("the model must give one interval for each row".into()));
        }
        fold.held_out.iter().zip(intervals).for_each(|(&row, own)| by_row[row] = Some(own));
    }
    if by_row.iter().all(Option::is_none) {
        return Ok(None);
    }
    let take = |&row: &usize| {
        by_row[row].take().unwrap_or_else(|| Estimate::undefined("the model gives no intervals"))
    };
    Ok(Some(held_out.rows.iter().map(take).collect()))
}
