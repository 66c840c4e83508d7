//! A capture is a state: a branch, its HEAD, the files, and the paths that were left out.
//!
//! It is a commit whose parent is that HEAD and whose tree has the files. The rest is one line of JSON in its message.
//! It does not record the index, a stash's content, or what anyone meant by a change.

use serde::{Deserialize, Serialize};

use super::track::{Progress, Track};
use super::vector::{CaptureMark, VersionVector};
use crate::git::{Branch, Checkout, CommitId, Differences, Position, TreeId, TreePath};
use crate::secrets::Secrets;
use crate::support::ids;

pub const FORMAT_VERSION: u32 = 3;
/// This starts the line of a capture's message that has its facts.
pub const FACTS: &str = "Facts:";
/// The id of a track has this many hexadecimal digits. The name of each of its refs ends in them.
pub const TRACK_DIGITS: usize = 9;

/// A capture, or a plain commit that is read as one.
#[derive(Clone, Default)]
pub struct Capture {
    pub commit: CommitId,
    pub tree: TreeId,
    pub agent: String,
    /// The address that its checkout commits under, if it is a task's work.
    pub address: String,
    /// It is false for a commit that sdd did not make.
    pub is_capture: bool,
    /// When it was made, in Unix seconds.
    pub made_at: i64,
    pub facts: Facts,
}

/// Why a capture was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Note,
    /// Its task was released, failed or cancelled.
    HandOver,
    Hook,
    /// A task was taken.
    BeforeTask,
    /// One of the next five was about to change files.
    BeforeWrite,
    Resume,
    Restore,
    Undo,
    Redo,
    /// `plan --restore` has merged a run's commits.
    MergeRun,
    /// It is a copy of the capture that it goes on from, with the commits of that one as edits.
    Archive,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub format_version: u32,
    pub cause: Cause,
    /// This is higher than in any capture that it goes on from. Where clocks allow, it is the time in milliseconds.
    pub order: u64,
    #[serde(flatten)]
    pub position: Position,
    /// The capture that was made before it in the same checkout.
    pub previous: Option<CommitId>,
    /// What git was in the middle of, such as `rebase`.
    pub operation: Option<String>,
    /// The first of the changed files that it lacks, or has in an older version. A copy names only submodules.
    pub left_out: Vec<LeftOutFile>,
    pub left_out_count: usize,
    /// The first of the paths that git ignored.
    pub ignored: Vec<TreePath>,
    /// More may have been left out than the list has.
    pub has_cut_lists: bool,
    /// The size of the files that it has and the previous capture lacks.
    pub new_bytes: u64,
    /// A capture without this belongs to no task.
    pub work: Option<WorkFacts>,
    /// The capture of which this is the copy that has left its repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<CommitId>,
    /// See [`CaptureMark::edition`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edition: Option<u64>,
    /// The tracks that the write which it ends has changed, as they were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tracks_before: Vec<Track>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkFacts {
    pub task_id: String,
    pub track: String,
    pub goes_on_from: VersionVector,
    /// The captures of other jobs that it goes on from, since they came to its branch before it.
    #[serde(skip_serializing_if = "VersionVector::is_empty")]
    pub follows: VersionVector,
    pub progress: Progress,
    pub caveats: Caveats,
    /// The capture of a note that had the same HEAD and files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_noted: Option<CommitId>,
    /// Only a checkout's state has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recap: Option<Recap>,
}

/// What the hooks have recorded of the sessions that have left a state.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recap {
    pub machine: String,
    /// The latest comes first.
    pub sessions: Vec<RecordedSession>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedSession {
    /// It has prompts, replies and commands, and no list of files.
    pub record: serde_json::Value,
    /// The door takes out the names of the files that stay.
    pub changed_files: Vec<String>,
}

/// What its checkout had on the task beside the captured state. It is only ever told, and decides nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Caveats {
    /// The subject of each stash that was made on the task's branch.
    pub stashes: Vec<String>,
    /// What git had begun since this state, such as `rebase`.
    pub unfinished: Option<String>,
    /// The branches that the task has left with commits on them.
    pub earlier_branches: Vec<Branch>,
    pub is_mid_turn: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftOutFile {
    pub path: TreePath,
    pub reason: String,
    /// The capture has the version that was captured last.
    pub is_older: bool,
}

impl LeftOutFile {
    pub fn new(path: &TreePath, reason: String) -> Self {
        Self {
            path: path.clone(),
            reason,
            is_older: false,
        }
    }
}

impl Cause {
    /// Automatic captures expire, unless one is a task's current capture.
    pub fn is_automatic(self) -> bool {
        !matches!(
            self,
            Self::Note | Self::HandOver | Self::Archive | Self::Unknown
        )
    }
}

impl Facts {
    /// Whether the file at `path` was on disk without being taken.
    pub fn omits(&self, path: &TreePath) -> bool {
        let left_out = self.left_out.iter().map(|file| &file.path);
        left_out
            .chain(&self.ignored)
            .any(|omitted| path.is_within(omitted))
    }

    /// The message of a capture with these facts. A token may be the very name of a file.
    pub(super) fn message(&self, agent: &str, secrets: &Secrets) -> anyhow::Result<String> {
        let mut facts = self.clone();
        let left_out = facts.left_out.iter_mut().map(|file| &mut file.path);
        for path in left_out.chain(&mut facts.ignored) {
            let mut name = path.to_string();
            if secrets.redact(&mut name).is_some() {
                *path = TreePath(name.into_bytes());
            }
        }
        let subject = match &facts.work {
            Some(work) => format!("Work of {agent} on {}", ids::task_key(&work.task_id)),
            None => format!("Files of {agent}"),
        };
        let facts = serde_json::to_string(&facts)?;
        Ok(format!("{subject}\n\n{FACTS} {facts}\n"))
    }
}

impl Capture {
    /// Reads a plain commit as work that has nothing uncommitted. It goes on from `last`, the last capture on its branch.
    pub fn into_work_of(mut self, agent: &str, last: Option<&Self>) -> Self {
        agent.clone_into(&mut self.agent);
        self.facts.position.head = Some(self.commit.clone());
        self.go_on_from("", last.map(Self::vector).unwrap_or_default());
        self
    }

    /// Makes it work that no track has recorded. That is known by its files, so it is the same whenever it is looked at.
    pub(super) fn go_on_from(&mut self, task_id: &str, goes_on_from: VersionVector) {
        self.facts.order = goes_on_from.next_order();
        self.facts.work = Some(WorkFacts {
            task_id: task_id.to_owned(),
            track: self.tree[..TRACK_DIGITS].to_owned(),
            goes_on_from,
            ..WorkFacts::default()
        });
    }

    pub fn track(&self) -> &str {
        match &self.facts.work {
            Some(work) => &work.track,
            None => &self.tree[..TRACK_DIGITS],
        }
    }

    /// All that it goes on from, and the capture itself.
    pub fn vector(&self) -> VersionVector {
        let work = self.facts.work.as_ref();
        let mut vector = work.map(|it| it.goes_on_from.clone()).unwrap_or_default();
        let mark = CaptureMark {
            order: self.facts.order,
            edition: self.facts.edition,
            commit: self.commit.clone(),
        };
        vector.add(self.track(), mark);
        vector
    }

    /// What it has that is not committed.
    pub fn edits(&self, checkout: &Checkout) -> anyhow::Result<Differences> {
        checkout.differences(&checkout.tree_of(self.head())?, &self.tree)
    }

    pub fn follows(&self) -> VersionVector {
        let work = self.facts.work.as_ref();
        work.map(|it| it.follows.clone()).unwrap_or_default()
    }

    pub fn progress(&self) -> Progress {
        let work = self.facts.work.as_ref();
        work.map(|work| work.progress).unwrap_or_default()
    }

    /// Such a capture has all of its job's work as edits, so its HEAD is no part of that. A copy of a capture of format 1
    /// has the same cause, but no order.
    pub fn is_from_archive(&self) -> bool {
        self.facts.cause == Cause::Archive && self.facts.order > 0
    }

    pub fn is_unbegun(&self) -> bool {
        self.progress() == Progress::Unbegun
    }

    pub fn head(&self) -> Option<&CommitId> {
        self.facts.position.head.as_ref()
    }

    pub fn branch(&self) -> Option<&Branch> {
        self.facts.position.branch.as_ref()
    }

    pub fn recap(&self) -> Option<&Recap> {
        self.facts.work.as_ref()?.recap.as_ref()
    }

    pub fn task_id(&self) -> Option<&str> {
        Some(&self.facts.work.as_ref()?.task_id)
    }

    /// A number that sorts a capture after those that it goes on from, and otherwise by the clock.
    pub fn place_in_time(&self) -> u64 {
        match self.facts.order {
            0 => self.made_at.unsigned_abs().saturating_mul(1000),
            order => order,
        }
    }

    /// What it has in common with the captures that it replaces. For one of unknown cause, that is only its agent.
    pub fn row(&self) -> &str {
        match self.facts.cause {
            Cause::Unknown => &self.agent,
            _ => self.track(),
        }
    }

    /// Whether it is the capture `commit`, a copy of that, or a later one with the state of that note's capture.
    pub fn stands_for(&self, commit: &str) -> bool {
        let as_noted = self.facts.work.iter().flat_map(|it| &it.as_noted);
        let mut ids = as_noted.chain(&self.facts.copy_of).chain([&self.commit]);
        ids.any(|id| **id == *commit)
    }
}
