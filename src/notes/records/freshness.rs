//! Whether a note still holds in this checkout.

use std::path::Path;

use chrono::Utc;
use schemars::JsonSchema;
use serde::Serialize;

use super::files::{FileContent, TouchedFile, content};
use super::revision::Revision;
use crate::git::Distance;
use crate::store::workspace::Workspace;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Freshness {
    pub age_seconds: i64,
    /// Commits here that the note's commit lacks; null if git cannot tell.
    pub commits_since: Option<usize>,
    /// The note was written on a commit that is not in this checkout's history.
    pub commit_missing: bool,
    /// Touched files whose content here is not what it was.
    pub changed_files: Vec<String>,
    /// Touched files that this checkout does not have.
    pub missing_files: Vec<String>,
    /// Files with uncommitted changes when the note was saved, whether or not it lists them.
    pub uncommitted_files: Vec<String>,
    /// Touched paths that were not compared, such as those outside the checkout.
    pub unchecked_files: Vec<String>,
}

impl Freshness {
    pub fn of(revision: &Revision, workspace: &Workspace, distance: Option<Distance>) -> Self {
        let mut freshness = Self {
            age_seconds: (Utc::now() - revision.saved_at).num_seconds(),
            commits_since: distance.map(|distance| distance.behind),
            commit_missing: !revision.git_sha.is_empty()
                && !distance.is_some_and(|distance| distance.is_ancestor),
            ..Self::default()
        };
        for file in &revision.files {
            freshness.compare(file, workspace.checkout());
        }
        if let Some(capture) = &revision.work {
            let listed = revision.files.iter().filter(|file| file.uncommitted);
            let listed = listed.filter_map(|file| file.path.as_ref());
            let left_out = capture.left_out.iter().map(|file| &file.path);
            for path in capture.files.iter().chain(left_out) {
                if listed.clone().all(|it| it != path) {
                    freshness.uncommitted_files.push(path.clone());
                }
            }
        }
        freshness
    }

    fn compare(&mut self, file: &TouchedFile, top: &Path) {
        let listed = file.listed.clone();
        if file.uncommitted {
            self.uncommitted_files.push(listed.clone());
        }
        match content(top, file.path.as_deref()) {
            FileContent::Hash(hash) if file.sha256.as_ref() == Some(&hash) => {}
            FileContent::Hash(_) => self.changed_files.push(listed),
            FileContent::Absent if file.sha256.is_none() => {}
            FileContent::Absent => self.missing_files.push(listed),
            FileContent::Unchecked => self.unchecked_files.push(listed),
        }
    }
}
