//! Families of models with one setting to choose.

use hte_core::{Cohort, Context, Error, Learner, Model, Prediction, Result, require};

use crate::in_parallel;

/// What [`Tuned`](crate::Tuned) chooses within: a path of penalties, or any `Vec` of learners.
pub trait Tunable: Send + Sync {
    /// One candidate, such as a penalty.
    type Setting: Clone + Send + Sync + 'static;
    /// What the models predict.
    type Output: Prediction;
    /// What fitting one candidate gives.
    type Model: Model<Output = Self::Output>;

    /// The candidates, simplest first. Ties go to the earlier one, and if all are excluded the
    /// first is used.
    fn grid(&self, cohort: &Cohort) -> Result<Vec<Self::Setting>>;

    /// Fits one model per candidate, sharing what work it can.
    fn fit_grid(
        &self,
        cohort: &Cohort,
        grid: &[Self::Setting],
        cx: &Context,
    ) -> Result<Vec<Self::Model>>;

    /// The candidates of a second stage, around the winner of the first.
    fn refine(&self, _grid: &[Self::Setting], _best: usize) -> Option<Vec<Self::Setting>> {
        None
    }

    /// Whether a candidate stays in the search, given its model in one inner fold.
    fn admits(&self, _model: &Self::Model) -> bool {
        true
    }

    /// Whether each candidate stays in the search, given the whole cohort, as under a cap on the
    /// final model's size.
    fn allows(&self, _cohort: &Cohort, grid: &[Self::Setting], _cx: &Context) -> Result<Vec<bool>> {
        Ok(vec![true; grid.len()])
    }

    /// The learner with this setting, untuned.
    fn at(self, setting: Self::Setting) -> At<Self>
    where
        Self: Sized,
    {
        At { tunable: self, setting }
    }
}

/// One candidate of a [`Tunable`], from [`Tunable::at`].
#[derive(Debug, Clone)]
pub struct At<T: Tunable> {
    tunable: T,
    setting: T::Setting,
}

impl<T: Tunable> Learner for At<T> {
    type Output = T::Output;
    type Model = T::Model;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<T::Model> {
        fit_one(&self.tunable, &self.setting, cohort, cx)
    }
}

pub(crate) fn fit_one<T: Tunable>(
    tunable: &T,
    setting: &T::Setting,
    cohort: &Cohort,
    cx: &Context,
) -> Result<T::Model> {
    let model = tunable.fit_grid(cohort, std::slice::from_ref(setting), cx)?.pop();
    model.ok_or_else(|| Error::Mismatch("`fit_grid` must give one model per candidate".into()))
}

/// The setting is a position in the list.
impl<L: Learner<Output: Prediction>> Tunable for Vec<L> {
    type Setting = usize;
    type Output = L::Output;
    type Model = L::Model;

    fn grid(&self, _: &Cohort) -> Result<Vec<usize>> {
        Ok((0..self.len()).collect())
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[usize], cx: &Context) -> Result<Vec<L::Model>> {
        // One seed for all, so that candidates differ by their settings rather than by chance.
        in_parallel("candidates", grid.len(), cx, |at, _| {
            require(grid[at] < self.len(), "the candidate", "in the list", grid[at])?;
            self[grid[at]].fit(cohort, &cx.nth(0))
        })
    }
}
