//! The one place that writes a checkout's files, for `resume`, `work restore`, `undo`, `redo` and `plan --restore`.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::capture::{Capture, Cause};
use super::files::Files;
use super::journal::{self, Journal, Write};
use super::on_disk::{self, OnDisk};
use super::recorder::Recorder;
use super::refusal::Refusal;
use super::replaced;
use super::steps::OwnWrite;
use super::summary::LeftOut;
use super::task::{self, Turn};
use crate::git::path::{STAGING, SUBMODULE, names};
use crate::git::{
    Checkout, CommitId, Difference, Differences, HeadMove, IndexReset, Paths, TreeId, TreePath,
    removals,
};
use crate::support::words::some_of;

const A_SUBMODULE: &str =
    "it is a submodule, which `git submodule update --init` brings up to date";
const NOT_CHECKED_OUT: &str = "it is a deletion outside this sparse checkout";

/// The files as they are before a write, and their tree.
pub struct Present {
    pub files: Files,
    pub tree: TreeId,
}

/// For a recorder that only looks, this is what would be written.
#[derive(Default)]
pub struct Written {
    /// Every file that was written or removed.
    pub files: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<LeftOut>,
}

impl Present {
    /// Takes back a write that was cut off, and then reads the files.
    pub fn read(recorder: &mut Recorder<'_>) -> anyhow::Result<Self> {
        recover(recorder)?;
        let files = recorder.files(None)?;
        let tree = files.tree(recorder.checkout)?;
        Ok(Self { files, tree })
    }
}

impl Written {
    /// What a write did that led from the capture `before` to `after`.
    pub fn between(
        checkout: &Checkout,
        before: &CommitId,
        after: &CommitId,
    ) -> anyhow::Result<Self> {
        let changes = checkout.changes_between(Some(before), Some(after))?;
        Ok(Self::of(&changes))
    }

    fn of(changes: &Differences) -> Self {
        Self {
            files: names(changes.keys()),
            removed: names(removals(changes)),
            skipped: Vec::new(),
        }
    }

    pub(super) fn skip(&mut self, paths: &Paths, reason: &str) {
        self.skipped.extend(paths.iter().map(|path| LeftOut {
            path: path.to_string(),
            reason: reason.to_owned(),
            is_older: false,
        }));
    }
}

/// Takes back a write that was cut off. If there was one, returns what it was for and the files that were put back.
pub fn recover(recorder: &Recorder<'_>) -> anyhow::Result<Option<(Cause, Vec<String>)>> {
    if recorder.is_only_looking() {
        ensure!(
            !recorder.has_unfinished_write(),
            "a command was cut off while it wrote files here, and only a real run can take that back"
        );
        return Ok(None);
    }
    let mut put_back = None;
    if let Some(journal) = journal::unfinished(recorder.checkout, &recorder.memory) {
        put_back = Some((journal.cause, names(&journal.roll_back(recorder.checkout)?)));
    }
    journal::clear(recorder.checkout).with_context(|| format!("cannot remove {STAGING}"))?;
    Ok(put_back)
}

/// Captures the files, and then makes them as `write` says. `finish` gets them as they have become, and is to capture
/// them. The write counts only if that succeeds.
pub fn write(
    recorder: &mut Recorder<'_>,
    now: &Present,
    write: &Write<'_>,
    finish: impl FnOnce(&mut Recorder<'_>, &Files) -> anyhow::Result<()>,
) -> anyhow::Result<Written> {
    let checkout = recorder.checkout;
    let mut after = now.files.clone();
    let mut changes = checkout.all_differences(&now.tree, write.tree)?;
    match write.head_move.filter(|it| it.from != it.to) {
        Some(head_move) => {
            require_free_head(checkout, &now.files, head_move)?;
            after.position = head_move.to.clone();
        }
        // The records that a project commits follow HEAD, and nothing else.
        None => changes.retain(|path, _| !path.is_reserved()),
    }
    after.changes = checkout.differences(&checkout.tree_of(after.head())?, write.tree)?;
    after.new_bytes = 0;

    let submodules = changes.extract_if(.., |_, change| is_submodule(change));
    let submodules: Paths = submodules.map(|(path, _)| path).collect();
    let disk = OnDisk::read(checkout, &changes)?;
    let mut sparse = Paths::new();
    for path in &disk.not_checked_out {
        let uncommitted = after.changes.get(path);
        if uncommitted.is_none_or(|change| change.new.is_none()) {
            let was_to_change = changes.remove(path).is_some();
            sparse.extend((was_to_change && uncommitted.is_some()).then(|| path.clone()));
        }
    }
    after.changes.retain(|path, _| !submodules.contains(path));
    let removed_names: HashSet<String> = removals(&changes).map(folded).collect();
    require_captured(checkout, &changes, &disk, &removed_names)?;
    changes.retain(|path, change| {
        disk.entry(path) != change.new.as_ref()
            || (change.new.is_some() && removed_names.contains(&folded(path)))
    });
    let mut written = Written::of(&changes);
    written.skip(&submodules, A_SUBMODULE);
    written.skip(&sparse, NOT_CHECKED_OUT);
    let index = index_reset(recorder, &now.files, &after, &changes, write)?;
    if recorder.is_only_looking() {
        return Ok(written);
    }

    let carry_out = || {
        if !changes.is_empty() || write.head_move.is_some() || !write.reverses.is_empty() {
            let position = &now.files.position;
            let journal = Journal::prepare(checkout, position, write, &changes, &disk, index)?;
            // Whoever reverses steps has made this capture already, to find them.
            if write.reverses.is_empty() {
                let cause = Cause::BeforeWrite;
                task::capture(recorder, write.held, &now.files, cause, Turn::Unknown)?;
            }
            recorder.own_write = Some(OwnWrite {
                cause: write.cause,
                turn: recorder.turn.clone(),
                reverses: write.reverses.to_vec(),
                replaced: replaced::keep(checkout, &changes, &disk)?,
            });
            journal.carry_out(checkout)?;
            make_room_for(checkout, &submodules, write.tree)?;
            // The write counts as finished from the moment that the memory is saved with this.
            recorder.memory.last_write = journal.id;
        }
        finish(recorder, &after)?;
        recorder.save()
    };
    let outcome = carry_out();
    settle(recorder, outcome)?;
    warn_of_ignore_rules(recorder, &now.files, &after, &changes);
    Ok(written)
}

/// Without an empty folder for a submodule that `tree` has, git would take that for deleted.
fn make_room_for(checkout: &Checkout, submodules: &Paths, tree: &TreeId) -> anyhow::Result<()> {
    for path in submodules {
        let place = path.under(checkout.top());
        let is_free = place.symlink_metadata().is_err()
            && on_disk::file_among_folders(path, checkout.top()).is_none();
        if is_free && (checkout.entry_at(tree, path)?).is_some_and(|it| it.mode == SUBMODULE) {
            fs::create_dir_all(place).with_context(|| format!("cannot make the folder {path}"))?;
        }
    }
    Ok(())
}

/// Clears up after a write, and takes it back if it failed.
fn settle(recorder: &mut Recorder<'_>, outcome: anyhow::Result<()>) -> anyhow::Result<()> {
    if outcome.is_err() {
        recorder.forget_unsaved()?;
    }
    match (outcome, recover(recorder)) {
        (Ok(()), Ok(_)) => Ok(()),
        (Ok(()), Err(untidy)) => {
            recorder.warnings.add(format!("{untidy:#}"));
            Ok(())
        }
        (Err(error), Ok(_)) => Err(error).context("no file was changed"),
        (Err(error), Err(also)) => Err(anyhow::anyhow!(
            "some files were changed, and the next try will put them back ({also:#}): {error:#}"
        )),
    }
}

fn require_free_head(checkout: &Checkout, now: &Files, head_move: &HeadMove) -> anyhow::Result<()> {
    if let Some(operation) = now.operation() {
        return Err(Refusal::Operation(operation.to_owned()).into());
    }
    if let Some(head) = now.head().filter(|_| now.position.branch.is_none()) {
        let mut keepers = vec!["--branches", "--remotes", "--tags"];
        keepers.extend(head_move.to.head.as_deref());
        if checkout.has_beyond(head, &keepers)? {
            return Err(Refusal::Detached(head.clone()).into());
        }
    }
    Ok(())
}

/// Refuses where writing would destroy something that no capture holds.
fn require_captured(
    checkout: &Checkout,
    changes: &Differences,
    disk: &OnDisk,
    removed_names: &HashSet<String>,
) -> anyhow::Result<()> {
    let top = checkout.top();
    let removed: HashSet<PathBuf> = removals(changes).map(|path| path.under(top)).collect();
    let mut uncaptured = Paths::new();
    for (path, change) in changes {
        let mut is_safe = disk.entry(path).is_none();
        for entry in change.old.iter().chain(&change.new) {
            is_safe = is_safe || disk.has_content(checkout, path, entry)?;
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
            uncaptured.insert(on_disk::file_among_folders(path, top).unwrap_or(path.clone()));
        }
    }
    Ok(Refusal::over(&uncaptured, Refusal::Uncaptured)?)
}

/// What was staged stays staged, unless its file is written. A version that only the index has is never dropped, and
/// must not take back what HEAD has gained, so the write is refused where HEAD changes that file.
fn index_reset(
    recorder: &Recorder<'_>,
    before: &Files,
    after: &Files,
    changes: &Differences,
    write: &Write<'_>,
) -> anyhow::Result<Option<IndexReset>> {
    // In the middle of a merge the index is git's own record of that.
    if write.keeps_index || before.unfinished.is_some() {
        return Ok(None);
    }
    let checkout = recorder.checkout;
    let [old, new] = [before, after].map(|files| checkout.tree_of(files.head()));
    let in_head = checkout.all_differences(&old?, &new?)?;
    let (mut kept, mut unstaged, mut outdated) = (Vec::new(), Vec::new(), Paths::new());
    let reversed = Capture::read_all(checkout, write.reverses)?;
    for file in before.staged.iter().cloned() {
        let mut is_only_in_index = file.entry.is_some() && !file.is_as_on_disk;
        for capture in &reversed {
            is_only_in_index =
                is_only_in_index && checkout.entry_at(&capture.tree, &file.path)? != file.entry;
        }
        match in_head.get(&file.path) {
            Some(change) if is_only_in_index && change.new != file.entry => {
                outdated.insert(file.path);
            }
            Some(_) if !file.is_as_on_disk => unstaged.push(file),
            _ if changes.contains_key(&file.path) && !is_only_in_index => unstaged.push(file),
            _ => kept.push(file),
        }
    }
    Refusal::over(&outdated, Refusal::Staged)?;
    let kept_paths = kept.iter().map(|it| &it.path);
    let stale = names(kept_paths.filter(|it| changes.contains_key(it)));
    if !stale.is_empty() {
        recorder.warnings.add(format!(
            "what you staged of {} is in no file, so it stays staged, without this change",
            some_of(&stale, 10)
        ));
    }
    let is_due = !unstaged.is_empty() || !in_head.is_empty();
    Ok(is_due.then(|| IndexReset::new(checkout, kept, unstaged)))
}

/// Files may come that git ignores here, or rules may come under which it no longer ignores some that are here.
fn warn_of_ignore_rules(
    recorder: &Recorder<'_>,
    before: &Files,
    after: &Files,
    changes: &Differences,
) {
    let is_new_file = |path: &&TreePath| after.changes.get(path).is_some_and(|it| it.old.is_none());
    let new_files: Vec<&TreePath> = changes.keys().filter(is_new_file).collect();
    let has_new_rules = changes.keys().any(|path| path.0.ends_with(b".gitignore"));
    let is_private = |path: &&TreePath| has_new_rules && path.start_in_sdd().is_none();
    let private: Vec<&TreePath> = before.ignored.iter().filter(is_private).collect();
    let asked = [&new_files[..], &private].concat();
    let ignored = match recorder.checkout.ignored_among(&asked) {
        Ok(ignored) => Paths::from_iter(ignored),
        Err(error) => return recorder.warnings.add(format!("{error:#}")),
    };
    let hidden = names(new_files.into_iter().filter(|path| ignored.contains(path)));
    if !hidden.is_empty() {
        recorder.warnings.add(format!(
            "git ignores {} here, so a commit lacks that unless you add it by force",
            some_of(&hidden, 10)
        ));
    }
    let is_exposed = |path: &&TreePath| !ignored.contains(path) && !changes.contains_key(path);
    let exposed = names(private.into_iter().filter(is_exposed));
    if !exposed.is_empty() {
        recorder.warnings.add(format!(
            "git no longer ignores {}; what is to stay out of captures must now go into .git/info/exclude",
            some_of(&exposed, 10)
        ));
    }
}

fn is_submodule(change: &Difference) -> bool {
    let mut sides = change.old.iter().chain(&change.new);
    sides.any(|entry| entry.mode == SUBMODULE)
}

fn folded(path: &TreePath) -> String {
    path.to_string().to_lowercase()
}
