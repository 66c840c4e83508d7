//! Tasks, who holds them, and the jobs that they are attempts at. Nothing here reads a file or asks a server.

mod code;
pub mod continuation;
mod extras;
mod holder;
mod jobs;
pub mod lineage;
pub mod prefix;
pub mod queue;
mod run;
mod status;
pub mod tracker;

pub use code::{Code, CodeState};
pub use extras::{Extras, PackedExtras, Signal};
pub use holder::{HeldTask, Holder};
pub use jobs::{Group, Job, JobIndex, jobs, sorted};
pub use run::{Run, RunState};
pub use status::{Phase, Status};

use crate::secrets::texts;

/// The most tasks that the server puts in one reply.
pub const SERVER_PAGE_CAP: usize = 500;

/// These are the server's limits, in characters.
pub const LONGEST_TITLE: usize = 500;
pub const LONGEST_DESCRIPTION: usize = 100_000;

pub const DEFAULT_TENANT: &str = "default";

/// The most tasks that one session may have.
pub const MAX_TASKS: usize = 1_000_000;

/// One attempt at a job.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub status: Status,
    /// It is `blocked` only so that the orchestrator leaves it to its holder, and so counts as in flight.
    pub reserved: bool,
    /// The lowest number goes first.
    pub priority: Option<i64>,
    pub role: Option<String>,
    pub depends_on: Vec<String>,
    pub extras: PackedExtras,

    pub claim: Claim,
    /// These two are in Unix seconds, by the tracker's clock.
    pub claimed_at: Option<f64>,
    pub completed_at: Option<f64>,
    /// Why the task failed, is blocked or was stopped.
    pub reason: Option<String>,
    /// What the agent reported of a task that is done.
    pub result_summary: Option<String>,

    // The rest is known only when a whole session has been read.
    /// The agent that holds the task, or held it when it ended.
    pub holder: Option<String>,
    pub holder_alive: Option<bool>,
    pub cost_usd: Option<f64>,
    /// It is in flight, and has a note of its own or the status `in_progress`.
    pub is_under_way: bool,
    /// It is known only of a done task that the orchestrator spawned an agent for.
    pub code: Option<Box<Code>>,
    /// Whether the agent of a failed task left any changes.
    pub left_edits: Option<bool>,
    /// It is of an earlier run, which this one goes on from.
    pub is_carried: bool,
}

texts!(Task {
    id, title, status, role, depends_on, extras, claim, reason, result_summary, holder, code
} beside {
    reserved, priority, claimed_at, completed_at, holder_alive, cost_usd, is_under_way, left_edits,
    is_carried
});

/// How much of each task to read.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Detail {
    /// Perhaps without the description, the completion signals and the agent's settings, which can be most of a task.
    #[default]
    Outline,
    Full,
}

/// The names that the server records when a task is claimed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Claim {
    pub session: Option<String>,
    pub assigned_agent: Option<String>,
}

texts!(Claim { session, assigned_agent } beside {});

impl Claim {
    /// `sdd accept` gives both names, and the orchestrator only one.
    pub fn is_an_agents_own(&self) -> bool {
        self.session.is_some() && self.session == self.assigned_agent
    }
}

impl Task {
    pub fn phase(&self) -> Phase {
        if self.reserved {
            Phase::InFlight
        } else {
            self.status.phase()
        }
    }

    /// The status as people are shown it. A task in flight is `accepted` until its first note and then `working`,
    /// since the server has no route that tells the two apart.
    pub fn state(&self, has_own_note: bool) -> &str {
        match self.phase() {
            Phase::InFlight if self.is_under_way_with(has_own_note) => "working",
            Phase::InFlight => "accepted",
            _ => self.status.name(),
        }
    }

    pub fn is_under_way_with(&self, has_own_note: bool) -> bool {
        self.phase() == Phase::InFlight && (has_own_note || self.status.name() == "in_progress")
    }

    pub fn id_and_title(&self) -> (&str, &str) {
        (&self.id, &self.title)
    }

    pub fn was_refused(&self) -> bool {
        self.status.name() == "refused"
    }

    /// Bernstein marks a task done by itself if its agent is gone and has left any commit, even a draft.
    pub fn was_auto_completed(&self) -> bool {
        let summary = self.result_summary.as_deref().unwrap_or_default();
        self.phase() == Phase::Done && summary.starts_with("Auto-completed")
    }

    pub fn code_state(&self) -> CodeState {
        self.code
            .as_ref()
            .map(|code| code.state)
            .unwrap_or_default()
    }

    /// The earlier attempts that this task names.
    pub fn earlier_attempts(&self) -> impl Iterator<Item = &str> {
        [&self.extras.retry_of, &self.extras.original_task_id]
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// The tasks of earlier runs that a plan has this one go on from, nearest first. Not all are known without its description.
    pub fn planned_from(&self) -> Vec<&str> {
        let described = self
            .extras
            .description
            .as_deref()
            .map(|text| continuation::Description::parse(text).earlier_ids);
        let (_, in_title) = continuation::split_title(&self.title);
        described
            .filter(|ids| !ids.is_empty())
            .unwrap_or(Vec::from_iter(in_title))
    }

    pub fn can_be_held(&self) -> bool {
        self.status.can_be_held()
    }

    pub fn has_ended(&self) -> bool {
        self.status.has_ended()
    }

    pub fn claimed_at_ms(&self) -> Option<u64> {
        self.claimed_at.map(|seconds| (seconds * 1000.0) as u64)
    }

    pub fn set_claimed_at_ms(&mut self, milliseconds: u64) {
        // Half a millisecond is added, so that rounding down gives the same number of milliseconds back.
        self.claimed_at = (milliseconds > 0).then(|| (milliseconds as f64 + 0.5) / 1000.0);
    }
}

#[cfg(test)]
pub mod samples {
    use super::*;
    use proptest::prelude::*;

    pub fn task(id: &str, status: &str) -> Task {
        Task {
            id: id.to_owned(),
            title: format!("Title {id}"),
            status: status.to_owned().into(),
            ..Task::default()
        }
    }

    pub fn held(status: &str, holder: &str, claimed_at: f64) -> HeldTask {
        let task = Task {
            claimed_at: Some(claimed_at),
            ..task("t", status)
        };
        HeldTask {
            holder: task
                .can_be_held()
                .then(|| Holder::Claimant(holder.to_owned())),
            task,
        }
    }

    pub fn retry(id: &str, status: &str, of: &str) -> Task {
        linked(task(id, status), Some(of.to_owned()), None)
    }

    pub fn linked(mut task: Task, retry_of: Option<String>, first: Option<String>) -> Task {
        task.extras
            .edit(|it| (it.retry_of, it.original_task_id) = (retry_of, first));
        task
    }

    /// Tasks whose retry links point anywhere: forward, at themselves, in circles, at nothing.
    pub fn tangled() -> impl Strategy<Value = Vec<Task>> {
        let status = prop::sample::select(vec![
            "open", "claimed", "done", "closed", "failed", "blocked", "odd",
        ]);
        let link = || prop::option::weighted(0.3, (0..14u8).prop_map(|n| n.to_string()));
        prop::collection::vec((status, link(), link()), 0..12).prop_map(|rows| {
            let build = |(n, (status, retry_of, original_task_id)): (usize, _)| {
                linked(task(&n.to_string(), status), retry_of, original_task_id)
            };
            rows.into_iter().enumerate().map(build).collect()
        })
    }
}
