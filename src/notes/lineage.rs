//! The tasks whose notes and work a task goes on from, in its own run and in earlier ones.

use std::cmp::Reverse;

use super::open::{NotedTask, Workflow};
use super::records::NoteStore;
use crate::support::error::Result;
use crate::tasks::lineage::{Follow, MOST_PREDECESSORS, Predecessor, predecessors};
use crate::tasks::{Job, JobIndex, Phase, Task};

/// How many tasks of one title are considered. Checking one costs a request.
const MOST_NAMESAKES: usize = 5;

#[derive(Default)]
pub struct Lineage {
    pub task_id: String,
    /// Its earlier attempts and the job that it was split from, nearest first.
    pub attempts: Vec<Task>,
    /// The tasks of earlier runs, nearest first.
    pub earlier_runs: Vec<String>,
    /// The tasks in `earlier_runs` were matched by title, since no plan names them. They may be another job, so
    /// their note is marked and their work is only offered.
    pub is_by_title: bool,
}

impl Lineage {
    pub fn of(workflow: &Workflow<'_>, task: &Task) -> Result<Self> {
        let earlier = predecessors(task, Follow::RetriesAndSplits, MOST_PREDECESSORS, |id| {
            workflow.task(id)
        })?;
        // A task that the tracker no longer has may still have notes here, so its id is kept.
        let attempts = earlier.into_iter().map(|Predecessor { id, task }| {
            task.unwrap_or(Task {
                id,
                ..Task::default()
            })
        });
        Ok(Self::after(task, attempts.collect()))
    }

    pub fn after(task: &Task, attempts: Vec<Task>) -> Self {
        let planned_from = std::iter::once(task)
            .chain(&attempts)
            .map(Task::planned_from)
            .find(|ids| !ids.is_empty());
        let earlier_runs = planned_from.into_iter().flatten().map(str::to_owned);
        Self {
            earlier_runs: earlier_runs.collect(),
            attempts,
            ..Self::alone(&task.id)
        }
    }

    /// The lineage of a task of which only the notes are left.
    pub fn alone(task_id: &str) -> Self {
        Self {
            task_id: task_id.to_owned(),
            ..Self::default()
        }
    }

    /// Every id, nearest first and starting with the task's own.
    pub fn ids(&self) -> Vec<String> {
        [self.ids_in_this_run(), self.earlier_runs.clone()].concat()
    }

    /// As [`Self::ids`], without the tasks that were matched by title.
    pub fn certain_ids(&self) -> Vec<String> {
        if self.is_by_title {
            self.ids_in_this_run()
        } else {
            self.ids()
        }
    }

    pub fn ids_in_this_run(&self) -> Vec<String> {
        std::iter::once(&self.task_id)
            .chain(self.attempts.iter().map(|task| &task.id))
            .cloned()
            .collect()
    }

    /// If `task` has no note to go on from, adds the job of the same title that an earlier run left unfinished.
    pub fn or_by_title(
        mut self,
        workflow: &Workflow<'_>,
        task: &Task,
        is_in_this_run: impl Fn(&str) -> Result<bool>,
    ) -> Result<Self> {
        if !task.has_ended()
            && self.earlier_runs.is_empty()
            && workflow.notes.first_latest(self.ids())?.is_none()
        {
            self.earlier_runs = namesakes(workflow, task, is_in_this_run)?;
            self.is_by_title = !self.earlier_runs.is_empty();
        }
        Ok(self)
    }
}

/// The tasks of earlier runs that have the title of `task` and a note, and were left unfinished. The latest is first.
fn namesakes(
    workflow: &Workflow<'_>,
    task: &Task,
    is_in_this_run: impl Fn(&str) -> Result<bool>,
) -> Result<Vec<String>> {
    let all_noted = workflow
        .noted_tasks
        .get_or_init(|| noted_tasks(&workflow.notes));
    let noted: Vec<&String> = all_noted
        .iter()
        .filter(|noted| noted.title == task.title)
        .map(|noted| &noted.task_id)
        .collect();
    if noted.is_empty() {
        return Ok(Vec::new());
    }
    let mut history = workflow.project.tasks_of_all_runs();
    history.retain(|other| other.title == task.title);
    let index = JobIndex::of(&history);
    let mut jobs: Vec<&Job<'_>> = index.jobs.iter().rev().collect();
    jobs.retain(|job| job.attempts().all(|attempt| attempt.id != task.id));

    // If this run has two jobs of that title, nothing tells which of them an earlier note belongs to.
    let job_ids = jobs.iter().map(|job| &job.task.id).take(MOST_NAMESAKES);
    for id in job_ids.chain(noted.iter().copied().take(MOST_NAMESAKES)) {
        if is_in_this_run(id)? {
            return Ok(Vec::new());
        }
    }

    // Once a run has finished the job, the notes of the runs before it are out of date too.
    let mut unfinished: Vec<&Job<'_>> = jobs
        .into_iter()
        .take_while(|job| job.is_unfinished())
        .collect();
    let has_same_description = |job: &&Job<'_>| {
        job.attempts()
            .any(|attempt| attempt.extras.description == task.extras.description)
    };
    if unfinished.iter().any(has_same_description) {
        unfinished.retain(has_same_description);
    }
    let was_done = |id: &str| {
        let last_seen = workflow.memos.of(id).last_seen;
        last_seen.is_some_and(|seen| seen.into_task().task.phase() == Phase::Done)
    };
    // A task that Bernstein's history lacks cannot be ruled out.
    let may_fit = |id: &str| {
        index
            .get(id)
            .is_none_or(|job| unfinished.iter().any(|other| other.task.id == job.task.id))
    };
    let fitting = noted
        .into_iter()
        .take_while(|id| !was_done(id))
        .filter(|id| may_fit(id));
    Ok(fitting.take(MOST_NAMESAKES).cloned().collect())
}

/// Every task that has a readable note, the most recently saved first.
fn noted_tasks(store: &NoteStore) -> Vec<NotedTask> {
    let mut noted = Vec::new();
    for notes in store.tasks().unwrap_or_default() {
        if let Ok(Some(note)) = notes.latest()
            && notes.is_of(&note.task_id)
        {
            noted.push(NotedTask {
                task_id: note.task_id,
                title: note.task_title,
                saved_at: note.saved_at,
            });
        }
    }
    noted.sort_by_key(|task| Reverse(task.saved_at));
    noted
}
