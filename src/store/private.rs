//! The files of a store that are not records, such as memos, locks and the names of checkouts. They are never shared.
//!
//! Each is written to the git folder, or where that is not possible to the first other place that takes it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::support::error::Result;
use crate::support::{atomic, folder, lock};

/// An update takes a moment, so a process that holds its lock for longer has been stopped.
const UPDATE_PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    /// The private files whose paths start with `prefix`, sorted by name.
    pub fn private_files(&self, prefix: &str) -> Vec<PathBuf> {
        let (folder, start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
        let mut files = BTreeMap::new();
        for place in self.places() {
            let folder = place.private.join(folder);
            for name in folder::names(&folder).unwrap_or_default() {
                if name.starts_with(start) {
                    files.insert(name.clone(), folder.join(name));
                }
            }
        }
        files.into_values().collect()
    }

    /// Reads the newest copy, since a sandboxed command and one outside the sandbox write to different places.
    pub fn read_private<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        let files = self.places().map(|place| place.private.join(path));
        let dated = files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)));
        let (_, newest) = dated.max()?;
        serde_json::from_slice(&fs::read(newest).ok()?).ok()
    }

    /// Reads a file that is written once. The copy in the git folder counts, since that is the one which lasts.
    pub fn read_lasting<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        let mut places = self.git.iter().chain(self.places_outside_git());
        let bytes = places.find_map(|place| fs::read(place.private.join(path)).ok())?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Runs `write` on the file that `path` stands for, once its folder exists.
    pub fn write_private<T>(
        &self,
        path: &str,
        write: impl Fn(&Path) -> anyhow::Result<T>,
    ) -> Result<T> {
        self.write_somewhere(|place| Ok(write(&place.private_file(path)?)?))
    }

    /// Applies `change` to a file that only saves work later, so a failure to write it is no error.
    pub fn update_private<T, R>(&self, path: &str, change: impl Fn(&mut T) -> R) -> R
    where
        T: Serialize + DeserializeOwned + Default + Clone + PartialEq,
    {
        let before: T = self.read_private(path).unwrap_or_default();
        let mut value = before.clone();
        let outcome = change(&mut value);
        if value == before {
            return outcome;
        }
        // Another process may have changed the file meanwhile, so it is read again under its lock.
        let _lock = self.lock(&format!("{path}.lock"), UPDATE_PATIENCE);
        let mut value = self.read_private(path).unwrap_or_default();
        let outcome = change(&mut value);
        let _ = self.write_private(path, |file| atomic::replace(file, &value));
        outcome
    }

    pub fn remove_private(&self, path: &str) {
        for place in self.places() {
            let _ = fs::remove_file(place.private.join(path));
        }
    }

    /// Returns `None` if another process still holds the lock after `patience`.
    pub fn lock(&self, path: &str, patience: Duration) -> Result<Option<File>> {
        self.write_private(path, |file| {
            lock::acquire(file, patience)
                .with_context(|| format!("cannot write {}", file.display()))
        })
    }
}
