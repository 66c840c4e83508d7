//! Copies into the git folder the records that came into the working tree by another way: from an earlier release of
//! sdd, from a commit, or from a sandboxed agent.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::{NOTES, Store, TASKS};
use crate::support::ids::TASK_KEY_PREFIX;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::support::stamp::{is_settled, settled_stamp, settled_until};
use crate::support::{atomic, folder, record};

/// How far the git folder has caught up with one other place.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct CopiedSoFar {
    /// The folders of notes that last changed before this time, in Unix seconds, have been copied.
    notes_until: f64,
    /// The stamps of the two folders of the list, once the git folder had all of its records.
    list: Option<String>,
}

impl Store {
    /// The stamps of all the copies of `folder`, unless one has only just changed.
    pub fn stamp_of(&self, folder: &str) -> Option<String> {
        self.locations(folder)
            .iter()
            .map(|it| settled_stamp(it))
            .collect()
    }

    /// Copies the records of every folder that has changed since the last time. In the usual case that is none, and
    /// this costs a few calls of `stat`. A folder of notes that it misses is still read, and is copied then.
    pub(super) fn catch_up(&self, place: &Place, git: &Place, index: &Path) -> anyhow::Result<()> {
        let now = settled_until();
        let before = copied_so_far(place, git);
        let mut after = before.clone();

        let stamp = list_stamp(place, git);
        if place.records.join(TASKS).exists() && (stamp.is_none() || before.list != stamp) {
            self.copy_folder(TASKS)?;
            after.list = stamp;
        }

        // A whole `.sdd/` that was moved here keeps the times of the folders inside it.
        let is_trusted =
            before.notes_until <= now && !has_changed(&place.records, before.notes_until);
        let since = if is_trusted { before.notes_until } else { 0.0 };
        let notes = place.records.join(NOTES);
        // A pull can add a note to a folder that exists already. That changes git's index, and not `notes/`.
        if has_changed(&notes, since) || (has_changed(index, since) && notes.exists()) {
            for key in folder::names(&notes)? {
                if key.starts_with(TASK_KEY_PREFIX) && has_changed(&notes.join(&key), since) {
                    self.copy_folder(&format!("{NOTES}/{key}"))?;
                }
            }
            after.notes_until = now;
        }

        if after != before {
            if place.has_own_names {
                names_and_memos(place, git)?;
            }
            atomic::copy_text(&progress_file(place, git), &serde_json::to_string(&after)?)?;
        }
        Ok(())
    }

    fn copy_folder(&self, folder: &str) -> anyhow::Result<()> {
        let (_, is_copied) = self.list_and_copy(folder)?;
        ensure!(is_copied, "the git folder cannot be written to");
        Ok(())
    }
}

/// Whether the git folder is known to have every record of the list in `place`. A list may have 50,000 files, and
/// nearly every command reads it, so it is worth not listing it twice.
pub fn has_whole_list(place: &Place, git: &Place) -> bool {
    list_stamp(place, git).is_some_and(|stamp| copied_so_far(place, git).list == Some(stamp))
}

fn list_stamp(place: &Place, git: &Place) -> Option<String> {
    Some(settled_stamp(&place.records.join(TASKS))? + &settled_stamp(&git.records.join(TASKS))?)
}

fn copied_so_far(place: &Place, git: &Place) -> CopiedSoFar {
    let bytes = fs::read(progress_file(place, git)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn progress_file(place: &Place, git: &Place) -> PathBuf {
    let digest = record::short_digest(&place.records.to_string_lossy());
    git.private.join(format!(".copied-{digest}.json"))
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
    path.metadata().is_ok_and(|file| !is_settled(&file, since))
}
