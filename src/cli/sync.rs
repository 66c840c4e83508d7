use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Context;

use super::options::SourceArgs;
use super::ui::Ui;
use crate::notes::capturing;
use crate::project::Project;
use crate::render;
use crate::support::error::Result;
use crate::sync::exchange::SyncOptions;
use crate::sync::remote::GitRemote;
use crate::sync::{auto_sync, by_hand, sharing};
use crate::work::Occasion;

/// With these, neither git nor ssh nor a credential manager asks for anything.
const NO_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GCM_INTERACTIVE", "never"),
];

/// Exchange notes, local tasks and captured work with a git remote
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd sync --dry-run\n  sdd sync upstream --pull\n  sdd sync origin --auto on --sessions on"
)]
pub struct Args {
    /// Its name, URL or path [default: that of --auto on, or else where `git push` would go]
    remote: Option<String>,
    /// Only receive, and push nothing
    #[arg(long)]
    pull: bool,
    /// Show the remote and what would leave, and change nothing
    #[arg(long, conflicts_with = "pull")]
    dry_run: bool,
    /// Let this file leave as it is now, though it looks like a secret
    #[arg(long, value_name = "PATH", conflicts_with_all = ["pull", "dry_run"])]
    allow: Vec<PathBuf>,
    /// Do not run git's pre-push hook
    #[arg(long, conflicts_with = "pull")]
    no_verify: bool,
    /// Have the clients' hooks from `sdd setup` push in the background, or stop that
    #[arg(long, value_name = "on|off", hide_possible_values = true, conflicts_with_all = ["pull", "dry_run", "no_verify"])]
    auto: Option<Auto>,
    /// Have syncs with this remote carry each checkout's state and its recap, with prompts and replies; off deletes them there
    #[arg(long, value_name = "on|off", value_parser = ["on", "off"], hide_possible_values = true, conflicts_with_all = ["pull", "dry_run"])]
    sessions: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Auto {
    On,
    Off,
    /// The last two are for the process that a hook starts.
    #[value(hide = true)]
    Now,
    #[value(hide = true)]
    Soon,
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open(SourceArgs::default())?;
        let name = self.remote.or(auto_sync::remote(&project));
        match self.auto {
            Some(Auto::Off) => {
                auto_sync::turn_off(&project)?;
                if self.sessions.is_none() {
                    let off = serde_json::json!({"auto": false});
                    return ui.show(&off, render::sync::auto_is_off);
                }
            }
            Some(auto @ (Auto::Now | Auto::Soon)) => {
                auto_sync::run(&project, auto == Auto::Now);
                return Ok(());
            }
            Some(Auto::On) | None => {}
        }
        let mut remote = GitRemote::open(&capturing::checkout(&project)?, name.as_deref())?;
        remote.skips_hook = self.no_verify;
        if let Some(setting) = &self.sessions {
            sharing::turn(&project, &remote, setting == "on")?;
        }
        let options = SyncOptions {
            pull_only: self.pull,
            occasion: if self.dry_run {
                Occasion::DryRun
            } else {
                Occasion::Asked
            },
            ..SyncOptions::default()
        };
        if self.sessions.as_deref() == Some("on") {
            let warning = "your prompts, the agents' replies and commands, the end of a failed command's output, and your uncommitted edits go to this remote, \
                also those of earlier sessions here; whoever can read it can read them, and --sessions off deletes them there";
            project.warnings.add(warning);
        }
        // With no spinner, since git may ask for a password.
        let (mut synced, error) = by_hand::by_hand(&project, &remote, &self.allow, options)?;
        if self.auto == Some(Auto::On) && error.is_none() {
            auto_sync::turn_on(&project, remote.name)?;
        } else if self.auto == Some(Auto::On) {
            let warning = "--auto on takes effect only after a sync that succeeds";
            project.warnings.add(warning);
        }
        synced.auto = auto_sync::remote(&project).is_some();
        ui.show(&synced, || render::sync::view(&synced))?;
        error.map_or(Ok(()), Err)
    }
}

/// Starts a sync that outlives this process, and the client too if that is killed.
pub fn start_in_background(project: &Project, at_once: bool) -> Result<()> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let mut command = Command::new(program);
    command
        .args(["sync", "--auto", if at_once { "now" } else { "soon" }])
        .current_dir(&project.workspace.cwd)
        .envs(NO_PROMPTS)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn().context("cannot start a sync")?;
    Ok(())
}
