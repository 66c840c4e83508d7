//! Names the jobs that a task waits on, and those that wait on it.

use schemars::JsonSchema;
use serde::Serialize;

use super::open::Workflow;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::{clip, quoted, some_of};
use crate::tasks::queue::{Readiness, Wait};
use crate::tasks::{JobIndex, Phase, Task};

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "ReadyTask")]
pub struct NamedTask {
    pub task_id: String,
    pub title: String,
}

/// Refuses an open task that depends on an unfinished job, and names that job. This lists the tasks.
pub(super) fn require_ready(workflow: &Workflow<'_>, task: &Task) -> Result<()> {
    if task.phase() != Phase::Open || task.depends_on.is_empty() {
        return Ok(());
    }
    let tasks = workflow.all_tasks()?;
    let index = JobIndex::of(&tasks);
    let mut blockers = Vec::new();
    for wait in Readiness::of(&tasks).waits_of(task) {
        let Wait::Task(id) = wait else { continue };
        blockers.push(match index.get(id) {
            Some(job) => format!(
                "{} ({}, {})",
                job.task.id,
                clip(&job.task.title, 80),
                job.state()
            ),
            None => format!("{id} (no such task)"),
        });
    }
    if blockers.is_empty() {
        return Ok(());
    }
    let blockers = some_of(&blockers, 10);
    let error = Error::refused(format!(
        "task {} cannot be taken yet: it waits on a task that is not done: {blockers}",
        task.id
    ));
    let cancel = format!("sdd task cancel {}", quoted(&task.id));
    let cancel = Advice::run("if the task is a mistake, cancel it: {}", cancel);
    Err(error.advise(Advice::FindReadyTask).advise(cancel))
}

/// The unfinished jobs that wait on any attempt of the job of `task_id`.
pub(super) fn held_up_by(task_id: &str, tasks: &[Task], index: &JobIndex<'_>) -> Vec<NamedTask> {
    let readiness = Readiness::of(tasks);
    let is_on_the_job = |wait: &Wait<'_>| matches!(wait, Wait::Task(id) if index.get(id).is_some_and(|job| job.task.id == task_id));
    let waiting = index.jobs.iter().filter(|job| {
        job.is_unfinished() && readiness.waits_of(job.task).iter().any(is_on_the_job)
    });
    waiting
        .map(|job| NamedTask {
            task_id: job.task.id.clone(),
            title: job.task.title.clone(),
        })
        .collect()
}
