//! Removes the captures that no job needs any more.

use std::collections::HashSet;

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use crate::capture::{self, CaptureRef};
use crate::error::Result;
use crate::project::Project;
use crate::task::jobs::{Job, JobIndex};
use crate::task::{Detail, Task};

#[derive(Default, Serialize)]
pub struct PrunedWork {
    /// Their refs.
    pub removed: Vec<String>,
    pub kept: usize,
}

/// Removes the captures of finished jobs, but for those made `within` this time. Those of a task that is not on record stay.
pub fn prune_work(project: &Project, within: TimeDelta, dry_run: bool) -> Result<PrunedWork> {
    let Some(checkout) = project.checkout() else {
        return Ok(PrunedWork::default());
    };
    let listing = project
        .source()?
        .list(Detail::Full, &project.workspace, &project.warnings);
    let present = listing
        .map_err(|error| project.suggest_offline(error))?
        .tasks;
    let (mut tasks, known): (_, HashSet<&str>) = (
        project.tasks_of_all_runs(),
        present.iter().map(|task| &*task.id).collect(),
    );
    tasks.retain(|task| !known.contains(&*task.id));
    tasks.extend(present);

    let store = project.notes();
    let keys: HashSet<String> = finished(&tasks)
        .iter()
        .map(|id| store.task(id).name().to_owned())
        .collect();
    let is_due = |kept: &CaptureRef| {
        keys.contains(kept.key()) && Utc::now().timestamp() - kept.made_at > within.num_seconds()
    };
    let (due, kept): (Vec<_>, Vec<_>) = capture::kept(&checkout, None)?
        .into_iter()
        .partition(is_due);
    let removed: Vec<String> = due.iter().map(|kept| kept.reference.clone()).collect();
    if !dry_run && !removed.is_empty() {
        store.add_pruned_work(&removed)?;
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
    let lineage = |job: &Job<'_>| {
        let sources = index.note_sources(&job.task.id).into_iter();
        sources.flat_map(|task| task.planned_from().into_iter().chain([&*task.id]))
    };
    // A job that a plan has carried into a later run stands or falls with it there.
    let carried: HashSet<&str> = tasks.iter().flat_map(Task::planned_from).collect();
    let jobs = index
        .jobs
        .iter()
        .filter(|job| !carried.contains(&*job.task.id));
    let (unfinished, finished): (Vec<_>, Vec<_>) = jobs.partition(|job| job.is_unfinished());
    let needed: HashSet<&str> = unfinished.into_iter().flat_map(lineage).collect();
    finished
        .into_iter()
        .flat_map(lineage)
        .filter(|id| !needed.contains(id))
        .collect()
}
