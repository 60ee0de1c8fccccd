//! Bayesian regression on a few terms, as a learner.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, gather,
};
use hte_solve::sparse_sum::{Sample, SparseSum, Terms};
use serde::{Deserialize, Serialize};

/// The posterior mean of a [`SparseSum`] of these terms, fitted by least squares. It needs no tuning.
///
/// Its prior leans towards zero, constant included, which suits a residual or a score of benefit.
#[derive(Debug, Clone)]
pub struct SparseRegression {
    terms: Terms,
    favoured: Names,
}

impl SparseRegression {
    /// With these terms on offer, and every column as likely to matter.
    pub fn new(terms: Terms) -> Self {
        Self { terms, favoured: vec![] }
    }

    /// Gives half of the prior to these columns.
    pub(crate) fn favouring(self, favoured: Names) -> Self {
        Self { favoured, ..self }
    }

    pub(crate) fn fit_sum(&self, cohort: &Cohort, cx: &Context) -> Result<SparseModel> {
        let names = if self.terms == Terms::Constant { &[] } else { cohort.covariates().names() };
        let columns = names.iter().map(|name| cohort.covariates().complete(name));
        let columns = columns.collect::<Result<Vec<_>>>().map_err(|error| cohort.locate(error))?;
        let weights: Vec<f64> = (0..cohort.len()).map(|row| cohort.weight(row)).collect();
        let favoured: Vec<usize> =
            (0..names.len()).filter(|&at| self.favoured.contains(&names[at])).collect();
        let sample = Sample {
            columns: &slices(&columns),
            y: cohort.y(),
            weights: &weights,
            favoured: &favoured,
            units: &cohort.units().0,
        };
        let sum = SparseSum::fit(&sample, self.terms, cx)?;
        Ok(SparseModel { columns: names.to_vec(), sum, binary: cohort.outcome().binary })
    }
}

/// A fitted [`SparseRegression`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SparseModel {
    columns: Names,
    sum: SparseSum,
    /// Whether it predicts risks, which are kept between 0 and 1.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    binary: bool,
}

impl Learner for SparseRegression {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        Ok(Arc::new(self.fit_sum(cohort, cx)?))
    }
}

impl Model for SparseModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let mut columns = vec![Arc::default(); self.columns.len()];
        for at in self.sum.used() {
            columns[at] = covariates.complete(&self.columns[at])?;
        }
        let mut means = self.sum.evaluate(&slices(&columns), covariates.len());
        if self.binary {
            means.iter_mut().for_each(|risk| *risk = risk.clamp(0., 1.));
        }
        Ok(Mean(means))
    }

    fn columns(&self) -> Names {
        gather(&self.columns, &self.sum.used())
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for SparseModel {
    const KIND: &'static str = "sparse_sum";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(
            model.sum.used().iter().all(|&at| at < model.columns.len()),
            "a term has no column",
        )?;
        Ok(model)
    }
}

fn slices(columns: &[Arc<Vec<f64>>]) -> Vec<&[f64]> {
    columns.iter().map(|column| column.as_slice()).collect()
}
