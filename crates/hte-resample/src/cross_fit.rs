//! Predicting every row from a model that has not seen it.

use hte_core::{
    Cohort, Context, Error, Frame, Learner, Model, MultiArmCohort, Prediction, Result, Scored,
    Scores, gather,
};

use crate::{Fold, Split, Validation, in_parallel};

/// Held-out predictions, with the folds and models behind them. Every metric accepts it.
#[derive(Debug, Clone)]
pub struct HeldOut<O, M> {
    /// One prediction for each of [`rows`](Self::rows).
    pub predictions: O,
    /// The rows that were held out, in rising order: all of them, except under a holdout.
    pub rows: Vec<usize>,
    /// For each of those rows, its position in [`folds`](Self::folds).
    pub fold_of: Vec<usize>,
    /// The split as it [came out](Split::resolve).
    pub split: Split,
    /// The folds.
    pub folds: Vec<Fold>,
    /// Each fold's model.
    pub models: Vec<M>,
}

impl<O: Prediction, M> Scores<O> for HeldOut<O, M> {
    fn against(&self, cohort: &Cohort) -> Result<Scored> {
        let split = self.folds.first().map_or(0, |fold| fold.training.len() + fold.held_out.len());
        cohort.check_length("cross-fitted rows", split)?;
        Scored::new(
            &cohort.subset(&self.rows),
            self.predictions.to_vec(),
            Some(self.fold_of.clone()),
        )
    }
}

/// Fits `learner` on the training rows of each fold, in parallel, and predicts the held-out rows.
///
/// A level that a fold's training rows lack is a gap in its held-out rows.
pub fn cross_fit<L: Learner<Output: Prediction>>(
    learner: &L,
    cohort: &Cohort,
    validation: impl Into<Validation>,
    cx: &Context,
) -> Result<HeldOut<L::Output, L::Model>> {
    let folds = Folds::new(cohort, validation.into(), cx)?;
    let fitted = folds.map("cross-validation", cx, |training, held_out, cx| {
        let model = learner.fit(training, cx)?;
        Ok((model.predict(held_out)?, model))
    })?;
    let (predictions, models): (Vec<_>, Vec<_>) = fitted.into_iter().unzip();
    let predictions = folds.join(&predictions)?.into();
    let Folds { validation, list, rows, fold_of, .. } = folds;
    Ok(HeldOut {
        predictions,
        rows,
        fold_of,
        split: validation.split.resolve(cohort),
        folds: list,
        models,
    })
}

/// A cohort with its folds, for work that needs more of each fold than [`cross_fit`] gives.
pub struct Folds<'a> {
    cohort: &'a Cohort,
    validation: Validation,
    list: Vec<Fold>,
    rows: Vec<usize>,
    fold_of: Vec<usize>,
}

impl<'a> Folds<'a> {
    /// Splits `cohort`.
    pub fn new(
        cohort: &'a Cohort,
        validation: impl Into<Validation>,
        cx: &Context,
    ) -> Result<Self> {
        Self::by_level(cohort, &[], validation.into(), cx)
    }

    /// Splits the patients of all arms at once, stratified by arm.
    pub fn of_arms(
        cohort: &'a MultiArmCohort,
        validation: impl Into<Validation>,
        cx: &Context,
    ) -> Result<Self> {
        Self::by_level(cohort.everyone(), &cohort.assigned(), validation.into(), cx)
    }

    fn by_level(
        cohort: &'a Cohort,
        levels: &[usize],
        validation: Validation,
        cx: &Context,
    ) -> Result<Self> {
        let list = validation.split.folds_by(cohort, levels, cx)?;
        let mut assigned = vec![None; cohort.len()];
        for (index, fold) in list.iter().enumerate() {
            fold.held_out.iter().for_each(|&row| assigned[row] = Some(index));
        }
        let (rows, fold_of) =
            (0..cohort.len()).filter_map(|row| Some((row, assigned[row]?))).unzip();
        Ok(Self { cohort, validation, list, rows, fold_of })
    }

    /// The folds.
    pub fn list(&self) -> &[Fold] {
        &self.list
    }

    /// The rows that some fold holds out, in rising order.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The fold of each of those rows.
    pub fn fold_of(&self) -> &[usize] {
        &self.fold_of
    }

    /// Runs `work(training, held_out_covariates, cx)` on each fold, in parallel. Errors name the fold.
    pub fn map<T: Send>(
        &self,
        task: &str,
        cx: &Context,
        work: impl Fn(&Cohort, &Frame, &Context) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        in_parallel(task, self.list.len(), cx, |index, cx| {
            let fold = &self.list[index];
            let (training, held_out) = self.validation.sides(self.cohort, fold)?;
            work(&training, &held_out, cx).map_err(|error| self.place(index, error))
        })
    }

    /// Puts each fold's predictions in the order of [`rows`](Self::rows).
    pub fn join(&self, parts: &[impl std::ops::Deref<Target = [f64]>]) -> Result<Vec<f64>> {
        let mut joined = vec![f64::NAN; self.cohort.len()];
        for (index, (fold, part)) in self.list.iter().zip(parts).enumerate() {
            if part.len() != fold.held_out.len() || part.iter().any(|value| !value.is_finite()) {
                return Err(self.place(
                    index,
                    Error::Mismatch("the model must give one finite prediction per row".into()),
                ));
            }
            fold.held_out.iter().zip(part.iter()).for_each(|(&row, &value)| joined[row] = value);
        }
        Ok(if self.rows.len() == joined.len() { joined } else { gather(&joined, &self.rows) })
    }

    /// Says in which fold an error arose. A cell not yet located is one of the held-out rows.
    pub(crate) fn place(&self, index: usize, error: Error) -> Error {
        let fold = &self.list[index];
        self.cohort.subset(&fold.held_out).locate(error).within(format!("fold {}", fold.label))
    }
}
