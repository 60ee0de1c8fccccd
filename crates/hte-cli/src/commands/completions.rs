//! `hte completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use hte::Result;

use crate::{Cli, terminal};

const EXAMPLE: &str = "Example:
  hte completions bash > ~/.local/share/bash-completion/completions/hte";

/// Print a script that completes hte's commands and flags in a shell
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(&self) -> Result<()> {
        let mut script = vec![];
        clap_complete::generate(self.shell, &mut Cli::command(), "hte", &mut script);
        terminal::print(script)
    }
}
