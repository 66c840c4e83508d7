//! Claims a task for an agent.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::read::{TaskWithNote, read};
use super::rules::{Move, TaskAccess};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::ids;
use crate::project::Project;
use crate::sync::share;
use crate::tracker::change::Verdict;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Accepted {
    /// False if the agent held the task already.
    pub newly_claimed: bool,
    #[serde(flatten)]
    pub task: TaskWithNote,
}

pub fn accept(project: &Project, agent: &str, typed: &str) -> Result<Accepted> {
    ids::check_task(typed)?;
    let workflow = Workflow::open(project)?;
    let mut access = workflow.look_up(typed, agent)?;
    let newly_claimed = take(&workflow, &mut access)?;
    Ok(Accepted {
        newly_claimed,
        task: read(&workflow, &access.held)?,
    })
}

/// Makes the task the agent's to keep, and tells whether that took a claim.
pub(super) fn take(workflow: &Workflow<'_>, access: &mut TaskAccess) -> Result<bool> {
    let agent = &access.agent.clone();
    let newly_claimed = access.require(TaskAccess::may_accept)? == Move::Claim;
    if newly_claimed {
        let verdict = workflow.tracker.for_changes()?.give(access.task(), agent)?;
        *access = workflow.look_up(&access.task().id, agent)?;
        // Whoever won a race is named by the rule; the agent's own twin winning is no failure.
        if let (Move::Claim, Verdict::Declined(why)) =
            (access.require(TaskAccess::may_accept)?, verdict)
        {
            return Err(
                Error::refused(format!("this task cannot be taken yet: {why}"))
                    .advise(Advice::FindReadyTask),
            );
        }
    }
    workflow
        .protect(access)
        .map_err(|error| error.advise(Advice::Accept(access.task().id.clone())))?;
    // After an outage the agent accepts its task again, and may not save for a long while.
    workflow
        .remote
        .as_ref()
        .inspect(|remote| _ = share::push_pending(&workflow.store, &remote.impatient(), agent));
    Ok(newly_claimed)
}
