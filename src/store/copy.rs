//! Copies into the git folder the records that came into the working tree by another way: from an earlier release of
//! sdd, from a commit, or from a sandboxed agent.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::ensure;
use serde::de::IgnoredAny;

use super::place::Place;
use super::{NOTES, Store, TASKS};
use crate::ids::TASK_KEY_PREFIX;
use crate::input::{self, MAX_DOCUMENT};
use crate::{atomic, folder, git_folder, record};

/// This private file of the git folder holds the time up to which everything was copied, in Unix seconds.
const COPIED_UNTIL: &str = ".copied-until";
/// A file system's clock may lag the system's by up to this many seconds.
const CLOCK_LAG: f64 = 0.05;

impl Store {
    /// Copies the records of every folder that has changed since the last time. In the usual case that is none, and
    /// this costs a few calls of `stat`. A folder that it misses is still read, and is copied when it is listed.
    pub(super) fn catch_up(&self, top: &Path) -> anyhow::Result<()> {
        let Some(git) = &self.git else { return Ok(()) };
        let now = folder::unix_seconds(Ok(SystemTime::now())).unwrap_or(0.0);
        let recorded = fs::read_to_string(git.private.join(COPIED_UNTIL)).unwrap_or_default();
        let since = recorded
            .parse()
            .ok()
            .filter(|since| *since <= now)
            .unwrap_or(0.0);
        // A pull can add a note to a folder that exists already. That changes the index, and not `notes/`.
        let has_index_changed = has_changed(&git_folder::own(top).join("index"), since);

        let mut has_looked = false;
        for place in self.places_outside_git() {
            // A whole `.sdd/` that was moved here keeps the times of the folders inside it.
            let since = if has_changed(&place.records, since) {
                0.0
            } else {
                since
            };
            let notes = place.records.join(NOTES);
            let mut folders = vec![TASKS.to_owned()];
            if has_changed(&notes, since) || (has_index_changed && notes.exists()) {
                let keys = folder::names(&notes)?
                    .into_iter()
                    .filter(|name| name.starts_with(TASK_KEY_PREFIX));
                folders.extend(keys.map(|key| format!("{NOTES}/{key}")));
                has_looked = true;
            }
            for folder in folders {
                if has_changed(&place.records.join(&folder), since) {
                    let (_, is_copied) = self.list_and_copy(&folder)?;
                    ensure!(is_copied, "the git folder cannot be written to");
                    has_looked = true;
                }
            }
        }
        if has_looked {
            // The name in a linked worktree's own `.sdd/` must not become that of the main checkout.
            let skipped = usize::from(git_folder::is_linked_worktree(top));
            for place in self.places_outside_git().skip(skipped) {
                names_and_memos(place, git)?;
            }
            fs::write(
                git.private_file(COPIED_UNTIL)?,
                (now - CLOCK_LAG).to_string(),
            )?;
        }
        Ok(())
    }
}

/// Copies those of `names` that are records. Every record's name ends in its id.
pub fn records(from: &Place, to: &Place, folder: &str, names: &[String]) -> anyhow::Result<()> {
    for name in names {
        let id = name
            .strip_suffix(".json")
            .and_then(|stem| stem.rsplit('-').next());
        if id.is_some_and(record::is_id) {
            let path = format!("{folder}/{name}");
            copy_if_whole(&from.records.join(&path), &to.records.join(&path))?;
        }
    }
    Ok(())
}

fn names_and_memos(from: &Place, to: &Place) -> anyhow::Result<()> {
    for name in folder::names(&from.private.join(".local"))? {
        let path = format!(".local/{name}");
        if name.ends_with(".json") && !to.private.join(&path).exists() {
            copy_if_whole(&from.private.join(&path), &to.private.join(&path))?;
        }
    }
    Ok(())
}

/// A damaged file is left for its reader to report, and is copied once it has been mended.
fn copy_if_whole(from: &Path, to: &Path) -> anyhow::Result<()> {
    let text = input::read(from, MAX_DOCUMENT).unwrap_or_default();
    if serde_json::from_str::<IgnoredAny>(&text).is_ok() {
        atomic::copy_text(to, &text)?;
    }
    Ok(())
}

fn has_changed(path: &Path, since: f64) -> bool {
    path.metadata()
        .is_ok_and(|file| folder::changed_at(&file).is_none_or(|time| time >= since))
}
