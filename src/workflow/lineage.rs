//! The tasks whose notes and work a task goes on from.

use std::cmp::Reverse;

use super::context::Workflow;
use crate::error::Result;
use crate::task::jobs::{Job, JobIndex};
use crate::task::{Phase, Task};

/// Of the tasks that share a title. Each costs a request.
const MOST_NAMESAKES: usize = 5;

pub struct Lineage {
    pub task_id: String,
    /// Its earlier attempts, and the job that it was split from, nearest first.
    pub attempts: Vec<Task>,
    /// The tasks of earlier runs, nearest first.
    pub earlier_runs: Vec<String>,
    /// No plan names those: they only have its title.
    pub is_by_title: bool,
}

impl Lineage {
    pub fn of(workflow: &Workflow<'_>, task: &Task) -> Result<Self> {
        Ok(Self::after(task, workflow.tracker.predecessors(task)?))
    }

    pub fn after(task: &Task, attempts: Vec<Task>) -> Self {
        let planned_from = std::iter::once(task)
            .chain(&attempts)
            .map(Task::planned_from)
            .find(|ids| !ids.is_empty());
        let earlier_runs = planned_from
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .collect();
        Self {
            attempts,
            earlier_runs,
            ..Self::alone(&task.id)
        }
    }

    /// For a task of which only the notes are left.
    pub fn alone(task_id: &str) -> Self {
        Self {
            task_id: task_id.to_owned(),
            attempts: Vec::new(),
            earlier_runs: Vec::new(),
            is_by_title: false,
        }
    }

    /// Nearest first, starting with the task itself.
    pub fn ids(&self) -> Vec<String> {
        [self.ids_in_this_run(), self.earlier_runs.clone()].concat()
    }

    /// Without those that only have the title.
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

    /// For a task with no note to go on from: adds the job of its title that an earlier run left unfinished.
    pub fn or_by_title(
        self,
        workflow: &Workflow<'_>,
        task: &Task,
        is_in_this_run: impl Fn(&str) -> Result<bool>,
    ) -> Result<Self> {
        if task.has_ended()
            || !self.earlier_runs.is_empty()
            || workflow.store.first_latest(self.ids())?.is_some()
        {
            return Ok(self);
        }
        let mut noted = workflow.latest_notes().to_vec();
        noted.retain(|note| note.title == task.title);
        if noted.is_empty() {
            return Ok(self);
        }
        noted.sort_by_key(|note| Reverse(note.saved_at));
        let mut history = workflow.project.tasks_of_all_runs();
        history.retain(|other| other.title == task.title);
        let index = JobIndex::of(&history);
        let is_another = |job: &&Job<'_>| job.attempts().all(|attempt| attempt.id != task.id);
        let others: Vec<&Job<'_>> = index.jobs.iter().filter(is_another).rev().collect();

        // Between two jobs of one run that share a title there is no telling.
        let known_ids = others.iter().map(|job| &job.task.id).take(MOST_NAMESAKES);
        for id in known_ids.chain(noted.iter().map(|note| &note.task_id).take(MOST_NAMESAKES)) {
            if is_in_this_run(id)? {
                return Ok(self);
            }
        }
        // Whatever came before a run that finished the job is over too.
        let unfinished: Vec<&Job<'_>> = others
            .into_iter()
            .take_while(|job| job.is_unfinished())
            .collect();
        let has_my_description = |job: &&Job<'_>| {
            job.attempts()
                .any(|attempt| attempt.description == task.description)
        };
        let are_some_mine = unfinished.iter().any(has_my_description);
        let fits = |id: &String| match index.get(id) {
            Some(job) => unfinished.iter().any(|other| {
                other.task.id == job.task.id && (!are_some_mine || has_my_description(other))
            }),
            None => true,
        };
        let was_done = |id: &String| {
            workflow
                .store
                .task(id)
                .memo()
                .sighting
                .is_some_and(|seen| seen.into_task().task.phase() == Phase::Done)
        };
        let ids = noted
            .into_iter()
            .map(|note| note.task_id)
            .take_while(|id| !was_done(id))
            .filter(fits);
        let earlier_runs: Vec<String> = ids.take(MOST_NAMESAKES).collect();
        Ok(Self {
            is_by_title: !earlier_runs.is_empty(),
            earlier_runs,
            ..self
        })
    }
}
