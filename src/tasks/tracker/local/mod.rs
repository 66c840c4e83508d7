//! The local list: the tasks of a project that has no server, kept as records in its store.

mod changes;
mod history;
mod record;
mod spares;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use super::change::TaskChanges;
use super::pulse::Pulse;
use super::{Listing, NoteSharing, Search, Tracker};
use crate::store::workspace::Workspace;
use crate::store::{Store, TASKS};
use crate::support::error::Result;
use crate::support::{ids, input};
use crate::tasks::{Detail, HeldTask, JobIndex, Phase, Task};
use history::{TaskHistory, record_names};
use record::{ListEvent, RecordName};

pub use record::ListRecord;

type Histories = HashMap<String, TaskHistory>;

pub struct LocalList {
    store: Store,
    /// How snapshots name the list.
    location: String,
    git_top: Option<PathBuf>,
    /// The records are listed once, and again after each change.
    histories: RefCell<Option<Rc<Histories>>>,
}

impl LocalList {
    pub fn new(store: Store, workspace: &Workspace) -> Self {
        let location = input::name(workspace.shorten(&workspace.sdd().join(TASKS)));
        Self {
            store,
            location,
            git_top: workspace.git_top.clone(),
            histories: RefCell::default(),
        }
    }

    /// Another program's folder of the same name is no list, so this looks for a record.
    pub fn exists(&self) -> bool {
        let folders = self
            .store
            .locations(TASKS)
            .into_iter()
            .flat_map(fs::read_dir);
        folders
            .flatten()
            .flatten()
            .any(|file| RecordName::parse(&file.file_name().to_string_lossy()).is_some())
    }

    /// The tasks that anyone holds, oldest claim first.
    pub fn in_flight(&self) -> Result<Vec<Task>> {
        let histories = self.histories()?;
        let mut claimed: Vec<&TaskHistory> = histories
            .values()
            .filter(|history| history.state().kind == ListEvent::Claimed)
            .collect();
        claimed.sort_by_key(|history| (history.state().claimed_at_ms, &history.state().task_id));
        claimed
            .into_iter()
            .map(|history| Ok(history.load(&self.store)?.1))
            .collect()
    }

    /// The record of the task's last claim, also if it has been released since.
    pub fn last_claim(&self, task_id: &str) -> Result<Option<ListRecord>> {
        match self.histories()?.get(task_id) {
            Some(history) => history.last_claim_record(&self.store),
            None => Ok(None),
        }
    }

    /// How many tasks are open or claimed.
    pub fn count_unfinished(&self) -> Result<usize> {
        let histories = self.histories()?;
        let states = histories.values().map(TaskHistory::state);
        Ok(states
            .filter(|state| !state.is_final() && state.kind != ListEvent::Failed)
            .count())
    }

    /// The paths of its records in the store.
    pub fn paths(&self) -> Result<Vec<String>> {
        Ok(record_names(&self.store)?.map(|name| name.path()).collect())
    }

    /// What stands for each task in the names of folders and refs.
    pub fn keys(&self) -> Result<Vec<String>> {
        let names = record_names(&self.store)?;
        Ok(names.map(|name| ids::task_key(&name.task_id)).collect())
    }

    /// Every task, in the order that they were added.
    fn tasks(&self) -> Result<Vec<Task>> {
        let histories = self.histories()?;
        let mut tasks: Vec<_> = histories
            .values()
            .map(|history| history.load(&self.store))
            .collect::<Result<_>>()?;
        tasks.sort_by(|(a, first), (b, second)| (a, &first.id).cmp(&(b, &second.id)));
        let mut tasks: Vec<Task> = tasks.into_iter().map(|(_, task)| task).collect();
        spares::cancel(&mut tasks, &histories);
        Ok(tasks)
    }

    fn histories(&self) -> Result<Rc<Histories>> {
        if let Some(histories) = self.histories.borrow().clone() {
            return Ok(histories);
        }
        let histories = Rc::new(history::read_all(&self.store)?);
        self.histories.replace(Some(histories.clone()));
        Ok(histories)
    }
}

impl Tracker for LocalList {
    fn list(&self, _detail: Detail) -> Result<Listing> {
        Ok(Listing::new(self.tasks()?, "local", self.location.clone()))
    }

    fn get(&self, id: &str) -> Result<Option<Task>> {
        let histories = self.histories()?;
        let Some(history) = histories.get(id) else {
            return Ok(None);
        };
        let (_, task) = history.load(&self.store)?;
        // Only the whole list can tell whether another attempt has made this one spare.
        let may_have_others = task.extras.retry_of.is_some() || history.has_failed();
        if may_have_others && matches!(task.phase(), Phase::Open | Phase::Failed) {
            return Ok(self.tasks()?.into_iter().find(|task| task.id == id));
        }
        Ok(Some(task))
    }

    fn claims(&self, _agent: &str, _search: Search) -> Result<Vec<HeldTask>> {
        self.in_flight()?
            .into_iter()
            .map(|task| self.holder_of(task, &[]))
            .collect()
    }

    fn begun_ids(&self) -> Result<Option<Vec<String>>> {
        let histories = self.histories()?;
        let states = histories.values().map(|history| history.state());
        let begun = states.filter(|state| {
            matches!(
                state.kind,
                ListEvent::Claimed | ListEvent::Released | ListEvent::Reopened
            )
        });
        Ok(Some(begun.map(|state| state.task_id.clone()).collect()))
    }

    fn rival_attempts(&self, task_id: &str) -> Result<Vec<String>> {
        if !self.histories()?.values().any(TaskHistory::has_failed) {
            return Ok(Vec::new());
        }
        let tasks = self.tasks()?;
        let index = JobIndex::of(&tasks);
        let (Some(job), Some(task)) = (index.get(task_id), index.task(task_id)) else {
            return Ok(Vec::new());
        };
        let behind = index.ids_behind(task);
        let rivals = job.attempts().filter(|other| !behind.contains(&&*other.id));
        Ok(rivals.map(|rival| rival.id.clone()).collect())
    }

    fn changes(&self) -> Result<&dyn TaskChanges> {
        Ok(self)
    }

    fn note_sharing(&self) -> NoteSharing<'_> {
        NoteSharing::Never("there is no server, so other clones get it by a sync")
    }

    fn pulse(&self, _run_is_local: bool) -> Result<Pulse> {
        Ok(Pulse::default().with_files(self.store.locations(TASKS)))
    }
}
