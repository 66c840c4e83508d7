//! What an agent should know about takeovers of a task.

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::open::Workflow;
use super::records::TakeoverStep;
use super::takeover;
use crate::support::error::Result;
use crate::support::words::clip;
use crate::tasks::HeldTask;

/// How long an answer to a takeover request is news.
const NEWS_FOR: TimeDelta = TimeDelta::days(1);

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TakeoverNotice {
    pub task_id: String,
    pub title: String,
    pub kind: NoticeKind,
    /// The agent that asked for the task, or has it now.
    pub agent: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Requested,
    Approved,
    Denied,
    /// The task was yours, and is another's by a takeover or claim elsewhere.
    Moved,
}

/// The open requests for a task that concern `agent`. Without any, it is told of a recent answer, or else that a task
/// which it once held is another agent's now.
pub fn notices(
    workflow: &Workflow<'_>,
    agent: &str,
    held: &HeldTask,
    was_holder: bool,
) -> Result<Vec<TakeoverNotice>> {
    let notes = workflow.notes.task(&held.task.id);
    let is_mine = held.is_held_by(agent);
    let notice = |kind, other: &str| TakeoverNotice {
        task_id: held.task.id.clone(),
        title: clip(&held.task.title, 100),
        kind,
        agent: other.to_owned(),
    };

    let mut requests = takeover::open_requests(workflow.project, &notes)?;
    requests.retain(|request| is_mine || request.agent == agent);
    if !requests.is_empty() {
        return Ok(requests
            .iter()
            .map(|request| notice(NoticeKind::Requested, &request.agent))
            .collect());
    }

    if let Some(event) = notes.events()?.pop()
        && Utc::now() - event.at < NEWS_FOR
    {
        let was_from_me = event.holder.as_deref() == Some(agent);
        if event.kind == TakeoverStep::Approved
            && held.is_held_by(&event.agent)
            && (is_mine || was_from_me)
        {
            return Ok(vec![notice(NoticeKind::Approved, &event.agent)]);
        }
        if event.kind == TakeoverStep::Denied && event.agent == agent && !is_mine {
            return Ok(vec![notice(NoticeKind::Denied, &event.agent)]);
        }
    }

    let new_holder = held.holder_name().unwrap_or("another agent");
    let is_anothers = held.task.can_be_held() && !is_mine && new_holder != agent;
    let has_moved = was_holder && is_anothers && !workflow.memos.of(&held.task.id).was_released;
    Ok(Vec::from_iter(
        has_moved.then(|| notice(NoticeKind::Moved, new_holder)),
    ))
}
