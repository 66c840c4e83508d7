//! A task as a snapshot's file has it. This is a released format, so its keys may only be added to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::tasks::{Claim, Code, Extras, Phase, Signal, Status, Task};

/// One attempt at a job.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Task")]
pub struct StoredTask {
    id: String,
    #[serde(default)]
    title: String,
    /// The server's status. One that sdd does not know is kept as it is.
    #[schemars(with = "String")]
    status: Status,
    /// It is `blocked` only so that the orchestrator leaves it to its holder, and so counts as in flight.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    reserved: bool,
    /// For a task in flight: `accepted` until its first note, and then `working`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<String>,
    /// The lowest number goes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    priority: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    /// The repository that the dependencies must belong to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    depends_on_repo: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    repo: Option<String>,
    /// For an open task: the tasks in flight that own one of its files, and so keep it from starting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shares_files_with: Vec<String>,
    /// The task that this one is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent_task_id: Option<String>,
    /// The attempt before this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_of: Option<String>,
    /// The first attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    original_task_id: Option<String>,
    /// Why the task failed, is blocked or was stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// What the agent reported of a task that is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result_summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    role: Option<String>,
    /// The agent that holds the task, or held it when it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    holder: Option<String>,
    /// For a task that is held: whether its agent lives. Absent if nothing tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    holder_alive: Option<bool>,
    /// Unix seconds by the server's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    claimed_at: Option<f64>,
    /// When it was done or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    completed_at: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    /// For a done task that the orchestrator spawned an agent for. Of any other, it is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    code: Option<Box<Code>>,
    /// Bernstein marked it done after its agent was gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    auto_completed: bool,
    /// For a failed or auto-completed task: the last that its agent printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    last_lines: Vec<String>,
    /// For a failed task: whether its agent left any changes. Absent if nothing tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left_edits: Option<bool>,
    /// It is of an earlier run, which this one goes on from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    carried: bool,
    /// With `--details`, for an unfinished job, as are the next three.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// The files that no other task may work on meanwhile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    owned_files: Vec<String>,
    /// What must hold for the orchestrator to accept the task as done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    completion_signals: Vec<Signal>,
    /// Its `model`, `cli`, `effort`, `scope` and `complexity`, where they are not the usual.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    agent_settings: BTreeMap<String, String>,
}

impl From<Task> for StoredTask {
    fn from(task: Task) -> Self {
        let state =
            (task.phase() == Phase::InFlight).then(|| task.state(task.is_under_way).to_owned());
        let auto_completed = task.was_auto_completed();
        let extras = task.extras.unpack();
        Self {
            state,
            auto_completed,
            code: task.code,
            last_lines: extras.last_lines,
            left_edits: task.left_edits,
            carried: task.is_carried,
            id: task.id,
            title: task.title,
            status: task.status,
            reserved: task.reserved,
            priority: task.priority,
            depends_on: task.depends_on,
            depends_on_repo: extras.depends_on_repo,
            repo: extras.repo,
            shares_files_with: extras.shares_files_with,
            parent_task_id: extras.parent_task_id,
            retry_of: extras.retry_of,
            original_task_id: extras.original_task_id,
            reason: task.reason,
            result_summary: task.result_summary,
            role: task.role,
            holder: task.holder,
            holder_alive: task.holder_alive,
            claimed_at: task.claimed_at,
            completed_at: task.completed_at,
            cost_usd: task.cost_usd,
            description: extras.description,
            owned_files: extras.owned_files,
            completion_signals: extras.completion_signals,
            agent_settings: extras.agent_settings,
        }
    }
}

impl From<StoredTask> for Task {
    fn from(stored: StoredTask) -> Self {
        let extras = Extras {
            description: stored.description,
            repo: stored.repo,
            owned_files: stored.owned_files,
            completion_signals: stored.completion_signals,
            agent_settings: stored.agent_settings,
            depends_on_repo: stored.depends_on_repo,
            parent_task_id: stored.parent_task_id,
            retry_of: stored.retry_of,
            original_task_id: stored.original_task_id,
            shares_files_with: stored.shares_files_with,
            last_lines: stored.last_lines,
        };
        Self {
            extras: extras.into(),
            is_under_way: stored.state.as_deref() == Some("working"),
            claim: Claim::default(),
            code: stored.code,
            left_edits: stored.left_edits,
            is_carried: stored.carried,
            id: stored.id,
            title: stored.title,
            status: stored.status,
            reserved: stored.reserved,
            priority: stored.priority,
            depends_on: stored.depends_on,
            reason: stored.reason,
            result_summary: stored.result_summary,
            role: stored.role,
            holder: stored.holder,
            holder_alive: stored.holder_alive,
            claimed_at: stored.claimed_at,
            completed_at: stored.completed_at,
            cost_usd: stored.cost_usd,
        }
    }
}

// Tasks are converted one by one in both directions, so that a long list is never held twice.
impl Serialize for Task {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredTask::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Task {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredTask::deserialize(deserializer).map(Self::from)
    }
}
