use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, ui};
use crate::support::error::Result;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(sdd completions bash)")]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // clap_complete panics if its writer fails, so it gets one that cannot.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "sdd", &mut script);
        ui::write_stdout(&script)
    }
}
