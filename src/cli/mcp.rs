use super::advice;
use super::given::GivenOptions;
use super::options::CallerArgs;
use super::ui::Ui;
use crate::mcp;
use crate::support::error::{Error, Result};

/// Serve the note tools to one agent, over MCP on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd mcp --agent backend-1")]
pub struct Args {
    #[command(flatten)]
    caller: CallerArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        if self.caller.source.reads_stdin() {
            return Err(Error::invalid(
                "--from cannot read standard input here, since MCP does",
            ));
        }
        mcp::serve(ui.open_as(self.caller)?, |it| {
            advice::word(it, &GivenOptions::default())
        })
    }
}
