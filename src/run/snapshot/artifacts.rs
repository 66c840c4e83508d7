//! Finds the snapshots in a folder of downloaded artifacts, at any depth and under any name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::PartialState;
use super::name::SnapshotName;
use crate::support::error::{Result, Warnings};
use crate::support::input::{self, MAX_DOCUMENT};
use crate::support::words::{count, some_of};

/// The snapshot files under `folder`, oldest first.
pub fn snapshot_files(folder: &Path, warnings: &Warnings) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut zips = Vec::new();
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let unlisted = || format!("cannot list {}", folder.display());
        for entry in fs::read_dir(&folder).with_context(unlisted)? {
            let entry = entry.with_context(unlisted)?;
            let path = entry.path();
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.extend((name != ".git").then_some(path));
            } else if let Some(place) = SnapshotName::of_file(&name).or_else(|| by_content(&path)) {
                found.push((place, path));
            } else if name.ends_with(".zip") && !path.with_extension("").is_dir() {
                zips.push(name);
            }
        }
    }
    if !zips.is_empty() {
        zips.sort();
        let files = count(zips.len(), "zip file");
        warnings.add(format!(
            "passed over {files}, which must be unpacked to be read: {}",
            some_of(&zips, 3)
        ));
    }
    found.sort();
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

/// `--output FILE` gives a copy any name, so it is told from other JSON by a key that every snapshot has.
fn by_content(path: &Path) -> Option<SnapshotName> {
    if path.extension()? != "json" || !path.is_file() {
        return None;
    }
    input::read(path, MAX_DOCUMENT)
        .ok()?
        .find("\"in_flight_task_ids\"")?;
    // A damaged one is listed too, so that whoever reads it warns of it.
    let second = PartialState::load(path).map_or(0, |state| state.time().timestamp());
    Some(SnapshotName::first_of(second.unsigned_abs()))
}
