//! The choices of an effect study.

use hte_core::{
    AnyLearner, Benefit, Cohort, Context, Design, Error, Frame, Learner, Result, require,
};
use hte_metrics::SubgroupBy;
use hte_resample::Split;
use serde::{Deserialize, Serialize};

use super::Method;
use super::procedure::{PathSettings, Preset, Procedure, Variant};
use crate::{Adjust, exclusive, folds_of};

/// Fits an effect model, validates the whole procedure on held-out trials, and tests whether benefit
/// differs between patients.
///
/// The default method is [`Method::Auto`]. A setting of the penalised path (from
/// [`lambda`](Self::lambda) to [`compare`](Self::compare)) without a method means [`Method::Tian`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct EffectStudy {
    /// How benefit is predicted [default: auto, or tian with any flag of the penalised path]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_parser = crate::flags::method()))]
    method: Option<Method>,
    /// The benefit above which treatment is advised; 0.02 is two percentage points
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", default_value_t = 0.))]
    #[cfg_attr(feature = "clap", arg(allow_negative_numbers = true))]
    pub(super) threshold: f64,
    /// Also value the rule that treats at most this share of the patients, as 0.2 or 20%
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", value_parser = crate::flags::share))]
    pub(super) budget: Option<f64>,
    /// With --arms, what an arm costs for one patient; the budget is then a share of what the dearest would cost for all [default: 1 each]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "LEVEL=X"))]
    pub(super) cost: Vec<String>,
    /// The most questions in the policy tree: 1, 2, or 0 for none [default: 2; 0 for published]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    policy_depth: Option<usize>,
    /// Cross-validate on so many folds, of whole groups if there are three or more [default: each group in turn, or 10]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    folds: Option<usize>,
    /// Validate once, on this share of the patients
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", conflicts_with = "folds"))]
    holdout: Option<f64>,
    /// Show the effect by these covariates or the group; numbers are split at CUT or their median
    #[cfg_attr(feature = "clap", arg(long, value_name = "A[=CUT],B"))]
    pub(crate) subgroups: Vec<String>,
    /// Judge this column as an existing score that advises treatment above CUT, and not as a covariate
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL=CUT"))]
    pub(crate) score: Vec<String>,
    #[cfg_attr(feature = "clap", arg(skip))]
    split: Option<Split>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(super) subgroups_by: Vec<Vec<SubgroupBy>>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) own: Option<AnyLearner<Benefit>>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) benchmarks: Vec<Benchmark>,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) path: PathSettings,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) adjust: Adjust,
}

/// An existing score, with a value for each row of the source table.
#[derive(Clone)]
pub(crate) struct Benchmark {
    pub(super) name: String,
    pub(super) scores: Vec<f64>,
    pub(super) threshold: f64,
}

/// The settings that a result was obtained with.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct EffectSettings {
    /// The method, or `None` for a user's own learner.
    pub method: Option<Method>,
    /// The options that the method stands for.
    pub preset: Preset,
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
    pub fn variant(mut self, variant: Variant) -> Self {
        self.path.variant = Some(variant);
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
        self.path.donor_rows = Some(donors);
        self
    }

    /// Whether to validate all eight variants and the risk model, each with lasso and ridge, and a
    /// random score beside them.
    pub fn compare(mut self, compare: bool) -> Self {
        self.path.compare = compare;
        self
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

    /// For [several arms](Self::run_arms), what `arm` costs for one patient beyond the control. Give
    /// it for every arm or for none, which makes each 1. The [budget](Self::budget) is a share of what
    /// the dearest arm would cost for everybody.
    pub fn cost(mut self, arm: &str, cost: f64) -> Self {
        self.cost.push(format!("{arm}={cost}"));
        self
    }

    /// The depth of the [policy tree](hte_models::PolicyTree): 1, 2, or 0 for none. By default it is
    /// 2, and 0 for [`Method::Published`].
    pub fn policy_depth(self, depth: usize) -> Self {
        Self { policy_depth: Some(depth), ..self }
    }

    /// Adds a table of effects by one covariate, or by the combinations of several.
    pub fn subgroups(mut self, by: impl Into<Vec<SubgroupBy>>) -> Self {
        self.subgroups_by.push(by.into());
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
        self.benchmarks.push(Benchmark { name: name.into(), scores: scores.into(), threshold });
        self
    }

    /// How the arms are made comparable.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    /// The built-in method, unless the learner is the user's own.
    pub(super) fn chosen(&self) -> Option<Method> {
        let default = if self.path.is_default() { Method::Auto } else { Method::Tian };
        self.own.is_none().then(|| self.method.unwrap_or(default))
    }

    pub(super) fn preset(&self) -> Preset {
        if self.chosen() == Some(Method::Published) { Preset::smit() } else { Preset::safe() }
    }

    pub(super) fn tree_depth(&self) -> usize {
        self.policy_depth.unwrap_or(self.preset().policy_depth)
    }

    pub(super) fn outer_split(&self, cohort: &Cohort) -> Split {
        let asked =
            self.folds.map(|folds| folds_of(folds, cohort)).or(self.holdout.map(Split::Holdout));
        self.split.or(asked).unwrap_or(Split::LeaveOneGroupOut)
    }

    pub(super) fn procedure(&self) -> Procedure {
        match (&self.own, self.chosen().unwrap_or_default()) {
            (Some(own), _) => Procedure::Other(own.clone()),
            (_, Method::Auto) => Procedure::Auto,
            (_, method) if method.is_penalised_path() => {
                Procedure::Path(self.path.clone(), self.preset())
            }
            (_, method) => Procedure::Other(method.learner()),
        }
    }

    pub(super) fn settings(&self, split: Split) -> EffectSettings {
        let (method, preset) = (self.chosen(), self.preset());
        let path = method.is_some_and(Method::is_penalised_path).then(|| self.path.clone());
        EffectSettings { method, preset, path, split, threshold: self.threshold }
    }

    pub(super) fn check(&self, cohort: &Cohort, cx: &Context) -> Result<()> {
        cx.check()?;
        require(self.threshold.is_finite(), "the threshold", "a finite number", self.threshold)?;
        let (budget, depth) = (self.budget.unwrap_or(1.), self.tree_depth());
        require(budget > 0. && budget <= 1., "the budget", "above 0 and at most 1", budget)?;
        require(depth <= 2, "the policy's depth", "0, 1 or 2", depth)?;
        let share = self.holdout.unwrap_or(0.5);
        require(share > 0. && share < 1., "the holdout", "a share between 0 and 1", share)?;
        exclusive([("folds", self.folds.is_some()), ("holdout", self.holdout.is_some())])?;
        if !self.path.is_default() && !self.chosen().is_some_and(Method::is_penalised_path) {
            return Err(Error::setting(
                "the method",
                "takes no lambda, variant, ridge, median splits, cap on weights, donors or \
                 comparison: those belong to the methods tian and published",
            ));
        }
        self.path.check()?;
        if self.preset().allocation_weights { Ok(()) } else { refuse_unequal_arms(cohort) }
    }
}

/// Refuses a cohort, or a trial in it, whose arms differ in size by more than chance explains and
/// by enough to matter.
fn refuse_unequal_arms(cohort: &Cohort) -> Result<()> {
    let refuse = |fact: String| {
        let advice = "would mistake prognosis for benefit";
        Err(Error::setting(
            "the published method",
            format!("{advice}, as {fact}; use the method tian"),
        ))
    };
    if cohort.design() == Some(Design::Observational) {
        return refuse("treatment was not randomised".into());
    }
    let mut parts = vec![("the cohort".to_owned(), cohort.clone())];
    for (name, rows) in cohort.strata().map(|strata| strata.partition()).unwrap_or_default() {
        parts.push((format!("group {name:?}"), cohort.subset(&rows)));
    }
    for (name, part) in parts {
        let share = part.mean(&Vec::from_iter(part.treated()?.iter().map(|&arm| f64::from(arm))));
        let size = hte_metrics::effective_size((0..part.len()).map(|row| part.weight(row)));
        if (share - 0.5).abs() > f64::max(0.02, 4. * 0.5 / size.sqrt()) {
            return refuse(format!(
                "allocation is not 1:1 ({:.0}% of {name} are treated)",
                100. * share
            ));
        }
    }
    Ok(())
}
