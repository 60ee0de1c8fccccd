//! The commands. Those of the studies only fill in an analysis.

mod completions;
mod examples;
mod predict;
mod simulate;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use hte::studies::{
    Analysis, DataSpec, EffectStudy, EvaluationStudy, Plan, RiskStudy, Roles, StudySpec, Uplift,
    ValidationStudy,
};
use hte::{Context, Result, Seed};

use crate::study::Destination;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Predict who benefits from a treatment, and validate that on held-out patients
    #[command(after_help = examples::EFFECT, long_about = None)]
    Effect(Box<Study<EffectStudy>>),
    /// Fit an outcome model in each arm, and judge how well their difference orders patients by benefit
    #[command(after_help = examples::UPLIFT, long_about = None)]
    Uplift(Box<Study<Uplift>>),
    /// Validate published or saved models in other datasets
    #[command(after_help = examples::VALIDATE, long_about = None)]
    Validate(Box<Study<ValidationStudy>>),
    /// Judge a column of predicted risks or benefits from any tool
    #[command(after_help = examples::EVALUATE, long_about = None)]
    Evaluate(Box<Study<EvaluationStudy>>),
    /// Develop and validate a model of the outcome
    #[command(after_help = examples::RISK, long_about = None)]
    Risk(Box<Study<RiskStudy>>),
    /// Find the power and the size of a trial that looks for a modifier, by simulation
    #[command(after_help = examples::PLAN, long_about = None)]
    Plan(Box<Planning>),
    /// Run an analysis that is written down, such as the analysis.toml of a study
    #[command(after_help = examples::RUN, long_about = None)]
    Run(Box<Rerun>),
    Predict(predict::Predict),
    Simulate(simulate::Simulate),
    Completions(completions::Completions),
}

#[derive(Args)]
pub(crate) struct Study<S: Args> {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    data: DataSpec,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten, next_help_heading = "Study")]
    settings: S,
}

#[derive(Args)]
pub(crate) struct Planning {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    plan: Plan,
}

#[derive(Args)]
pub(crate) struct Rerun {
    /// The analysis, in TOML. Its paths count from its own folder
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

impl Command {
    /// `seed` is the one that the user gave, which replaces that of a written analysis.
    pub(crate) fn run(self, seed: Option<Seed>, cx: &Context) -> Result<()> {
        let mut also_read = None;
        let (mut analysis, destination) = match self {
            Self::Effect(study) => study.analysis(StudySpec::Effect),
            Self::Uplift(study) => study.analysis(StudySpec::Uplift),
            Self::Validate(study) => study.analysis(StudySpec::Validate),
            Self::Evaluate(study) => study.analysis(StudySpec::Evaluate),
            Self::Risk(study) => study.analysis(StudySpec::Risk),
            Self::Plan(own) => (simulated(StudySpec::Plan(own.plan)), own.destination),
            Self::Run(own) => (Analysis::read(also_read.insert(own.file))?, own.destination),
            Self::Predict(command) => return command.run(cx),
            Self::Simulate(command) => return command.run(cx),
            Self::Completions(command) => return command.run(),
        };
        analysis.seed = seed.unwrap_or(analysis.seed);
        destination.run(&analysis, also_read, cx)
    }
}

impl<S: Args> Study<S> {
    fn analysis(self, study: fn(S) -> StudySpec) -> (Analysis, Destination) {
        (Analysis::new(self.data, self.roles, study(self.settings)), self.destination)
    }
}

/// An analysis that reads no data.
fn simulated(study: StudySpec) -> Analysis {
    Analysis::new(DataSpec::default(), Roles::default(), study)
}
