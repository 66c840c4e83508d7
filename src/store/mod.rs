//! Where a project's records and private files are kept.
//!
//! A record never changes and no two writers pick the same name, so copies of a store merge as a set. A private
//! file, such as a memo or a lock, belongs to one repository and is never shared.

mod private;

use std::path::PathBuf;

use serde::Serialize;

use crate::error::Result;
use crate::input::{self, MAX_DOCUMENT};
use crate::workspace::Workspace;
use crate::{atomic, folder};

pub const NOTES: &str = "notes";
pub const TASKS: &str = "tasks";

/// Paths are relative to the store, with `/` between names.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn open(workspace: &Workspace) -> Self {
        Self {
            folder: workspace.sdd(),
        }
    }

    /// Every place on disk where `path` may be.
    pub fn locations(&self, path: &str) -> Vec<PathBuf> {
        vec![self.folder.join(path)]
    }

    /// The names in `folder`, in no order.
    pub fn names(&self, folder: &str) -> Result<Vec<String>> {
        Ok(folder::names(&self.folder.join(folder))?)
    }

    pub fn read<T>(&self, path: &str, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        let file = self.folder.join(path);
        let text = input::read(&file, MAX_DOCUMENT)?;
        parse(&text).map_err(|error| error.context(format!("cannot read {}", file.display())))
    }

    /// Saves a record that was made here, and returns its file.
    pub fn add(&self, folder: &str, name: String, record: &impl Serialize) -> Result<PathBuf> {
        let folder = self.folder.join(folder);
        let file = atomic::create(&folder, [name], record)?;
        // A record cannot be made again, so its name must outlast a power cut too.
        folder.ancestors().take(3).for_each(atomic::sync_folder);
        Ok(file)
    }

    /// Keeps a record that came from elsewhere. It replaces a damaged copy.
    pub fn receive(&self, path: &str, text: &str) -> Result<()> {
        Ok(atomic::replace_text(&self.folder.join(path), text)?)
    }
}
