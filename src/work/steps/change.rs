//! Finds what has changed since a checkout's last capture, and records that as a step.

use std::collections::BTreeMap;

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::{Author, Step};
use crate::git::{Paths, TreePath};
use crate::work::capture::{Capture, Cause};
use crate::work::files::Files;
use crate::work::fingerprint::stamp_of;
use crate::work::known_refs::RefChanges;
use crate::work::log;
use crate::work::recorder::Recorder;

const MOST_WATCHED: usize = 1000;

/// The first of the files that the last capture lacks. A change to one can be told, though not taken back.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Watched {
    /// Each has its stamp.
    left_out: BTreeMap<TreePath, String>,
    ignored: Paths,
}

/// What has changed that two captures do not show.
pub struct Change {
    refs: RefChanges,
    left_out: Paths,
    removed_ignored: Paths,
}

impl Change {
    /// Afterwards the checkout's memory has the refs and the watched files as they are.
    pub fn read(recorder: &mut Recorder<'_>, files: &Files) -> anyhow::Result<Self> {
        let checkout = recorder.checkout;
        let orders = recorder.memory.tracks.iter().map(|track| track.last.order);
        let order = orders.fold(recorder.next_order(), u64::max);
        let memory = &mut recorder.memory;
        let mut refs = memory.refs.refresh(checkout, order)?;
        if checkout.has_other_worktrees() && recorder.own_write.is_none() {
            let before = memory.last.iter().flat_map(|last| &last.position.branch);
            refs.keep_those_of(&before.chain(&files.position.branch).collect());
        }

        let stamp = |path: &TreePath| stamp_of(path, checkout.top());
        let before = std::mem::take(&mut memory.watched);
        let now = &mut memory.watched;
        now.ignored = files.ignored.iter().take(MOST_WATCHED).cloned().collect();
        let mut removed_ignored = &before.ignored - &now.ignored;
        removed_ignored.retain(|path| stamp(path).is_empty());

        let paths = files.left_out.iter().map(|file| &file.path);
        let paths = paths.filter(|path| !files.ignores(path)).take(MOST_WATCHED);
        now.left_out = paths.map(|path| (path.clone(), stamp(path))).collect();
        let mut left_out: Paths = before
            .left_out
            .keys()
            .chain(now.left_out.keys())
            .cloned()
            .collect();
        left_out.retain(|path| before.left_out.get(path) != Some(&stamp(path)));
        for path in left_out.extract_if(.., |path| files.set_apart.contains(path)) {
            now.left_out.remove(&path);
            now.left_out
                .extend(before.left_out.get(&path).map(|it| (path, it.clone())));
        }
        // Builds and tests write ignored files all the time. Only one that an edit has named counts.
        for (path, known) in memory
            .calls
            .edits()
            .flat_map(|it| &mut it.tool.edits)
            .flatten()
        {
            let is_due = files.ignores(path) && !files.set_apart.contains(path);
            if is_due && std::mem::replace(known, stamp(path)) != *known {
                left_out.insert(path.clone());
            }
        }
        Ok(Self {
            refs,
            left_out,
            removed_ignored,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.left_out.is_empty() && self.removed_ignored.is_empty()
    }

    /// Adds the step from the last capture to `capture`, if there is one. An undo is a step even if it changed nothing.
    pub fn record(
        self,
        recorder: &mut Recorder<'_>,
        capture: &Capture,
        files: &Files,
    ) -> anyhow::Result<()> {
        let own_write = recorder.own_write.take();
        let memory = &recorder.memory;
        let is_due =
            |last: &&_| own_write.is_some() || !self.is_empty() || !files.are_those_of(last);
        let Some(last) = memory.last.as_ref().filter(is_due) else {
            return Ok(());
        };
        let mut paths = files.edits_since(last);
        paths.extend(self.left_out.iter().cloned());
        let is_only_files =
            last.position == files.position && self.refs.is_empty() && !paths.is_empty();
        let by_hand = match (capture.facts.cause, &recorder.turn) {
            (Cause::Note, None) => Author::Note,
            _ => Author::Hand,
        };
        let by_tool = || memory.calls.author_of(is_only_files.then_some(&paths));
        let is_edit = |path| files.changes.get(path).is_some_and(|it| it.new.is_some());
        let mut former_edits = last.changes.iter().filter(|(_, it)| it.new.is_some());
        let step = Step {
            before: last.commit.clone(),
            after: capture.commit.clone(),
            at: Utc::now(),
            author: own_write
                .map(Author::Sdd)
                .or_else(by_tool)
                .unwrap_or(by_hand),
            refs: self.refs,
            left_out: self.left_out,
            removed_ignored: self.removed_ignored,
            ends_operation: last.operation.is_some() && files.operation().is_none(),
            begins_operation: last.operation.is_none() && files.operation().is_some(),
            ends_edits: former_edits.any(|(path, _)| !is_edit(path)),
        };

        // The capture before the step keeps the commit that HEAD was at.
        let is_unkept = |commit: &&_| last.position.head.as_ref() != Some(*commit);
        let commits: Vec<_> = step.refs.former_commits().filter(is_unkept).collect();
        let replaced = step
            .own_write()
            .into_iter()
            .flat_map(|write| &write.replaced);
        let blobs: Vec<&str> = replaced.filter_map(|file| file.raw.as_deref()).collect();
        if !recorder.is_only_looking() {
            log::keep_dropped(recorder.checkout, &memory.id, capture, &commits, &blobs)?;
        }
        recorder.memory.steps.push(step);
        Ok(())
    }
}
