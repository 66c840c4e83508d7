//! Reads and writes notes. Each task has a folder, with one file for each revision and each takeover event.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use serde::de::DeserializeOwned;

use super::event::{FILE_PREFIX as EVENT_PREFIX, TakeoverEvent};
use super::revision::{Rank, Revision};
use crate::secrets::{Secrets, Texts};
use crate::store::{NOTES, Store};
use crate::support::error::{Error, Result, Warnings};
use crate::support::ids::{self, TASK_KEY_PREFIX};
use crate::support::record;
use crate::tasks::prefix;

const MOST_LISTINGS: usize = 100;

/// Everything that it reads is redacted.
pub struct NoteStore {
    pub store: Store,
    pub secrets: Secrets,
    pub warnings: Warnings,
    /// Fetched revisions that could not be written, by the key of their task. Readers get them all the same.
    unwritten: RefCell<HashMap<String, Vec<Revision>>>,
    /// A task may have thousands of records, so its folder is listed again only if it may have changed.
    listings: RefCell<HashMap<String, Listing>>,
}

struct Listing {
    stamp: String,
    names: Rc<[String]>,
}

/// The records of one task.
pub struct TaskNotes<'a> {
    notes: &'a NoteStore,
    store: &'a Store,
    pub key: String,
    folder: String,
}

impl NoteStore {
    pub fn new(store: Store, secrets: Secrets, warnings: Warnings) -> Self {
        Self {
            store,
            secrets,
            warnings,
            unwritten: RefCell::default(),
            listings: RefCell::default(),
        }
    }

    pub fn task(&self, task_id: &str) -> TaskNotes<'_> {
        self.by_key(ids::task_key(task_id))
    }

    pub fn by_key(&self, key: String) -> TaskNotes<'_> {
        TaskNotes {
            notes: self,
            store: &self.store,
            folder: format!("{NOTES}/{key}"),
            key,
        }
    }

    /// The keys of the tasks that have records.
    pub fn keys(&self) -> Result<HashSet<String>> {
        let mut names = self.store.names(NOTES)?;
        names.retain(|name| name.starts_with(TASK_KEY_PREFIX));
        Ok(HashSet::from_iter(names))
    }

    /// Every task that has records, sorted by key.
    pub fn tasks(&self) -> Result<Vec<TaskNotes<'_>>> {
        let mut keys = Vec::from_iter(self.keys()?);
        keys.sort();
        Ok(keys.into_iter().map(|key| self.by_key(key)).collect())
    }

    /// The ids of the tasks that have records. An id with odd characters cannot be told from its key, and is left out.
    pub fn plain_task_ids(&self) -> Result<Vec<String>> {
        let keys = self.keys()?;
        let ids = keys
            .iter()
            .filter_map(|key| key.strip_prefix(TASK_KEY_PREFIX));
        Ok(ids
            .filter(|id| !id.contains('.'))
            .map(str::to_owned)
            .collect())
    }

    /// The id that starts with `typed` among the tasks that have records, or else `typed` itself.
    pub fn complete_id(&self, typed: &str) -> Result<String> {
        if self.task(typed).exists() {
            return Ok(typed.to_owned());
        }
        let known = self.plain_task_ids()?;
        let whole = prefix::resolve(typed, known.iter().map(|id| (id.as_str(), "")))?;
        Ok(whole.unwrap_or(typed).to_owned())
    }

    /// The latest revision on the first of `task_ids` that has one.
    pub fn first_latest(
        &self,
        task_ids: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Option<Revision>> {
        for id in task_ids {
            if let Some(latest) = self.task(id.as_ref()).latest()? {
                return Ok(Some(latest));
            }
        }
        Ok(None)
    }
}

impl TaskNotes<'_> {
    /// Git may have brought a record that is filed under another task than the one it names.
    pub fn is_of(&self, task_id: &str) -> bool {
        self.key == ids::task_key(task_id)
    }

    pub fn exists(&self) -> bool {
        self.store
            .locations(&self.folder)
            .iter()
            .any(|folder| folder.is_dir())
    }

    /// The ranks of the revisions, oldest first. They come from the file names, so no file is opened.
    pub fn ranks(&self) -> Result<Vec<Rank>> {
        let names = self.names()?;
        let mut ranks: Vec<Rank> = names
            .iter()
            .filter_map(|name| Rank::of_file(name))
            .collect();
        if let Some(unwritten) = self.notes.unwritten.borrow().get(&self.key) {
            ranks.extend(unwritten.iter().map(Revision::rank));
        }
        ranks.sort();
        ranks.dedup();
        Ok(ranks)
    }

    /// The paths in the store of its revisions and takeover events.
    pub fn paths(&self) -> Result<Vec<String>> {
        let names = self.names()?;
        let records = names
            .iter()
            .filter(|name| name.starts_with(EVENT_PREFIX) || Rank::of_file(name).is_some());
        Ok(records.map(|name| self.path(name)).collect())
    }

    pub fn revision(&self, rank: &Rank) -> Option<Revision> {
        let unwritten = self.notes.unwritten.borrow();
        let mut of_task = unwritten.get(&self.key).into_iter().flatten();
        let in_memory = of_task.find(|revision| revision.id == rank.id);
        in_memory.cloned().or_else(|| self.read(&rank.file_name()))
    }

    pub fn is_intact(&self, rank: &Rank) -> bool {
        self.store
            .is_intact(&self.path(&rank.file_name()), record::parse::<Revision>)
    }

    pub fn latest(&self) -> Result<Option<Revision>> {
        Ok(self
            .ranks()?
            .iter()
            .rev()
            .find_map(|rank| self.revision(rank)))
    }

    /// Every revision, oldest first. Each is read only when the iterator reaches it.
    pub fn revisions(self) -> Result<impl DoubleEndedIterator<Item = Revision>> {
        Ok(self
            .ranks()?
            .into_iter()
            .filter_map(move |rank| self.revision(&rank)))
    }

    /// Every takeover event, oldest first.
    pub fn events(&self) -> Result<Vec<TakeoverEvent>> {
        let names = self.names()?;
        let mut names = Vec::from_iter(names.iter().filter(|name| name.starts_with(EVENT_PREFIX)));
        names.sort();
        Ok(names
            .into_iter()
            .filter_map(|name| self.read(name))
            .collect())
    }

    pub fn add_revision(&self, revision: &Revision) -> Result<PathBuf> {
        self.store
            .add(&self.path(&revision.rank().file_name()), revision)
    }

    pub fn add_event(&self, event: &TakeoverEvent) -> Result<PathBuf> {
        self.store.add(&self.path(&event.file_name()), event)
    }

    /// Keeps a revision that came from the server or a snapshot. If it cannot be written, this command still has it.
    pub fn receive(&self, revision: Revision) -> Result<()> {
        let text = serde_json::to_string_pretty(&revision).context("cannot write JSON")? + "\n";
        let path = self.path(&revision.rank().file_name());
        if let Err(error) = self.store.receive(&path, &text) {
            let warning = format!("the notes from elsewhere were not kept: {error}");
            self.notes.warnings.add(warning);
            let mut unwritten = self.notes.unwritten.borrow_mut();
            unwritten
                .entry(self.key.clone())
                .or_default()
                .push(revision);
        }
        Ok(())
    }

    /// Lets saves number and send their revisions in turn. One that goes on without it risks only two equal numbers, or
    /// a second copy on the server.
    pub fn lock_for_writing(&self, patience: Duration) -> Result<Option<File>> {
        self.store
            .lock(&format!(".local/{}.write-lock", self.key), patience)
    }

    /// Lets takeover requests and answers take turns. No save waits for it.
    pub fn lock_for_takeover(&self, patience: Duration) -> Result<File> {
        let lock = self
            .store
            .lock(&format!(".local/{}.takeover-lock", self.key), patience)?;
        lock.ok_or_else(|| {
            Error::other("another takeover command is still at work on this task").hint("try again")
        })
    }

    fn names(&self) -> Result<Rc<[String]>> {
        let stamp = self.store.stamp_of(&self.folder);
        let mut listings = self.notes.listings.borrow_mut();
        if let Some(listing) = listings.get(&self.key)
            && stamp.as_ref() == Some(&listing.stamp)
        {
            return Ok(listing.names.clone());
        }
        let names: Rc<[String]> = self.store.names(&self.folder)?.into();
        if let Some(stamp) = stamp {
            // Commands finish with one task before the next, so old listings would only take memory.
            if listings.len() >= MOST_LISTINGS {
                listings.clear();
            }
            let names = names.clone();
            listings.insert(self.key.clone(), Listing { stamp, names });
        }
        Ok(names)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    /// A record that cannot be read is skipped with a warning, and stays where it is.
    fn read<T: DeserializeOwned + Texts>(&self, name: &str) -> Option<T> {
        match self.store.read(&self.path(name), record::parse) {
            Ok(record) => Some(self.notes.secrets.redacted_record(record)),
            Err(error) => {
                self.notes
                    .warnings
                    .add(format!("skipped a record: {error}"));
                None
            }
        }
    }
}
