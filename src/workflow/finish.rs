//! Lets the holder of a task say that it is done or has failed, or hand it back.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::own_task;
use super::rules::TaskAccess;
use super::work::capture;
use crate::capture::CaptureSummary;
use crate::error::{Error, Result};
use crate::ids;
use crate::note::payload::check_text;
use crate::project::Project;
use crate::sync::share;
use crate::task::Phase;
use crate::tracker::change::{Ending, Verdict};

/// The server's limit for a reason.
const LONGEST_REPORT: usize = 10_000;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Finished {
    pub task_id: String,
    pub title: String,
    /// `done`, `failed` or `released`.
    pub outcome: &'static str,
    /// The server's status now. A released task may have been claimed again already.
    pub status: String,
    /// The checkout's files, captured for whoever goes on with a task that is not done.
    pub work: Option<CaptureSummary>,
    /// Why they could not be.
    pub no_work_reason: Option<String>,
}

/// `typed` is an id or its start; `None` stands for the one task that the agent holds.
pub fn finish(
    project: &Project,
    agent: &str,
    typed: Option<&str>,
    ending: &Ending,
    no_work: bool,
) -> Result<Finished> {
    typed.map_or(Ok(()), ids::check_task)?;
    match ending {
        Ending::Done {
            summary: Some(summary),
        } => check_text("summary", summary, LONGEST_REPORT, &project.secrets)?,
        Ending::Failed { reason } => {
            check_text("reason", reason, LONGEST_REPORT, &project.secrets)?
        }
        Ending::Done { summary: None } | Ending::Released => {}
    }
    let workflow = Workflow::open(project)?;
    let tracker = workflow.tracker.for_changes()?;
    let access = own_task::ask_tracker(&workflow, agent, typed)?;
    access.require(TaskAccess::may_finish)?;
    // The server takes notes only from a task's claimant, so this is their last chance.
    workflow
        .remote
        .as_ref()
        .inspect(|remote| _ = share::push_pending(&workflow.store, remote, agent));

    let captured = (!matches!(ending, Ending::Done { .. }) && !no_work)
        .then(|| capture(&workflow, &access, None))
        .transpose();

    let id = &access.task().id;
    let unsure = |error: Error| {
        error
            .context(format!("task {id} may or may not be {}", ending.name()))
            .hint("look at the task; if it is open, accept it again first")
    };
    if let Verdict::Declined(why) = tracker
        .finish(access.task(), agent, ending)
        .map_err(unsure)?
    {
        return Err(Error::refused(format!(
            "task {id} cannot be marked {}: {why}",
            ending.name()
        )));
    }
    let task = workflow
        .holder_of(workflow.tracker.find(id).map_err(unsure)?, Some(agent))
        .map_err(unsure)?
        .task;
    workflow
        .store
        .task(id)
        .update_memo(|memo| memo.was_released = matches!(ending, Ending::Released));
    // The server has rules of its own, such as that a planning task must have added tasks.
    if matches!(ending, Ending::Done { .. }) && task.phase() == Phase::Failed {
        let why = task.reason.unwrap_or_default();
        return Err(Error::refused(format!(
            "the server has failed task {id} in place of finishing it: {why}"
        )));
    }
    let (work, no_work_reason) = captured.map_or_else(|why| (None, Some(why)), |work| (work, None));
    Ok(Finished {
        outcome: ending.name(),
        status: task.status.to_string(),
        task_id: task.id,
        title: task.title,
        work,
        no_work_reason,
    })
}
