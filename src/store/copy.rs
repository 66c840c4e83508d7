//! Copies into the git folder the records that came into the working tree by another way: from an earlier release of
//! sdd, from a commit, or from a sandboxed agent.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::ensure;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::{NOTES, Store, TASKS};
use crate::support::ids::TASK_KEY_PREFIX;
use crate::support::input::{self, MAX_DOCUMENT};
use crate::support::{atomic, folder, record};

/// A file system's clock may lag the system's by up to this many seconds.
const CLOCK_LAG: f64 = 0.05;

/// How far the git folder has caught up with one other place. Times are in Unix seconds.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct CopiedSoFar {
    /// The folders of notes that last changed before this time have been copied.
    notes_until: f64,
    /// When the two folders of the list had last changed, once the git folder had all of its records.
    list: Option<ListTimes>,
}

type ListTimes = [Option<f64>; 2];

/// When each place's copy of a folder last changed.
#[derive(PartialEq)]
pub struct FolderTimes(Vec<Option<f64>>);

impl Store {
    /// Returns `None` if a copy of `folder` has only just changed, and so could change again without a new time.
    pub fn settled_times(&self, folder: &str) -> Option<FolderTimes> {
        let now = settled_until();
        let mut times = Vec::new();
        for location in self.locations(folder) {
            match location.metadata() {
                Ok(metadata) => times.push(Some(
                    folder::changed_at(&metadata).filter(|time| is_settled(*time, now))?,
                )),
                Err(_) => times.push(None),
            }
        }
        Some(FolderTimes(times))
    }

    /// Copies the records of every folder that has changed since the last time. In the usual case that is none, and
    /// this costs a few calls of `stat`. A folder of notes that it misses is still read, and is copied then.
    pub(super) fn catch_up(&self, place: &Place, git: &Place, index: &Path) -> anyhow::Result<()> {
        let now = settled_until();
        let before = copied_so_far(place, git);
        let mut after = CopiedSoFar { ..before };

        let times = list_times(place, git);
        if times[0].is_some() && before.list != Some(times) {
            self.copy_folder(TASKS)?;
            // A folder that has only just changed could change again without a new time.
            after.list = times
                .iter()
                .flatten()
                .all(|time| is_settled(*time, now))
                .then_some(times);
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
    copied_so_far(place, git).list == Some(list_times(place, git))
}

fn list_times(place: &Place, git: &Place) -> ListTimes {
    [place, git].map(|place| folder::changed_at(&place.records.join(TASKS).metadata().ok()?))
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
    path.metadata()
        .is_ok_and(|file| folder::changed_at(&file).is_none_or(|time| !is_settled(time, since)))
}

fn settled_until() -> f64 {
    folder::unix_seconds(Ok(SystemTime::now())).unwrap_or(0.0) - CLOCK_LAG
}

/// Whether a file's `time` is surely before `moment`. Some file systems round times down, by up to two seconds.
fn is_settled(time: f64, moment: f64) -> bool {
    let rounding = if time.fract() == 0.0 { 2.0 } else { 0.0 };
    time + rounding < moment
}
