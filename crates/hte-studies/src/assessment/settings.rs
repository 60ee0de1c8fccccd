//! The settings that the evaluation and validation studies share.

use hte_metrics::Evaluation;
use hte_resample::Bootstrap;
use serde::{Deserialize, Serialize};

use crate::{Adjust, Conventions, Quantity};

/// How scores are judged.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Judging"))]
pub struct Judging {
    /// The benefit above which to treat [default: 0], or the risk from which a patient is positive [default: 0.5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true))]
    threshold: Option<f64>,
    /// A column, level or threshold to test as an effect modifier, such as "glucose > 7"; may be repeated
    #[serde(rename = "modifier")]
    #[cfg_attr(
        feature = "clap",
        arg(long = "modifier", value_name = "TERM", requires = "treatment")
    )]
    pub(super) modifiers: Vec<String>,
    /// Take intervals from a bootstrap of this size
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    resamples: Option<usize>,
    /// Judge benefit as Smit et al. do: the arms as they are, and ranks pooled over folds
    #[cfg_attr(feature = "clap", arg(long, requires = "randomised"))]
    published: bool,
    #[cfg_attr(feature = "clap", arg(skip))]
    bootstrap: Option<Bootstrap>,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) adjust: Adjust,
}

impl Judging {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The benefit above which treatment is advised, by default 0; or the risk from which a patient
    /// is positive, by default 0.5, and for a score that is no probability its median.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Takes intervals from this [bootstrap](Evaluation::bootstrap).
    pub fn bootstrap(self, bootstrap: Bootstrap) -> Self {
        Self { bootstrap: Some(bootstrap), ..self }
    }

    /// Whether to judge benefit [as Smit et al. do](Evaluation::published).
    pub fn published(self, published: bool) -> Self {
        Self { published, ..self }
    }

    /// Also gives `modifier` the [mixed interaction test](hte_metrics::mixed_interaction). It is a
    /// column, a level such as `sex = male` or a threshold such as `glucose > 7`.
    pub fn modifier(mut self, modifier: &str) -> Self {
        self.modifiers.push(modifier.into());
        self
    }

    /// How the arms are made comparable.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    pub(super) fn conventions(&self) -> Conventions {
        if self.published { Conventions::SMIT } else { Conventions::default() }
    }

    pub(super) fn resampled<O>(&self, evaluation: Evaluation<O>) -> Evaluation<O> {
        match self.bootstrap.or(self.resamples.map(Bootstrap::new)) {
            Some(bootstrap) => evaluation.bootstrap(bootstrap),
            None => evaluation,
        }
    }

    pub(crate) fn threshold_for(&self, quantity: Quantity, scores: &[f64]) -> f64 {
        self.threshold.unwrap_or_else(|| match quantity {
            Quantity::Risk if are_probabilities(scores) => 0.5,
            Quantity::Risk => hte_solve::median(scores).unwrap_or_default(),
            Quantity::Benefit => 0.,
        })
    }
}

pub(super) fn are_probabilities(scores: &[f64]) -> bool {
    scores.iter().all(|score| (0. ..=1.).contains(score))
}
