use super::options::SourceArgs;
use super::ui::Ui;
use crate::error::Result;
use crate::render;
use crate::sync::exchange;

/// Exchange notes, local tasks and captured work with a git remote
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd sync\n  sdd sync upstream --pull")]
pub struct Args {
    /// Its name, URL or path [default: the current branch's remote, or origin]
    remote: Option<String>,
    /// Only receive, and push nothing
    #[arg(long)]
    pull: bool,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        // With no spinner, since git may ask for a password.
        let (synced, error) = exchange::sync(&project, self.remote.as_deref(), self.pull)?;
        ui.show(&synced, || render::sync::view(&synced))?;
        error.map_or(Ok(()), Err)
    }
}
