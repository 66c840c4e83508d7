//! Jobs one by one, as the rows of `task list`.

use serde::Serialize;

use super::PartialState;
use crate::run::overview::{Link, Overview};
use crate::tasks::tracker::bernstein::cost;
use crate::tasks::{Code, Group, Job, Phase};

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
    /// What became of its code, if its task is done.
    pub code: Option<Code>,
    /// Bernstein marked it done after its agent was gone.
    pub auto_completed: bool,
}

impl<'a> JobRow<'a> {
    pub fn of(job: &Job<'a>, overview: &Overview<'a>) -> Self {
        let task = job.task;
        let earlier_failure = job.earlier_failure().filter(|_| job.is_unfinished());
        let earlier_reason = earlier_failure.and_then(|it| it.reason.as_deref());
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
            reason: task.reason.as_deref().or(earlier_reason),
            cost_usd: cost_of(job).map(cost::rounded),
            code: (task.phase() == Phase::Done)
                .then(|| task.code.as_deref().cloned().unwrap_or_default()),
            auto_completed: task.was_auto_completed(),
            waits_on: overview.waits_of(job),
        }
    }
}

/// The sum over the attempts whose cost is known.
pub fn cost_of(job: &Job<'_>) -> Option<f64> {
    let costs = job.attempts().filter_map(|task| task.cost_usd);
    costs.reduce(|a, b| a + b)
}

/// Which jobs to list. With nothing set, the unfinished ones.
pub struct Selection {
    pub only_ready: bool,
    /// The server's statuses, or ours.
    pub statuses: Vec<String>,
    pub finished_too: bool,
}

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
    let jobs = overview.by_urgency().filter(is_selected);
    jobs.map(|job| JobRow::of(job, &overview)).collect()
}
