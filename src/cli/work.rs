use std::io::IsTerminal;
use std::path::PathBuf;

use super::options::{CallerArgs, Format, SourceArgs};
use super::ui::{self, Ui};
use crate::render;
use crate::session::undo::{self, Request};
use crate::session::{captures, revert};
use crate::support::error::Result;

/// List the captures of your files, compare two, or bring files back
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  sdd work list")]
pub enum Command {
    /// List the latest captures, each under its prompt and with its command
    #[command(after_help = "Examples:\n  sdd work list\n  sdd work list --task 5b04 --last 50")]
    List {
        /// Only those of this task and its earlier attempts
        #[arg(long, value_name = "TASK")]
        task: Option<String>,
        /// Only the newest N
        #[arg(long, value_name = "N", default_value_t = 20)]
        last: usize,
        #[command(flatten)]
        source: SourceArgs,
    },
    /// Show what the last step changed, or what differs between two captures
    #[command(after_help = "Examples:\n  sdd work diff\n  sdd work diff 3fa9c21 --stat")]
    Diff {
        /// A capture's id, or the start of it
        old: Option<String>,
        /// Another one [default: the files as they are now]
        new: Option<String>,
        /// Only count the lines of each file
        #[arg(long)]
        stat: bool,
    },
    /// Make files as a capture has them; `sdd undo` takes this back
    #[command(
        after_help = "Examples:\n  sdd work restore 3fa9c21 src/orders.rs\n  sdd work restore 3fa9c21 --dry-run"
    )]
    Restore {
        /// The capture's id, or the start of it
        capture: String,
        /// Files or folders [default: all of them]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

/// Take back what an agent or sdd last did, and keep all other edits
///
/// With no client at work, saving a note counts as an action too. Its undo takes back every edit and commit since the note or sync before it.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  sdd undo --dry-run\n  sdd undo --turn\n  sdd undo 3fa9c21")]
pub struct UndoArgs {
    /// The capture that ended the step, from `sdd work list` [default: the last action]
    capture: Option<String>,
    /// Take back all that the agent did for the last prompt under which it changed something
    #[arg(long, conflicts_with = "capture")]
    turn: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Bring back what the last `sdd undo` took back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sdd redo")]
pub struct RedoArgs {
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Command {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        match self {
            Self::List { task, last, source } => {
                let project = ui.open(source)?;
                let list = ui.wait(|| captures::list(&project, task.as_deref(), last))?;
                ui.show(&list, || render::steps::list(&list))
            }
            Self::Diff { old, new, stat } => {
                let project = ui.open(SourceArgs::default())?;
                let diff = captures::diff(&project, old.as_deref(), new.as_deref(), stat)?;
                // A program that reads a patch needs its very bytes, and nothing else.
                if !stat && ui.format() == Format::Text && !std::io::stdout().is_terminal() {
                    for file in &diff.left_out {
                        let warning = format!("{} is left out: {}", file.path, file.reason);
                        project.warnings.add(warning);
                    }
                    return ui::write_stdout(&diff.exact_patch);
                }
                ui.show(&diff, || render::captures::diff(&diff))
            }
            Self::Restore {
                capture,
                paths,
                dry_run,
            } => {
                let (project, agent) = CallerArgs::default().open(ui)?;
                let restored = revert::restore(&project, &agent, &capture, &paths, dry_run)?;
                ui.show(&restored, || render::captures::restored(&restored))
            }
        }
    }
}

impl UndoArgs {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let request = match self.capture {
            Some(capture) => Request::Named(capture),
            None if self.turn => Request::Turn,
            None => Request::Last,
        };
        reverse(ui, &request, self.dry_run)
    }
}

impl RedoArgs {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        reverse(ui, &Request::Redo, self.dry_run)
    }
}

fn reverse(ui: &mut Ui, request: &Request, dry_run: bool) -> Result<()> {
    let (project, agent) = CallerArgs::default().open(ui)?;
    let undone = undo::reverse(&project, &agent, request, dry_run)?;
    let shown = ui.show(&undone, || render::captures::undone(&undone));
    if !dry_run {
        undo::mark_reported(&project);
    }
    shown
}
