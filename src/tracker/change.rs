//! The changes that an agent asks of a tracker.

use crate::error::Result;
use crate::task::HeldTask;
use crate::task::Task;

/// A tracker that can be changed. The caller has checked who may do what.
pub trait TaskChanges {
    fn add(&self, task: &NewTask) -> Result<CreatedTask>;

    /// Gives a task that is open or in flight to `agent`.
    fn give(&self, task: &Task, agent: &str) -> Result<Verdict>;

    /// Ends the hold that `agent` has on `task`.
    fn finish(&self, task: &Task, agent: &str, ending: &Ending) -> Result<Verdict>;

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
