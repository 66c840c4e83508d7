use super::options::CallerArgs;
use super::ui::Ui;
use crate::notes::{budget, inbox};
use crate::render;
use crate::support::error::Result;
use crate::tasks::tracker::Search;

/// List an agent's tasks, each with its latest note, in under 10,000 bytes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd inbox --agent backend-1")]
pub struct Args {
    /// Leave nothing out
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let search = if self.all {
            Search::Thorough
        } else {
            Search::Quick
        };
        let (mut inbox, outage) = ui.wait(|| inbox::gather(&project, &agent, search))?;
        if !self.all {
            inbox = budget::fit(inbox, |inbox| {
                ui.render(inbox, || render::note::inbox(inbox)).len()
            });
        }
        ui.show(&inbox, || render::note::inbox(&inbox))?;
        outage.map_or(Ok(()), Err)
    }
}
