//! The one place that writes a checkout's files: for `resume`, `work restore`, `undo` and `plan --restore`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::entry::{SUBMODULE, TreePath, names};
use super::facts::Cause;
use super::files::Files;
use super::journal::{self, Journal};
use super::on_disk::{self, OnDisk};
use super::record::LeftOut;
use super::switch::HeadMove;
use super::take::{Occasion, Recorder};
use super::trees::{Difference, Differences, Paths};
use crate::words::{quoted, some_of};

const MOST_IN_HINT: usize = 20;
const NOT_A_FILE_HERE: &str = "it is a submodule, or a deletion outside this sparse checkout";

pub enum Outcome {
    /// For a recorder that only looks, this is what would be written.
    Written(Written),
    /// Nothing was changed.
    Conflict(Conflict),
}

#[derive(Default)]
pub struct Written {
    /// Every file that was written or removed.
    pub files: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<LeftOut>,
}

#[derive(Default)]
pub struct Conflict {
    pub with_edits: Vec<String>,
    pub with_commits: Vec<String>,
    /// Something that no capture holds is in the place of these files.
    pub uncaptured: Vec<String>,
    /// These uncommitted files would keep git itself from merging the work.
    pub in_the_way_of_merge: Vec<String>,
}

/// The files as they are before a write, and their tree.
pub struct Present {
    pub files: Files,
    pub tree: String,
}

impl Conflict {
    pub(super) fn over(paths: &Paths, files: &Files) -> Self {
        let is_edited = |path: &&TreePath| {
            let mut edited = files.changes.keys();
            edited.any(|edited| edited.is_within(path) || path.is_within(edited))
        };
        let (edited, committed): (Vec<_>, Vec<_>) = paths.iter().partition(is_edited);
        Self {
            with_edits: names(edited),
            with_commits: names(committed),
            ..Self::default()
        }
    }

    pub fn files(&self) -> Vec<String> {
        let mut files = [&self.with_edits[..], &self.with_commits, &self.uncaptured].concat();
        files.sort();
        files
    }
}

impl Written {
    pub(super) fn skip(&mut self, paths: &Paths, reason: &str) {
        self.skipped.extend(paths.iter().map(|path| LeftOut {
            path: path.to_string(),
            reason: reason.to_owned(),
            is_older: false,
        }));
    }
}

impl Recorder<'_> {
    /// Takes back a write that was cut off. Returns the files that it put back, if there was such a write.
    pub fn recover(&self) -> anyhow::Result<Option<Vec<String>>> {
        if self.is_only_looking() {
            ensure!(
                !self.has_unfinished_write(),
                "a command was cut off while it wrote files here, and only a real run can take that back"
            );
            return Ok(None);
        }
        let put_back = journal::recover(self.checkout, &self.memory)?;
        Ok(put_back.map(|paths| names(&paths)))
    }

    pub(super) fn present(&self) -> anyhow::Result<Present> {
        self.recover()?;
        let files = self.files(None)?;
        let tree = files.tree(self.checkout)?;
        Ok(Present { files, tree })
    }

    /// Makes the files as the tree `target` has them, with a capture before and one after.
    pub(super) fn write(
        &mut self,
        present: &Present,
        target: &str,
        head_move: Option<HeadMove>,
        occasion: Occasion,
    ) -> anyhow::Result<Outcome> {
        let mut after = present.files.clone();
        let mut changes = match &head_move {
            // The records that a project commits must follow HEAD as any other file does.
            Some(head_move) => {
                after.position = head_move.destination();
                self.checkout.all_differences(&present.tree, target)?
            }
            None => self.checkout.differences(&present.tree, target)?,
        };
        let head = self.checkout.tree_of(after.head())?;
        after.changes = self.checkout.differences(&head, target)?;
        after.new_bytes = 0;

        let mut skipped: Paths = changes
            .extract_if(.., |_, change| is_submodule(change))
            .map(|(path, _)| path)
            .collect();
        let disk = OnDisk::read(self.checkout, &changes)?;
        for path in &disk.not_checked_out {
            let uncommitted = after.changes.get(path);
            if uncommitted.is_none_or(|change| change.new.is_none()) {
                let was_to_change = changes.remove(path).is_some();
                skipped.extend((was_to_change && uncommitted.is_some()).then(|| path.clone()));
            }
        }
        after.changes.retain(|path, _| !skipped.contains(path));
        let uncaptured = self.uncaptured(&changes, &disk)?;
        if !uncaptured.is_empty() {
            return Ok(Outcome::Conflict(Conflict {
                uncaptured: names(&uncaptured),
                ..Conflict::default()
            }));
        }
        let removed_names = removed_names(&changes);
        changes.retain(|path, change| {
            disk.entry(path) != change.new.as_ref()
                || (change.new.is_some() && removed_names.contains(&folded(path)))
        });

        if !self.is_only_looking() {
            let position = present.files.position.clone();
            let keeps_index = head_move.is_none();
            let written = Journal::prepare(self.checkout, position, &changes, &disk, head_move)
                .and_then(|journal| self.carry_out(&journal, &present.files, &after, occasion));
            self.settle(written)?;
            if keeps_index {
                self.warn_of_stale_index(&present.files, &changes);
            }
        }
        let removed = changes.iter().filter(|(_, change)| change.new.is_none());
        let mut written = Written {
            files: names(changes.keys()),
            removed: names(removed.map(|(path, _)| path)),
            skipped: Vec::new(),
        };
        written.skip(&skipped, NOT_A_FILE_HERE);
        Ok(Outcome::Written(written))
    }

    fn carry_out(
        &mut self,
        journal: &Journal,
        before: &Files,
        after: &Files,
        occasion: Occasion,
    ) -> anyhow::Result<()> {
        self.log(before, Cause::BeforeWrite)?;
        journal.carry_out(self.checkout)?;
        // The memory is saved with the capture, and from that moment the write counts as finished.
        let earlier = std::mem::replace(&mut self.memory.last_write, journal.id.clone());
        let kept = self.keep(after, occasion);
        kept.map(drop)
            .inspect_err(|_| self.memory.last_write = earlier)
    }

    /// Only a switch changes the index, so otherwise the next commit would take what was staged before the write.
    fn warn_of_stale_index(&self, before: &Files, changes: &Differences) {
        let stale = names(
            before
                .staged
                .iter()
                .filter(|path| changes.contains_key(path)),
        );
        if stale.is_empty() {
            return;
        }
        let from_top = |path: &String| quoted(&format!(":(top,literal){path}"));
        let paths = match stale.len() {
            ..=MOST_IN_HINT => stale.iter().map(from_top).collect::<Vec<_>>().join(" "),
            _ => ":/".to_owned(),
        };
        self.warnings.add(format!(
            "the earlier state of {} is still staged, and a commit would take it; `git reset -q -- {paths}` unstages it",
            some_of(&stale, 10)
        ));
    }

    /// Clears up after a write, and takes it back if it failed.
    fn settle(&self, written: anyhow::Result<()>) -> anyhow::Result<()> {
        match (written, self.recover()) {
            (Ok(()), Ok(_)) => Ok(()),
            (Ok(()), Err(untidy)) => {
                self.warnings.add(format!("{untidy:#}"));
                Ok(())
            }
            (Err(error), Ok(_)) => Err(error).context("no file was changed"),
            (Err(error), Err(also)) => Err(error).context(format!(
                "some files were changed, and the next try will put them back ({also:#})"
            )),
        }
    }

    /// The paths where writing would destroy something that no capture holds.
    fn uncaptured(&self, changes: &Differences, disk: &OnDisk) -> anyhow::Result<Paths> {
        let top = self.checkout.top();
        let removals = changes.iter().filter(|(_, change)| change.new.is_none());
        let removed: HashSet<PathBuf> = removals.map(|(path, _)| path.under(top)).collect();
        let removed_names = removed_names(changes);
        let mut uncaptured = Paths::new();
        for (path, change) in changes {
            let mut is_safe = disk.entry(path).is_none();
            for entry in change.old.iter().chain(&change.new) {
                is_safe = is_safe || disk.has_content(self.checkout, path, entry)?;
            }
            // Where names have no case, the file `name` is the file `Name` that is about to go.
            let is_other_spelling = |other: &TreePath| {
                other != path
                    && folded(other) == folded(path)
                    && disk.stamps.get(other) == disk.stamps.get(path)
            };
            if !is_safe && change.old.is_none() && removed_names.contains(&folded(path)) {
                is_safe = changes.keys().any(is_other_spelling);
            }
            let is_obstructed = || {
                let obstacles = on_disk::in_the_way(path, top);
                obstacles.iter().any(|place| !removed.contains(place))
            };
            if !is_safe || (change.new.is_some() && is_obstructed()) {
                uncaptured.insert(path.clone());
            }
        }
        Ok(uncaptured)
    }
}

fn is_submodule(change: &Difference) -> bool {
    let mut sides = change.old.iter().chain(&change.new);
    sides.any(|entry| entry.mode == SUBMODULE)
}

fn removed_names(changes: &Differences) -> HashSet<String> {
    let removals = changes.iter().filter(|(_, change)| change.new.is_none());
    removals.map(|(path, _)| folded(path)).collect()
}

fn folded(path: &TreePath) -> String {
    path.to_string().to_lowercase()
}
