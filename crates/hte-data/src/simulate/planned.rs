//! A trial on the drawing board.

use std::fmt;

use hte_core::{Direction, Endpoint, Result, require, significant};
use hte_solve::{expit, logit};
use serde::Serialize;

use super::{Generator, Hazards, Patient};

/// A randomised trial with one modifier among independent standard normal covariates.
///
/// Effects are log odds ratios for a binary outcome. For a continuous one they are differences, in
/// standard deviations of the outcome among like patients.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PlannedTrial {
    /// The untreated risk of a patient with average covariates, or `None` for a continuous outcome.
    pub risk: Option<f64>,
    /// The effect of treatment where the modifier is at its mean, or absent if it is binary.
    pub effect: f64,
    /// The change in that effect per standard deviation of the modifier, or where it is present.
    pub modification: f64,
    /// The share of patients who have a binary modifier, or `None` for a normal one.
    pub prevalence: Option<f64>,
    /// The candidate modifiers, the true one included: from 1 to 2,000, and 10 by default.
    pub covariates: usize,
    /// How much the outcome rises per standard deviation of prognosis, which up to three of the
    /// other covariates share. The default of 0.75 gives a c-statistic near 0.7.
    pub prognosis: f64,
    /// The share of patients who are treated: half by default.
    pub treated: f64,
    /// Makes the outcome a time to an event, with `risk` as its risk by the horizon and effects as log
    /// hazard ratios. It is the share of patients who, without an event, are censored before then.
    pub censored: Option<f64>,
    /// Whether a time to an event is judged by its restricted mean, in units of the horizon.
    pub restricted_mean: bool,
}

impl Default for PlannedTrial {
    fn default() -> Self {
        Self {
            risk: None,
            effect: 0.,
            modification: 0.,
            prevalence: None,
            covariates: 10,
            prognosis: 0.75,
            treated: 0.5,
            censored: None,
            restricted_mean: false,
        }
    }
}

impl PlannedTrial {
    /// The name of the true modifier. The other covariates are `x2`, `x3` and so on.
    pub const MODIFIER: &str = "modifier";

    /// The trial's population, in which the outcome is adverse.
    pub fn generator(self) -> Result<Generator> {
        self.check()?;
        let mut trial = Generator::new(1000).randomised(self.treated);
        trial = match self.prevalence {
            Some(share) => trial.binary(Self::MODIFIER, share),
            None => trial.normal(Self::MODIFIER, 0., 1.),
        };
        trial =
            (2..=self.covariates).fold(trial, |trial, at| trial.normal(&format!("x{at}"), 0., 1.));
        let prognostic = (self.covariates - 1).min(3);
        let slope = self.prognosis / (prognostic.max(1) as f64).sqrt();
        let predictor = move |x: &Patient, treated: bool| {
            let effect = f64::from(treated) * (self.effect + self.modification * x[0]);
            slope * (1..=prognostic).map(|at| x[at]).sum::<f64>() + effect
        };
        if let Some((risk, censored)) = self.risk.zip(self.censored) {
            let [event, leaving] = [risk, censored].map(|share| -(-share).ln_1p());
            let hazards = Hazards::new(move |x, t| event * predictor(x, t).exp())
                .censoring(move |_, _| leaving);
            let endpoint = if self.restricted_mean {
                Endpoint::restricted_mean(1.)
            } else {
                Endpoint::risk(1.)
            };
            return Ok(trial.time_to_event(Direction::Adverse, endpoint, hazards));
        }
        Ok(match self.risk.map(logit) {
            Some(level) => {
                trial.risk("y", Direction::Adverse, move |x, t| expit(level + predictor(x, t)))
            }
            None => trial.mean("y", Direction::Adverse, 1., predictor),
        })
    }

    fn check(self) -> Result<()> {
        let shares = [
            ("the risk", self.risk),
            ("the prevalence", self.prevalence),
            ("the treated share", Some(self.treated)),
        ];
        for (name, share) in shares.into_iter().filter_map(|(name, share)| Some((name, share?))) {
            require(0. < share && share < 1., name, "between 0 and 1", share)?;
        }
        if let Some(share) = self.censored {
            require((0. ..=0.9).contains(&share), "the censored share", "from 0 to 0.9", share)?;
            require(self.risk.is_some(), "the risk by the horizon", "given", "absent")?;
        } else {
            require(!self.restricted_mean, "the censored share", "given with --rmst", "absent")?;
        }
        let effects = [
            ("the effect", self.effect),
            ("the modification", self.modification),
            ("prognosis", self.prognosis),
        ];
        for (name, size) in effects {
            require(size.abs() <= 100., name, "from -100 to 100", size)?;
        }
        require(
            (1..=2000).contains(&self.covariates),
            "covariates",
            "from 1 to 2,000",
            self.covariates,
        )
    }
}

/// The assumptions in words, for a report's methods.
impl fmt::Display for PlannedTrial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { effect, modification, covariates, prognosis, treated, .. } = self;
        write!(f, "A share of {treated} is treated. ")?;
        if let Some(share) = self.censored {
            let asked = if self.restricted_mean { "restricted mean" } else { "risk" };
            write!(
                f,
                "The outcome is the {asked} at a horizon, before which a share of {share} of those without an event is censored. "
            )?;
        }
        match self.risk {
            Some(risk) => {
                let ratio = if self.censored.is_some() { "hazard" } else { "odds" };
                let [effect, factor] = [effect, modification].map(|log| significant(log.exp(), 3));
                write!(
                    f,
                    "The typical untreated risk is {risk}. The {ratio} ratio of {effect} is multiplied by {factor}"
                )?;
            }
            None => {
                write!(f, "The effect of {effect} standard deviations changes by {modification}")?
            }
        }
        match self.prevalence {
            Some(share) => write!(f, " in the share of {share} who have the modifier. ")?,
            None => write!(f, " per standard deviation of the modifier. ")?,
        }
        write!(
            f,
            "It is one of {covariates} candidates, and the others have a prognostic effect of {prognosis} per standard deviation together."
        )
    }
}
