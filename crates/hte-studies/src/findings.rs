//! What a study returns.

use hte_core::{AnyModel, Benefit, Categorical, Cohort, Frame, Names, Prediction, Result};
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
    /// `benefit` or `risk`, then `group`, `fold` and the like where they apply.
    pub columns: Frame,
}

impl Predictions {
    /// One value, called `name`, for each row of `cohort`.
    pub(crate) fn new(cohort: &Cohort, name: &str, values: Vec<f64>) -> Result<Self> {
        let mut columns = Frame::empty(cohort.len()).with(name, values)?;
        if let Some(groups) = cohort.groups() {
            columns = columns.with("group", groups.clone())?;
        }
        Ok(Self { rows: cohort.rows().to_vec(), columns })
    }

    /// Held-out predictions, called `name`, with their folds.
    pub(crate) fn held_out<O: Prediction, M>(
        cohort: &Cohort,
        name: &str,
        held_out: &HeldOut<O, M>,
    ) -> Result<Self> {
        let Self { rows, columns } =
            Self::new(&cohort.subset(&held_out.rows), name, held_out.predictions.to_vec())?;
        let folds =
            Categorical::new(held_out.fold_of.iter().map(|&fold| &held_out.folds[fold].label));
        Ok(Self { rows, columns: columns.with("fold", folds)? })
    }
}
