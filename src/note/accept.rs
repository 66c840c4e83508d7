//! Claims a task for an agent.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::read::{Reading, read};
use super::rules::{Move, Standing};
use super::share;
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::ids;
use crate::project::Project;
use crate::tasks::change::Verdict;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Accepted {
    /// False if the agent held the task already.
    pub newly_claimed: bool,
    #[serde(flatten)]
    pub task: Reading,
}

pub fn accept(project: &Project, agent: &str, typed: &str) -> Result<Accepted> {
    ids::check_task(typed)?;
    let context = Context::open(project)?;
    let mut standing = context.look_up(typed, agent)?;
    let newly_claimed = take(&context, &mut standing)?;
    Ok(Accepted {
        newly_claimed,
        task: read(&context, &standing.held)?,
    })
}

/// Makes the task the agent's to keep, and tells whether that took a claim.
pub(super) fn take(context: &Context<'_>, standing: &mut Standing) -> Result<bool> {
    let agent = &standing.agent.clone();
    let newly_claimed = standing.require(Standing::may_accept)? == Move::Claim;
    if newly_claimed {
        let verdict = context
            .tracker
            .for_changes()?
            .give(standing.task(), agent)?;
        *standing = context.look_up(&standing.task().id, agent)?;
        // Whoever won a race is named by the rule; the agent's own twin winning is no failure.
        if let (Move::Claim, Verdict::Declined(why)) =
            (standing.require(Standing::may_accept)?, verdict)
        {
            return Err(
                Error::refused(format!("this task cannot be taken yet: {why}"))
                    .advise(Advice::FindReadyTask),
            );
        }
    }
    context
        .protect(standing)
        .map_err(|error| error.advise(Advice::Accept(standing.task().id.clone())))?;
    // After an outage the agent accepts its task again, and may not save for a long while.
    context
        .remote
        .as_ref()
        .inspect(|remote| _ = share::push_pending(&context.store, &remote.impatient(), agent));
    Ok(newly_claimed)
}
