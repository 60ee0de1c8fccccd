//! Bayesian regression on a few terms, as a learner.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Estimate, Frame, Learner, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved, gather,
};
use hte_resample::Folds;
use hte_solve::sparse_sum::{CrossFit, Response, Sample, SparseSum, Terms};
use serde::{Deserialize, Serialize};

const CHAINS: usize = 3;

/// The posterior mean of a [`SparseSum`] of these terms, fitted by least squares. It needs no tuning.
///
/// Its prior leans towards zero, constant included, which suits a residual or a score of benefit.
#[derive(Debug, Clone)]
pub struct SparseRegression {
    terms: Terms,
}

impl SparseRegression {
    /// With these terms on offer, and every column as likely to matter.
    pub fn new(terms: Terms) -> Self {
        Self { terms }
    }
}

impl Learner for SparseRegression {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let problem =
            SumProblem { cohort, response: Response::Effect, terms: self.terms, favoured: &[] };
        Ok(Arc::new(SparseModel { binary: cohort.outcome().binary, ..problem.fit(CHAINS, cx)? }))
    }
}

/// The regression of a cohort's outcome on a sum over its covariates, which must be complete numbers.
pub(crate) struct SumProblem<'a> {
    pub cohort: &'a Cohort,
    pub response: Response<'a>,
    pub terms: Terms,
    /// The columns that get half of the prior.
    pub favoured: &'a [String],
}

impl SumProblem<'_> {
    pub(crate) fn fit(&self, chains: usize, cx: &Context) -> Result<SparseModel> {
        let sum = self.with_sample(|sample| SparseSum::fit(sample, self.terms, chains, cx))?;
        Ok(self.model(sum))
    }

    /// The model of all rows, and that without each fold. Every row must be in a fold.
    pub(crate) fn cross_fit(
        &self,
        folds: &Folds,
        cx: &Context,
    ) -> Result<(SparseModel, Vec<SparseModel>)> {
        let fit = |sample: &Sample| SparseSum::cross_fit(sample, self.terms, folds.fold_of(), cx);
        let CrossFit { all, without, .. } = self.with_sample(fit)?;
        Ok((self.model(all), without.into_iter().map(|sum| self.model(sum)).collect()))
    }

    fn names(&self) -> &[String] {
        if self.terms == Terms::Constant { &[] } else { self.cohort.covariates().names() }
    }

    fn model(&self, sum: SparseSum) -> SparseModel {
        SparseModel { columns: self.names().to_vec(), sum, binary: false }
    }

    fn with_sample<T>(&self, work: impl FnOnce(&Sample) -> Result<T>) -> Result<T> {
        let (cohort, names) = (self.cohort, self.names());
        let columns = names.iter().map(|name| cohort.covariates().complete(name));
        let columns = columns.collect::<Result<Vec<_>>>().map_err(|error| cohort.locate(error))?;
        let weight =
            |row| if cohort.observation_weight(row) > 0. { cohort.weight(row) } else { 0. };
        work(&Sample {
            columns: &slices(&columns),
            y: cohort.y(),
            response: self.response,
            weights: &Vec::from_iter((0..cohort.len()).map(weight)),
            units: &cohort.units().0,
            favoured: &Vec::from_iter(
                (0..names.len()).filter(|&at| self.favoured.contains(&names[at])),
            ),
        })
    }
}

/// A [`SparseSum`] over named columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SparseModel {
    pub columns: Names,
    pub sum: SparseSum,
    /// Whether it predicts risks, which are kept between 0 and 1.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    binary: bool,
}

impl SparseModel {
    /// Another sum over the same columns.
    pub(crate) fn with_sum(&self, sum: SparseSum) -> Self {
        Self { columns: self.columns.clone(), sum, binary: self.binary }
    }

    /// The same predictions from a smaller model, which has no intervals.
    pub(crate) fn without_draws(self) -> Self {
        Self { sum: self.sum.without_draws(), ..self }
    }

    /// Calls `work` with the columns that the sum reads.
    pub(crate) fn with_columns<T>(
        &self,
        covariates: &Frame,
        work: impl FnOnce(&[&[f64]]) -> T,
    ) -> Result<T> {
        let mut columns = vec![Arc::default(); self.columns.len()];
        for at in self.read() {
            columns[at] = covariates.complete(&self.columns[at])?;
        }
        Ok(work(&slices(&columns)))
    }

    /// The positions of those columns. A joint model's arm is not among them.
    fn read(&self) -> Vec<usize> {
        self.sum.used().into_iter().filter(|&at| at < self.columns.len()).collect()
    }
}

impl Model for SparseModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let mut means =
            self.with_columns(covariates, |x| self.sum.evaluate(x, covariates.len()))?;
        if self.binary {
            means.iter_mut().for_each(|risk| *risk = risk.clamp(0., 1.));
        }
        Ok(Mean(means))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let errors = self.with_columns(covariates, |x| self.sum.spread(x, covariates.len()))?;
        let Some(errors) = errors.filter(|_| !self.binary) else { return Ok(None) };
        let means = self.predict(covariates)?;
        Ok(Some(means.iter().zip(errors).map(|(&mean, se)| Estimate::normal(mean, se)).collect()))
    }

    fn columns(&self) -> Names {
        gather(&self.columns, &self.read())
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for SparseModel {
    const KIND: &'static str = "sparse_sum";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.sum.is_sound(model.columns.len()), "a term has no column")?;
        Ok(model)
    }
}

/// Each row's prediction by the model of its fold.
pub(crate) fn held_out<M: Model<Output: hte_core::Prediction>>(
    models: &[M],
    cohort: &Cohort,
    folds: &Folds,
) -> Result<Vec<f64>> {
    let predict = |(model, fold): (&M, &hte_resample::Fold)| {
        model.predict(&cohort.covariates().subset(&fold.held_out))
    };
    folds.join(&models.iter().zip(folds.list()).map(predict).collect::<Result<Vec<_>>>()?)
}

fn slices(columns: &[Arc<Vec<f64>>]) -> Vec<&[f64]> {
    columns.iter().map(|column| column.as_slice()).collect()
}
