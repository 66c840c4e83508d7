//! The store's folder and the names in it. Whatever starts with a dot is this checkout's own, and stays out of git.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::error::{Result, Warnings};
use crate::note::revision::Revision;
use crate::record::short_digest;
use crate::secrets::Secrets;

pub const TASK_PREFIX: &str = "task-";
pub const IGNORE_FILE: &str = ".gitignore";

pub struct NotesFolder {
    pub folder: PathBuf,
    pub secrets: Secrets,
    pub warnings: Warnings,
    /// Fetched revisions that could not be written, by their task's folder. A reader gets them all the same.
    pub unwritten: RefCell<HashMap<String, Vec<Revision>>>,
}

impl NotesFolder {
    /// For memos, locks and the names of checkouts.
    pub fn local(&self) -> PathBuf {
        self.folder.join(".local")
    }

    /// Makes `folder`, which is the store's or inside it.
    pub fn prepare(&self, folder: &Path) -> Result<()> {
        let ignore = self.folder.join(IGNORE_FILE);
        let is_ignoring = || ignore.metadata().is_ok_and(|file| file.len() > 0);
        let prepared = fs::create_dir_all(folder).and_then(|()| {
            if is_ignoring() {
                Ok(())
            } else {
                fs::write(&ignore, ".*\n")
            }
        });
        Ok(prepared.with_context(|| format!("cannot write to {}", folder.display()))?)
    }
}

/// A name that is valid and distinct on every file system, case-blind ones included.
pub fn folder_name(task_id: &str) -> String {
    let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
    if task_id.len() <= 64 && task_id.chars().all(is_plain) {
        return format!("{TASK_PREFIX}{task_id}");
    }
    let readable: String = task_id
        .to_lowercase()
        .chars()
        .filter(|c| is_plain(*c))
        .take(32)
        .collect();
    format!("{TASK_PREFIX}{readable}.{}", short_digest(task_id))
}
