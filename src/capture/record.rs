//! What a note says of the capture that was made with it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::Texts;

/// The checkout's files as they stood, as a git commit under `refs/sdd/`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Work")]
pub struct CaptureSummary {
    /// Its parent is the HEAD of that time.
    pub commit: String,
    /// The first of the files in which it differs from that HEAD.
    pub files: Vec<String>,
    pub file_count: usize,
    /// The first of the changed files that were kept out of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_count: usize,
    /// The first of the files that were in the middle of a merge, and may have conflict markers.
    pub conflicted_files: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

impl Texts for CaptureSummary {
    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let left_out = self
            .left_out
            .iter_mut()
            .flat_map(|file| [&mut file.path, &mut file.reason]);
        self.files
            .iter_mut()
            .chain(&mut self.conflicted_files)
            .chain(left_out)
            .chain([&mut self.commit])
    }
}
