//! The record of a takeover: a request, and later its answer.

use std::collections::HashSet;

use chrono::{DateTime, SubsecRound, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::texts;
use crate::support::record::{FORMAT_VERSION, new_id};
use crate::tasks::HeldTask;

pub const FILE_PREFIX: &str = "takeover-";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum TakeoverStep {
    Requested,
    Approved,
    Denied,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TakeoverEvent {
    pub format_version: u64,
    pub id: String,
    pub kind: TakeoverStep,
    pub task_id: String,
    /// The agent that wants the task.
    pub agent: String,
    /// That agent for a request, and a person for an answer.
    pub by: String,
    pub at: DateTime<Utc>,
    /// Who held the task at the time of the request; null if nobody did, or the server would not say.
    pub holder: Option<String>,
    /// When that claim was made, in Unix milliseconds by the server's clock.
    pub claimed_at_ms: Option<u64>,
    /// The latest note at the time of this event.
    pub revision: Option<String>,
    /// The request that this answers or replaces.
    pub closes: Option<String>,
    /// The name of the checkout that the request was made in, and can be answered in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_in: Option<String>,
}

texts!(TakeoverEvent {
    id, task_id, agent, by, holder, revision, closes, made_in
} beside { format_version, kind, at, claimed_at_ms });

impl TakeoverEvent {
    pub fn request(
        held: &HeldTask,
        agent: &str,
        revision: Option<String>,
        made_in: String,
    ) -> Self {
        let now = Utc::now();
        Self {
            format_version: FORMAT_VERSION,
            id: new_id(now),
            kind: TakeoverStep::Requested,
            task_id: held.task.id.clone(),
            agent: agent.to_owned(),
            by: agent.to_owned(),
            at: now.trunc_subsecs(3),
            holder: held.holder_name().map(str::to_owned),
            claimed_at_ms: held.task.claimed_at_ms(),
            revision,
            closes: None,
            made_in: Some(made_in),
        }
    }

    pub fn file_name(&self) -> String {
        format!("{FILE_PREFIX}{}.json", self.id)
    }

    pub fn answer(&self, kind: TakeoverStep, person: &str, revision: Option<String>) -> Self {
        let now = Utc::now();
        Self {
            id: new_id(now),
            kind,
            by: person.to_owned(),
            at: now.trunc_subsecs(3),
            revision,
            closes: Some(self.id.clone()),
            ..self.clone()
        }
    }
}

/// The requests among `events` that are still open.
pub fn pending(mut events: Vec<TakeoverEvent>) -> Vec<TakeoverEvent> {
    let closed: HashSet<String> = events
        .iter()
        .filter_map(|event| event.closes.clone())
        .collect();
    events.retain(|event| event.kind == TakeoverStep::Requested && !closed.contains(&event.id));
    events
}
