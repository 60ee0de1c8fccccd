//! The random forest.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved,
};
use hte_solve::tree::{Bagging, Trees};
use serde::{Deserialize, Serialize};

use super::{check_private, finite, with_columns, with_rows};

/// A random forest for a risk or a continuous mean. Each tree gets a bootstrap sample of patients.
///
/// ```
/// use hte_core::{AnyModel, Cohort, Context, Frame};
/// use hte_models::Forest;
///
/// let age: Vec<f64> = (0..100).map(f64::from).collect();
/// let died: Vec<f64> = age.iter().map(|&age| f64::from(age >= 50.)).collect();
/// let cohort = Cohort::adverse(Frame::new([("age", age)])?, died)?;
/// let (_model, risk) = Forest::new().fit_out_of_bag(&cohort, &Context::default())?;
/// assert!(risk[20] < 0.01 && risk[80] > 0.99);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Forest(Bagging);

impl Forest {
    /// 500 trees with leaves of at least 5 patients.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of trees, at most 100,000.
    pub fn trees(self, trees: usize) -> Self {
        Self(Bagging { trees, ..self.0 })
    }

    /// Columns drawn for each split; by default the square root of their number, or at least 3.
    pub fn columns_per_split(self, columns: usize) -> Self {
        Self(Bagging { tried: Some(columns), ..self.0 })
    }

    /// The fewest distinct patients in a leaf. Under 5, the model is saved only with [`PatientRows::Keep`].
    pub fn smallest_leaf(self, patients: usize) -> Self {
        Self(Bagging { min_leaf: patients, ..self.0 })
    }

    /// The most splits from the root to a leaf; by default no limit.
    pub fn depth(self, depth: usize) -> Self {
        Self(Bagging { max_depth: Some(depth), ..self.0 })
    }

    /// Fits, and predicts each training row from the trees that saw no row of its patient.
    pub fn fit_out_of_bag(&self, cohort: &Cohort, cx: &Context) -> Result<(AnyModel<Mean>, Mean)> {
        let (model, means) = with_rows(cohort, |rows| {
            let grown = self.0.fit(rows, cohort.y(), cx)?;
            let means = grown.out_of_bag(rows)?;
            let model = ForestModel::new(cohort, grown.trees);
            let means = model.bounded(means)?;
            Ok((model, means))
        })?;
        Ok((Arc::new(model), means))
    }
}

impl Learner for Forest {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let grown = with_rows(cohort, |rows| self.0.fit(rows, cohort.y(), cx))?;
        Ok(Arc::new(ForestModel::new(cohort, grown.trees)))
    }
}

/// A fitted [`Forest`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ForestModel {
    columns: Names,
    binary: bool,
    trees: Trees,
}

impl ForestModel {
    fn new(cohort: &Cohort, trees: Trees) -> Self {
        Self {
            columns: cohort.covariates().names().to_vec(),
            binary: cohort.outcome().binary,
            trees,
        }
    }

    /// Rounding can carry a risk just past 0 or 1.
    fn bounded(&self, mut means: Vec<f64>) -> Result<Mean> {
        if self.binary {
            means.iter_mut().for_each(|risk| *risk = risk.clamp(0., 1.));
        }
        finite(means).map(Mean)
    }
}

impl Model for ForestModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        self.bounded(with_columns(covariates, &self.columns, |x| {
            self.trees.predict(x, covariates.len())
        })?)
    }

    fn columns(&self) -> Names {
        self.columns.clone()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        check_private(self.trees.min_leaf(), rows)?;
        Saved::new(Self::KIND, self)
    }
}

impl Load for ForestModel {
    const KIND: &'static str = "forest";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.trees.columns() == model.columns.len(), "trees and columns differ")?;
        Ok(model)
    }
}
