//! Claims a task for an agent.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::Workflow;
use super::read::{self, TaskWithNote};
use super::rules::TaskAccess;
use super::{caller, capturing, takeover, waiting};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::Verdict;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Accepted {
    /// False if the agent held the task already.
    pub newly_claimed: bool,
    #[serde(flatten)]
    pub task: TaskWithNote,
}

pub fn accept(project: &Project, agent: &str, typed: Option<&str>) -> Result<Accepted> {
    let workflow = Workflow::open(project)?;
    let typed = workflow.task_to_accept(typed, agent)?;
    let access = workflow.look_up(&typed, agent)?;
    let was_abandoned = access.is_abandoned;
    let (workflow, mut access) = takeover::if_abandoned(workflow, access)?;
    let newly_claimed = take(&workflow, &mut access)? || was_abandoned;
    let lineage = read::fetch(&workflow, access.task())?;
    let task = capturing::taken_here(&workflow, access.task(), &lineage, newly_claimed);
    capturing::take_up(project, agent, &task, false);
    Ok(Accepted {
        newly_claimed,
        task: read::assemble(&workflow, &lineage, Some(&access.held))?,
    })
}

/// Makes the task the agent's to keep. Returns whether that took a new claim.
pub(super) fn take(workflow: &Workflow<'_>, access: &mut TaskAccess) -> Result<bool> {
    let agent = access.agent.clone();
    let task_id = access.task().id.clone();
    let needs_claim = access.may_accept()?;
    if needs_claim {
        let verdict = workflow.tracker.changes()?.give(access.task(), &agent)?;
        *access = workflow.look_up(&task_id, &agent)?;
        // If another agent won a race, the rule names it. If another process of this agent won, all is well.
        let is_still_open = access.may_accept()?;
        if is_still_open && let Verdict::Declined(why) = verdict {
            waiting::require_ready(workflow, access.task())?;
            return Err(
                Error::refused(format!("this task cannot be taken yet: {why}"))
                    .advise(Advice::FindReadyTask),
            );
        }
    }
    workflow
        .protect(access)
        .map_err(|error| error.advise(Advice::Accept(task_id.clone())))?;
    caller::take_up(workflow.project, &agent, &task_id);
    // After an outage an agent accepts its task again, and it may be long until its next save sends what it owes.
    if let Some(exchange) = workflow.exchange() {
        exchange.impatient().push_pending(&agent);
    }
    Ok(needs_claim)
}
