//! Removes the captures that no job needs any more.

use std::collections::HashSet;

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use crate::capture::{self, CaptureRef};
use crate::error::Result;
use crate::ids;
use crate::project::Project;
use crate::sync::exchange;
use crate::task::JobIndex;
use crate::task::{Detail, Task};

#[derive(Default, Serialize)]
pub struct PrunedWork {
    /// The refs of the captures that were removed.
    pub removed: Vec<String>,
    pub kept: usize,
}

/// Removes the captures of finished jobs, except those made `within` this time. A task that is on no record keeps its own.
pub fn prune_work(project: &Project, within: TimeDelta, dry_run: bool) -> Result<PrunedWork> {
    let Some(checkout) = project.checkout() else {
        return Ok(PrunedWork::default());
    };
    let present = project.tracker()?.list(Detail::Full)?.tasks;
    let present_ids: HashSet<&str> = present.iter().map(|task| task.id.as_str()).collect();
    let mut tasks = project.tasks_of_all_runs();
    tasks.retain(|task| !present_ids.contains(task.id.as_str()));
    tasks.extend(present);

    let keys: HashSet<String> = finished(&tasks).into_iter().map(ids::task_key).collect();
    let oldest_kept = Utc::now().timestamp() - within.num_seconds();
    let is_due =
        |capture: &CaptureRef| keys.contains(capture.key()) && capture.made_at < oldest_kept;
    let (due, kept): (Vec<_>, Vec<_>) = capture::refs(&checkout, None)?
        .into_iter()
        .partition(is_due);
    let removed: Vec<String> = due
        .iter()
        .map(|capture| capture.reference.clone())
        .collect();
    if !dry_run && !removed.is_empty() {
        exchange::remember_pruned(&project.store, &removed)?;
        capture::remove(&checkout, &due)?;
    }
    Ok(PrunedWork {
        removed,
        kept: kept.len(),
    })
}

/// The ids of the tasks that only finished jobs go on from.
fn finished(tasks: &[Task]) -> HashSet<&str> {
    let index = JobIndex::of(tasks);
    // A job that a plan has carried into a later run stands or falls with its task there.
    let carried: HashSet<&str> = tasks.iter().flat_map(Task::planned_from).collect();
    let mut finished = HashSet::new();
    let mut needed = HashSet::new();
    for job in index
        .jobs
        .iter()
        .filter(|job| !carried.contains(job.task.id.as_str()))
    {
        let ids = if job.is_unfinished() {
            &mut needed
        } else {
            &mut finished
        };
        for task in job.attempts().chain(index.lineage(job.task)) {
            ids.insert(task.id.as_str());
            ids.extend(task.planned_from());
        }
    }
    &finished - &needed
}
