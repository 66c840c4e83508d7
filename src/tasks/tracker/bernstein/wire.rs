//! Tasks as Bernstein writes them: in replies, GraphQL rows and journal lines.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::reservation::Reservation;
use crate::support::input;
use crate::tasks::{Claim, MAX_TASKS, Phase, Signal, Status, Task};

/// A field that is absent (`None`) or given, perhaps as null.
type Given<T> = Option<Option<T>>;

fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Given<T>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

/// The fields that we keep. A journal record may give only those that changed.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a task object")]
pub struct TaskRecord {
    pub id: String,
    pub title: Option<String>,
    pub status: Option<Status>,
    pub tenant_id: Option<String>,
    pub description: Option<String>,
    role: Option<String>,
    completion_signals: Option<Vec<Signal>>,
    model: Option<String>,
    cli: Option<String>,
    effort: Option<String>,
    scope: Option<String>,
    complexity: Option<String>,
    priority: Option<Priority>,
    depends_on: Option<Vec<String>>,
    owned_files: Option<Vec<String>>,
    metadata: Option<RetryLinks>,
    #[serde(default, deserialize_with = "given")]
    parent_task_id: Given<String>,
    #[serde(default, deserialize_with = "given")]
    depends_on_repo: Given<String>,
    #[serde(default, deserialize_with = "given")]
    repo: Given<String>,
    #[serde(default, deserialize_with = "given")]
    result_summary: Given<String>,
    #[serde(default, deserialize_with = "given")]
    terminal_reason: Given<String>,
    #[serde(default, deserialize_with = "given")]
    assigned_agent: Given<String>,
    #[serde(default, deserialize_with = "given")]
    claimed_by_session: Given<String>,
    #[serde(default, deserialize_with = "given")]
    claimed_at: Given<f64>,
    #[serde(default, deserialize_with = "given")]
    completed_at: Given<f64>,
    /// Keys of other trackers, whose records also have an id, a title and a status.
    issue_type: Option<IgnoredAny>,
    dependencies: Option<IgnoredAny>,
    #[serde(alias = "blockedBy")]
    blocked_by: Option<IgnoredAny>,
}

/// The server stores integers of any size, and a tool that rewrote a file may have quoted them.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
struct Priority(i64);

impl TryFrom<Value> for Priority {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok());
        number
            .map(|number| Self(number as i64))
            .ok_or("`priority` is not a number")
    }
}

/// The retry links in `metadata`, where anyone may have stored anything.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Box<RawValue>")]
struct RetryLinks {
    retry_of: Option<String>,
    original_task_id: Option<String>,
}

impl From<Box<RawValue>> for RetryLinks {
    fn from(metadata: Box<RawValue>) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Links {
            retry_of: Value,
            original_task_id: Value,
        }
        let links: Links = input::json(metadata.get()).unwrap_or_default();
        let id = |value: Value| {
            value
                .as_str()
                .filter(|id| !id.is_empty())
                .map(str::to_owned)
        };
        Self {
            retry_of: id(links.retry_of),
            original_task_id: id(links.original_task_id),
        }
    }
}

impl TaskRecord {
    /// Another tracker's record would be read without its dependencies, and so be called ready.
    pub fn check_origin(&self) -> Result<(), String> {
        let foreign = [
            ("issue_type", self.issue_type),
            ("dependencies", self.dependencies),
            ("blocked_by", self.blocked_by),
        ];
        match foreign.iter().find(|(_, value)| value.is_some()) {
            Some((key, _)) if self.depends_on.is_none() => Err(format!(
                "task {} is another tracker's, not Bernstein's: it has `{key}` and no `depends_on`",
                self.id
            )),
            _ => Ok(()),
        }
    }

    /// Even one setting doubles the memory that a task takes.
    pub fn drop_agent_settings(&mut self) {
        (self.model, self.cli, self.effort) = (None, None, None);
        (self.scope, self.complexity) = (None, None);
    }

    pub fn times(&self) -> impl Iterator<Item = f64> {
        [self.claimed_at, self.completed_at]
            .into_iter()
            .flatten()
            .flatten()
    }

    /// Changes the fields of `task` that this record gives.
    pub fn update(self, task: &mut Task) {
        fn set<T>(field: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *field = value;
            }
        }
        task.id = self.id;
        set(&mut task.title, self.title);
        set(&mut task.status, self.status);
        task.priority = self.priority.map(|it| it.0).or(task.priority);
        set(&mut task.depends_on, self.depends_on);
        let mut extras = std::mem::take(&mut task.extras).unpack();
        set(&mut extras.depends_on_repo, self.depends_on_repo);
        set(&mut extras.repo, self.repo);
        set(&mut extras.parent_task_id, self.parent_task_id);
        set(&mut extras.owned_files, self.owned_files);
        if let Some(lineage) = self.metadata {
            extras.retry_of = lineage.retry_of;
            extras.original_task_id = lineage.original_task_id;
        }
        if let Some(text) = self.description {
            extras.description = (!text.is_empty()).then_some(text);
        }
        set(&mut task.role, self.role.map(Some));
        set(&mut extras.completion_signals, self.completion_signals);
        for (name, value, usual) in [
            ("model", self.model, ""),
            ("cli", self.cli, ""),
            ("effort", self.effort, ""),
            ("scope", self.scope, "medium"),
            ("complexity", self.complexity, "medium"),
        ] {
            match value {
                Some(value) if value == usual => extras.agent_settings.remove(name),
                Some(value) => extras.agent_settings.insert(name.to_owned(), value),
                None => continue,
            };
        }
        task.extras = extras.into();
        set(&mut task.claim.session, self.claimed_by_session);
        set(&mut task.claim.assigned_agent, self.assigned_agent);
        set(&mut task.claimed_at, self.claimed_at);
        set(&mut task.completed_at, self.completed_at);

        // The server has one field for a report of success and for why a task stopped.
        let has_words = |text: &String| !text.trim().is_empty();
        let mut summary = self.result_summary;
        let cause = self.terminal_reason;
        let reservation = summary
            .as_ref()
            .and_then(|summary| Reservation::from_reason(summary.as_deref()?));
        if summary.is_some() {
            task.reserved = reservation.is_some();
        }
        task.reserved &= task.status.name() == "blocked";
        if let Some(Reservation { agent, claimed_at }) = reservation {
            // The words stay behind when the block is lifted.
            summary = Some(None);
            if task.reserved {
                task.claim = Claim {
                    session: Some(agent.clone()),
                    assigned_agent: Some(agent),
                };
                task.claimed_at = Some(claimed_at);
            }
        }
        match task.phase() {
            Phase::Open => {
                (task.reason, task.result_summary, task.claim) = Default::default();
                task.claimed_at = None;
                task.completed_at = None;
            }
            Phase::InFlight => {
                (task.reason, task.result_summary, task.completed_at) = (None, None, None)
            }
            Phase::Done => {
                task.reason = None;
                // A request that completes an open task claims it first, in no session's name.
                let took = task.completed_at.zip(task.claimed_at);
                if task.claim.session.is_none()
                    && took.is_some_and(|(end, start)| end - start < 2.0)
                {
                    task.claim.session = task.claim.assigned_agent.clone();
                }
                if let Some(summary) = summary {
                    task.result_summary = summary.filter(has_words);
                }
            }
            _ => {
                task.result_summary = None;
                if summary.is_some() || cause.is_some() {
                    task.reason = [summary, cause]
                        .into_iter()
                        .flatten()
                        .flatten()
                        .find(has_words);
                }
            }
        }
    }
}

/// A task and its tenant. Converted while it is parsed, so that a long list is never held twice.
#[derive(Debug, Deserialize)]
#[serde(try_from = "TaskRecord")]
pub struct TenantTask {
    pub task: Task,
    pub tenant: Option<String>,
}

impl TryFrom<TaskRecord> for TenantTask {
    type Error = String;

    fn try_from(mut record: TaskRecord) -> Result<Self, String> {
        record.check_origin()?;
        if record.status.is_none() {
            return Err(format!("task {} has no status", record.id));
        }
        // As in Bernstein, the id stands in for a missing title.
        record.title.get_or_insert_with(|| record.id.clone());
        let tenant = record.tenant_id.take();
        let mut task = Task::default();
        record.update(&mut task);
        Ok(Self { task, tenant })
    }
}

/// One answer of `/tasks`: a page, or a bare array, which has no `total`.
#[derive(Debug, Deserialize)]
#[serde(expecting = "a page of tasks")]
pub struct Page {
    #[serde(deserialize_with = "bounded")]
    pub tasks: Vec<TenantTask>,
    pub total: Option<usize>,
    pub offset: Option<usize>,
}

impl Page {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Bare(#[serde(deserialize_with = "bounded")] Vec<TenantTask>);

        if text.trim_start().starts_with('[') {
            input::json(text).map(|Bare(tasks)| Self {
                tasks,
                total: None,
                offset: None,
            })
        } else {
            input::json(text)
        }
    }
}

/// Stops at the limit while parsing: a tiny row costs far more in memory than on the wire.
fn bounded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TenantTask>, D::Error> {
    struct Rows;

    impl<'de> serde::de::Visitor<'de> for Rows {
        type Value = Vec<TenantTask>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list of tasks")
        }

        fn visit_seq<A: serde::de::SeqAccess<'de>>(
            self,
            mut list: A,
        ) -> Result<Vec<TenantTask>, A::Error> {
            let mut rows = Vec::new();
            while let Some(row) = list.next_element()? {
                if rows.len() == MAX_TASKS {
                    return Err(serde::de::Error::custom(too_many()));
                }
                rows.push(row);
            }
            Ok(rows)
        }
    }
    deserializer.deserialize_seq(Rows)
}

pub fn too_many() -> String {
    format!("there are more tasks than the limit of {MAX_TASKS}")
}

/// The first id that `rows` holds twice.
pub fn repeated_id(rows: &[TenantTask]) -> Option<&str> {
    let mut seen = HashSet::with_capacity(rows.len());
    rows.iter()
        .map(|row| &*row.task.id)
        .find(|id| !seen.insert(*id))
}

pub fn into_tasks(rows: Vec<TenantTask>) -> Vec<Task> {
    rows.into_iter().map(|row| row.task).collect()
}
