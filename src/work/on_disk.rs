//! Reads the files that are about to be written.
//!
//! They are read one by one. `git status` says nothing of an ignored file, or of one that git was told not to watch.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::git::path::{LINK, mode_of};
use crate::git::{Checkout, Differences, Paths, ScratchIndex, TreeEntry, TreePath};

/// A file with the same stamp has not been written to. Renaming it changes nothing in this.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

pub struct OnDisk {
    pub stamps: BTreeMap<TreePath, Stamp>,
    entries: BTreeMap<TreePath, TreeEntry>,
    /// These paths are absent only because the checkout is sparse.
    pub not_checked_out: Paths,
}

impl Stamp {
    /// Returns `None` unless there is a file or a link at `place`.
    pub fn of(place: &Path) -> Option<Self> {
        let file = place.symlink_metadata().ok()?;
        mode_of(&file).map(|_| Self {
            bytes: file.len(),
            modified: file.modified().ok(),
        })
    }

    /// What lies behind a link is not this path's, so it has no stamp.
    pub fn at(path: &TreePath, top: &Path) -> Option<Self> {
        Self::of(&path.under(top)).filter(|_| file_among_folders(path, top).is_none())
    }
}

impl OnDisk {
    pub fn read(checkout: &Checkout, changes: &Differences) -> anyhow::Result<Self> {
        let stamp = |path: &TreePath| Some((path.clone(), Stamp::at(path, checkout.top())?));
        let stamps: BTreeMap<_, _> = changes.keys().filter_map(stamp).collect();
        // Most files have the very bytes and the mode that are expected, and need no index to be read.
        let mut entries = BTreeMap::new();
        let mut others = Vec::new();
        for path in stamps.keys() {
            let mode = path.mode_on_disk(checkout.top());
            match &changes[path].old {
                Some(old)
                    if mode == Some(old.mode)
                        && old.mode != LINK
                        && checkout.raw_id(path)? == old.id =>
                {
                    entries.insert(path.clone(), old.clone());
                }
                _ => others.push(path),
            }
        }
        let expected = others
            .iter()
            .filter_map(|path| Some((*path, changes[*path].old.as_ref()?)));
        entries.extend(ScratchIndex::with(checkout, expected)?.hash(&others)?);
        let mut not_checked_out = Paths::from_iter(checkout.outside_sparse_checkout()?);
        not_checked_out.retain(|path| !stamps.contains_key(path));
        Ok(Self {
            stamps,
            entries,
            not_checked_out,
        })
    }

    pub fn entry(&self, path: &TreePath) -> Option<&TreeEntry> {
        self.entries.get(path)
    }

    /// Whether the file at `path` has the content of `entry`.
    pub fn has_content(
        &self,
        checkout: &Checkout,
        path: &TreePath,
        entry: &TreeEntry,
    ) -> anyhow::Result<bool> {
        match self.entry(path) {
            Some(found) if found.id == entry.id => Ok(true),
            // A file that was committed before a rule for its line ends was added has the very bytes of its entry.
            Some(found) if found.mode != LINK => Ok(checkout.raw_id(path)? == entry.id),
            _ => Ok(false),
        }
    }
}

/// Lists what would have to go for a file to be written at `path`, apart from a file that is there now.
pub fn in_the_way(path: &TreePath, top: &Path) -> Vec<PathBuf> {
    fn all_under(place: PathBuf) -> Vec<PathBuf> {
        match fs::read_dir(&place).ok().filter(|_| !place.is_symlink()) {
            Some(entries) => entries
                .flatten()
                .flat_map(|entry| all_under(entry.path()))
                .collect(),
            None => vec![place],
        }
    }
    match (file_among_folders(path, top), path.metadata(top)) {
        (Some(file), _) => vec![file.under(top)],
        (None, Ok(other)) if mode_of(&other).is_none() => all_under(path.under(top)),
        _ => Vec::new(),
    }
}

/// The file or link that stands where `path` needs a folder, if there is one.
pub fn file_among_folders(path: &TreePath, top: &Path) -> Option<TreePath> {
    path.folders()
        .find(|folder| folder.metadata(top).is_ok_and(|file| !file.is_dir()))
}
