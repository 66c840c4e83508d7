use super::options::SourceArgs;
use super::ui::Ui;
use crate::notes::audit;
use crate::render;
use crate::support::error::Result;

/// List who saved notes and who asked for or answered takeovers; never a note's text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd audit")]
pub struct Args {
    /// Only this task
    task: Option<String>,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let task = self.task.as_deref();
        let entries = audit::entries(&project, task)?;
        ui.show_list("entries", &entries, |it| render::audit::view(it, task))
    }
}
