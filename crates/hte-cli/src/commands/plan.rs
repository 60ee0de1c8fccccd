//! `hte plan`

use std::path::PathBuf;

use clap::Args;
use hte::metrics::Scale;
use hte::report::Report;
use hte::studies::{OutcomeLearner, PlannedTrial, PowerResult, PowerStudy};
use hte::{Context, Result, require};
use serde::Serialize;

use crate::output::Folder;
use crate::study::publish;

const EXAMPLES: &str = "Examples:
  hte plan --risk 0.2 --effect 0.8 --modification 0.6 --out plan
  hte plan --continuous --modification 0.5 --prevalence 0.3 --sizes 500,1000,2000 --out plan";

/// Find the power and the size of a trial that looks for a modifier, by simulation
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Plan {
    /// The folder for result.json, report.html and figures/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an earlier result in that folder
    #[arg(long)]
    overwrite: bool,
    /// The untreated risk of a patient with average covariates. Effects are then odds ratios
    #[arg(long, value_name = "SHARE", required_unless_present = "continuous")]
    risk: Option<f64>,
    /// The outcome is continuous. Effects are then differences, in its residual standard deviation
    #[arg(long, conflicts_with_all = ["risk", "relative"])]
    continuous: bool,
    /// The effect of treatment where the modifier is at its mean, or absent [default: none]
    #[arg(long, value_name = "X")]
    effect: Option<f64>,
    /// The factor on that odds ratio, or the change in that difference, per standard deviation of
    /// the modifier or where it is present
    #[arg(long, value_name = "X")]
    modification: f64,
    /// Make the modifier binary, and present in this share of patients
    #[arg(long, value_name = "SHARE")]
    prevalence: Option<f64>,
    /// The number of candidate modifiers, the true one included
    #[arg(long, value_name = "N", default_value_t = PlannedTrial::default().covariates)]
    candidates: usize,
    /// The standard deviation of the log odds, or of the mean, that covariates explain
    #[arg(long, value_name = "X", default_value_t = PlannedTrial::default().prognosis)]
    prognosis: f64,
    /// The share of patients who are treated
    #[arg(long, value_name = "SHARE", default_value_t = PlannedTrial::default().treated)]
    treated: f64,
    /// The numbers of patients to try [default: doubling from 125 until the power is reached]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    sizes: Vec<usize>,
    /// The power wanted
    #[arg(long, value_name = "SHARE", default_value_t = PowerStudy::new().power)]
    power: f64,
    /// The level of the test
    #[arg(long, value_name = "SHARE", default_value_t = PowerStudy::new().level)]
    level: f64,
    /// Test whether the odds ratio differs, rather than the absolute benefit
    #[arg(long)]
    relative: bool,
    /// The model of the outcome
    #[arg(long, value_name = "NAME", default_value_t = PowerStudy::new().learner)]
    learner: OutcomeLearner,
    /// The simulated trials of each size
    #[arg(long, value_name = "N", default_value_t = PowerStudy::new().replicates)]
    replicates: usize,
}

#[derive(Serialize)]
struct Planned {
    trial: PlannedTrial,
    #[serde(flatten)]
    result: PowerResult,
}

impl Plan {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        let folder = Folder::claim(&self.out, self.overwrite, [])?;
        let trial = PlannedTrial {
            risk: self.risk,
            effect: self.effect.map_or(Ok(0.), |effect| self.linked("--effect", effect))?,
            modification: self.linked("--modification", self.modification)?,
            prevalence: self.prevalence,
            covariates: self.candidates,
            prognosis: self.prognosis,
            treated: self.treated,
        };
        let result = PowerStudy::new()
            .sizes(self.sizes.iter().copied())
            .replicates(self.replicates)
            .level(self.level)
            .power(self.power)
            .scale(if self.relative { Scale::Relative } else { Scale::Absolute })
            .learner(self.learner)
            .modifier(PlannedTrial::MODIFIER)
            .run(&trial.generator()?, cx)?;
        let mut page = result.page();
        page.finding(format!("This rests on the trial that was assumed. {trial}"));
        publish(&folder, &Planned { trial, result }, &page, vec![], cx)
    }

    /// An effect on the scale of the linear predictor.
    fn linked(&self, flag: &str, effect: f64) -> Result<f64> {
        if self.continuous {
            return Ok(effect);
        }
        require(effect > 0., flag, "a ratio above 0", effect).map(|()| effect.ln())
    }
}
