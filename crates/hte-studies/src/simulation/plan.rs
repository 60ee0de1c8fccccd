//! Planning a trial that looks for a modifier.

use hte_core::{Context, Result, require};
use hte_metrics::Scale;
use serde::{Deserialize, Serialize};

use super::{PlannedTrial, PowerResult, PowerStudy};
use crate::{OutcomeLearner, exclusive};

/// A [`PowerStudy`] of a [`PlannedTrial`], with effects on a binary outcome as odds ratios.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(allow_negative_numbers = true))]
pub struct Plan {
    /// The untreated risk of a patient with average covariates. Effects are then odds ratios
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "SHARE", required_unless_present = "continuous")
    )]
    risk: Option<f64>,
    /// The outcome is continuous. Effects are then differences, in its residual standard deviation
    #[cfg_attr(feature = "clap", arg(long, conflicts_with_all = ["risk", "relative"]))]
    #[serde(default)]
    continuous: bool,
    /// The outcome is a time to an event, and this share of those without one is censored before the
    /// horizon. The risk is then that by the horizon, and effects are hazard ratios
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", conflicts_with = "continuous"))]
    censored: Option<f64>,
    /// Judge that time by its restricted mean
    #[cfg_attr(feature = "clap", arg(long, requires = "censored", conflicts_with = "relative"))]
    #[serde(default)]
    rmst: bool,
    /// The effect of treatment where the modifier is at its mean, or absent [default: none]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    effect: Option<f64>,
    /// The factor on that odds ratio, or the change in that difference, per standard deviation of
    /// the modifier or where it is present
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    modification: f64,
    /// Make the modifier binary, and present in this share of patients
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    prevalence: Option<f64>,
    /// The number of candidate modifiers, the true one included [default: 10]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    candidates: Option<usize>,
    /// The standard deviation of the log odds, or of the mean, that covariates explain [default: 0.75]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    prognosis: Option<f64>,
    /// The share of patients who are treated [default: 0.5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    treated: Option<f64>,
    /// The numbers of patients to try [default: doubling from 125 until the power is reached]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N,N", value_delimiter = ','))]
    #[serde(default)]
    sizes: Vec<usize>,
    /// The power wanted [default: 0.8]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    power: Option<f64>,
    /// The level of the test [default: 0.05]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE"))]
    level: Option<f64>,
    /// Test whether the odds ratio differs, rather than the absolute benefit
    #[cfg_attr(feature = "clap", arg(long))]
    #[serde(default)]
    relative: bool,
    /// The model of the outcome [default: lasso]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    learner: Option<OutcomeLearner>,
    /// The simulated trials of each size [default: 200]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    replicates: Option<usize>,
}

/// What a [`Plan`] finds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PlanResult {
    /// The trial that was assumed.
    pub trial: PlannedTrial,
    /// Its power by size.
    #[serde(flatten)]
    pub power: PowerResult,
}

impl Plan {
    pub(crate) fn run(&self, cx: &Context) -> Result<PlanResult> {
        exclusive([("risk", self.risk.is_some()), ("continuous", self.continuous)])?;
        require(self.continuous || self.risk.is_some(), "the risk", "given", "absent")?;
        let (usual, study) = (PlannedTrial::default(), PowerStudy::new());
        let trial = PlannedTrial {
            risk: self.risk,
            effect: self.effect.map_or(Ok(0.), |effect| self.linked("--effect", effect))?,
            modification: self.linked("--modification", self.modification)?,
            prevalence: self.prevalence,
            covariates: self.candidates.unwrap_or(usual.covariates),
            prognosis: self.prognosis.unwrap_or(usual.prognosis),
            treated: self.treated.unwrap_or(usual.treated),
            censored: self.censored,
            restricted_mean: self.rmst,
        };
        let power = PowerStudy::new()
            .sizes(self.sizes.iter().copied())
            .replicates(self.replicates.unwrap_or(study.replicates))
            .level(self.level.unwrap_or(study.level))
            .power(self.power.unwrap_or(study.power))
            .scale(if self.relative { Scale::Relative } else { Scale::Absolute })
            .learner(self.learner.unwrap_or(study.learner))
            .modifier(PlannedTrial::MODIFIER)
            .run(&trial.generator()?, cx)?;
        Ok(PlanResult { trial, power })
    }

    /// An effect on the scale of the linear predictor.
    fn linked(&self, flag: &str, effect: f64) -> Result<f64> {
        if self.continuous {
            return Ok(effect);
        }
        require(effect > 0., flag, "a ratio above 0", effect).map(|()| effect.ln())
    }
}
