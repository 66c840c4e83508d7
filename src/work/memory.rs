//! What a checkout remembers of its captures and its tasks.
//!
//! It is in the checkout's own git folder, so that it goes when a worktree does. Losing it loses no capture, and only
//! makes the next `resume` more careful.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::checkout::{Checkout, Position};
use super::entry::TreePath;
use super::facts::FORMAT_VERSION;
use super::history::{History, JobCommit};
use super::stored::STINT_DIGITS;
use super::trees::Differences;
use crate::git::is_commit_id;
use crate::{atomic, record};

const MEMORY: &str = "sdd-captures";
/// Version 1 remembers only this file. A line has a task's key and the id of a tree that the checkout has had.
const TREES_HAD: &str = "sdd-work";
const MOST_STINTS: usize = 100;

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
    pub stints: Vec<Stint>,
    /// The task that each uncommitted file was first edited for.
    pub edited_for: BTreeMap<TreePath, String>,
    pub since_expiry: SinceExpiry,
    /// The id in the journal of the last write that was finished.
    pub last_write: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LastCapture {
    pub commit: String,
    pub order: u64,
    pub position: Position,
    /// How it differs from its HEAD.
    pub changes: Differences,
    #[serde(default)]
    pub stashes: usize,
    /// The first of the files that a hook last had to leave out.
    #[serde(default)]
    pub left_out: Vec<TreePath>,
    /// Those of its changes that came with a `resume`.
    #[serde(default)]
    pub received: Vec<TreePath>,
    /// A digest of the files and claims that a hook last found it to be true of, and whether it is a task's work.
    #[serde(default)]
    pub seen: Option<(String, bool)>,
}

/// One checkout's work on one task, on one branch.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stint {
    pub id: String,
    pub task_id: String,
    pub claimed_at_ms: u64,
    pub branch: Option<String>,
    /// The branches that it has come along from since the last `resume`, each with its last capture there.
    pub earlier_branches: BTreeMap<String, String>,
    /// The commit that the work started from, if that is known.
    pub start: Option<String>,
    /// The tips of the branches at that time. What they have is not this task's work.
    pub known_tips: Vec<String>,
    /// The base that was found last, and the HEAD that it was found for.
    pub base_for_head: Option<(Option<String>, String)>,
    pub history: History,
    /// The last capture that has its files, and the last one from before any rebase or merge that is under way.
    pub last: Option<String>,
    pub last_at_rest: Option<String>,
    /// What HEAD was at its last capture.
    pub last_head: Option<JobCommit>,
    pub reflog_seen: Option<ReflogSeen>,
    /// How many stashes there were at its last capture.
    pub stashes: usize,
    /// The capture of the latest note whose edits it has had.
    pub noted: Option<String>,
    /// The ref of its current capture, if that is automatic. The next one takes its place.
    pub automatic_ref: Option<String>,
    /// The capture that `resume` could not bring, since it conflicts with commits here.
    pub refused: Option<String>,
    pub undone: Option<UndoneResume>,
    /// The task has ended or was handed back, so later commits are not its work.
    pub is_put_down: bool,
}

/// How long the reflog of a stint's branch was when it was last read, and that of HEAD.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReflogSeen {
    pub branch: String,
    pub entries: usize,
    pub head_bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UndoneResume {
    /// How often the work had changed hands with that `resume`.
    pub hand_overs: u32,
    /// The files that the `undo` left.
    pub tree: String,
}

/// What has been added to the log since it was last cut down.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SinceExpiry {
    pub at: i64,
    pub captures: u32,
    pub bytes: u64,
}

impl Memory {
    pub fn read(checkout: &Checkout) -> anyhow::Result<Self> {
        let path = checkout.git_folder().join(MEMORY);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // A power cut may have left the file empty.
        let mut memory = serde_json::from_slice(&bytes).unwrap_or_else(|_| Self {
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
        let inode = inode_of(&checkout.git_folder());
        if std::mem::replace(&mut memory.inode, inode).is_some_and(|known| Some(known) != inode) {
            for stint in &mut memory.stints {
                stint.id = new_id();
                stint.automatic_ref = None;
            }
        }
        Ok(memory)
    }

    pub fn save(&mut self, checkout: &Checkout) -> anyhow::Result<()> {
        let surplus = self.stints.len().saturating_sub(MOST_STINTS);
        self.stints.drain(..surplus);
        let path = checkout.git_folder().join(MEMORY);
        atomic::copy_text(&path, &serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Puts `stint` in place of the one with its id, as the one that was worked on last.
    pub fn put(&mut self, stint: Stint) {
        self.stints.retain(|other| other.id != stint.id);
        self.stints.push(stint);
    }

    /// The task's stints, the latest first.
    pub fn stints_of(&self, task_id: &str) -> impl Iterator<Item = &Stint> {
        let latest_first = self.stints.iter().rev();
        latest_first.filter(move |stint| stint.task_id == task_id)
    }
}

impl Stint {
    pub fn has_been_on(&self, branch: &Option<String>) -> bool {
        let is_earlier = |name| self.earlier_branches.contains_key(name);
        self.branch == *branch || branch.as_ref().is_some_and(is_earlier)
    }

    /// Whether all that it ever had came with a `resume` that was undone. The files are then as before the task.
    pub fn has_given_all_back(&self) -> bool {
        self.undone.is_some() && self.history.latest.is_empty()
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

fn inode_of(folder: &Path) -> Option<u64> {
    let metadata = folder.metadata().ok();
    #[cfg(unix)]
    return metadata.map(|folder| std::os::unix::fs::MetadataExt::ino(&folder));
    #[cfg(not(unix))]
    metadata.and(None)
}

pub fn new_id() -> String {
    let id = record::new_id(Utc::now());
    id[id.len() - STINT_DIGITS..].to_owned()
}

/// The trees that were captured or brought here, for the task of `key` or else for any, oldest first.
pub fn trees_had(checkout: &Checkout, key: Option<&str>) -> Vec<String> {
    let text = fs::read_to_string(checkout.git_folder().join(TREES_HAD)).unwrap_or_default();
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    let fitting =
        lines.filter(|(its_key, tree)| key.is_none_or(|key| key == *its_key) && is_commit_id(tree));
    fitting.map(|(_, tree)| tree.to_owned()).collect()
}

/// Only work from an older sdd is matched by this list, and without it `resume` is just more careful. So a failure
/// to write it is no error.
pub fn remember_trees(checkout: &Checkout, key: &str, trees: &[String]) {
    let had = trees_had(checkout, Some(key));
    let lines: String = trees
        .iter()
        .filter(|tree| !had.contains(tree))
        .map(|tree| format!("{key} {tree}\n"))
        .collect();
    let file = fs::File::options()
        .append(true)
        .create(true)
        .open(checkout.git_folder().join(TREES_HAD));
    let _ = file.and_then(|mut file| file.write_all(lines.as_bytes()));
}
