//! One of the places that a store keeps its files in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use super::NOTES;
use super::workspace::GIT_STORE;
use crate::support::atomic;
use crate::support::error::Result;

/// A spare place is in this folder of its worktree.
const SPARE: &str = ".sdd/sandbox";

#[derive(Clone)]
pub struct Place {
    /// The folder that holds `notes/` and `tasks/`.
    pub records: PathBuf,
    /// The folder that holds the private files, whose names start with a dot.
    pub private: PathBuf,
    /// The names of checkouts among its private files mean the same in the git folder, so they can be copied there.
    pub has_own_names: bool,
    kind: PlaceKind,
}

#[derive(Clone)]
enum PlaceKind {
    WorkingTree,
    GitFolder,
    /// The path is that of the folder which git must not see.
    Spare(PathBuf),
}

impl Place {
    pub fn in_working_tree(project: &Path, has_own_names: bool) -> Self {
        let records = project.join(".sdd");
        Self {
            private: records.join(NOTES),
            records,
            has_own_names,
            kind: PlaceKind::WorkingTree,
        }
    }

    pub fn in_git_folder(common: &Path, nested_path: &str) -> Self {
        let records = common.join(GIT_STORE).join(nested_path);
        Self {
            private: records.join("private"),
            records,
            has_own_names: true,
            kind: PlaceKind::GitFolder,
        }
    }

    /// Git ignores all of a spare place, since Bernstein refuses to merge a branch that adds to `.sdd/`.
    pub fn spare(worktree: &Path, nested_path: &str) -> Self {
        let records = worktree.join(SPARE).join(nested_path);
        Self {
            private: records.join("private"),
            records,
            has_own_names: true,
            kind: PlaceKind::Spare(worktree.join(SPARE)),
        }
    }

    pub fn add(&self, path: &str, record: &impl Serialize) -> Result<PathBuf> {
        let file = self.records.join(path);
        let folders = file.ancestors().skip(1);
        let folders_to_make = folders.clone().take_while(|it| !it.exists()).count();
        atomic::create_at(&self.record_file(path)?, record)?;
        // A record cannot be made again, so its name and those of its new folders must outlast a power cut too.
        for folder in folders.take(1 + folders_to_make) {
            atomic::sync_folder(folder);
        }
        Ok(file)
    }

    /// Adds a second copy of the record that is safely in `first`.
    pub fn add_copy(&self, path: &str, first: &Path) -> Result<PathBuf> {
        let file = self.record_file(path)?;
        let copied = fs::read_to_string(first).and_then(|text| atomic::copy_text(&file, &text));
        copied.with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }

    /// The file that a record is to be written to.
    pub fn record_file(&self, path: &str) -> Result<PathBuf> {
        if let PlaceKind::Spare(top) = &self.kind {
            ignore(top, "*\n")?;
        }
        Ok(self.records.join(path))
    }

    /// The file that private `path` is to be written to. Its folder exists afterwards, and git ignores it.
    pub fn private_file(&self, path: &str) -> Result<PathBuf> {
        match &self.kind {
            PlaceKind::WorkingTree => ignore(&self.private, ".*\n")?,
            PlaceKind::GitFolder => {}
            PlaceKind::Spare(top) => ignore(top, "*\n")?,
        }
        let file = self.private.join(path);
        let folder = file.parent().unwrap_or(&file);
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(file)
    }
}

/// Gives `folder` a `.gitignore` with this `pattern`, unless it has one.
fn ignore(folder: &Path, pattern: &str) -> anyhow::Result<()> {
    let file = folder.join(".gitignore");
    if file.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(file, pattern));
    written.with_context(|| format!("cannot write to {}", folder.display()))
}
