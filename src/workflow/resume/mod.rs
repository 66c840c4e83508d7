//! Goes on with a task: takes it, brings its unfinished edits, and gives all that is known of it.

mod bring;
mod latest;

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::read::{self, TaskWithNote};
use super::rules::{Move, TaskAccess};
use super::{accept, inbox, own_task};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::ids;
use crate::project::Project;
use crate::task::{Phase, Task};
use crate::tracker::Search;
use crate::words::{some_of, without_colour};

pub use bring::{ResumedWork, WorkState};
pub use latest::WorkSource;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Resumed {
    /// Nothing was claimed or changed; the rest says what would be.
    pub dry_run: bool,
    /// False if the agent held the task already.
    pub newly_claimed: bool,
    #[serde(flatten)]
    pub task: TaskWithNote,
    /// Latest first.
    pub failed_attempts: Vec<FailedAttempt>,
    /// The latest commits here that came after the note.
    pub commits_since_note: Vec<Commit>,
    pub work: ResumedWork,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FailedAttempt {
    pub task_id: String,
    pub reason: Option<String>,
}

/// `typed` is an id or its start; `None` stands for the one task in the agent's inbox.
/// If the work could not be brought, the brief comes with the error.
pub fn resume(
    project: &Project,
    agent: &str,
    typed: Option<&str>,
    dry_run: bool,
) -> Result<(Resumed, Option<Error>)> {
    let had_a_run = project.workspace.runtime("spawner.pid").exists();
    let without_server = |error: Error| {
        if had_a_run {
            error.advise(Advice::PlanNewRun)
        } else {
            error
        }
    };
    let typed = typed.map_or_else(|| only_task(project, agent), |typed| Ok(typed.to_owned()))?;
    ids::check_task(&typed)?;
    let (workflow, mut access) = own_task::find(project, &project.notes(), agent, Some(&typed))
        .map_err(|error| {
            if error.is_outage() {
                without_server(error)
            } else {
                error
            }
        })?;
    if let Some(outage) = workflow.cut_off.get() {
        project
            .warnings
            .add(format!("this goes by what the checkout knows: {outage}"));
        access
            .require(TaskAccess::may_accept)
            .map_err(without_server)?;
    }
    let newly_claimed = if dry_run {
        access.require(TaskAccess::may_accept)? == Move::Claim
    } else {
        accept::take(&workflow, &mut access)?
    };

    let lineage = read::fetch(&workflow, &access.task().id, Some(access.task()))?;
    // Before the note is read, which is then compared with the files as they have become.
    let (work, error) = bring::bring(&workflow, &lineage, dry_run);
    let task = read::assemble(&workflow, &lineage, Some(&access.held))?;
    let failure = |task: &Task| FailedAttempt {
        task_id: task.id.clone(),
        reason: task.reason.as_deref().map(without_colour),
    };
    let failed_attempts = lineage
        .attempts
        .iter()
        .filter(|task| task.phase() == Phase::Failed)
        .map(failure)
        .collect();
    let commits_since_note = commits_since_note(&workflow, &task);
    Ok((
        Resumed {
            dry_run,
            newly_claimed,
            task,
            failed_attempts,
            commits_since_note,
            work,
        },
        error,
    ))
}

/// The task that the agent holds, or else the one that it held until a restart reopened it.
fn only_task(project: &Project, agent: &str) -> Result<String> {
    let (inbox, outage) = inbox::gather(project, agent, Search::Quick)?;
    let holds_any = inbox.tasks.iter().any(|entry| !entry.reopened);
    let tasks = inbox
        .tasks
        .iter()
        .filter(|entry| entry.reopened != holds_any);
    match (
        &tasks.map(|entry| &*entry.task.task_id).collect::<Vec<_>>()[..],
        outage,
    ) {
        ([only], _) => Ok((*only).to_owned()),
        ([], Some(outage)) => Err(outage),
        ([], None) => {
            let ready = inbox.ready.unwrap_or_default().tasks;
            let lines: String = ready
                .iter()
                .map(|task| format!("\n- {} {}", task.task_id, task.title.replace('\n', " ")))
                .collect();
            Err(match ready.first() {
                Some(first) => {
                    Error::refused(format!("{agent} holds no task. These are ready:{lines}"))
                        .advise(Advice::Resume(first.task_id.clone()))
                }
                None => Error::refused(format!("{agent} holds no task")).advise(Advice::FindTask),
            })
        }
        (several, _) => Err(Error::invalid(format!(
            "{agent} has more than one task: {}",
            some_of(several, 10)
        ))
        .advise(Advice::NameTask)),
    }
}

fn commits_since_note(workflow: &Workflow<'_>, task: &TaskWithNote) -> Vec<Commit> {
    // With a count the walk is known to be short.
    let Some(note) = task
        .note
        .as_ref()
        .filter(|note| note.freshness.commits_since > Some(0))
    else {
        return Vec::new();
    };
    let git = workflow.project.git();
    let mut commits = git
        .commits_between(&note.git_sha, &git.head().sha)
        .unwrap_or_default();
    commits.truncate(bring::MOST_COMMITS);
    commits
        .iter_mut()
        .for_each(|commit| _ = workflow.project.secrets.redact(&mut commit.subject));
    commits
}
