//! Finds what has changed since a checkout's last capture, and records that as a step.

use chrono::Utc;

use super::{Author, OwnWrite, Step};
use crate::git::{Checkout, Paths, TreePath};
use crate::work::capture::Capture;
use crate::work::files::Files;
use crate::work::fingerprint::stamp_of;
use crate::work::known_refs::RefChanges;
use crate::work::log;
use crate::work::memory::Memory;

const MOST_WATCHED: usize = 1000;

/// What has changed that two captures do not show.
pub struct Change {
    refs: RefChanges,
    left_out: Paths,
    removed_ignored: Paths,
    unignored: Paths,
    /// It has removed a file that git ignored or that captures left out.
    pub has_removed_private: bool,
}

impl Change {
    /// Afterwards the checkout's memory has the refs and the watched files as they are.
    pub fn read(
        checkout: &Checkout,
        memory: &mut Memory,
        files: &Files,
        order: u64,
        is_own_write: bool,
    ) -> anyhow::Result<Self> {
        let mut refs = memory.refs.refresh(checkout, order)?;
        if checkout.has_other_worktrees() && !is_own_write {
            let before = memory.last.iter().flat_map(|last| &last.position.branch);
            refs.keep_those_of(&before.chain(&files.position.branch).collect());
        }

        let stamp = |path: &TreePath| stamp_of(path, checkout.top());
        let before = std::mem::take(&mut memory.watched);
        let now = &mut memory.watched;
        now.ignored = files.ignored.iter().take(MOST_WATCHED).cloned().collect();
        let no_longer = before.ignored.difference(&now.ignored).cloned();
        let (removed_ignored, unignored): (Paths, _) =
            no_longer.partition(|path| stamp(path).is_empty());

        let paths = files.left_out.iter().map(|file| &file.path);
        let paths = paths.filter(|path| !files.ignores(path)).take(MOST_WATCHED);
        now.left_out = paths.map(|path| (path.clone(), stamp(path))).collect();
        let watched = before.left_out.keys().chain(now.left_out.keys());
        let mut left_out: Paths = watched.cloned().collect();
        left_out.retain(|path| before.left_out.get(path) != Some(&stamp(path)));
        for path in left_out.extract_if(.., |path| files.set_apart.contains(path)) {
            now.left_out.remove(&path);
            now.left_out
                .extend(before.left_out.get(&path).map(|it| (path, it.clone())));
        }
        // Builds and tests write ignored files all the time. Only one that an edit has named counts.
        let edits = memory.calls.edits().flat_map(|it| &mut it.tool.edits);
        for (path, known) in edits.flatten() {
            let is_due = files.ignores(path) && !files.set_apart.contains(path);
            if is_due && std::mem::replace(known, stamp(path)) != *known {
                left_out.insert(path.clone());
            }
        }
        let has_removed_private =
            !removed_ignored.is_empty() || left_out.iter().any(|path| stamp(path).is_empty());
        Ok(Self {
            has_removed_private,
            refs,
            left_out,
            removed_ignored,
            unignored,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.left_out.is_empty() && self.removed_ignored.is_empty()
    }

    /// The step from the last capture to `capture`, if there is one. An undo is a step even if it changed nothing.
    pub fn into_step(
        self,
        memory: &Memory,
        capture: &Capture,
        files: &Files,
        own_write: Option<OwnWrite>,
        by_hand: Author,
    ) -> Option<Step> {
        let is_due =
            |last: &&_| own_write.is_some() || !self.is_empty() || !files.are_those_of(last);
        let last = memory.last.as_ref().filter(is_due)?;
        let mut paths = files.edits_since(last);
        paths.extend(self.left_out.iter().cloned());
        let is_only_files =
            last.position == files.position && self.refs.is_empty() && !paths.is_empty();
        let by_tool = || memory.calls.author_of(is_only_files.then_some(&paths));
        let author = own_write.map(Author::Sdd).or_else(by_tool);
        let is_edit = |path| files.changes.get(path).is_some_and(|it| it.new.is_some());
        let mut former_edits = last.changes.iter().filter(|(_, it)| it.new.is_some());
        Some(Step {
            before: last.commit.clone(),
            after: capture.commit.clone(),
            at: Utc::now(),
            author: author.unwrap_or(by_hand),
            refs: self.refs,
            left_out: self.left_out,
            removed_ignored: self.removed_ignored,
            unignored: self.unignored,
            ends_operation: last.operation.is_some() && files.operation().is_none(),
            begins_operation: last.operation.is_none() && files.operation().is_some(),
            ends_edits: former_edits.any(|(path, _)| !is_edit(path)),
        })
    }
}

/// Keeps what `step` has dropped from git's garbage collection. The capture before it keeps the commit that HEAD was at.
pub fn keep_dropped(
    checkout: &Checkout,
    memory: &Memory,
    step: &Step,
    capture: &Capture,
) -> anyhow::Result<()> {
    let last = memory.last.as_ref();
    let head = last.and_then(|last| last.position.head.as_ref());
    let commits = step.refs.former_commits().filter(|it| Some(*it) != head);
    // A garbage collection may have come before any capture did.
    let commits = checkout.those_here(&Vec::from_iter(commits.cloned()))?;
    let replaced = step.own_write().into_iter().flat_map(|it| &it.replaced);
    let blobs = Vec::from_iter(replaced.filter_map(|file| file.raw.as_deref()));
    if commits.is_empty() && blobs.is_empty() {
        return Ok(());
    }
    let keeper = log::keeper_of_dropped(&memory.id, capture);
    checkout.keep_objects(&keeper, &commits, &blobs)
}
