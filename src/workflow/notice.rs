//! What an agent should know about takeovers of a task.

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use crate::error::Result;
use crate::note::event::TakeoverStep;
use crate::task::holder::HeldTask;
use crate::words::clip;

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

/// Open requests; else a recent answer; else that the task, which the agent once held, is another's.
pub fn notices(
    workflow: &Workflow<'_>,
    agent: &str,
    held: &HeldTask,
    was_holder: bool,
) -> Result<Vec<TakeoverNotice>> {
    let (notes, is_mine) = (workflow.store.task(&held.task.id), held.is_held_by(agent));
    let notice = |kind, other: &str| TakeoverNotice {
        task_id: held.task.id.clone(),
        title: clip(&held.task.title, 100),
        kind,
        agent: other.to_owned(),
    };
    let mut requests = workflow.open_requests(&notes)?;
    requests.retain(|request| is_mine || request.agent == agent);
    if !requests.is_empty() {
        return Ok(requests
            .iter()
            .map(|request| notice(NoticeKind::Requested, &request.agent))
            .collect());
    }
    let answer = notes
        .events()?
        .pop()
        .filter(|event| Utc::now() - event.at < NEWS_FOR)
        .and_then(|event| match event.kind {
            TakeoverStep::Approved
                if held.is_held_by(&event.agent)
                    && (is_mine || event.holder.as_deref() == Some(agent)) =>
            {
                Some(notice(NoticeKind::Approved, &event.agent))
            }
            TakeoverStep::Denied if event.agent == agent && !is_mine => {
                Some(notice(NoticeKind::Denied, &event.agent))
            }
            _ => None,
        });
    let new_holder = held.holder_name().unwrap_or("another agent");
    let moved = (was_holder
        && !notes.memo().was_released
        && !is_mine
        && held.task.can_be_held()
        && new_holder != agent)
        .then(|| notice(NoticeKind::Moved, new_holder));
    Ok(answer.or(moved).into_iter().collect())
}
