//! One file for each command.

mod completions;
mod evaluate;
mod predict;
mod risk;
mod uplift;
mod validate;

use clap::Subcommand;
use hte::{Context, Result};

#[derive(Subcommand)]
pub enum Command {
    Uplift(Box<uplift::Uplift>),
    Validate(validate::Validate),
    Evaluate(evaluate::Evaluate),
    Risk(Box<risk::Risk>),
    Predict(predict::Predict),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<()> {
        match self {
            Self::Uplift(command) => command.run(cx),
            Self::Validate(command) => command.run(cx),
            Self::Evaluate(command) => command.run(cx),
            Self::Risk(command) => command.run(cx),
            Self::Predict(command) => command.run(cx),
            Self::Completions(command) => command.run(),
        }
    }
}
