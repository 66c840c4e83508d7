//! Jobs one by one: the rows of `task list`, and the whole story of one.

use serde::Serialize;

use super::PartialState;
use super::overview::{Link, Overview};
use crate::error::Result;
use crate::ids;
use crate::note::{self, NoteView};
use crate::project::Project;
use crate::tasks::jobs::{Group, Job};
use crate::tasks::{Signal, Task, cost, prefix};

#[derive(Debug, Serialize)]
pub struct JobRow<'a> {
    /// Of the attempt that speaks for the job.
    pub task_id: &'a str,
    pub title: &'a str,
    pub status: &'a str,
    /// As `status`, but `accepted` or `working` in flight, and by its parts for a job that was split.
    pub state: &'a str,
    pub group: Group,
    pub ready: bool,
    pub priority: Option<i64>,
    pub role: Option<&'a str>,
    pub holder: Option<&'a str>,
    pub holder_alive: Option<bool>,
    pub attempt: usize,
    /// Why it stopped, or else why the attempt before failed.
    pub reason: Option<&'a str>,
    /// Of the attempts whose cost is known.
    pub cost_usd: Option<f64>,
    pub waits_on: Vec<Link<'a>>,
}

impl<'a> JobRow<'a> {
    pub fn of(job: &Job<'a>, overview: &Overview<'a>) -> Self {
        let task = job.task;
        let earlier_reason = || {
            job.earlier_failure()
                .filter(|_| job.is_unfinished())?
                .reason
                .as_deref()
        };
        Self {
            task_id: &task.id,
            title: &task.title,
            status: task.status.name(),
            state: job.state(),
            group: job.group(),
            ready: overview.is_ready(job),
            priority: task.priority,
            role: task.role.as_deref(),
            holder: task.holder.as_deref().filter(|_| task.can_be_held()),
            holder_alive: task.holder_alive,
            attempt: job.attempt_number(),
            reason: task.reason.as_deref().or_else(earlier_reason),
            cost_usd: job
                .attempts()
                .filter_map(|task| task.cost_usd)
                .reduce(|a, b| a + b)
                .map(cost::rounded),
            waits_on: overview.waits_of(job),
        }
    }
}

/// Which jobs to list. With nothing set, the unfinished ones.
pub struct Selection {
    pub only_ready: bool,
    /// The server's statuses, or ours.
    pub statuses: Vec<String>,
    pub finished_too: bool,
}

/// What needs a person first, then what is in flight, and then what comes next in its order.
pub fn rows<'a>(state: &'a PartialState, selection: &Selection) -> Vec<JobRow<'a>> {
    let overview = Overview::of(state);
    let is_selected = |job: &&Job<'_>| {
        let has_status = |status: &String| {
            let on_server = if job.task.reserved {
                "claimed"
            } else {
                job.task.status.name()
            };
            [on_server, job.state()]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(status))
        };
        let is_wanted = match selection.statuses.as_slice() {
            [] => selection.finished_too || job.is_unfinished(),
            statuses => statuses.iter().any(has_status),
        };
        is_wanted && (!selection.only_ready || overview.is_ready(job))
    };
    let groups = [
        Group::Attention,
        Group::InFlight,
        Group::Next,
        Group::Other,
        Group::Done,
    ];
    let jobs = groups
        .into_iter()
        .flat_map(|group| overview.positions_in(group))
        .map(|at| &overview.index.jobs[at]);
    jobs.filter(is_selected)
        .map(|job| JobRow::of(job, &overview))
        .collect()
}

#[derive(Debug, Serialize)]
pub struct JobStory<'a> {
    #[serde(flatten)]
    pub job: JobRow<'a>,
    pub description: Option<&'a str>,
    pub owned_files: &'a [String],
    pub completion_signals: &'a [Signal],
    /// Oldest first.
    pub attempts: Vec<Attempt<'a>>,
    /// The jobs that wait on this one.
    pub holds_up: Vec<Link<'a>>,
    pub note: Option<NoteView>,
}

#[derive(Debug, Serialize)]
pub struct Attempt<'a> {
    pub task_id: &'a str,
    pub status: &'a str,
    pub agent: Option<&'a str>,
    pub claimed_at: Option<f64>,
    pub completed_at: Option<f64>,
    pub reason: Option<&'a str>,
    pub result_summary: Option<&'a str>,
    pub cost_usd: Option<f64>,
}

/// The job that has an attempt whose id is, or starts with, `typed`.
pub fn story<'a>(project: &Project, state: &'a PartialState, typed: &str) -> Result<JobStory<'a>> {
    ids::check_task(typed)?;
    let (tasks, overview) = (
        state.tasks.as_deref().unwrap_or_default(),
        Overview::of(state),
    );
    let id = prefix::resolve(typed, tasks.iter().map(Task::id_and_title))?;
    let job = id
        .and_then(|id| overview.index.get(id))
        .ok_or_else(|| prefix::no_such_task(typed))?;
    let is_of_job = |task: &&Task| {
        overview
            .index
            .get(&task.id)
            .is_some_and(|its| its.task.id == job.task.id)
    };
    let attempt = |task: &'a Task| Attempt {
        task_id: &task.id,
        status: task.status.name(),
        agent: task.holder.as_deref(),
        claimed_at: task.claimed_at,
        completed_at: task.completed_at,
        reason: task.reason.as_deref(),
        result_summary: task.result_summary.as_deref(),
        cost_usd: task.cost_usd,
    };
    let earlier = overview
        .index
        .note_sources(&job.task.id)
        .into_iter()
        .skip(1)
        .cloned()
        .collect();
    let note = note::latest_of(project, job.task, earlier, |id| {
        overview.index.get(id).is_some()
    })?;
    let mut row = JobRow::of(job, &overview);
    // The note may have come from the server only now.
    if row.state == "accepted"
        && note
            .as_ref()
            .is_some_and(|note| note.inherited_from.is_none())
    {
        row.state = "working";
    }
    Ok(JobStory {
        job: row,
        description: job.attempts().find_map(|task| task.description.as_deref()),
        owned_files: &job.task.owned_files,
        completion_signals: &job.task.completion_signals,
        attempts: tasks.iter().filter(is_of_job).map(attempt).collect(),
        holds_up: overview.held_up_by(job),
        note,
    })
}
