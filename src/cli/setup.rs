use super::options::SourceArgs;
use super::ui::Ui;
use crate::error::{Error, Result};
use crate::render;
use crate::setup::{self, Client, Goal, check};
use crate::workflow::turns;

/// Give an agent client the sdd tools and hooks, in the project's own files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd setup claude\n  sdd setup codex --check")]
pub struct Args {
    /// Whose files to write
    client: Client,
    /// Say what is missing or broken, and exit 1 if anything is
    #[arg(long, conflicts_with_all = ["dry_run", "remove"])]
    check: bool,
    /// Say which files would change, and write none
    #[arg(long)]
    dry_run: bool,
    /// Take out what was put in
    #[arg(long)]
    remove: bool,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        // As the client will find them: by the environment and the project, with no flag.
        let project = ui.open(SourceArgs::default())?;
        if !self.check {
            let outcome = setup::run(
                &project,
                self.client,
                if self.remove { Goal::Remove } else { Goal::Add },
                self.dry_run,
            )?;
            return ui.show(&outcome, || render::setup::outcome(&outcome));
        }
        let path: Vec<_> =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let hook_failure = turns::failure::last(&project);
        let checked = ui.wait(&project, || {
            check::check(&project, self.client, &path, hook_failure)
        })?;
        ui.show(&checked, || render::setup::checked(&checked))?;
        let troubles: Vec<&str> = checked
            .checks
            .iter()
            .filter(|check| !check.ok)
            .map(|check| check.subject)
            .collect();
        if troubles.is_empty() {
            return Ok(());
        }
        Err(
            Error::other(format!("not in order: {}", troubles.join(", ")))
                .hint("without --check, this adds what the files lack"),
        )
    }
}
