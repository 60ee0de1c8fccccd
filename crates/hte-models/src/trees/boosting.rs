//! Gradient boosting.

use hte_core::{
    Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows, Result, Saved,
};
use hte_solve::Family;
use hte_solve::tree::{Boost, Boosted, EarlyStopping};
use serde::{Deserialize, Serialize};

use super::{check_private, finite, with_columns, with_rows};
use crate::linear::family_of;

/// Gradient-boosted trees, on the log odds of a binary outcome or the mean of a continuous one.
///
/// By default a quarter of the patients, each with all their rows, is held out to choose the number
/// of rounds. The model is then refitted on everyone.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Boosting(Boost);

impl Boosting {
    /// Up to 1,000 trees of 8 leaves at a rate of 0.05, each on 80% of the patients.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most trees, up to 100,000.
    pub fn rounds(self, rounds: usize) -> Self {
        Self(Boost { rounds, ..self.0 })
    }

    /// The share of each Newton step that is taken.
    pub fn rate(self, rate: f64) -> Self {
        Self(Boost { rate, ..self.0 })
    }

    /// The most leaves of a tree.
    pub fn leaves(self, leaves: usize) -> Self {
        Self(Boost { leaves, ..self.0 })
    }

    /// The fewest distinct patients in a leaf; by default 20. Under 5, the model is saved only with
    /// [`PatientRows::Keep`].
    pub fn smallest_leaf(self, patients: usize) -> Self {
        Self(Boost { min_leaf: patients, ..self.0 })
    }

    /// The ridge penalty on leaf values, added to a leaf's total curvature; by default 1.
    pub fn penalty(self, penalty: f64) -> Self {
        Self(Boost { penalty, ..self.0 })
    }

    /// The share of patients that each tree is grown on.
    pub fn subsample(self, share: f64) -> Self {
        Self(Boost { subsample: share, ..self.0 })
    }

    /// The most bins of a column, up to 255; by default 63, and more from 4,096 rows.
    pub fn bins(self, bins: usize) -> Self {
        Self(Boost { bins: Some(bins), ..self.0 })
    }

    /// Holds out this `share` of the patients, and stops after `patience` rounds without progress.
    pub fn early_stopping(self, share: f64, patience: usize) -> Self {
        Self(Boost { stopping: Some(EarlyStopping { share, patience }), ..self.0 })
    }

    /// Runs all the [`rounds`](Self::rounds).
    pub fn without_early_stopping(self) -> Self {
        Self(Boost { stopping: None, ..self.0 })
    }

    /// Boosts on top of `offset`: each row's log odds, or its mean if the outcome is continuous.
    ///
    /// The model holds the correction alone, so add the offset to its
    /// [`linear_predictor`](BoostingModel::linear_predictor).
    pub fn fit_from(&self, cohort: &Cohort, offset: &[f64], cx: &Context) -> Result<BoostingModel> {
        cohort.check_length("offsets", offset.len())?;
        self.boost(cohort, Some(offset), cx)
    }

    fn boost(
        &self,
        cohort: &Cohort,
        offset: Option<&[f64]>,
        cx: &Context,
    ) -> Result<BoostingModel> {
        let family = family_of(cohort);
        let trees = with_rows(cohort, |rows| self.0.fit(rows, family, cohort.y(), offset, cx))?;
        Ok(BoostingModel { columns: cohort.covariates().names().to_vec(), family, trees })
    }
}

impl Learner for Boosting {
    type Output = Mean;
    type Model = BoostingModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<BoostingModel> {
        self.boost(cohort, None, cx)
    }
}

/// A fitted [`Boosting`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BoostingModel {
    columns: Names,
    family: Family,
    trees: Boosted,
}

impl BoostingModel {
    /// Each row's log odds or continuous mean, without any offset.
    pub fn linear_predictor(&self, covariates: &Frame) -> Result<Vec<f64>> {
        finite(with_columns(covariates, &self.columns, |x| {
            self.trees.predict(x, covariates.len())
        })?)
    }

    /// The number of trees. It is 0 if early stopping found nothing to learn.
    pub fn rounds(&self) -> usize {
        self.trees.rounds()
    }
}

impl Model for BoostingModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(self.family.means(self.linear_predictor(covariates)?)))
    }

    fn columns(&self) -> Names {
        self.columns.clone()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        check_private(self.trees.min_leaf(), rows)?;
        Saved::new(Self::KIND, self)
    }
}

impl Load for BoostingModel {
    const KIND: &'static str = "boosting";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.trees.columns() == model.columns.len(), "trees and columns differ")?;
        Ok(model)
    }
}
