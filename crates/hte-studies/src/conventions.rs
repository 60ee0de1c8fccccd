//! The explicit options of which the papers' own estimators are presets.

use hte_causal::Target;
use hte_core::{Benefit, Cohort};
use hte_metrics::Evaluation;
use serde::{Deserialize, Serialize};

/// How the benefit in a set of patients is estimated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Estimator {
    /// The mean of cross-fitted doubly robust scores
    #[default]
    DoublyRobust,
    /// The difference between the arms, each weighted by the inverse of its probability
    Weighted,
    /// The difference between the arms of a trial as they are
    Crude,
}

/// How a study took its observed benefits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conventions {
    /// The estimator of every observed benefit, `ate` included.
    pub estimator: Estimator,
    /// The population whose benefits they are.
    pub target: Target,
    /// Whether held-out scores were ranked across folds, rather than within them.
    pub pooled_ranks: bool,
    /// Whether tied scores at a percentile of the AUC-benefit all went to its lower side.
    pub whole_ties: bool,
    /// Whether patients without an outcome were dropped, rather than adjusted for.
    pub drop_lost: bool,
}

impl Conventions {
    /// As in Smit et al.
    pub(crate) const SMIT: Self = Self {
        estimator: Estimator::Crude,
        target: Target::Everyone,
        pooled_ranks: true,
        whole_ties: true,
        drop_lost: true,
    };

    /// As in the uplift study of acute kidney injury.
    pub(crate) const WEIGHTED: Self = Self {
        estimator: Estimator::Weighted,
        target: Target::Everyone,
        pooled_ranks: false,
        whole_ties: false,
        drop_lost: true,
    };

    /// The patients of `cohort` who are studied. Dropping the censored would overstate every risk.
    pub(crate) fn patients(self, cohort: &Cohort) -> Cohort {
        if self.drops_lost(cohort) { cohort.observed_only() } else { cohort.enrolled() }
    }

    pub(crate) fn drops_lost(self, cohort: &Cohort) -> bool {
        self.drop_lost && cohort.follow_up().is_none()
    }

    pub(crate) fn apply(self, mut evaluation: Evaluation<Benefit>) -> Evaluation<Benefit> {
        evaluation = evaluation.weighted_percentiles(self.target != Target::Everyone);
        if self.estimator == Estimator::Crude {
            evaluation = evaluation.crude();
        }
        if self.pooled_ranks {
            evaluation = evaluation.pooled();
        }
        if self.whole_ties { evaluation.whole_ties() } else { evaluation }
    }
}
