use serde::Serialize;

use super::options::{self, CallerArgs};
use super::ui::Ui;
use crate::git::Branch;
use crate::notes::agent;
use crate::notes::resume::{self, WorkState};
use crate::project::Project;
use crate::render;
use crate::session::recap::{self, SessionRecap};
use crate::support::error::Result;
use crate::sync::take::{self, Arrival};
use crate::work::resume::Route;

/// The usual way to take a task: go to its branch with its commits and edits, claim it, and show its note
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  sdd resume\n  sdd resume 5b04 --dry-run\n  sdd resume 5b04 --no-switch\n  sdd resume --take"
)]
pub struct Args {
    /// The task's id, or the start of it. With --take it can be the branch of a session [default: the task that you hold]
    task: Option<String>,
    /// Bring this capture in place of the task's current one; `sdd work list` has the ids
    #[arg(long, value_name = "CAPTURE")]
    capture: Option<String>,
    /// Go to the work's branch, and bring its commits as commits [default]
    #[arg(long, group = "route")]
    switch: bool,
    /// Stay on this branch, and bring the work as uncommitted edits
    #[arg(long, group = "route")]
    no_switch: bool,
    /// Bring the work on a new branch of this name
    #[arg(long, value_name = "NAME", group = "route", value_parser = branch)]
    branch: Option<Branch>,
    /// For a person on another machine: fetch first, and take the task over from its holder
    #[arg(long)]
    take: bool,
    /// Say what would happen, and claim and change nothing; --take still fetches
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    caller: CallerArgs,
}

#[derive(Serialize)]
struct ResumedHere {
    #[serde(flatten)]
    arrival: Arrival,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    client_sessions: Vec<SessionRecap>,
    /// The remote that `--take` synced with.
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<String>,
}

impl ResumedHere {
    fn show(&self, ui: &Ui) -> Result<()> {
        ui.show(self, || {
            let mut doc = match &self.arrival {
                Arrival::Task(resumed) => render::resume::view(resumed),
                Arrival::State(resumed) => render::resume::state(resumed),
            };
            doc.field("Remote", self.remote.clone().unwrap_or_default());
            render::recap::add(&mut doc, &self.client_sessions);
            doc
        })
    }
}

impl Args {
    pub fn run(self, ui: &mut Ui) -> Result<()> {
        let project = ui.open_as(self.caller)?;
        let task = self.task.as_deref();
        let route = self.branch.map(Route::NewBranch);
        let resuming = resume::ResumeOptions {
            dry_run: self.dry_run,
            capture: self.capture,
            route: route
                .or(self.switch.then_some(Route::Switch))
                .or(self.no_switch.then_some(Route::Stay)),
            approver: None,
        };
        if self.take {
            return take(ui, &project, task, resuming);
        }
        // What a session left is told as it was before any file is written.
        let mut sessions = recap::for_command(&project);
        let agent = agent::of_caller(&project)?;
        let outcome = ui.wait(|| resume::resume(&project, &agent, task, &resuming));
        let (resumed, error) = match outcome {
            Ok(outcome) => outcome,
            Err(error) if task.is_some() => return Err(error),
            Err(error) => return ui.show_recap_in_place_of(error, &project, &sessions),
        };
        if resumed.work.state == WorkState::Restored && !resumed.dry_run {
            for session in &mut sessions {
                session.branch.take_if(|_| resumed.work.switched);
                let is_back = |path: &String| resumed.work.files.contains(path);
                let gone = &mut session.changes.gone;
                gone.take_if(|gone| gone.files.iter().all(is_back));
            }
        }
        let shown = ResumedHere {
            arrival: Arrival::Task(Box::new(resumed)),
            client_sessions: sessions,
            remote: None,
        };
        shown.show(ui)?;
        error.map_or(Ok(()), Err)
    }
}

fn take(
    ui: &Ui,
    project: &Project,
    typed: Option<&str>,
    resuming: resume::ResumeOptions,
) -> Result<()> {
    let answerer = options::answerer(project, None);
    // With no spinner, since git may ask for a password.
    let taken = take::take(project, typed, resuming, &answerer)?;
    // The work comes from elsewhere, and takes the place of what was last done here.
    let mut sessions = recap::for_command(project);
    sessions.retain(|session| session.machine.is_some() && taken.error.is_none());
    let shown = ResumedHere {
        arrival: taken.arrival,
        client_sessions: sessions,
        remote: taken.remote,
    };
    shown.show(ui)?;
    taken.error.map_or(Ok(()), Err)
}

fn branch(name: &str) -> Result<Branch, &'static str> {
    let branch = Some(Branch::new(name)).filter(Branch::is_valid);
    branch.ok_or("git takes no branch of that name")
}
