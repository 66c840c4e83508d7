//! Reads and writes the files that a restore is about.
//!
//! They are read one by one. `git status` says nothing of an ignored file, or of one that git was told not to watch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::checkout::Checkout;
use super::entry::{EXECUTABLE, FILE, TreeEntry, TreePath, mode_of};

pub struct OnDisk {
    files: BTreeMap<TreePath, TreeEntry>,
    /// These paths are absent only because the checkout is sparse.
    pub not_checked_out: BTreeSet<TreePath>,
    has_modes: bool,
}

impl OnDisk {
    pub fn read(checkout: &Checkout, paths: &[&TreePath]) -> anyhow::Result<Self> {
        let top = checkout.top();
        // What lies behind a link is not this path's.
        let mode = |path: &TreePath| {
            mode_of(&file_at(path, top)?).filter(|_| in_the_way_of_folders(path, top).is_none())
        };
        let present: Vec<(&TreePath, u32)> = paths
            .iter()
            .filter_map(|path| Some((*path, mode(path)?)))
            .collect();
        let files: BTreeMap<_, _> = present
            .iter()
            .map(|(path, _)| (*path).clone())
            .zip(checkout.hash(&present, false)?)
            .collect();
        let is_set = |name| {
            checkout
                .git(&["config", "--type=bool", name])
                .text_if_any()
                .map(|value| value.map(|value| value == "true"))
        };
        let mut not_checked_out = BTreeSet::new();
        if is_set("core.sparseCheckout")? == Some(true) {
            let listing = checkout.git(&["ls-files", "-t", "-z"]).bytes()?;
            let skipped = listing
                .split(|byte| *byte == 0)
                .filter_map(|record| record.strip_prefix(b"S "));
            not_checked_out = skipped
                .map(|path| TreePath(path.to_vec()))
                .filter(|path| !files.contains_key(path))
                .collect();
        }
        Ok(Self {
            files,
            not_checked_out,
            has_modes: is_set("core.fileMode")? != Some(false),
        })
    }

    pub fn is(&self, path: &TreePath, entry: Option<&TreeEntry>) -> bool {
        let kind = |entry: &TreeEntry| {
            if entry.mode == EXECUTABLE && !self.has_modes {
                FILE
            } else {
                entry.mode
            }
        };
        self.files.get(path).map(|file| (kind(file), &file.id))
            == entry.map(|entry| (kind(entry), &entry.id))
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
    match (in_the_way_of_folders(path, top), file_at(path, top)) {
        (Some(file), _) => vec![file.under(top)],
        (None, Some(other)) if mode_of(&other).is_none() => all_under(path.under(top)),
        _ => Vec::new(),
    }
}

fn in_the_way_of_folders(path: &TreePath, top: &Path) -> Option<TreePath> {
    path.folders()
        .find(|folder| file_at(folder, top).is_some_and(|file| !file.is_dir()))
}

pub fn file_at(path: &TreePath, top: &Path) -> Option<fs::Metadata> {
    path.under(top).symlink_metadata().ok()
}

/// Removes the folders that this leaves empty too, but not one that the user is in.
pub fn remove(path: &TreePath, top: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path.under(top)) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(error).with_context(|| format!("cannot remove {path}"));
        }
        _ => {}
    }
    let (folders, current): (Vec<_>, _) = (
        path.folders().collect(),
        std::env::current_dir().unwrap_or_default(),
    );
    let places = folders.iter().rev().map(|folder| folder.under(top));
    let _ = places
        .take_while(|place| !current.starts_with(place))
        .try_for_each(fs::remove_dir);
    Ok(())
}

/// Writes the files through a temporary index, so that git applies its filters and the user's index stays as it is.
pub fn write(checkout: &Checkout, files: &[(&TreePath, &TreeEntry)]) -> anyhow::Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let plain = [
        "-c",
        "core.splitIndex=false",
        "-c",
        "core.sparseCheckout=false",
        "-c",
        "core.fsmonitor=false",
    ];
    let git = |args: &[&str]| {
        checkout
            .git(&[&plain, args].concat())
            .index(&folder.path().join("index"))
    };
    let line = |(path, TreeEntry { mode, id }): &(&TreePath, &TreeEntry)| {
        format!("{mode:o} {id}\t{}\n", path.quoted())
    };
    git(&["update-index", "--index-info"])
        .input(files.iter().map(line).collect::<String>().into_bytes())
        .bytes()?;
    git(&["checkout-index", "--all", "--force"])
        .bytes()
        .map(drop)
}
