//! The changes that an agent asks of a tracker.

use serde::{Deserialize, Serialize};

use crate::secrets::texts;
use crate::support::error::Result;
use crate::tasks::{HeldTask, Task};

/// A tracker that can be changed. The caller has checked who may do what.
pub trait TaskChanges {
    fn add(&self, task: &NewTask) -> Result<CreatedTask>;

    /// Gives a task that is open or in flight to `agent`.
    fn give(&self, task: &Task, agent: &str) -> Result<Verdict>;

    /// Ends the hold that `agent` has on `task`.
    fn finish(&self, task: &Task, agent: &str, ending: &Ending) -> Result<Verdict>;

    /// Cancels, reopens or edits `task` in the name of `agent`. Its notes and captures stay as they are.
    fn correct(&self, task: &Task, agent: &str, correction: &Correction) -> Result<Verdict>;

    /// Keeps an orchestrator, if there is one, from failing a task that `agent` has claimed. Safe to repeat.
    fn protect(&self, _held: &mut HeldTask, _agent: &str) -> Result<()> {
        Ok(())
    }

    /// Tells an orchestrator, if there is one, that the holder of `task` is still at work.
    fn keep_run_going(&self, _task: &Task) {}
}

/// A tracker's answer to a change that it understood.
pub enum Verdict {
    Done,
    Declined(String),
}

#[derive(Clone)]
pub struct NewTask {
    pub title: String,
    pub description: String,
    /// Without one the tracker chooses.
    pub priority: Option<i64>,
    pub depends_on: Vec<String>,
}

#[derive(Default)]
pub struct CreatedTask {
    pub id: String,
    /// The ids under which the tracker has stored its dependencies.
    pub depends_on: Vec<String>,
    /// The failed task that the tracker has made this one the next attempt at.
    pub retry_of: Option<String>,
    /// It is the first task of a new local list.
    pub started_local_list: bool,
}

/// How a holder parts with its task.
pub enum Ending {
    Done { summary: Option<String> },
    Failed { reason: String },
    Released,
}

impl Ending {
    /// Where the task is afterwards, unless something else moves it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Done { .. } => "done",
            Self::Failed { .. } => "failed",
            Self::Released => "released",
        }
    }
}

pub enum Correction {
    Cancel,
    Reopen,
    Edit(TaskEdit),
}

/// The fields to change. One that is absent stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskEdit {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
}

texts!(TaskEdit { title, description } beside { priority });

impl Correction {
    pub fn past_tense(&self) -> &'static str {
        match self {
            Self::Cancel => "cancelled",
            Self::Reopen => "reopened",
            Self::Edit(_) => "edited",
        }
    }
}
