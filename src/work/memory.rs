//! What a checkout remembers of its captures, its steps and its tasks.
//!
//! It is in the checkout's own git folder, so that it goes when a worktree does. Losing it loses no capture.

use anyhow::{Context, ensure};
use chrono::Utc;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::capture::{FORMAT_VERSION, TRACK_DIGITS};
use super::files::{Files, LastCapture};
use super::formats;
use super::known_refs::KnownRefs;
use super::steps::calls::OpenCalls;
use super::steps::{Step, Watched};
use super::track::{Track, is_state_job};
use crate::git::Checkout;
use crate::support::error::Warnings;
use crate::support::folder::read_if_there;
use crate::support::stamp::inode_of;
use crate::support::{atomic, record};

const MEMORY: &str = "sdd-captures";
const MOST_TRACKS: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    format_version: u32,
    /// This names the checkout's log.
    pub id: String,
    /// The inode of the git folder, by which a copy of the checkout knows that it is one.
    inode: Option<u64>,
    pub last: Option<LastCapture>,
    /// The one that was worked on last comes last.
    pub tracks: Vec<Track>,
    pub refs: KnownRefs,
    pub watched: Watched,
    pub calls: OpenCalls,
    /// These are the latest ones. The newest comes last.
    pub steps: Vec<Step>,
    /// What git's files were like when the log was last checked.
    pub collection_stamp: Option<String>,
    /// A digest of all that the last hook found, and whether that was a task's work. Any other change forgets it.
    pub seen: Option<(String, bool)>,
    pub since_expiry: SinceExpiry,
    /// The id in the journal of the last write that was finished.
    pub last_write: String,
}

/// What has been added to the log since it was last cut down.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SinceExpiry {
    pub at: i64,
    pub captures: u32,
    pub bytes: u64,
}

/// This checkout's tracks of tasks.
pub fn own_tracks(checkout: &Checkout) -> anyhow::Result<Vec<Track>> {
    let memory = Memory::read(checkout, &Warnings::default())?;
    Ok(memory.tracks_of_tasks().cloned().collect())
}

/// Whether this checkout has had the edits of the note whose capture is `commit`, and has not handed them over.
pub fn was_noted_here(checkout: &Checkout, commit: &str) -> bool {
    let memory = Memory::read(checkout, &Warnings::default()).unwrap_or_default();
    let mut tracks = memory.tracks.iter();
    tracks.any(|track| track.noted.as_deref() == Some(commit))
}

impl Memory {
    pub fn read(checkout: &Checkout, warnings: &Warnings) -> anyhow::Result<Self> {
        let path = checkout.git_folder().join(MEMORY);
        // A power cut may have left the file empty.
        let damaged = |_: &_| {
            warnings.add("this checkout's record of which branch each task is on was damaged, and is begun anew")
        };
        let known =
            read_if_there(&path)?.and_then(|bytes| Self::parse(&bytes).inspect_err(damaged).ok());
        let mut memory = known.unwrap_or_else(|| Self {
            format_version: FORMAT_VERSION,
            id: new_id(),
            since_expiry: SinceExpiry::now(),
            ..Self::default()
        });
        ensure!(
            memory.format_version <= FORMAT_VERSION,
            "{} is in a newer format than this sdd reads, so upgrade sdd",
            path.display()
        );
        // If a copy went on under the same ids, its captures and those of the original would replace each other.
        let folder = checkout.git_folder().metadata().ok();
        let inode = folder.as_ref().and_then(inode_of);
        if std::mem::replace(&mut memory.inode, inode).is_some_and(|known| Some(known) != inode) {
            for track in &mut memory.tracks {
                track.id = new_id();
                track.current_ref = None;
            }
        }
        Ok(memory)
    }

    pub fn save(&mut self, checkout: &Checkout) -> anyhow::Result<()> {
        let surplus = self.tracks.len().saturating_sub(MOST_TRACKS);
        self.tracks.drain(..surplus);
        let path = checkout.git_folder().join(MEMORY);
        atomic::copy_text(&path, &serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn track(&self, task_id: &str) -> Option<&Track> {
        self.tracks.iter().find(|track| track.task_id == task_id)
    }

    /// A branch is not taken just because its state is synced.
    pub fn tracks_of_tasks(&self) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(|it| !is_state_job(&it.task_id))
    }

    pub fn track_mut(&mut self, task_id: &str) -> Option<&mut Track> {
        self.tracks.iter_mut().find(|it| it.task_id == task_id)
    }

    /// Puts `track` in place of its earlier self, as the one that was worked on last.
    pub fn put(&mut self, track: Track) {
        let is_other = |other: &Track| other.id != track.id && other.task_id != track.task_id;
        self.tracks.retain(is_other);
        self.tracks.push(track);
        self.seen = None;
    }

    pub fn note_left_out(&mut self, files: &Files) {
        if let Some(last) = &mut self.last {
            last.left_out = files.first_left_out();
        }
        self.seen = None;
    }

    fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let memory: Self = serde_json::from_slice(bytes)?;
        if memory.format_version >= FORMAT_VERSION {
            return Ok(memory);
        }
        let mut older: Value = serde_json::from_slice(bytes)?;
        formats::upgrade_memory(&mut older);
        serde_json::from_value(older)
    }
}

impl SinceExpiry {
    pub fn now() -> Self {
        Self {
            at: Utc::now().timestamp(),
            ..Self::default()
        }
    }

    /// Reading a whole log takes a while, so it is cut down only now and then.
    pub fn is_due(&self) -> bool {
        const DAY: u64 = 24 * 60 * 60;
        self.captures >= 100
            || self.bytes >= super::log::MOST_BYTES / 10
            || Utc::now().timestamp().abs_diff(self.at) >= DAY
    }
}

pub fn new_id() -> String {
    let id = record::new_id(Utc::now());
    id[id.len() - TRACK_DIGITS..].to_owned()
}
