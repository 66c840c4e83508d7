//! Where tasks come from. A tracker knows tasks and who holds them, and nothing of notes.

pub mod bernstein;
mod change;
mod file;
mod local;
mod pulse;
mod remembered;
mod session;

pub use change::{Correction, Ending, NewTask, TaskChanges, TaskEdit, Verdict};
pub use file::FileTracker;
pub use local::{ListRecord, LocalList};
pub use pulse::Pulse;
pub use remembered::memo::{LastSeenTask, Memo, Memos};
pub use remembered::{Evidence, RememberedTracker};
pub use session::Session;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Detail, HeldTask, Task};
use crate::secrets::texts;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::count;
use bernstein::http::Server;
use bernstein::roster::Roster;
use bernstein::wire::{self, TenantTask};

/// A source of tasks. Only `list` is required. The other methods have defaults that follow from it, or that say no.
pub trait Tracker {
    /// Reads every task.
    fn list(&self, detail: Detail) -> Result<Listing>;

    /// Reads every task with its holder, and the run that the tasks belong to.
    fn session(&self, detail: Detail) -> Result<Session> {
        Ok(Session::without_a_run(self.list(detail)?))
    }

    /// Reads every task, or for a quick search as many as is cheap.
    fn sample(&self, _search: Search) -> Result<TaskSample> {
        Ok(TaskSample::whole(self.list(Detail::Full)?.tasks))
    }

    fn get(&self, id: &str) -> Result<Option<Task>> {
        Ok(self
            .list(Detail::Full)?
            .tasks
            .into_iter()
            .find(|task| task.id == id))
    }

    /// Finds who holds `task`. Some trackers can only confirm a guess, so the caller names the `likely` agents.
    fn holder_of(&self, task: Task, _likely: &[&str]) -> Result<HeldTask> {
        Ok(Roster::default().with_holder(task))
    }

    /// Finds a task and its holder for `agent`, who means to act on it. `author` wrote its latest note.
    fn get_for(&self, id: &str, agent: &str, author: Option<&str>) -> Result<Option<HeldTask>> {
        let likely: Vec<&str> = [agent].into_iter().chain(author).collect();
        self.get(id)?
            .map(|task| self.holder_of(task, &likely))
            .transpose()
    }

    /// Finds the tasks that `agent` may hold. The caller drops those that turn out to be another's.
    fn claims(&self, agent: &str, search: Search) -> Result<Vec<HeldTask>> {
        let claimed = self
            .sample(search)?
            .tasks
            .into_iter()
            .filter(Task::can_be_held);
        claimed.map(|task| self.holder_of(task, &[agent])).collect()
    }

    /// The ids of the tasks that were once claimed and have not ended, if the tracker can tell that at no cost.
    fn begun_ids(&self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// The other attempts at the task's job that it does not go on from, if the tracker lets several clones make them.
    fn rival_attempts(&self, _task_id: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether its tasks belong to a run, so that an earlier run may have had the same jobs under other ids.
    fn has_runs(&self) -> bool {
        false
    }

    /// The way to change tasks. A tracker that only holds a copy of them has none.
    fn changes(&self) -> Result<&dyn TaskChanges> {
        let error =
            Error::invalid("a task can be claimed or changed only on the server or the local list");
        Err(error.advise(Advice::UseServer))
    }

    fn note_sharing(&self) -> NoteSharing<'_> {
        NoteSharing::Never("its tracker keeps no notes, so only a sync shares it")
    }

    /// A cheap sign of change, for `watch`. While it stays the same, the tasks are read once a minute.
    fn pulse(&self, _run_is_local: bool) -> Result<Pulse> {
        Ok(Pulse::default())
    }

    /// Says in a few words what the tracker holds, once it has answered.
    fn describe(&self) -> Result<String> {
        let listing = self.list(Detail::Outline)?;
        Ok(format!(
            "{} in {}",
            count(listing.tasks.len(), "task"),
            listing.origin.location
        ))
    }
}

/// How hard to look for tasks. A quick search costs a server the same however many tasks it has, and may miss some.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Quick,
    Thorough,
}

/// Whether a note reaches other machines through the tracker. The texts say why it does not.
pub enum NoteSharing<'a> {
    Now(&'a Server),
    Later(String),
    Never(&'static str),
}

pub struct TaskSample {
    pub tasks: Vec<Task>,
    pub is_whole: bool,
}

impl TaskSample {
    fn whole(tasks: Vec<Task>) -> Self {
        Self {
            tasks,
            is_whole: true,
        }
    }
}

pub struct Listing {
    /// Every task, in the order of creation.
    pub tasks: Vec<Task>,
    pub origin: Origin,
    pub tenant: Option<String>,
    /// When the tasks last changed, in Unix seconds, if the tracker tells.
    pub written_at: Option<f64>,
}

/// Where the tasks came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// `server`, `journal`, `reply` (a saved reply of `/tasks`) or `local` (the local list).
    pub kind: String,
    /// A URL without credentials, a path, or `standard input`.
    pub location: String,
    /// Journal lines that were torn and skipped, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub torn_lines: Vec<usize>,
}

texts!(Origin { kind, location } beside { torn_lines });

impl Listing {
    fn new(tasks: Vec<Task>, kind: &str, location: String) -> Self {
        let origin = Origin {
            kind: kind.to_owned(),
            location,
            torn_lines: Vec::new(),
        };
        Self {
            tasks,
            origin,
            tenant: None,
            written_at: None,
        }
    }

    fn of_tenant(rows: Vec<TenantTask>, kind: &str, location: String) -> Self {
        let tenant = rows.first().and_then(|row| row.tenant.clone());
        Self {
            tenant,
            ..Self::new(wire::into_tasks(rows), kind, location)
        }
    }
}
