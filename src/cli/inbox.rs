use super::options::{AgentArgs, SourceArgs};
use super::ui::Ui;
use crate::error::Result;
use crate::render;
use crate::tracker::Search;
use crate::workflow::{budget, inbox};

/// List an agent's tasks, each with its latest note, in under 10,000 bytes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd inbox --agent backend-1")]
pub struct Args {
    /// Leave nothing out
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    agent: AgentArgs,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(self.source)?;
        let agent = self.agent.or_checkout(&project)?;
        let search = if self.all {
            Search::Thorough
        } else {
            Search::Quick
        };
        let (mut inbox, outage) = ui.wait(&project, || inbox::gather(&project, &agent, search))?;
        if !self.all {
            inbox = budget::fit(inbox, |inbox| {
                ui.render(inbox, || render::note::inbox(inbox)).len()
            });
        }
        ui.show(&inbox, || render::note::inbox(&inbox))?;
        outage.map_or(Ok(()), Err)
    }
}
