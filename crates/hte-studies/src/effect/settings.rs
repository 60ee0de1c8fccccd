//! The choices of an effect study.

use hte_core::{
    AnyLearner, Benefit, Cohort, Context, Design, Error, Frame, Learner, Result, require,
};
use hte_metrics::SubgroupBy;
use hte_resample::Split;
use serde::Serialize;

use super::Method;
use super::procedure::{PathSettings, Procedure};
use crate::Adjust;

/// Fits an effect model, validates the whole procedure on held-out trials, and tests whether benefit
/// differs between patients.
///
/// The default method is [`Method::Auto`]. A setting of the penalised path (from
/// [`lambda`](Self::lambda) to [`compare`](Self::compare)) without a method means [`Method::Tian`].
#[derive(Clone, Default)]
pub struct EffectStudy {
    method: Option<Method>,
    pub(super) own: Option<AnyLearner<Benefit>>,
    pub(super) path: PathSettings,
    pub(super) compare: bool,
    split: Option<Split>,
    pub(super) threshold: f64,
    pub(super) budget: Option<f64>,
    policy_depth: Option<usize>,
    pub(super) subgroups: Vec<Vec<SubgroupBy>>,
    pub(super) outside: Vec<(String, Vec<f64>, f64)>,
    pub(super) adjust: Adjust,
}

/// The settings that a result was obtained with.
#[derive(Debug, Clone, Serialize)]
pub struct EffectSettings {
    /// The method, or `None` for a user's own learner.
    pub method: Option<Method>,
    /// For `tian` and `published`, the settings of the path.
    pub path: Option<PathSettings>,
    /// The outer split, as it came out.
    pub split: Split,
    /// The benefit above which treatment is advised.
    pub threshold: f64,
}

impl EffectStudy {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses a built-in method.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Uses your own learner. It is given raw covariates, and a cohort with propensities.
    pub fn learner(self, learner: impl Learner<Output = Benefit> + 'static) -> Self {
        Self { own: Some(learner.boxed()), ..self }
    }

    /// Fixes the penalty, and so skips tuning.
    pub fn lambda(mut self, lambda: f64) -> Self {
        self.path.lambda = Some(lambda);
        self
    }

    /// Fits another of the paper's models than Tian's.
    pub fn variant(mut self, variant: super::Variant) -> Self {
        self.path.variant = variant;
        self
    }

    /// Whether the penalty is ridge rather than the lasso.
    pub fn ridge(mut self, ridge: bool) -> Self {
        self.path.ridge = ridge;
        self
    }

    /// Whether each continuous column is also split at its median: the paper's procedure 2.
    pub fn median_splits(mut self, median_splits: bool) -> Self {
        self.path.median_splits = median_splits;
        self
    }

    /// Caps the non-zero weights of each tuned model.
    pub fn max_weights(mut self, max_weights: usize) -> Self {
        self.path.max_weights = Some(max_weights);
        self
    }

    /// Adds patients from outside the study as donors for imputation.
    pub fn donors(mut self, donors: Frame) -> Self {
        self.path.donors = Some(donors);
        self
    }

    /// Whether to validate all eight variants and the risk model, each with lasso and ridge, and a
    /// random score beside them.
    pub fn compare(self, compare: bool) -> Self {
        Self { compare, ..self }
    }

    /// The outer split; by default [`Split::LeaveOneGroupOut`].
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// The benefit, in the outcome's unit, that outweighs the treatment's harm or cost; by default 0.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    /// Also values the rule that treats at most this `share` of the patients, such as 0.2.
    pub fn budget(self, share: f64) -> Self {
        Self { budget: Some(share), ..self }
    }

    /// The depth of the [policy tree](hte_models::PolicyTree): 1, 2, or 0 for none. By default it is
    /// 2, and 0 for [`Method::Published`].
    pub fn policy_depth(self, depth: usize) -> Self {
        Self { policy_depth: Some(depth), ..self }
    }

    /// Adds a table of effects by one covariate, or by the combinations of several.
    pub fn subgroups(mut self, by: impl Into<Vec<SubgroupBy>>) -> Self {
        self.subgroups.push(by.into());
        self
    }

    /// Judges an existing score beside the model, with treatment advised above `threshold`. It has
    /// one value for each row of the source table, NaN for a gap.
    pub fn outside_score(
        mut self,
        name: &str,
        scores: impl Into<Vec<f64>>,
        threshold: f64,
    ) -> Self {
        self.outside.push((name.into(), scores.into(), threshold));
        self
    }

    /// How an observational cohort is adjusted.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    pub(super) fn chosen(&self) -> Option<Method> {
        let default = if self.sets_path() { Method::Tian } else { Method::Auto };
        self.own.is_none().then(|| self.method.unwrap_or(default))
    }

    pub(super) fn is_published(&self) -> bool {
        self.chosen() == Some(Method::Published)
    }

    pub(super) fn tree_depth(&self) -> usize {
        self.policy_depth.unwrap_or(if self.is_published() { 0 } else { 2 })
    }

    pub(super) fn outer_split(&self) -> Split {
        self.split.unwrap_or(Split::LeaveOneGroupOut)
    }

    pub(super) fn procedure(&self) -> Procedure {
        match (&self.own, self.chosen().unwrap_or_default()) {
            (Some(own), _) => Procedure::Other(own.clone()),
            (_, Method::Auto) => Procedure::Auto,
            (_, method) if method.is_penalised_path() => {
                Procedure::Path { settings: self.path.clone(), published: self.is_published() }
            }
            (_, method) => Procedure::Other(method.learner()),
        }
    }

    pub(super) fn settings(&self, split: Split) -> EffectSettings {
        let (method, threshold) = (self.chosen(), self.threshold);
        EffectSettings {
            method,
            path: method.is_some_and(Method::is_penalised_path).then(|| self.path.clone()),
            split,
            threshold,
        }
    }

    pub(super) fn check(&self, cohort: &Cohort, cx: &Context) -> Result<()> {
        cx.check()?;
        require(self.threshold.is_finite(), "the threshold", "a finite number", self.threshold)?;
        let (budget, depth) = (self.budget.unwrap_or(1.), self.tree_depth());
        require(
            budget > 0. && budget <= 1.,
            "the budget",
            "a share above 0 and at most 1",
            budget,
        )?;
        require(depth <= 2, "the policy's depth", "0, 1 or 2", depth)?;
        if self.sets_path() && !self.chosen().is_some_and(Method::is_penalised_path) {
            return Err(Error::data(
                "lambda, variants, ridge, median splits, the cap on weights, donors and the \
                 comparison belong to the methods tian and published",
            ));
        }
        self.path.check()?;
        if self.is_published() { refuse_unequal_arms(cohort) } else { cohort.treated().map(drop) }
    }

    fn sets_path(&self) -> bool {
        self.compare || !self.path.is_default()
    }
}

/// Refuses a cohort, or a trial in it, whose arms differ in size by more than chance explains and
/// by enough to matter.
fn refuse_unequal_arms(cohort: &Cohort) -> Result<()> {
    let advice = "the published method would mistake prognosis for benefit; use the method tian";
    if cohort.design() == Some(Design::Observational) {
        return Err(Error::data(format!("treatment was not randomised, so {advice}")));
    }
    let treated = cohort.treated()?;
    let trials = cohort.groups().filter(|_| cohort.design() == Some(Design::Randomised));
    let trials = trials.map(|groups| groups.partition()).unwrap_or_default();
    let named = trials.into_iter().map(|(name, rows)| (format!("group {name:?}"), rows));
    for (name, rows) in
        [("the cohort".to_owned(), (0..cohort.len()).collect())].into_iter().chain(named)
    {
        let weight = |treated_only: bool| {
            rows.iter()
                .filter(|&&row| treated[row] || !treated_only)
                .map(|&row| cohort.weight(row))
                .sum::<f64>()
        };
        let (share, size) = (
            weight(true) / weight(false),
            hte_metrics::effective_size(rows.iter().map(|&row| cohort.weight(row))),
        );
        if (share - 0.5).abs() > f64::max(0.02, 4. * 0.5 / size.sqrt()) {
            return Err(Error::data(format!(
                "allocation is not 1:1 ({:.0}% of {name} are treated), so {advice}",
                100. * share
            )));
        }
    }
    Ok(())
}
