//! Finds the task that a command means when it was given no id.

use std::collections::BTreeMap;

use super::open::Workflow;
use super::{agent, caller};
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::tasks::tracker::Search;
use crate::tasks::{Job, JobIndex, Phase, Task, prefix};

/// Applies each of the `tests` in turn, until some job passes one. That job must be the only one that does.
/// `kind` says in an error what was looked for, as in "that is unfinished".
pub fn only(
    index: &JobIndex<'_>,
    kind: &str,
    tests: &[&dyn Fn(&Job<'_>) -> bool],
) -> Result<String> {
    for test in tests {
        let passed = index.jobs.iter().filter(|job| test(job));
        if let Some(id) = at_most_one(passed.map(|job| job.task), kind)? {
            return Ok(id);
        }
    }
    Err(Error::other(format!("there is no task {kind}")).advise(Advice::FindTask))
}

pub fn at_most_one<'a>(
    tasks: impl IntoIterator<Item = &'a Task>,
    kind: &str,
) -> Result<Option<String>> {
    let mut candidates: BTreeMap<&str, &str> = tasks.into_iter().map(Task::id_and_title).collect();
    if candidates.len() > 1 {
        let error = Error::invalid(format!(
            "there is more than one task {kind}:{}",
            prefix::as_lines(&candidates)
        ));
        return Err(error.advise(Advice::NameTask));
    }
    Ok(candidates.pop_first().map(|(id, _)| id.to_owned()))
}

/// Each of these gives `typed` back, if the command has one.
impl Workflow<'_> {
    /// The task whose note a reader means: its own, or else the only unfinished one that is begun, or else the only
    /// one that has a note, or else the only one there is.
    pub fn task_to_read(&self, typed: Option<&str>) -> Result<String> {
        if let Some(typed) = typed {
            return Ok(typed.to_owned());
        }
        let agent = agent::of_caller(self.project)?;
        let held = self.held_by(&agent, Search::Quick)?;
        // Anyone may read a task that another session works on.
        let held = caller::of_caller(self.project, held, |held| &held.task.id).unwrap_or_default();
        if let Some(id) = at_most_one(held.iter().map(|held| &held.task), "that you hold")? {
            return Ok(id);
        }
        let tasks = self.all_tasks()?;
        if let Some(outage) = self.outage.as_ref().filter(|_| tasks.is_empty()) {
            return Err(outage.clone());
        }
        let keys = self.notes.keys()?;
        let has_note = |job: &Job<'_>| {
            job.attempts()
                .any(|task| keys.contains(&ids::task_key(&task.id)))
        };
        let is_begun =
            |job: &Job<'_>| job.phase == Phase::InFlight || (job.is_unfinished() && has_note(job));
        let index = JobIndex::of(&tasks);
        only(&index, "to read", &[&is_begun, &has_note, &|_| true])
    }

    /// The only task that is ready, or with none the one that `agent` holds, so that accepting is safe to repeat.
    pub fn task_to_accept(&self, typed: Option<&str>, agent: &str) -> Result<String> {
        if let Some(typed) = typed {
            return Ok(typed.to_owned());
        }
        if let Some(id) = at_most_one(&self.ready(Search::Thorough)?.tasks, "that is ready")? {
            return Ok(id);
        }
        let held = self.held_by(agent, Search::Quick)?;
        let own = at_most_one(held.iter().map(|held| &held.task), "that you hold")?;
        own.ok_or_else(|| Error::other("there is no task that is ready").advise(Advice::FindTask))
    }

    /// The only task in flight that `agent` does not hold.
    pub fn task_to_take_over(&self, typed: Option<&str>, agent: &str) -> Result<String> {
        if let Some(typed) = typed {
            return Ok(typed.to_owned());
        }
        let own = self.held_by(agent, Search::Thorough)?;
        let tasks = self.all_tasks()?;
        let is_anothers = |job: &Job<'_>| {
            job.phase == Phase::InFlight && own.iter().all(|held| held.task.id != job.task.id)
        };
        let index = JobIndex::of(&tasks);
        only(&index, "that another agent holds", &[&is_anothers])
    }
}
