use super::options::{AgentArgs, SourceArgs};
use super::ui::Ui;
use crate::error::Result;
use crate::{render, workflow};

/// Claim a task in an agent's name; safe to repeat
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd accept 09d478685796 --agent backend-1")]
pub struct Args {
    /// The task's id, or the start of it
    task: String,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        let agent = self.agent.or_checkout(&project)?;
        let accepted = ui.wait(&project, || {
            workflow::accept::accept(&project, &agent, &self.task)
        })?;
        ui.show(&accepted, || render::note::accepted(&accepted))
    }
}
