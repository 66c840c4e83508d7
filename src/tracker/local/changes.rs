//! Changes the local list. Each change is checked and written under one lock, so of agents that race exactly one wins.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;

use super::ListRecord;
use super::list::LocalList;
use super::record::{ListEvent, TaskDefinition, new_task_id};
use crate::error::{Error, Result};
use crate::lock;
use crate::task::jobs::jobs;
use crate::task::queue::{DEFAULT_PRIORITY, FinishedWork};
use crate::task::{Phase, Task};
use crate::tracker::change::{Ending, NewTask, TaskChanges, Verdict};

/// A change takes a moment, so a process that holds the lock for longer has been stopped.
const PATIENCE: Duration = Duration::from_secs(30);
/// The most that a record's name has room for.
const LATEST_CLAIM: u64 = 9_999_999_999_999;

impl TaskChanges for LocalList {
    /// No orchestrator retries a job here. A task with the title of one that failed is its next attempt.
    fn add(
        &self,
        NewTask {
            title,
            description,
            priority,
            depends_on,
        }: &NewTask,
    ) -> Result<String> {
        let _lock = self.lock()?;
        let has_failures = self
            .index()?
            .values()
            .any(|(_, latest)| latest.kind == ListEvent::Failed);
        let tasks = if has_failures {
            self.tasks()?
        } else {
            Vec::new()
        };
        let failed = jobs(&tasks)
            .into_iter()
            .rfind(|job| job.phase == Phase::Failed && job.task.title == *title);
        let before = failed.as_ref().map(|job| job.task);
        let task = TaskDefinition {
            title: title.clone(),
            description: Some(description.clone())
                .filter(|text| !text.is_empty())
                .or_else(|| before?.description.clone())
                .unwrap_or_default(),
            priority: priority
                .or_else(|| before?.priority)
                .unwrap_or(DEFAULT_PRIORITY),
            depends_on: depends_on.clone(),
            retries: failed
                .iter()
                .flat_map(|job| job.attempts())
                .map(|attempt| attempt.id.clone())
                .collect(),
        };
        let entry = ListRecord {
            task: Some(task),
            ..ListRecord::new(&new_task_id(), ListEvent::Added, 0, None)
        };
        self.write(&entry).map(|()| entry.task_id)
    }

    fn give(&self, task: &Task, agent: &str) -> Result<Verdict> {
        self.change(task, |last_claim| {
            let all = if task.depends_on.is_empty() {
                Vec::new()
            } else {
                self.tasks()?
            };
            if task.phase() == Phase::Open && !FinishedWork::of(&all).waits_of(task).is_empty() {
                return Ok(Err("it waits on a task that is not done"));
            }
            // Later than the claim before, whatever the two clocks say.
            let claimed_at_ms = (Utc::now().timestamp_millis().max(0) as u64).max(last_claim + 1);
            if claimed_at_ms > LATEST_CLAIM {
                return Ok(Err("its last claim is dated centuries ahead"));
            }
            Ok(Ok(ListRecord::new(
                &task.id,
                ListEvent::Claimed,
                claimed_at_ms,
                Some(agent),
            )))
        })
    }

    fn finish(&self, task: &Task, agent: &str, ending: &Ending) -> Result<Verdict> {
        let (kind, report) = match ending {
            Ending::Done { summary } => (ListEvent::Done, summary.clone()),
            Ending::Failed { reason } => (ListEvent::Failed, Some(reason.clone())),
            Ending::Released => (ListEvent::Released, None),
        };
        self.change(task, |claim| {
            Ok(Ok(ListRecord {
                report,
                ..ListRecord::new(&task.id, kind, claim, Some(agent))
            }))
        })
    }
}

impl LocalList {
    /// Writes the record that `next` makes of the time of the last claim, if the task is still as the caller has `seen` it.
    fn change(
        &self,
        seen: &Task,
        next: impl FnOnce(u64) -> Result<Result<ListRecord, &'static str>>,
    ) -> Result<Verdict> {
        let _lock = self.lock()?;
        if self
            .get(&seen.id)?
            .is_none_or(|now| (&now.status, now.claimed_at) != (&seen.status, seen.claimed_at))
        {
            return Ok(Verdict::Declined("it has just been moved on".to_owned()));
        }
        let last_claim = self
            .index()?
            .get(&seen.id)
            .map_or(0, |(_, latest)| latest.claimed_at_ms);
        match next(last_claim)? {
            Ok(entry) => self.write(&entry).map(|()| Verdict::Done),
            Err(why) => Ok(Verdict::Declined(why.to_owned())),
        }
    }

    /// What was read before the lock is read again after it.
    fn lock(&self) -> Result<File> {
        let acquire = || {
            fs::create_dir_all(&self.folder)?;
            let ignore = self.folder.join(".gitignore");
            if !ignore.exists() {
                fs::write(ignore, ".*\n")?;
            }
            lock::acquire(&self.folder.join(".lock"), PATIENCE)
        };
        let lock =
            acquire().with_context(|| format!("cannot write to {}", self.folder.display()))?;
        self.forget();
        lock.ok_or_else(|| {
            Error::other("another command is still changing the local list").hint("try again")
        })
    }
}
