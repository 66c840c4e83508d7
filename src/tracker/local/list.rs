//! Reads the local list.

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

use super::ListRecord;
use super::record::{ListEvent, RecordName};
use crate::error::{Error, Result};
use crate::input::{self, MIB};
use crate::task::Task;
use crate::{atomic, folder};

/// Of each task: the record that added it, if that is here, and the one that gives its state.
pub(super) type Index = HashMap<String, (Option<RecordName>, RecordName)>;

#[derive(Clone)]
pub struct LocalList {
    pub folder: PathBuf,
    /// The folder is listed once, and again after each change.
    index: RefCell<Option<Index>>,
}

impl LocalList {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            index: RefCell::new(None),
        }
    }

    /// A folder of that name with other files in it is no list.
    pub fn exists(&self) -> bool {
        let mut files = std::fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten();
        files.any(|file| RecordName::parse(&file.file_name().to_string_lossy()).is_some())
    }

    /// In the order that they were added.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = self
            .index()?
            .values()
            .map(|names| self.load(names))
            .collect::<Result<Vec<_>>>()?;
        tasks.sort_by(|(a, first), (b, second)| (a, &first.id).cmp(&(b, &second.id)));
        Ok(tasks.into_iter().map(|(_, task)| task).collect())
    }

    pub fn get(&self, id: &str) -> Result<Option<Task>> {
        self.index()?
            .get(id)
            .map(|names| Ok(self.load(names)?.1))
            .transpose()
    }

    /// The tasks that anyone holds, by id.
    pub fn in_flight(&self) -> Result<Vec<Task>> {
        let index = self.index()?;
        let mut claimed: Vec<_> = index
            .values()
            .filter(|(_, latest)| latest.kind == ListEvent::Claimed)
            .collect();
        claimed.sort_by_key(|(_, latest)| (latest.claimed_at_ms, &latest.task_id));
        claimed
            .into_iter()
            .map(|names| Ok(self.load(names)?.1))
            .collect()
    }

    /// The ids of the tasks that have been claimed and have not ended. That takes no file to be opened.
    pub fn begun_ids(&self) -> Result<Vec<String>> {
        let is_begun =
            |latest: &RecordName| matches!(latest.kind, ListEvent::Claimed | ListEvent::Released);
        Ok(self
            .index()?
            .iter()
            .filter(|(_, (_, latest))| is_begun(latest))
            .map(|(id, _)| id.clone())
            .collect())
    }

    /// The names of all its files, for exchanging them with another copy.
    pub fn file_names(&self) -> Result<Vec<String>> {
        let mut names = folder::names(&self.folder)?;
        names.retain(|name| RecordName::parse(name).is_some());
        Ok(names)
    }

    pub(super) fn index(&self) -> Result<Ref<'_, Index>> {
        if self.index.borrow().is_none() {
            let names = folder::names(&self.folder)?;
            let mut index = Index::with_capacity(names.len());
            for name in names.iter().filter_map(|name| RecordName::parse(name)) {
                let added = (name.kind == ListEvent::Added).then(|| name.clone());
                match index.get_mut(&name.task_id) {
                    None => drop(index.insert(name.task_id.clone(), (added, name))),
                    Some((first, latest)) => {
                        *first = first
                            .take()
                            .into_iter()
                            .chain(added)
                            .min_by(|a, b| a.id.cmp(&b.id));
                        if name.rank() > latest.rank() {
                            *latest = name;
                        }
                    }
                }
            }
            // A task whose first record is still on its way is not on the list yet.
            index.retain(|_, (added, _)| added.is_some());
            self.index.replace(Some(index));
        }
        Ok(Ref::map(self.index.borrow(), |index| {
            index.as_ref().expect("it was just filled")
        }))
    }

    pub(super) fn forget(&self) {
        self.index.replace(None);
    }

    pub(super) fn write(&self, entry: &ListRecord) -> Result<()> {
        atomic::create(&self.folder, [entry.name().file_name()], entry)?;
        self.folder
            .ancestors()
            .take(2)
            .for_each(atomic::sync_folder);
        self.forget();
        Ok(())
    }

    /// When it was added, and the task.
    fn load(&self, (added, latest): &(Option<RecordName>, RecordName)) -> Result<(i64, Task)> {
        let added = self.read(added.as_ref().unwrap_or(latest))?;
        let latest = if latest.kind == ListEvent::Added {
            added.clone()
        } else {
            self.read(latest)?
        };
        let at = added.at.timestamp_micros();
        added
            .into_task(latest)
            .map(|task| (at, task))
            .ok_or_else(|| Error::other("a task lacks its first record"))
    }

    /// A damaged record is an error, since the task would be shown in a state that it is not in.
    fn read(&self, name: &RecordName) -> Result<ListRecord> {
        let path = self.folder.join(name.file_name());
        ListRecord::parse(&input::read(&path, MIB)?, name).map_err(|why| {
            Error::other(format!("cannot read {}: {why}", path.display()))
                .hint("put back a whole copy of that file, or remove it")
        })
    }
}
