//! What a capture records of itself, as one line of JSON in its commit's message.

use serde::{Deserialize, Serialize};

use super::checkout::Position;
use super::entry::TreePath;
use super::history::History;
use super::record::{LeftOut, OtherTasksEdit};
use crate::secrets::Secrets;

/// Captures of version 1 have no facts.
pub const FORMAT_VERSION: u32 = 2;

/// Why a capture was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Note,
    /// Its task was released, failed or cancelled.
    HandOver,
    Hook,
    /// A task was taken while the checkout had changes.
    BeforeTask,
    /// One of the next three was about to change files.
    BeforeWrite,
    Resume,
    Restore,
    Undo,
    /// It is a copy of the capture that it goes on from, with the commits of that one as edits.
    Archive,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub format_version: u32,
    pub cause: Cause,
    /// This is higher than in any capture that it goes on from. Where clocks allow, it is the time in milliseconds.
    pub order: u64,
    #[serde(flatten)]
    pub position: Position,
    /// The capture that was made before it in the same checkout.
    pub previous: Option<String>,
    /// What git was in the middle of, such as `rebase`.
    pub operation: Option<String>,
    pub left_out: Vec<LeftOutFile>,
    pub ignored: Vec<TreePath>,
    /// More was left out or ignored than those two lists can hold.
    pub has_cut_lists: bool,
    /// The size of the files that it has and the previous capture lacks.
    pub new_bytes: u64,
    /// A capture without this is no task's work.
    pub work: Option<WorkFacts>,
    /// If its step changed what a stint has had, this is the stint's id and its history before. `undo` puts that back.
    pub history_before: Option<(String, History)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkFacts {
    pub task_id: String,
    pub stint: String,
    /// The commit that the work is a change from. It is not known where nothing recorded the task's start.
    pub base: Option<String>,
    pub goes_on_from: History,
    /// The stint's last capture from before the operation that git was in the middle of.
    pub before_operation: Option<String>,
    pub of_other_tasks: Vec<OtherTasksEdit>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftOutFile {
    pub path: TreePath,
    pub reason: String,
    /// The capture has the version that was captured last.
    pub is_older: bool,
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

    /// A capture may go to a remote, and a token may be the very name of a file that was left out.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let mut facts = self.clone();
        let left_out = facts.left_out.iter_mut().map(|file| &mut file.path);
        for path in left_out.chain(&mut facts.ignored) {
            let mut name = path.to_string();
            if secrets.redact(&mut name).is_some() {
                *path = TreePath(name.into_bytes());
            }
        }
        facts
    }

    /// Every id of a commit in it. They may come from another machine, and must be checked before git gets them.
    pub fn commit_ids(&self) -> Vec<&String> {
        let mut ids: Vec<&String> = self.position.head.iter().chain(&self.previous).collect();
        let mut histories: Vec<&History> = Vec::new();
        histories.extend(self.history_before.as_ref().map(|(_, history)| history));
        if let Some(work) = &self.work {
            ids.extend(work.base.iter().chain(&work.before_operation));
            histories.push(&work.goes_on_from);
        }
        for history in histories {
            ids.extend(history.latest.values().map(|mark| &mark.commit));
            ids.extend(history.dropped.iter().flat_map(|it| [&it.commit, &it.base]));
        }
        ids
    }
}

impl From<&LeftOutFile> for LeftOut {
    fn from(file: &LeftOutFile) -> Self {
        Self {
            path: file.path.to_string(),
            reason: file.reason.clone(),
            is_older: file.is_older,
        }
    }
}
