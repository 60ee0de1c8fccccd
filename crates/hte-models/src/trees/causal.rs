//! The causal forest.

use hte_causal::Propensity;
use hte_core::{
    AnyLearner, Benefit, Cohort, Context, Estimate, Frame, Learner, Load, Loader, Mean, Model,
    Names, PatientRows, Result, Saved,
};
use hte_data::Encode;
use hte_resample::{Split, cross_fit};
use hte_solve::tree::{Grown, Honest, Residuals, Rows, Trees};
use serde::{Deserialize, Serialize};

use super::{Forest, finite, with_columns, with_rows};

/// An honest forest of treatment effects: no patient both chooses a tree's splits and fills its leaves.
///
/// The outcome is first centred on its held-out mean, and the treatment on its propensity. The
/// benefit at a point is the slope of one residual on the other among the patients who share its leaves.
#[derive(Clone, Default)]
pub struct CausalForest {
    settings: Honest,
    outcome: Option<AnyLearner<Mean>>,
    propensity: Option<AnyLearner<Mean>>,
}

impl CausalForest {
    /// 2,000 trees, centred by forests.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of trees, rounded up to a multiple of 10. Intervals are tighter with more.
    pub fn trees(self, trees: usize) -> Self {
        Self { settings: Honest { trees, ..self.settings }, ..self }
    }

    /// Columns drawn for each split; by default 20 more than the square root of their number.
    pub fn columns_per_split(self, columns: usize) -> Self {
        Self { settings: Honest { tried: Some(columns), ..self.settings }, ..self }
    }

    /// The fewest patients of each arm in a leaf, among those who choose the splits; by default 10.
    pub fn smallest_arm(self, patients: usize) -> Self {
        Self { settings: Honest { min_arm: patients, ..self.settings }, ..self }
    }

    /// Centres the outcome by this learner, cross-fitted, rather than by a forest out of bag.
    pub fn outcome(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { outcome: Some(learner.boxed()), ..self }
    }

    /// Estimates propensities by this learner rather than by a forest, if the cohort has none.
    pub fn propensity(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { propensity: Some(learner.boxed()), ..self }
    }

    /// Fits, and predicts each training row from the trees that saw no row of its patient.
    pub fn fit_out_of_bag(
        &self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<(CausalForestModel, Benefit)> {
        let (outcome, treatment) = self.residuals(cohort, cx)?;
        self.fit_residuals(cohort, &outcome, &treatment, cx)
    }

    /// Like [`fit_out_of_bag`](Self::fit_out_of_bag), from residuals that are at hand: the `outcome`
    /// less its held-out mean, and the `treatment` (0 or 1) less the propensity.
    ///
    /// The cohort gives the covariates, weights, patients and the outcome's direction.
    pub fn fit_residuals(
        &self,
        cohort: &Cohort,
        outcome: &[f64],
        treatment: &[f64],
        cx: &Context,
    ) -> Result<(CausalForestModel, Benefit)> {
        with_rows(cohort, |rows| {
            let grown = self.grow(cohort, rows, Residuals { outcome, treatment }, cx)?;
            let benefit = Benefit(finite(grown.out_of_bag(rows)?)?);
            Ok((CausalForestModel::new(cohort, grown.trees), benefit))
        })
    }

    fn grow(
        &self,
        cohort: &Cohort,
        rows: &Rows,
        residuals: Residuals,
        cx: &Context,
    ) -> Result<Grown> {
        let gains: Vec<f64> =
            residuals.outcome.iter().map(|y| cohort.outcome().sign() * y).collect();
        self.settings.fit(rows, Residuals { outcome: &gains, ..residuals }, &cx.child("effect"))
    }

    fn residuals(&self, cohort: &Cohort, cx: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
        let treated = cohort.treated()?;
        cohort.arm(true).and(cohort.arm(false))?;
        let propensity = match cohort.propensity() {
            Ok(known) => known.to_vec(),
            Err(_) => self.estimate_propensity(cohort, &cx.child("propensity"))?,
        };
        let cx = cx.child("outcome");
        let means = match &self.outcome {
            Some(learner) => cross_fit(learner, cohort, Split::KFold(5), &cx)?.predictions,
            None => {
                let columns = (cohort.covariates().names().len() / 3).clamp(1, 30);
                let forest = Forest::new().trees((self.settings.trees / 10).max(100));
                forest.columns_per_split(columns).smallest_leaf(10).fit_out_of_bag(cohort, &cx)?.1
            }
        };
        let outcome = cohort.y().iter().zip(means.iter()).map(|(y, mean)| y - mean);
        let treatment = treated.iter().zip(propensity).map(|(&t, e)| f64::from(t) - e);
        Ok((outcome.collect(), treatment.collect()))
    }

    fn estimate_propensity(&self, cohort: &Cohort, cx: &Context) -> Result<Vec<f64>> {
        let columns = cohort.covariates().names().len().div_ceil(2).clamp(1, 30);
        let forest = Forest::new().trees(100).columns_per_split(columns).smallest_leaf(20);
        let learner = self.propensity.clone().unwrap_or_else(|| forest.boxed());
        let fitted = Propensity::new(Encode.then(learner)).fit(cohort, cx)?;
        Ok(fitted.cohort.propensity()?.to_vec())
    }
}

impl Learner for CausalForest {
    type Output = Benefit;
    type Model = CausalForestModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<CausalForestModel> {
        let (outcome, treatment) = &self.residuals(cohort, cx)?;
        let grown = with_rows(cohort, |rows| {
            self.grow(cohort, rows, Residuals { outcome, treatment }, cx)
        })?;
        Ok(CausalForestModel::new(cohort, grown.trees))
    }
}

/// A fitted [`CausalForest`]. Each leaf holds means over at least three patients.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CausalForestModel {
    columns: Names,
    trees: Trees,
}

impl CausalForestModel {
    fn new(cohort: &Cohort, trees: Trees) -> Self {
        Self { columns: cohort.covariates().names().to_vec(), trees }
    }

    /// Each new row's benefit with a pointwise 95% interval, from little bags. Needs 100 trees.
    ///
    /// It allows for sampling error with the residuals held fixed, and not for the forest's
    /// smoothing: it covers less where the benefit changes fast or is at its most extreme.
    pub fn intervals(&self, covariates: &Frame) -> Result<Vec<Estimate>> {
        let pairs = with_columns(covariates, &self.columns, |x| {
            self.trees.with_errors(x, covariates.len())
        })?;
        let estimate = |(benefit, se): (f64, f64)| {
            if se.is_finite() {
                Estimate::normal(benefit, se)
            } else {
                Estimate::point(benefit).without_interval("too few patients to fill a leaf")
            }
        };
        Ok(pairs.into_iter().map(estimate).collect())
    }
}

impl Model for CausalForestModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        finite(with_columns(covariates, &self.columns, |x| {
            self.trees.predict(x, covariates.len())
        })?)
        .map(Benefit)
    }

    fn columns(&self) -> Names {
        self.columns.clone()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for CausalForestModel {
    const KIND: &'static str = "causal_forest";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.trees.columns() == model.columns.len(), "trees and columns differ")?;
        Ok(model)
    }
}
