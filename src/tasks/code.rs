//! What became of the code of a task that is done. Its status says only that an agent reported it finished.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::texts;

const MOST_FILES: usize = 100;

/// What became of a done task's code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Code {
    pub state: CodeState,
    /// The merge, or else the last commit of the code that is not merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Where code that is not merged is: a ref, a worktree, the folder of a patch, or the URL of a pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The last commit of each stash, detached HEAD or branch of its own naming where its agent may have left code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<String>,
    /// The first of the files that it changes. An agent's tasks share one merge, and so share these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_count: Option<usize>,
    /// The model that its agent ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The completion signals that it failed to meet, though its task is still called done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_check: Option<String>,
}

texts!(Code { commit, location, strays, files, model, failed_check } beside { state, file_count });

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum CodeState {
    /// It is on the run's branch.
    Merged,
    /// Its agent's branch had no change.
    NothingToMerge,
    /// The orchestrator has yet to merge it.
    Pending,
    /// It waits for a person to approve it.
    HeldForReview,
    /// It was sent as a pull request.
    PullRequest,
    /// It is not on the run's branch, and nothing is going to put it there.
    Lost,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Code {
    pub fn set_files(&mut self, files: &[impl AsRef<str>]) {
        let listed = files.iter().take(MOST_FILES);
        self.files = listed.map(|path| path.as_ref().to_owned()).collect();
        self.file_count = Some(files.len());
    }
}

impl CodeState {
    pub fn words(self) -> &'static str {
        match self {
            Self::Merged => "merged",
            Self::NothingToMerge => "with nothing to merge",
            Self::Pending => "still to be merged",
            Self::HeldForReview => "held for review",
            Self::PullRequest => "in a pull request",
            Self::Lost => "lost",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the run's branch is known to lack the code.
    pub fn is_unmerged(self) -> bool {
        !matches!(self, Self::Merged | Self::NothingToMerge | Self::Unknown)
    }
}
