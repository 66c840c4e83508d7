use super::advice;
use super::options::{AgentArgs, SourceArgs};
use super::ui::Ui;
use crate::error::{Error, Result};
use crate::{input, mcp};

/// Serve the note tools to one agent, over MCP on standard input and output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd mcp --agent backend-1")]
pub struct Args {
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        if self.source.from.as_deref().is_some_and(input::is_stdin) {
            return Err(Error::invalid(
                "--from cannot read standard input here, since MCP does",
            ));
        }
        let project = ui.open(self.source)?;
        let agent = self.agent.checked(&project)?;
        mcp::serve(project, agent, advice::word)
    }
}
