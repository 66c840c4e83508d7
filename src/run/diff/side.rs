//! What one snapshot knows about jobs.
//!
//! Ours know everything. Bernstein's have ids for done and in-flight tasks and titles for
//! ready ones, and leave out closed tasks, all after the 500th, and a list whose request failed.

use std::collections::{HashMap, HashSet};

use crate::run::snapshot::PartialState;
use crate::tasks::continuation::split_title;
use crate::tasks::{Phase, SERVER_PAGE_CAP, Task, jobs};

pub struct SeenJob<'a> {
    /// Of the last attempt.
    pub id: &'a str,
    pub phase: Phase,
    pub attempts: usize,
    pub state: Option<&'a str>,
    pub task: Option<&'a Task>,
    /// Why the latest of its other attempts failed.
    pub last_failure: Option<&'a str>,
    /// Every id that the job goes by, newest first.
    names: Vec<&'a str>,
}

pub struct Side<'a> {
    pub jobs: Vec<SeenJob<'a>>,
    pub is_whole: bool,
    state: &'a PartialState,
    position: HashMap<&'a str, usize>,
    next_steps: HashSet<&'a str>,
    titles: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Side<'a> {
    pub fn of(state: &'a PartialState) -> Self {
        let by_id = |phase| {
            move |id: &'a String| SeenJob {
                id,
                phase,
                attempts: 1,
                state: None,
                task: None,
                last_failure: None,
                names: vec![id],
            }
        };
        let jobs: Vec<SeenJob<'a>> = match &state.tasks {
            Some(tasks) => jobs(tasks)
                .iter()
                .map(|job| SeenJob {
                    id: &job.task.id,
                    phase: job.phase,
                    attempts: job.attempt_number(),
                    state: Some(job.state()),
                    task: Some(job.task),
                    last_failure: job
                        .earlier_failure()
                        .and_then(|attempt| attempt.reason.as_deref()),
                    names: job
                        .attempts()
                        .map(|task| &*task.id)
                        .chain(job.attempts().flat_map(Task::earlier_attempts))
                        .collect(),
                })
                .collect(),
            None => (state.completed_task_ids.iter().map(by_id(Phase::Done)))
                .chain(state.in_flight_task_ids.iter().map(by_id(Phase::InFlight)))
                .collect(),
        };
        let mut position = HashMap::new();
        let mut titles: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, job) in jobs.iter().enumerate() {
            position.extend(job.names.iter().map(|id| (*id, at)));
            if let Some(task) = job.task {
                titles.entry(&task.title).or_default().push(at);
            }
        }
        let next_steps = state.next_steps.iter().map(String::as_str).collect();
        Self {
            jobs,
            is_whole: state.tasks.is_some(),
            state,
            position,
            next_steps,
            titles,
        }
    }

    /// Where this side has the other side's `job`, its newest attempt first.
    pub fn positions_of(&self, job: &SeenJob<'_>) -> impl Iterator<Item = usize> {
        job.names
            .iter()
            .filter_map(|id| self.position.get(id).copied())
    }

    /// Where this side has the job that a plan made `job` from, if its title says which.
    pub fn position_of_planned(&self, job: &SeenJob<'_>) -> Option<usize> {
        self.position.get(split_title(&job.task?.title).1?).copied()
    }

    /// Whether `job` would be on this side, had it been in its present state then.
    pub fn would_list(&self, job: &SeenJob<'_>) -> bool {
        let is_trustworthy = |ids: &[String]| (1..SERVER_PAGE_CAP).contains(&ids.len());
        let is_closed = job.task.is_some_and(|task| task.status.name() == "closed");
        self.is_whole
            || match job.phase {
                Phase::Done => !is_closed && is_trustworthy(&self.state.completed_task_ids),
                Phase::InFlight => is_trustworthy(&self.state.in_flight_task_ids),
                _ => false,
            }
    }

    /// Whether this is a file of Bernstein's that has the job's title among its next steps.
    pub fn has_next_step(&self, job: &SeenJob<'_>) -> bool {
        !self.is_whole
            && job
                .task
                .is_some_and(|task| self.next_steps.contains(&*task.title))
    }

    /// Where this side has jobs with the title of `job`.
    pub fn namesakes_of(&self, job: &SeenJob<'_>) -> &[usize] {
        job.task
            .and_then(|task| self.titles.get(&*task.title))
            .map_or(&[], Vec::as_slice)
    }

    /// Each run gives its tasks new ids, and within a run no task is ever removed.
    pub fn is_of_another_run_than(&self, other: &Side<'_>) -> bool {
        let has_jobs = |side: &Side<'_>| side.is_whole && !side.jobs.is_empty();
        has_jobs(self)
            && has_jobs(other)
            && other
                .jobs
                .iter()
                .filter(|job| !job.task.is_some_and(|task| task.is_carried))
                .all(|job| self.positions_of(job).next().is_none())
    }
}

impl SeenJob<'_> {
    /// A task that is reopened keeps its id, so only the time tells a second failure from the first.
    pub fn has_failed_since(&self, before: &SeenJob<'_>) -> bool {
        let [now, then] = [self, before].map(|job| job.task?.completed_at);
        self.phase == Phase::Failed && then.is_some() && now > then
    }

    /// Whether the job changed hands since `before`, or its agent died.
    pub fn has_other_holder_than(&self, before: &SeenJob<'_>) -> bool {
        self.task.zip(before.task).is_some_and(|(now, then)| {
            let has_died = now.holder_alive == Some(false) && then.holder_alive != Some(false);
            let holders = now.holder.as_ref().zip(then.holder.as_ref());
            now.can_be_held() && (has_died || holders.is_some_and(|(now, then)| now != then))
        })
    }
}
