use std::path::PathBuf;

use super::options::{SourceArgs, variable};
use super::ui::Ui;
use crate::render;
use crate::setup::{self, Client, Goal, Home, Setup, check, program};
use crate::support::error::{Error, Result};
use crate::sync::auto_sync;

/// Give an agent client the sdd tools and hooks, in this project or for all of yours
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd setup claude\n  sdd setup claude --user\n  sdd setup codex --check"
)]
pub struct Args {
    /// Whose files to write
    client: Client,
    /// Do it once for every repository, in the client's files in your home folder
    #[arg(long)]
    user: bool,
    /// Leave out the reminder to save a note
    #[arg(long, conflicts_with_all = ["check", "remove"])]
    no_reminder: bool,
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
        let setup = Setup {
            client: self.client,
            home: self.user.then(|| home(self.client)).transpose()?,
            reminds: !self.no_reminder,
        };
        let path: Vec<_> =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        if !self.check {
            if !self.remove
                && let Some(warning) = program::anothers_sdd(&path)
            {
                project.warnings.add(warning);
            }
            let goal = if self.remove { Goal::Remove } else { Goal::Add };
            let outcome = setup::run(&project, &setup, goal, self.dry_run)?;
            return ui.show(&outcome, || render::setup::outcome(&outcome));
        }
        let hook_failure = auto_sync::troubles_of_hooks(&project);
        let checked = ui.wait(|| check::check(&project, &setup, &path, hook_failure))?;
        ui.show(&checked, || render::setup::checked(&checked))?;
        let failed = checked.checks.iter().filter(|check| !check.ok);
        let troubles: Vec<&str> = failed.map(|check| &*check.subject).collect();
        if troubles.is_empty() {
            return Ok(());
        }
        Err(
            Error::other(format!("not in order: {}", troubles.join(", ")))
                .hint("without --check, this adds what the files lack"),
        )
    }
}

fn home(client: Client) -> Result<Home> {
    let folder = |name| variable(name).map(PathBuf::from);
    let client_folder = match client {
        Client::Claude => folder("CLAUDE_CONFIG_DIR"),
        Client::Codex => folder("CODEX_HOME"),
        Client::Gemini => folder("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
        Client::Cursor | Client::Bernstein => None,
    };
    let folder = std::env::home_dir().ok_or_else(|| Error::other("you have no home folder"))?;
    Ok(Home {
        folder,
        client_folder,
    })
}
