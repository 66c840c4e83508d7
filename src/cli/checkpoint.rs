use std::path::PathBuf;

use super::options::SourceArgs;
use super::signals;
use super::ui::Ui;
use crate::project::Project;
use crate::render;
use crate::render::clean;
use crate::run::archive;
use crate::run::gate::Condition;
use crate::run::snapshot::checkpoint::{self, Outcome, Request};
use crate::run::snapshot::{Details, SnapshotOptions};
use crate::support::advice::Advice;
use crate::support::error::{Error, ErrorKind, Result};
use crate::support::input;
use crate::support::words::{clip, count};

/// The most jobs that a gate's error names for one condition.
const MAX_NAMED: usize = 20;

/// Save a snapshot of all tasks: what is done, in flight and next
#[derive(clap::Args)]
#[command(
    after_help = "The MCP tool called checkpoint is something else: it saves a note on one task, as `sdd note save` does.

Examples:
  sdd checkpoint --goal \"Ship the orders API\"
  sdd checkpoint --offline --details --output snapshots/ --fail-on died,empty,unfinished"
)]
pub struct Args {
    #[command(flatten)]
    snapshot: SnapshotArgs,
    /// Save nothing if nothing has moved since the latest snapshot
    #[arg(long, conflicts_with = "with_work")]
    skip_unchanged: bool,
    /// First fetch the notes that the server has for the tasks in flight
    #[arg(long, conflicts_with_all = ["from", "offline"])]
    pull_notes: bool,
    #[command(flatten)]
    source: SourceArgs,
}

/// The options of every command that saves snapshots.
#[derive(clap::Args)]
pub struct SnapshotArgs {
    /// What the run is for
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    goal: String,
    /// Also keep the description, files and completion signals of each unfinished job
    #[arg(long)]
    details: bool,
    /// Also write the snapshot to this file, or into this folder (end a new folder with /)
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Put a git bundle beside that copy, with the run's commits, the notes and the unfinished work. It holds source code
    #[arg(long, requires = "output")]
    pub with_work: bool,
    /// Let this file go into that bundle as it is, though it looks like a secret
    #[arg(long, value_name = "PATH", requires = "with_work")]
    pub allow: Vec<PathBuf>,
    /// After saving, exit 6 if any of these holds
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Condition>,
    /// What `regressed` compares with: a snapshot as `sdd show` takes one [default: latest]
    #[arg(long, value_name = "REF")]
    baseline: Option<String>,
}

impl SnapshotArgs {
    pub fn request(&self) -> Result<Request> {
        if self.output.as_deref().is_some_and(input::is_stdin) {
            return Err(Error::invalid("--output needs a path")
                .hint("--json prints the snapshot to standard output"));
        }
        let details = if self.details || self.with_work {
            Details::OfUnfinishedJobs
        } else {
            Details::None
        };
        let contents = SnapshotOptions {
            goal: self.goal.clone(),
            details,
            ..SnapshotOptions::default()
        };
        Ok(Request {
            contents,
            output: self.output.clone(),
            skip_unchanged: false,
            fail_on: self.fail_on.clone(),
            baseline: self.baseline.clone(),
        })
    }
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        ui.summarise_failure();
        signals::clean_up_on_interrupt();
        let mut request = self.snapshot.request()?;
        request.skip_unchanged = self.skip_unchanged;
        request.contents.pull_notes = self.pull_notes;
        let project = ui.open(self.source)?;
        let mut outcome = ui.wait(|| checkpoint::run(&project, &request))?;
        let archived = if self.snapshot.with_work {
            add_work(&project, &mut outcome, &self.snapshot.allow)
        } else {
            Ok(())
        };
        ui.show(&outcome, || {
            render::snapshot::checkpoint(&outcome, &project.workspace, ui.caps(false))
        })?;
        let verdict = archived.and(verdict(&outcome));
        // The process is about to end, and freeing a large session task by task would only delay that.
        std::mem::forget(outcome);
        verdict
    }
}

pub fn add_work(project: &Project, outcome: &mut Outcome, allowed: &[PathBuf]) -> Result<()> {
    if let Some(copy) = &outcome.output {
        let archive = archive::pack(project, &outcome.snapshot.state, copy, allowed)?;
        outcome.archive = Some(archive);
    }
    Ok(())
}

/// An error that names what matched, if any gate did.
pub fn verdict(outcome: &Outcome) -> Result<()> {
    let Some(violations @ [_, ..]) = outcome.violations.as_deref() else {
        return Ok(());
    };
    let mut message = "--fail-on matched".to_owned();
    for violation in violations {
        let jobs = &violation.jobs;
        let mut causes = Vec::from_iter((!jobs.is_empty()).then(|| count(jobs.len(), "job")));
        causes.extend(violation.reason.clone());
        message += &format!("\n{}: {}", violation.condition.name(), causes.join("; "));
        for job in jobs.iter().take(MAX_NAMED) {
            let title = clean::line(&clip(&job.title, 100));
            message += &format!("\n- {title} ({})", clean::line(&job.id));
        }
        if jobs.len() > MAX_NAMED {
            message += &format!("\n- … and {} more", jobs.len() - MAX_NAMED);
        }
    }
    Err(Error::new(ErrorKind::Gate, message).advise(Advice::run(
        "the snapshot is saved; {} lists every job",
        "sdd show --all",
    )))
}
