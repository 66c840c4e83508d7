//! Lets the holder of a task say that it is done or has failed, or hand it back.

use schemars::JsonSchema;
use serde::Serialize;

use super::capturing::{self, WorkReceipt};
use super::open::Workflow;
use super::rules::check_text;
use super::{caller, takeover, waiting};
use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::tasks::Phase;
use crate::tasks::tracker::{Ending, Verdict};
use crate::work::Cause;

/// This is the server's limit for a reason or a summary, in characters.
const LONGEST_REPORT: usize = 10_000;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Finished {
    pub task_id: String,
    pub title: String,
    /// `done`, `failed` or `released`.
    pub outcome: &'static str,
    /// The server's status now. A released task may have been claimed again already.
    pub status: String,
    #[serde(flatten)]
    pub captured: WorkReceipt,
}

/// `typed` is an id or its start. `None` stands for the one task that the agent holds.
pub fn finish(
    project: &Project,
    agent: &str,
    typed: Option<&str>,
    ending: &Ending,
    no_work: bool,
) -> Result<Finished> {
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
    workflow.tracker.changes()?;
    let access = workflow.own_task(agent, typed)?;
    // The files here are no work on the task of a removed worktree.
    let no_work = no_work || access.is_abandoned;
    let (workflow, access) = takeover::if_abandoned(workflow, access)?;
    let changes = workflow.tracker.changes()?;
    // The way to finish an open task is to accept it first, so the caller should know if that is not possible.
    waiting::require_ready(&workflow, access.task())?;
    access.may_finish()?;
    // The server takes notes only from a task's claimant, so this is their last chance.
    if let Some(exchange) = workflow.exchange() {
        exchange.push_pending(agent);
    }
    let is_done = matches!(ending, Ending::Done { .. });
    let id = &access.task().id;
    let captured = (!is_done && !no_work)
        .then(|| capturing::capture(&workflow, &access, Cause::HandOver, None));
    // Once the task is given up, nothing more can be saved for it.
    if let Some(uncaptured) = captured.as_ref().and_then(|it| it.uncaptured.as_ref()) {
        return Err(capturing::uncaptured_error(id, uncaptured, Error::refused)
            .context("the task is still yours")
            .hint("`--no-work` hands over the last capture as it is"));
    }

    let unsure = |error: Error| {
        error
            .context(format!("task {id} may or may not be {}", ending.name()))
            .hint("look at the task; if it is open, accept it again first")
    };
    if let Verdict::Declined(why) = changes
        .finish(access.task(), agent, ending)
        .map_err(unsure)?
    {
        return Err(Error::refused(format!(
            "task {id} cannot be marked {}: {why}",
            ending.name()
        )));
    }
    let task = workflow.look_up(id, agent).map_err(unsure)?.held.task;
    workflow.update_memo(id, |memo| {
        memo.was_released = matches!(ending, Ending::Released)
    });
    caller::put_down(project, id, is_done);
    if is_done && !no_work {
        capturing::capture_end(&workflow, &access);
    }
    // The server has rules of its own, such as that a planning task must have added tasks.
    if is_done && task.phase() == Phase::Failed {
        let why = task.reason.unwrap_or_default();
        return Err(Error::refused(format!(
            "the server has failed task {id} in place of finishing it: {why}"
        )));
    }
    Ok(Finished {
        outcome: ending.name(),
        status: task.status.to_string(),
        task_id: task.id,
        title: task.title,
        captured: captured.map(|it| it.receipt).unwrap_or_default(),
    })
}
