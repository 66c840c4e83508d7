//! Changes the local list. Each change is checked and written under one lock, so of agents that race exactly one wins.

use std::collections::HashSet;
use std::fs::File;
use std::time::Duration;

use chrono::Utc;

use super::history::TaskHistory;
use super::record::{ListEvent, TaskDefinition, new_task_id};
use crate::support::error::{Error, Result};
use crate::tasks::queue::{DEFAULT_PRIORITY, Readiness};
use crate::tasks::tracker::change::CreatedTask;
use crate::tasks::tracker::{
    Correction, Ending, ListRecord, LocalList, NewTask, TaskChanges, Tracker, Verdict,
};
use crate::tasks::{self, Job, JobIndex, Phase, Task};

/// A change takes a moment, so a process that holds the lock for longer has been stopped.
const PATIENCE: Duration = Duration::from_secs(30);
/// The latest time that a record's name has room for.
const LATEST_CLAIM: u64 = 9_999_999_999_999;

impl TaskChanges for LocalList {
    /// No orchestrator retries a job here, so a task with the title of a failed job is that job's next attempt.
    fn add(&self, new: &NewTask) -> Result<CreatedTask> {
        let _lock = self.lock()?;
        let started_local_list = !self.exists();
        let attempts = self.attempts_of_failed_job(&new.title)?;
        let before = attempts.first();
        let (mut description, mut depends_on) = (new.description.clone(), new.depends_on.clone());
        let mut priority = new.priority;
        // A retry keeps whatever it is not given anew.
        if let Some(before) = before {
            if description.is_empty() {
                description = before.extras.description.clone().unwrap_or_default();
            }
            if depends_on.is_empty() {
                depends_on.clone_from(&before.depends_on);
            }
            priority = priority.or(before.priority);
            self.refuse_a_circle(before, &depends_on)?;
        }
        let definition = TaskDefinition {
            title: new.title.clone(),
            description,
            priority: priority.unwrap_or(DEFAULT_PRIORITY),
            depends_on: depends_on.clone(),
            retries: attempts.iter().map(|task| task.id.clone()).collect(),
        };
        let record = ListRecord {
            task: Some(definition),
            ..ListRecord::new(&new_task_id(), ListEvent::Added, 0, None)
        };
        self.write(&record)?;
        Ok(CreatedTask {
            id: record.task_id,
            depends_on,
            retry_of: before.map(|task| task.id.clone()),
            started_local_list,
        })
    }

    fn give(&self, task: &Task, agent: &str) -> Result<Verdict> {
        self.change(task, |history| {
            let may_wait = task.phase() == Phase::Open && !task.depends_on.is_empty();
            if may_wait && !Readiness::of(&self.tasks()?).waits_of(task).is_empty() {
                return Ok(Verdict::Declined(
                    "it waits on a task that is not done".to_owned(),
                ));
            }
            let claimed_at_ms = now_or_after(history.last_claim());
            self.write(&ListRecord {
                address: self
                    .git_top
                    .as_deref()
                    .map(|top| crate::git::Checkout::new(top).committer_address()),
                ..ListRecord::new(&task.id, ListEvent::Claimed, claimed_at_ms, Some(agent))
            })
        })
    }

    fn finish(&self, task: &Task, agent: &str, ending: &Ending) -> Result<Verdict> {
        let (kind, report) = match ending {
            Ending::Done { summary } => (ListEvent::Done, summary.clone()),
            Ending::Failed { reason } => (ListEvent::Failed, Some(reason.clone())),
            Ending::Released => (ListEvent::Released, None),
        };
        self.change(task, |history| {
            let record =
                ListRecord::new(&task.id, kind, history.state().claimed_at_ms, Some(agent));
            self.write(&ListRecord { report, ..record })
        })
    }

    fn correct(&self, task: &Task, agent: &str, correction: &Correction) -> Result<Verdict> {
        let record = |kind, time| ListRecord::new(&task.id, kind, time, Some(agent));
        self.change(task, |history| {
            self.write(&match correction {
                Correction::Cancel => record(ListEvent::Cancelled, history.last_claim()),
                // It ranks just above the last claim seen here, so a claim made in another clone meanwhile still counts.
                Correction::Reopen => ListRecord {
                    undoes: history.endings(),
                    ..record(ListEvent::Reopened, history.last_claim() + 1)
                },
                Correction::Edit(edit) => ListRecord {
                    edit: Some(edit.clone()),
                    ..record(ListEvent::Edited, now_or_after(history.last_edit()))
                },
            })
        })
    }
}

impl LocalList {
    /// The attempts of the latest failed job that has this title, nearest first.
    fn attempts_of_failed_job(&self, title: &str) -> Result<Vec<Task>> {
        if self
            .histories()?
            .values()
            .all(|history| history.state().kind != ListEvent::Failed)
        {
            return Ok(Vec::new());
        }
        let tasks = self.tasks()?;
        let failed = tasks::jobs(&tasks)
            .into_iter()
            .rfind(|job| job.phase == Phase::Failed && job.task.title.trim() == title.trim());
        Ok(failed.iter().flat_map(Job::attempts).cloned().collect())
    }

    /// A retry that waited on its own job, directly or through other jobs, could never start.
    fn refuse_a_circle(&self, failed: &Task, depends_on: &[String]) -> Result<()> {
        let tasks = self.tasks()?;
        let index = JobIndex::of(&tasks);
        let mut pending: Vec<&String> = depends_on.iter().collect();
        let mut seen = HashSet::new();
        while let Some(id) = pending.pop() {
            let Some(job) = index.get(id).filter(|job| job.phase != Phase::Done) else {
                continue;
            };
            if job.task.id == failed.id {
                let error = Error::invalid(format!(
                    "this would be the next attempt of task {}, and would wait on itself",
                    failed.id
                ));
                return Err(
                    error.hint("leave that dependency out, or give the new task another title")
                );
            }
            if seen.insert(id) {
                pending.extend(&job.task.depends_on);
            }
        }
        Ok(())
    }

    /// Runs `apply` on the task's records, if the task is still as the caller has `seen` it.
    fn change(
        &self,
        seen: &Task,
        apply: impl FnOnce(&TaskHistory) -> Result<Verdict>,
    ) -> Result<Verdict> {
        let _lock = self.lock()?;
        let now = self.get(&seen.id)?;
        if now.is_none_or(|now| now.status != seen.status || now.claimed_at != seen.claimed_at) {
            return Ok(Verdict::Declined("it has just been moved on".to_owned()));
        }
        apply(&self.histories()?[&seen.id])
    }

    fn write(&self, record: &ListRecord) -> Result<Verdict> {
        if record.claimed_at_ms > LATEST_CLAIM {
            return Ok(Verdict::Declined(
                "its last record is dated centuries ahead".to_owned(),
            ));
        }
        self.store.add(&record.name().path(), record)?;
        self.histories.take();
        Ok(Verdict::Done)
    }

    fn lock(&self) -> Result<File> {
        let lock = self.store.lock(".local/list.lock", PATIENCE)?;
        // Another process may have changed the list while this one waited.
        self.histories.take();
        lock.ok_or_else(|| {
            Error::other("another command is still changing the local list").hint("try again")
        })
    }
}

/// The time in Unix milliseconds, or just after `earlier` if that came from a clock which is ahead.
fn now_or_after(earlier: u64) -> u64 {
    let now = Utc::now().timestamp_millis().max(0) as u64;
    now.max(earlier + 1)
}
