//! A snapshot as people count it: by job, each spoken for by its last attempt.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::store::StoredSnapshot;
use super::{PartialState, time_of};
use crate::secrets::{Secrets, texts};
use crate::support::folder;
use crate::tasks::{Group, Job, Run, jobs};

/// Bernstein's own threshold.
const STALE_AFTER: TimeDelta = TimeDelta::minutes(30);

pub fn is_stale(age: TimeDelta) -> bool {
    age > STALE_AFTER
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Counts {
    pub done: usize,
    pub in_flight: usize,
    pub next: usize,
    pub attention: usize,
    pub other: usize,
    pub total: usize,
}

impl Counts {
    pub fn of(state: &PartialState) -> Self {
        if let Some(tasks) = &state.tasks {
            return Self::of_jobs(&jobs(tasks));
        }
        let done = state.completed_task_ids.len();
        let in_flight = state.in_flight_task_ids.len();
        let next = state.next_steps.len();
        Self {
            done,
            in_flight,
            next,
            attention: 0,
            other: 0,
            total: done + in_flight + next,
        }
    }

    pub fn of_jobs(jobs: &[Job<'_>]) -> Self {
        let count = |group| jobs.iter().filter(|job| job.group() == group).count();
        Self {
            done: count(Group::Done),
            in_flight: count(Group::InFlight),
            next: count(Group::Next),
            attention: count(Group::Attention),
            other: count(Group::Other),
            total: jobs.len(),
        }
    }
}

/// A snapshot in one row.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SnapshotSummary {
    pub id: String,
    #[serde(serialize_with = "folder::serialize_path")]
    pub path: PathBuf,
    pub timestamp: f64,
    pub goal: String,
    pub git_sha: String,
    pub git_branch: Option<String>,
    pub cost_spent: f64,
    pub cost_known: bool,
    pub cost_partial: bool,
    pub run: Option<Run>,
    pub counts: Counts,
    /// False for a file of Bernstein's, whose counts may be too low.
    pub complete: bool,
    /// Tells the snapshots of one set of tasks: a run's id changes with a restart, and a bare server has none.
    #[serde(skip)]
    pub first_task_id: Option<String>,
}

texts!(SnapshotSummary {
    goal, git_sha, git_branch, run
} beside {
    id, path, timestamp, cost_spent, cost_known, cost_partial, counts, complete, first_task_id
});

impl SnapshotSummary {
    pub fn of(snapshot: &StoredSnapshot, secrets: &Secrets) -> Self {
        let state = &snapshot.state;
        let brief = Self {
            id: snapshot.id(),
            path: snapshot.path.clone(),
            timestamp: state.timestamp,
            goal: state.goal.clone(),
            git_sha: state.git_sha.clone(),
            git_branch: state.git_branch.clone(),
            cost_spent: state.cost_spent,
            cost_known: state.cost().is_some(),
            cost_partial: state.cost_partial,
            run: state.run.clone(),
            counts: Counts::of(state),
            complete: state.tasks.is_some(),
            first_task_id: state.first_task_id().map(str::to_owned),
        };
        secrets.redacted_record(brief)
    }

    pub fn time(&self) -> DateTime<Utc> {
        time_of(self.timestamp)
    }
}
