use serde::Serialize;

use super::options::CallerArgs;
use super::ui::Ui;
use crate::error::Result;
use crate::render;
use crate::workflow::resume::{self, Resumed};
use crate::workflow::turns::recap::{self, SessionRecap};

/// Take a task, get its description and note, and bring its unfinished edits here
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd resume\n  sdd resume 5b04 --dry-run\n  sdd resume 5b04 --switch"
)]
pub struct Args {
    /// The task's id, or the start of it [default: the one task in your inbox]
    task: Option<String>,
    /// Bring this capture in place of the task's current one; `sdd work list` has the ids
    #[arg(long, value_name = "CAPTURE")]
    capture: Option<String>,
    /// Go to the work's branch, and bring its commits as commits
    #[arg(long)]
    switch: bool,
    /// Say what would happen, and claim and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

#[derive(Serialize)]
struct ResumedHere<'a> {
    #[serde(flatten)]
    resumed: &'a Resumed,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    client_sessions: &'a [SessionRecap],
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let (project, agent) = self.caller.open(ui)?;
        let options = resume::ResumeOptions {
            dry_run: self.dry_run,
            capture: self.capture,
            switch: self.switch,
        };
        // What a session left is told as it was before any file is written.
        let sessions = recap::for_command(&project);
        let outcome = ui.wait(&project, || {
            resume::resume(&project, &agent, self.task.as_deref(), &options)
        });
        let (resumed, error) = outcome.or_else(|error| ui.show_recap(&sessions).and(Err(error)))?;
        let shown = ResumedHere {
            resumed: &resumed,
            client_sessions: &sessions,
        };
        ui.show(&shown, || {
            let mut doc = render::resume::view(&resumed);
            render::recap::add(&mut doc, &sessions);
            doc
        })?;
        error.map_or(Ok(()), Err)
    }
}
