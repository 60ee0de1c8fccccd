//! The `hte` command: fills in an analysis from its arguments, runs it and writes its files.

mod commands;
mod output;
mod study;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use hte::{Context, Error, Result, Seed};

use commands::Command;

/// Who benefits from this treatment, and how sure are we?
#[derive(Parser)]
#[command(name = "hte", version, after_help = "For an example, run: hte COMMAND --help")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Fixes the result, for any number of threads [default: 1]
    #[arg(long, global = true, value_name = "N", help_heading = "Running")]
    seed: Option<u64>,
    /// The most threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", help_heading = "Running")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => terminal::fail(&error).into(),
    }
}

fn run(cli: Cli) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, usize::from));
    pool.build_global().map_err(|why| Error::Io(why.to_string()))?;
    let seed = cli.seed.map(Seed);
    cli.command.run(seed, &terminal::attach(Context::new(seed.unwrap_or(Seed(1))))?)
}
