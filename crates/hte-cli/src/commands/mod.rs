//! One file for each command.

mod completions;
mod effect;
mod evaluate;
mod plan;
mod predict;
mod risk;
mod simulate;
mod uplift;
mod validate;

use clap::Subcommand;
use hte::{Context, Result};

#[derive(Subcommand)]
pub(crate) enum Command {
    Effect(Box<effect::Effect>),
    Uplift(Box<uplift::Uplift>),
    Validate(validate::Validate),
    Evaluate(evaluate::Evaluate),
    Risk(Box<risk::Risk>),
    Predict(predict::Predict),
    Simulate(simulate::Simulate),
    Plan(plan::Plan),
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        match self {
            Self::Effect(command) => command.run(cx),
            Self::Uplift(command) => command.run(cx),
            Self::Validate(command) => command.run(cx),
            Self::Evaluate(command) => command.run(cx),
            Self::Risk(command) => command.run(cx),
            Self::Predict(command) => command.run(cx),
            Self::Simulate(command) => command.run(cx),
            Self::Plan(command) => command.run(cx),
            Self::Completions(command) => command.run(),
        }
    }
}
