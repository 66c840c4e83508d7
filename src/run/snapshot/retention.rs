//! Which snapshots to keep.

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use super::summary::SnapshotSummary;
use crate::project::Project;
use crate::run::history;
use crate::support::atomic;
use crate::support::error::Result;
use crate::support::folder::remove_if_there;

#[derive(Serialize)]
pub struct Pruned {
    pub dry_run: bool,
    pub removed: Vec<SnapshotSummary>,
    pub kept: Vec<SnapshotSummary>,
    /// How many unfinished files of killed processes went too.
    pub drafts_removed: usize,
}

/// The rules add up: a snapshot stays if either keeps it.
pub struct Retention {
    last: usize,
    within: TimeDelta,
}

impl Retention {
    pub const KEEP_ALL: Self = Self {
        last: usize::MAX,
        within: TimeDelta::zero(),
    };

    /// `None` without a rule. Zero is none, so that an unset shell variable cannot wipe the history.
    pub fn new(last: Option<usize>, within: Option<TimeDelta>) -> Option<Self> {
        let last = last.unwrap_or(0);
        let within = within.unwrap_or_default();
        (last > 0 || !within.is_zero()).then_some(Self { last, within })
    }

    pub fn apply(&self, project: &Project, dry_run: bool) -> Result<Pruned> {
        let mut older = history::briefs(project, None, None, None)?;
        let newest = older.split_off(older.len().saturating_sub(self.last));
        let now = Utc::now();
        let is_recent = |snapshot: &SnapshotSummary| {
            !self.within.is_zero() && now - snapshot.time() <= self.within
        };
        let (mut kept, removed): (Vec<_>, Vec<_>) = older.into_iter().partition(is_recent);
        kept.extend(newest);

        let worktrees = project.workspace.worktrees();
        let mut drafts = Vec::new();
        for folder in project.store.locations("") {
            drafts.extend(atomic::abandoned_drafts(&folder, &worktrees));
        }
        if !dry_run {
            for path in removed.iter().map(|it| &it.path).chain(&drafts) {
                remove_if_there(path)?;
            }
        }
        Ok(Pruned {
            dry_run,
            removed,
            kept,
            drafts_removed: drafts.len(),
        })
    }
}
