//! The files of a store that are not records. Their paths start with a dot, which keeps them out of git.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{NOTES, Store};
use crate::error::Result;
use crate::{atomic, folder, lock};

/// An update takes a moment, so a process that holds its lock for longer has been stopped.
const UPDATE_PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    /// The private files whose paths start with `prefix`, sorted by name.
    pub fn private_files(&self, prefix: &str) -> Vec<PathBuf> {
        let (folder, start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
        let folder = self.folder.join(NOTES).join(folder);
        let mut names = folder::names(&folder).unwrap_or_default();
        names.retain(|name| name.starts_with(start));
        names.sort();
        names.iter().map(|name| folder.join(name)).collect()
    }

    pub fn read_private<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        let bytes = fs::read(self.folder.join(NOTES).join(path)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Runs `write` on the file that `path` stands for, once its folder exists.
    pub fn write_private<T>(
        &self,
        path: &str,
        write: impl Fn(&Path) -> anyhow::Result<T>,
    ) -> Result<T> {
        let file = self.folder.join(NOTES).join(path);
        let folder = file.parent().unwrap_or(&file);
        let ignore = self.folder.join(NOTES).join(".gitignore");
        let failed = || format!("cannot write to {}", folder.display());
        fs::create_dir_all(folder).with_context(failed)?;
        if !ignore.metadata().is_ok_and(|file| file.len() > 0) {
            fs::write(ignore, ".*\n").with_context(failed)?;
        }
        Ok(write(&file)?)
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
        let _ = fs::remove_file(self.folder.join(NOTES).join(path));
    }

    /// Returns `None` if another process still holds the lock after `patience`.
    pub fn lock(&self, path: &str, patience: Duration) -> Result<Option<File>> {
        self.write_private(path, |file| {
            lock::acquire(file, patience)
                .with_context(|| format!("cannot write {}", file.display()))
        })
    }
}
