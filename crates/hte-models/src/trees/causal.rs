//! The causal forest.

use std::fmt;

use hte_causal::Propensity;
use hte_core::{
    AnyLearner, AnyModel, Benefit, Cohort, Context, Estimate, Frame, Learner, Load, Loader, Mean,
    Model, Names, PatientRows, Result, Saved,
};
use hte_data::{Encode, Prepare};
use hte_resample::{Split, cross_fit};
use hte_solve::sparse_sum::Terms;
use hte_solve::tree::{Grown, Honest, Rows, Trees};
use serde::{Deserialize, Serialize};

use super::{Forest, finite, with_columns, with_rows};
use crate::SparseRegression;
use crate::effect::{possible_benefits, possible_interval};
use crate::meta::residual_on_residual;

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

    /// Fits a cohort with propensities whose held-out `means` of the outcome are at hand, and
    /// predicts each of its rows from the trees that saw no row of its patient.
    pub fn fit_centred(
        &self,
        cohort: &Cohort,
        means: &[f64],
        cx: &Context,
    ) -> Result<(CausalForestModel, Benefit)> {
        cohort.check_length("means", means.len())?;
        with_rows(cohort, |rows| {
            let grown = self.grow(cohort, rows, means, cx)?;
            let benefit =
                possible_benefits(finite(grown.out_of_bag(rows)?)?, cohort.outcome().binary);
            Ok((CausalForestModel::new(cohort, grown.trees), benefit))
        })
    }

    fn grow(&self, cohort: &Cohort, rows: &Rows, means: &[f64], cx: &Context) -> Result<Grown> {
        let (sign, arms) = (cohort.outcome().sign(), cohort.treated()?.iter());
        let outcome: Vec<f64> = cohort.y().iter().zip(means).map(|(y, m)| sign * (y - m)).collect();
        let treatment: Vec<f64> =
            arms.zip(cohort.propensity()?).map(|(&t, e)| f64::from(t) - e).collect();
        self.settings.fit(rows, &outcome, &treatment, &cx.child("effect"))
    }

    /// The cohort with propensities, and the held-out means of its outcome.
    pub(super) fn centred(&self, cohort: &Cohort, cx: &Context) -> Result<(Cohort, Mean)> {
        cohort.arm(true).and(cohort.arm(false))?;
        let columns = cohort.covariates().names().len();
        let adjusted = if cohort.propensity().is_ok() {
            cohort.clone()
        } else {
            let forest = Forest::new().trees(100).smallest_leaf(20);
            let forest = || forest.columns_per_split(columns.div_ceil(2).clamp(1, 30)).boxed();
            let learner = Encode.then(self.propensity.clone().unwrap_or_else(forest));
            Propensity::new(learner).fit(cohort, &cx.child("propensity"))?.cohort
        };
        let cx = cx.child("outcome");
        let means = match &self.outcome {
            Some(learner) => cross_fit(learner, &adjusted, Split::KFold(5), &cx)?.predictions,
            None => {
                let forest = Forest::new().trees((self.settings.trees / 10).max(100));
                let forest = forest.columns_per_split((columns / 3).clamp(1, 30)).smallest_leaf(10);
                forest.fit_out_of_bag(&adjusted, &cx)?.1
            }
        };
        Ok((adjusted, means))
    }
}

impl Learner for CausalForest {
    type Output = Benefit;
    type Model = CausalForestModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<CausalForestModel> {
        let (cohort, means) = &self.centred(cohort, cx)?;
        let grown = with_rows(cohort, |rows| self.grow(cohort, rows, means, cx))?;
        let scores = residual_on_residual(cohort, means, &vec![1.; cohort.len()])?;
        let rival = Prepare.then(SparseRegression::new(Terms::FewShapes)).boxed();
        let rival = Some(rival.fit(&scores, &cx.child("rival").aside())?);
        Ok(CausalForestModel { rival, ..CausalForestModel::new(cohort, grown.trees) })
    }
}

/// A fitted [`CausalForest`]. Each leaf holds means over at least five patients.
#[derive(Clone)]
pub struct CausalForestModel {
    forest: Forested,
    /// Another model of the benefit, by which the intervals allow for the forest's smoothing.
    rival: Option<AnyModel<Mean>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Forested {
    columns: Names,
    /// Whether benefits are differences in risk, and so between −1 and 1.
    #[serde(default)]
    binary: bool,
    trees: Trees,
}

impl fmt::Debug for CausalForestModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("CausalForestModel").field("forest", &self.forest).finish_non_exhaustive()
    }
}

impl CausalForestModel {
    fn new(cohort: &Cohort, trees: Trees) -> Self {
        let (columns, binary) = (cohort.covariates().names().to_vec(), cohort.outcome().binary);
        Self { forest: Forested { columns, binary, trees }, rival: None }
    }

    /// Each new row's benefit with a pointwise 95% interval. It needs 100 trees.
    ///
    /// The sampling error comes from little bags. A forest also smooths, most where the benefit changes
    /// fast or is at its most extreme. So the error is taken to be at least what a
    /// [sparse sum](SparseRegression) of the same residuals expects it to be.
    pub fn intervals(&self, covariates: &Frame) -> Result<Vec<Estimate>> {
        let Forested { columns, binary, trees } = &self.forest;
        let pairs = with_columns(covariates, columns, |x| trees.with_errors(x, covariates.len()))?;
        let rival =
            self.rival.as_ref().map(|rival| rival.intervals(covariates)).transpose()?.flatten();
        let estimate = |(row, (benefit, se)): (usize, (f64, f64))| {
            let rival = rival.as_ref().and_then(|own| own[row].value().ok().zip(own[row].se()));
            let smoothing = rival.map_or(0., |(other, se)| (other - benefit).hypot(se));
            let interval = possible_interval(benefit, se.max(smoothing), *binary);
            if se.is_finite() {
                interval
            } else {
                interval.without_interval("too few patients to fill a leaf")
            }
        };
        Ok(pairs.into_iter().enumerate().map(estimate).collect())
    }
}

impl Model for CausalForestModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let Forested { columns, binary, trees } = &self.forest;
        let benefits = with_columns(covariates, columns, |x| trees.predict(x, covariates.len()))?;
        Ok(possible_benefits(finite(benefits)?, *binary))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let enough = self.forest.trees.gives_errors();
        enough.then(|| self.intervals(covariates)).transpose()
    }

    fn columns(&self) -> Names {
        self.forest.columns.clone()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let rival = self.rival.iter().map(|rival| rival.save(rows)).collect::<Result<_>>()?;
        Ok(Saved::new(Self::KIND, &self.forest)?.with_parts(rival))
    }
}

impl Load for CausalForestModel {
    const KIND: &'static str = "causal_forest";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let forest: Forested = saved.state()?;
        saved.ensure(forest.trees.columns() == forest.columns.len(), "trees and columns differ")?;
        let rival = saved.parts().first().map(|rival| loader.load(rival)).transpose()?;
        Ok(Self { forest, rival })
    }
}
