//! The records of one task.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::layout::{NotesFolder, folder_name};
use super::memo::Memo;
use crate::error::{Error, Result};
use crate::note::event::{FILE_PREFIX as EVENT_PREFIX, TakeoverEvent};
use crate::note::revision::{Rank, Revision};
use crate::secrets::Texts;
use crate::{atomic, folder, lock, record};

/// A memo takes a moment to write, so a process that holds it for longer has been stopped.
const MEMO_PATIENCE: Duration = Duration::from_secs(5);

pub struct TaskNotes<'a> {
    layout: &'a NotesFolder,
    name: String,
    folder: PathBuf,
}

/// The right to send one revision, so that parallel saves do not each send it.
pub struct SendLock {
    path: PathBuf,
    _lock: File,
}

impl Drop for SendLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl<'a> TaskNotes<'a> {
    pub(super) fn new(layout: &'a NotesFolder, name: String) -> Self {
        Self {
            layout,
            folder: layout.folder.join(&name),
            name,
        }
    }

    /// That of its folder, which is a task's alone.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_of(&self, task_id: &str) -> bool {
        self.name == folder_name(task_id)
    }

    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    /// The ranks of the revisions, oldest first. They come from the names, and no file is opened.
    pub fn ranks(&self) -> Result<Vec<Rank>> {
        let mut ranks: Vec<Rank> = folder::names(&self.folder)?
            .iter()
            .filter_map(|name| Rank::of_file(name))
            .collect();
        ranks.extend(
            self.layout
                .unwritten
                .borrow()
                .get(&self.name)
                .into_iter()
                .flatten()
                .map(Revision::rank),
        );
        ranks.sort();
        ranks.dedup();
        Ok(ranks)
    }

    /// Of its revisions and takeover events.
    pub fn file_names(&self) -> Result<Vec<String>> {
        let mut names = folder::names(&self.folder)?;
        names.retain(|name| name.starts_with(EVENT_PREFIX) || Rank::of_file(name).is_some());
        Ok(names)
    }

    pub fn revision(&self, rank: &Rank) -> Option<Revision> {
        let unwritten = self.layout.unwritten.borrow();
        let in_memory = unwritten
            .get(&self.name)
            .and_then(|revisions| revisions.iter().find(|revision| revision.id == rank.id));
        in_memory.cloned().or_else(|| self.read(&rank.file_name()))
    }

    pub fn is_intact(&self, rank: &Rank) -> bool {
        record::read::<Revision>(&self.folder.join(rank.file_name())).is_ok()
    }

    pub fn latest(&self) -> Result<Option<Revision>> {
        Ok(self
            .ranks()?
            .iter()
            .rev()
            .find_map(|rank| self.revision(rank)))
    }

    /// Every revision, oldest first, each read when it is reached.
    pub fn revisions(self) -> Result<impl DoubleEndedIterator<Item = Revision>> {
        Ok(self
            .ranks()?
            .into_iter()
            .filter_map(move |rank| self.revision(&rank)))
    }

    /// Every takeover event, oldest first.
    pub fn events(&self) -> Result<Vec<TakeoverEvent>> {
        let mut names = folder::names(&self.folder)?;
        names.retain(|name| name.starts_with(EVENT_PREFIX));
        names.sort();
        Ok(names.iter().filter_map(|name| self.read(name)).collect())
    }

    pub fn add_revision(&self, revision: &Revision) -> Result<PathBuf> {
        self.add(revision.rank().file_name(), revision)
    }

    /// Takes in a revision from elsewhere, in the place of a damaged copy if there is one.
    pub fn adopt(&self, revision: Revision) {
        let path = self.folder.join(revision.rank().file_name());
        let written = self
            .layout
            .prepare(&self.folder)
            .and_then(|()| Ok(atomic::replace(&path, &revision)?));
        if written.is_err() {
            self.layout.warnings.add(format!(
                "the server's notes were not kept, since {} cannot be written to",
                self.layout.folder.display()
            ));
            self.layout
                .unwritten
                .borrow_mut()
                .entry(self.name.clone())
                .or_default()
                .push(revision);
        }
    }

    pub fn add_event(&self, event: &TakeoverEvent) -> Result<()> {
        self.add(event.file_name(), event).map(drop)
    }

    /// For numbering revisions in turn, and never held over a request. Going on without it risks only two equal numbers.
    pub fn lock_for_writing(&self, patience: Duration) -> Result<Option<File>> {
        self.lock(".lock", patience)
    }

    /// For asking and answering takeovers in turn. No save waits for it.
    pub fn lock_for_takeover(&self, patience: Duration) -> Result<File> {
        self.lock(".takeover-lock", patience)?.ok_or_else(|| {
            Error::other("another takeover command is still at work on this task").hint("try again")
        })
    }

    /// `None` if another process is sending that revision.
    pub fn start_sending(&self, revision_id: &str) -> Result<Option<SendLock>> {
        let path = self.layout.local().join(format!("sending-{revision_id}"));
        self.layout.prepare(&self.layout.local())?;
        let lock = lock::acquire(&path, Duration::ZERO)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(lock.map(|lock| SendLock { path, _lock: lock }))
    }

    pub fn memo(&self) -> Memo {
        let mut memo: Memo = fs::read(self.memo_path())
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        self.layout.secrets.redact_all(&mut memo);
        memo
    }

    /// Returns what `change` does. A memo that cannot be written is no failure.
    pub fn update_memo<T>(&self, change: impl Fn(&mut Memo) -> T) -> T {
        let changed = || {
            let before = self.memo();
            let mut memo = before.clone();
            let outcome = change(&mut memo);
            (outcome, (memo != before).then_some(memo))
        };
        let (outcome, memo) = changed();
        if memo.is_none() || self.layout.prepare(&self.layout.local()).is_err() {
            return outcome;
        }
        let _lock = lock::acquire(&self.memo_path().with_extension("lock"), MEMO_PATIENCE);
        let (outcome, memo) = changed();
        let _ = memo.map(|memo| atomic::replace(&self.memo_path(), &memo));
        outcome
    }

    fn memo_path(&self) -> PathBuf {
        self.layout.local().join(format!("{}.json", self.name))
    }

    fn lock(&self, name: &str, patience: Duration) -> Result<Option<File>> {
        self.layout.prepare(&self.folder)?;
        Ok(lock::acquire(&self.folder.join(name), patience)
            .with_context(|| format!("cannot write to {}", self.folder.display()))?)
    }

    fn add(&self, name: String, record: &impl Serialize) -> Result<PathBuf> {
        self.layout.prepare(&self.folder)?;
        let path = atomic::create(&self.folder, [name], record)?;
        // A note cannot be made again, so its name must outlast a power cut too.
        self.folder
            .ancestors()
            .take(3)
            .for_each(atomic::sync_folder);
        Ok(path)
    }

    /// A record that cannot be read is a warning, and stays where it is.
    fn read<T: DeserializeOwned + Texts>(&self, name: &str) -> Option<T> {
        let path = self.folder.join(name);
        let warn = |why: &Error| {
            self.layout
                .warnings
                .add(format!("skipped {}: {why}", path.display()))
        };
        let mut record = record::read(&path).inspect_err(warn).ok()?;
        self.layout.secrets.redact_all(&mut record);
        Some(record)
    }
}
