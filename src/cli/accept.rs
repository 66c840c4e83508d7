use super::options::CallerArgs;
use super::ui::Ui;
use crate::notes::accept;
use crate::render;
use crate::support::error::Result;

/// Only claim a task, and put it on the branch that you are on; `sdd resume` also brings its work
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd accept 09d478685796 --agent backend-1")]
pub struct Args {
    /// The task's id, or the start of it [default: the one task that is ready]
    task: Option<String>,
    #[command(flatten)]
    caller: CallerArgs,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let accepted = ui.wait(|| accept::accept(&project, &agent, self.task.as_deref()))?;
        ui.show(&accepted, || render::note::accepted(&accepted))
    }
}
