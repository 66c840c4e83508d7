//! Whether a note still holds in this checkout.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::{FileContent, content};
use super::revision::Revision;
use crate::git::distance::Distance;
use crate::workspace::Workspace;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Freshness {
    pub age_seconds: i64,
    /// Commits here that the note's commit lacks; null if git cannot tell.
    pub commits_since: Option<usize>,
    /// Where there are too many to count: there are more than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits_since_over: Option<usize>,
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
    pub fn of(
        revision: &Revision,
        workspace: &Workspace,
        distance: Distance,
        now: DateTime<Utc>,
    ) -> Self {
        let mut freshness = Self {
            age_seconds: (now - revision.saved_at).num_seconds(),
            ..Self::default()
        };
        match distance {
            Distance::Absent => freshness.commit_missing = !revision.git_sha.is_empty(),
            Distance::Exact {
                behind,
                is_ancestor,
            } => (freshness.commits_since, freshness.commit_missing) = (Some(behind), !is_ancestor),
            Distance::Beyond(counted) => freshness.commits_since_over = Some(counted),
        }
        for file in &revision.files {
            let was = file
                .sha256
                .clone()
                .map_or(FileContent::Absent, FileContent::Hash);
            let list = match file.path.as_deref().map_or(FileContent::Unchecked, |path| {
                content(workspace.checkout(), path)
            }) {
                now if now == was => None,
                FileContent::Hash(_) => Some(&mut freshness.changed_files),
                FileContent::Absent => Some(&mut freshness.missing_files),
                FileContent::Unchecked => Some(&mut freshness.unchecked_files),
            };
            for list in list
                .into_iter()
                .chain(file.uncommitted.then_some(&mut freshness.uncommitted_files))
            {
                list.push(file.listed.clone());
            }
        }
        if let Some(work) = &revision.work {
            let is_listed = |path: &&String| {
                revision
                    .files
                    .iter()
                    .any(|file| file.uncommitted && file.path.as_ref() == Some(path))
            };
            let changed = work
                .files
                .iter()
                .chain(work.left_out.iter().map(|file| &file.path));
            freshness
                .uncommitted_files
                .extend(changed.filter(|path| !is_listed(path)).cloned());
        }
        freshness
    }
}
