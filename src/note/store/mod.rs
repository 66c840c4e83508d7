//! `.sdd/notes/`: a folder a task, and in it one immutable file a revision or takeover event.
//! No two writers ever pick one name, so copies of the store merge as a set, in git too.
//!
//! The store reads and writes files, and redacts what it reads. It asks no server.

mod layout;
mod memo;
pub mod plan;
mod task_notes;
mod unsaved;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

pub use memo::LastSeenTask;
pub use task_notes::{SendLock, TaskNotes};
pub use unsaved::UnsavedNote;

use super::payload::Payload;
use super::revision::Revision;
use crate::error::{Result, Warnings};
use crate::record::{new_id, short_digest};
use crate::secrets::Secrets;
use crate::{atomic, folder, input};
use layout::{NotesFolder, TASK_PREFIX, folder_name};

const PRUNED_WORK: &str = "pruned-work.json";
const OWED_PREFIX: &str = ".owed-";

pub struct NoteStore(NotesFolder);

impl NoteStore {
    pub fn new(folder: PathBuf, secrets: Secrets, warnings: Warnings) -> Self {
        Self(NotesFolder {
            folder,
            secrets,
            warnings,
            unwritten: Default::default(),
        })
    }

    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    pub fn warnings(&self) -> &Warnings {
        &self.0.warnings
    }

    pub fn task(&self, task_id: &str) -> TaskNotes<'_> {
        TaskNotes::new(&self.0, folder_name(task_id))
    }

    /// Every task that has records or a memo here.
    pub fn tasks(&self) -> Result<Vec<TaskNotes<'_>>> {
        let memos = folder::names(&self.0.local()).unwrap_or_default();
        let memos = memos
            .iter()
            .filter_map(|name| name.strip_suffix(".json"))
            .filter(|name| name.starts_with(TASK_PREFIX));
        let names: BTreeSet<String> = self
            .folder_names()?
            .into_iter()
            .chain(memos.map(str::to_owned))
            .collect();
        Ok(names
            .into_iter()
            .map(|name| TaskNotes::new(&self.0, name))
            .collect())
    }

    /// The ids of the tasks that have records, but for those that are too odd to be a folder's name.
    pub fn plain_task_ids(&self) -> Result<Vec<String>> {
        let names = self.folder_names()?;
        Ok(names
            .iter()
            .filter_map(|name| name.strip_prefix(TASK_PREFIX))
            .filter(|id| !id.contains('.'))
            .map(str::to_owned)
            .collect())
    }

    /// A quick test of whether a task has any records, for callers with thousands of tasks. `None` if no task has.
    pub fn index(&self) -> Result<Option<impl Fn(&str) -> bool + use<>>> {
        let names: HashSet<String> = self.folder_names()?.into_iter().collect();
        Ok((!names.is_empty())
            .then_some(move |task_id: &str| names.contains(&folder_name(task_id))))
    }

    /// The latest revision on the first of `task_ids` that has one.
    pub fn first_latest(
        &self,
        task_ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Option<Revision>> {
        task_ids
            .into_iter()
            .find_map(|id| self.task(id.as_ref()).latest().transpose())
            .transpose()
    }

    /// Remembers, or forgets, that `agent` has notes on a task that the server should still get.
    pub fn set_owed(&self, agent: &str, task_id: &str, is_owed: bool) {
        let path = self
            .0
            .folder
            .join(owed_prefix(agent) + &folder_name(task_id));
        // Only a reminder: the next save on the task itself finds what is owed without it.
        let _ = if is_owed {
            fs::write(path, task_id)
        } else {
            fs::remove_file(path)
        };
    }

    pub fn owed_tasks(&self, agent: &str) -> Vec<String> {
        let mut reminders = folder::names(&self.0.folder).unwrap_or_default();
        reminders.retain(|name| name.starts_with(&owed_prefix(agent)));
        reminders.sort();
        reminders
            .iter()
            .filter_map(|name| fs::read_to_string(self.0.folder.join(name)).ok())
            .filter(|id| !id.is_empty())
            .collect()
    }

    /// The refs of the captures that were pruned here, and so are not to be fetched again.
    pub fn pruned_work(&self) -> BTreeSet<String> {
        fs::read(self.0.local().join(PRUNED_WORK))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn add_pruned_work(&self, references: &[String]) -> Result<()> {
        self.0.prepare(&self.0.local())?;
        let all: BTreeSet<String> = self
            .pruned_work()
            .into_iter()
            .chain(references.iter().cloned())
            .collect();
        Ok(atomic::replace(&self.0.local().join(PRUNED_WORK), &all)?)
    }

    /// Puts the text of a save on disk, until it has become a revision.
    pub fn keep_unsaved(&self, agent: &str, payload: &Payload) -> Result<UnsavedNote> {
        unsaved::keep(&self.0, agent, payload)
    }

    /// The saves of `agent` that failed or were killed, oldest first.
    pub fn unsaved(&self, agent: &str) -> Vec<UnsavedNote> {
        unsaved::abandoned(&self.0, agent)
    }

    /// The name of the checkout at `place`, which is made on first use from `stem` and is never committed.
    pub fn checkout_name(&self, place: &str, stem: &str) -> Result<String> {
        if let Some(name) = self.known_checkout_name(place) {
            return Ok(name);
        }
        self.0.prepare(&self.0.local())?;
        let name = format!("{stem}-{}", &short_digest(&new_id(chrono::Utc::now()))[..6]);
        let written = atomic::create(&self.0.local(), [checkout_file(place)], &name);
        // Of two processes that race, both go by the name that was written first.
        self.known_checkout_name(place)
            .map_or_else(|| Ok(written.map(|_| name)?), Ok)
    }

    pub fn known_checkout_name(&self, place: &str) -> Option<String> {
        input::json(&fs::read_to_string(self.0.local().join(checkout_file(place))).ok()?).ok()
    }

    fn folder_names(&self) -> Result<Vec<String>> {
        let mut names = folder::names(&self.0.folder)?;
        names.retain(|name| name.starts_with(TASK_PREFIX));
        Ok(names)
    }
}

fn owed_prefix(agent: &str) -> String {
    format!("{OWED_PREFIX}{}-", short_digest(agent))
}

fn checkout_file(place: &str) -> String {
    format!("checkout-{}.json", short_digest(place))
}
