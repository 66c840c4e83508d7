//! What a note says of the capture that was made with it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::capture::{Capture, LeftOutFile};
use super::files::Files;
use crate::git::path::names;
use crate::git::{Paths, TreePath};
use crate::secrets::texts;

/// A summary must fit in a note, so its lists are short.
const MOST_LISTED: usize = 100;
const MOST_IGNORED: usize = 20;

/// The checkout's files as they stood, as a git commit under `refs/sdd/`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Work")]
pub struct CaptureSummary {
    /// Its parent is the HEAD of that time.
    pub commit: String,
    /// Any later capture of the task has a higher order, whatever the clocks say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<u64>,
    /// The first of the files in which it differs from that HEAD.
    pub files: Vec<String>,
    pub file_count: usize,
    /// The first of the changed files that were kept out of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_count: usize,
    /// The first of the files that were in the middle of a merge, and may have conflict markers.
    pub conflicted_files: Vec<String>,
    /// The first of the files and folders that git ignores, which no capture takes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The first of its files that were edited for another task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub of_other_tasks: Vec<OtherTasksEdit>,
    /// What git was in the middle of, such as `rebase` or `merge`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
}

texts!(CaptureSummary {
    commit, files, left_out, conflicted_files, ignored, of_other_tasks, operation
} beside { order, file_count, left_out_count });

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OtherTasksEdit {
    pub path: String,
    pub task_id: String,
}

texts!(OtherTasksEdit { path, task_id } beside {});

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
    /// The capture has an older version of the file, which was captured before it came to be left out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_older: bool,
}

texts!(LeftOut { path, reason } beside { is_older });

impl CaptureSummary {
    pub fn of(capture: &Capture, files: &Files) -> Self {
        let left_out = files.left_out.iter().take(MOST_LISTED);
        let listed = files
            .changes
            .keys()
            .filter(|it| !files.once_ignored.contains(it));
        Self {
            commit: capture.commit.to_string(),
            order: Some(capture.facts.order),
            files: names(listed.take(MOST_LISTED)),
            file_count: files.changes.len(),
            left_out: left_out.map(LeftOut::from).collect(),
            left_out_count: files.left_out_count,
            ignored: names(files.ignored.iter().take(MOST_IGNORED)),
            ..Self::default()
        }
    }

    /// Keeps its counts, and names no file but these.
    pub fn naming_only(mut self, files: &Paths) -> Self {
        let is_named = |name: &String| files.contains(&TreePath(name.clone().into_bytes()));
        self.files.retain(is_named);
        self.conflicted_files.retain(is_named);
        self.of_other_tasks.retain(|edit| is_named(&edit.path));
        self.without_what_stays()
    }

    /// Keeps its counts, and names no file that the capture has not taken.
    pub fn without_what_stays(mut self) -> Self {
        self.left_out.clear();
        self.ignored.clear();
        self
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
