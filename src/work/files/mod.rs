//! Reads a checkout's files into git, as changes to HEAD.

mod admit;
mod last;
mod unseen;

use std::collections::BTreeMap;
use std::io::ErrorKind;

use super::capture::{Capture, Cause, LeftOutFile};
use super::screen::Screen;
use crate::git::{
    CONFLICT_RESOLUTION, Checkout, CommitId, Difference, Differences, GitStatus, Paths, Position,
    ScratchIndex, StagedFile, TreeEntry, TreeId, TreePath,
};
use crate::support::git_folder;
use crate::support::record::short_digest;
use admit::{Admitted, FileFilter};
pub use last::LastCapture;

const MOST_REMEMBERED: usize = 100;
pub const IGNORED: &str = "git ignores it in that checkout";
const UNREADABLE: &str = "the folder cannot be read";
const UNWATCHED: &str = "git was told not to watch it";

/// A checkout's files at one moment. Their content is in git, and no commit has it yet.
#[derive(Clone, Default)]
pub struct Files {
    pub position: Position,
    pub changes: Differences,
    pub left_out: Vec<LeftOutFile>,
    /// A folder that is left out for its size counts as the files in it.
    pub left_out_count: usize,
    pub ignored: Vec<TreePath>,
    pub unfinished: Option<Unfinished>,
    pub untracked: Paths,
    /// Those of them that git once ignored. Not even their names may leave.
    pub once_ignored: Paths,
    pub staged: Vec<StagedFile>,
    /// The size of the files that the last capture lacks.
    pub new_bytes: u64,
    /// These count as unchanged, whatever the disk has, since their edits are to be a step of their own.
    pub set_apart: Paths,
}

/// What the files are in the middle of. They are then no state that anyone could go on from.
#[derive(Clone)]
pub enum Unfinished {
    /// It has git's word for it, such as `rebase`.
    Operation(String),
    /// One of ours, which was cut off.
    Write,
}

impl Files {
    /// `last` is the checkout's last capture. A file that is left out now keeps the version that it has there.
    pub fn read(
        screen: &Screen<'_>,
        status: &GitStatus,
        last: Option<&LastCapture>,
    ) -> anyhow::Result<Self> {
        let checkout = screen.checkout;
        let has_conflicts = status.changes.values().any(|file| file.is_conflicted);
        let operation = checkout
            .operation()
            .or(has_conflicts.then(|| CONFLICT_RESOLUTION.to_owned()));
        let mut files = Self {
            position: status.position.clone(),
            ignored: status.ignored.clone(),
            unfinished: operation.map(Unfinished::Operation),
            staged: status.staged.clone(),
            ..Self::default()
        };
        let admitted = files.screen(screen, status)?;
        let mut entries = store(checkout, status, &admitted)?;
        for (path, Admitted { bytes, .. }) in admitted {
            let entry = entries.remove(path);
            let earlier = last.and_then(|last| last.changes.get(path));
            if earlier.is_none_or(|earlier| earlier.new != entry) {
                files.new_bytes += bytes;
            }
            files.set(path, status, entry);
        }
        for path in &status.unwatched {
            if !status.changes.contains_key(path) {
                files.leave_out(path, UNWATCHED.to_owned());
            }
        }
        for path in &status.unreadable {
            files.leave_out(path, UNREADABLE.to_owned());
        }
        if let Some(last) = last {
            files.keep_older_versions(checkout, status, last);
            files.keep_what_the_disk_cannot_show(checkout, status, last)?;
        }
        files.leave_out_newly_ignored(checkout, last)?;
        // The lists in a capture are cut, and these are the files that matter most.
        files
            .left_out
            .sort_by_key(|file| !file.is_older && file.reason != IGNORED);
        Ok(files)
    }

    pub fn tree(&self, checkout: &Checkout) -> anyhow::Result<TreeId> {
        checkout.edit_tree(&checkout.tree_of(self.head())?, &self.changes)
    }

    pub fn head(&self) -> Option<&CommitId> {
        self.position.head.as_ref()
    }

    pub fn operation(&self) -> Option<&str> {
        match &self.unfinished {
            Some(Unfinished::Operation(name)) => Some(name),
            _ => None,
        }
    }

    /// It is empty if there are no edits.
    pub(super) fn edits_digest(&self) -> String {
        if self.changes.is_empty() {
            return String::new();
        }
        let edits = Vec::from_iter(self.changes.iter().map(|(path, it)| (path, &it.new)));
        short_digest(&format!("{edits:?}"))
    }

    /// What to remember of `capture`, which has these files and follows the one `before`.
    pub(super) fn as_last(&self, capture: &Capture, before: Option<&LastCapture>) -> LastCapture {
        let is_received = |path: &&TreePath| match before {
            Some(before) if before.changes.contains_key(path) => before.received.contains(path),
            _ => capture.facts.cause == Cause::Resume,
        };
        LastCapture {
            commit: capture.commit.clone(),
            order: capture.facts.order,
            position: self.position.clone(),
            operation: capture.facts.operation.clone(),
            changes: self.changes.clone(),
            left_out: Vec::new(),
            received: self.changes.keys().filter(is_received).cloned().collect(),
        }
    }

    pub(super) fn are_those_of(&self, last: &LastCapture) -> bool {
        self.position == last.position
            && self.changes == last.changes
            && self.operation() == last.operation.as_deref()
    }

    /// The files whose uncommitted edits are not those that `last` has.
    pub(super) fn edits_since(&self, last: &LastCapture) -> Paths {
        let paths = self.changes.keys().chain(last.changes.keys());
        let differs = |path: &&TreePath| {
            let [old, new] =
                [&last.changes, &self.changes].map(|it| it.get(path).map(|it| &it.new));
            old != new
        };
        paths.filter(differs).cloned().collect()
    }

    /// These files with the `paths` as `last` has them, or as HEAD does if they have been committed since.
    pub(super) fn without_edits(
        &self,
        checkout: &Checkout,
        paths: &Paths,
        last: &LastCapture,
    ) -> anyhow::Result<Self> {
        let mut files = self.clone();
        for path in paths {
            files.changes.remove(path);
            if let Some(edit) = last.changes.get(path)
                && (last.position.head == self.position.head
                    || checkout.entry_at(&checkout.tree_of(self.head())?, path)? == edit.old)
            {
                files.changes.insert(path.clone(), edit.clone());
            }
        }
        files.set_apart.clone_from(paths);
        Ok(files)
    }

    /// Whether there is an edit at, in or above one of the `paths`.
    pub(super) fn has_edit_in(&self, paths: &Paths) -> bool {
        let is_near = |edit: &TreePath| {
            paths
                .iter()
                .any(|it| it.is_within(edit) || edit.is_within(it))
        };
        self.changes.keys().any(is_near)
    }

    /// The state that `capture` has.
    pub(super) fn of(checkout: &Checkout, capture: &Capture) -> anyhow::Result<Self> {
        Ok(Self {
            position: capture.facts.position.clone(),
            changes: capture.edits(checkout)?,
            left_out: capture.facts.left_out.clone(),
            left_out_count: capture.facts.left_out_count,
            ignored: capture.facts.ignored.clone(),
            ..Self::default()
        })
    }

    /// If git is in the middle of something, this is the branch's tip with the files that git does not track.
    pub(super) fn before_operation(&self, checkout: &Checkout) -> anyhow::Result<Option<Self>> {
        if self.operation().is_none() {
            return Ok(None);
        }
        let mut files = self.clone();
        if let Some(branch) = &self.position.branch {
            files.position.head = checkout.tip_of(branch)?;
        }
        files.unfinished = None;
        files
            .changes
            .retain(|path, _| self.untracked.contains(path));
        Ok(Some(files))
    }

    /// Whether there is an edit, or a commit that none of the `known` has. These are options such as `--remotes`.
    pub fn go_beyond(&self, checkout: &Checkout, known: &[&str]) -> anyhow::Result<bool> {
        match self.head() {
            Some(head) if self.changes.is_empty() => checkout.has_beyond(head, known),
            _ => Ok(!self.changes.is_empty()),
        }
    }

    pub fn first_left_out(&self) -> Vec<TreePath> {
        let first = self.left_out.iter().take(MOST_REMEMBERED);
        first.map(|file| file.path.clone()).collect()
    }

    /// Settles every change but for the files that are to be read, and returns those.
    fn screen<'a>(
        &mut self,
        screen: &Screen<'_>,
        status: &'a GitStatus,
    ) -> anyhow::Result<Vec<(&'a TreePath, Admitted)>> {
        let checkout = screen.checkout;
        let mut changes: Vec<_> = status.changes.iter().collect();
        // A worktree that lies inside this one has captures of its own.
        changes.retain(|(path, change)| {
            let common = || git_folder::common(&path.under(checkout.top()));
            !(change.is_repository
                && change.is_untracked
                && common() == git_folder::common(checkout.top()))
        });
        while let Some((folder, files)) = admit::crowded_folder(checkout, &changes)? {
            changes.retain(|(path, change)| !(change.is_untracked && path.is_within(&folder)));
            self.leave_out(&folder, admit::is_crowded(files));
            self.left_out_count += files - 1;
        }
        // What is likeliest to be someone's own work comes first, in case there is too much.
        changes.sort_by_key(|(path, change)| (change.is_untracked, path.names().count()));
        let mut filter = FileFilter::new(screen);
        let mut admitted = Vec::new();
        for (path, change) in changes {
            if change.is_untracked && change.in_head.is_none() {
                self.untracked.insert(path.clone());
                self.once_ignored
                    .extend(screen.privacy.was_ignored(path).then(|| path.clone()));
            }
            let is_file = !change.is_repository;
            if is_file && change.is_deletion() {
                self.set(path, status, None);
            } else if is_file && change.is_staged && !is_on_disk(checkout, path) {
                self.set(path, status, change.in_index.clone());
            } else {
                match filter.admit(path, change) {
                    Ok(file) => admitted.push((path, file)),
                    Err(reason) => self.leave_out(path, reason),
                }
            }
        }
        Ok(admitted)
    }

    pub(super) fn ignores(&self, path: &TreePath) -> bool {
        self.ignored.iter().any(|ignored| path.is_within(ignored))
    }

    fn set(&mut self, path: &TreePath, status: &GitStatus, new: Option<TreeEntry>) {
        let old = status.changes[path].in_head.clone();
        if old != new {
            self.changes.insert(path.clone(), Difference { old, new });
        }
    }

    fn leave_out(&mut self, path: &TreePath, reason: String) {
        self.left_out_count += 1;
        self.left_out.push(LeftOutFile::new(path, reason));
    }
}

/// Stores the files as `git add` would, and returns the entries of those that are still there.
fn store(
    checkout: &Checkout,
    status: &GitStatus,
    files: &[(&TreePath, Admitted)],
) -> anyhow::Result<BTreeMap<TreePath, TreeEntry>> {
    let paths: Vec<&TreePath> = files.iter().map(|(path, _)| *path).collect();
    // The short way fails if a file has just gone. The long way copes with that, and reports any other cause.
    if files.iter().all(|(_, file)| file.is_plain)
        && let Ok(entries) = checkout.add_plain(&paths)
    {
        return Ok(entries);
    }
    let in_index = paths
        .iter()
        .filter_map(|path| Some((*path, status.changes[*path].in_index.as_ref()?)));
    ScratchIndex::with(checkout, in_index)?.add(&paths)
}

/// A file in a folder that cannot be read is taken to be there.
fn is_on_disk(checkout: &Checkout, path: &TreePath) -> bool {
    let error = path.metadata(checkout.top()).err();
    error.is_none_or(|error| error.kind() == ErrorKind::PermissionDenied)
}
