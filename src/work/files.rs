//! Reads a checkout's files into git, as changes to HEAD.

use std::collections::BTreeMap;

use super::checkout::{Checkout, Position};
use super::entry::{TreeEntry, TreePath};
use super::facts::LeftOutFile;
use super::import::edit_tree;
use super::index::{self, ScratchIndex};
use super::memory::LastCapture;
use super::screen::{Admitted, FileFilter};
use super::status::GitStatus;
use super::trees::{Difference, Differences};
use crate::secrets::Secrets;

const MOST_REMEMBERED: usize = 100;
const IGNORED: &str = "git ignores it in that checkout";
const UNWATCHED: &str = "git was told not to watch it";

/// A checkout's files at one moment. Their content is in git, and no commit has it yet.
#[derive(Clone, Default)]
pub struct Files {
    pub position: Position,
    pub changes: Differences,
    pub left_out: Vec<LeftOutFile>,
    pub ignored: Vec<TreePath>,
    /// A file of the last capture is missing only because git ignores it now.
    pub has_newly_ignored: bool,
    pub conflicted: Vec<TreePath>,
    /// The index has these changes just as the disk does.
    pub staged: Vec<TreePath>,
    pub partly_staged: Vec<TreePath>,
    pub stashes: usize,
    /// The size of the files that the last capture lacks.
    pub new_bytes: u64,
}

impl Files {
    /// `last` is the checkout's last capture. A file that is left out now keeps the version that it has there.
    pub fn read(
        checkout: &Checkout,
        status: &GitStatus,
        last: Option<&LastCapture>,
        secrets: &Secrets,
    ) -> anyhow::Result<Self> {
        let mut files = Self {
            position: status.position.clone(),
            ignored: status.ignored.clone(),
            stashes: status.stashes,
            ..Self::default()
        };
        let admitted = files.screen(checkout, status, secrets);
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
        if let Some(last) = last {
            files.keep_older_versions(checkout, status, last);
        }
        // The lists in a capture are cut, and these are the files that matter most.
        files.left_out.sort_by_key(|file| !file.is_older);
        Ok(files)
    }

    pub fn tree(&self, checkout: &Checkout) -> anyhow::Result<String> {
        edit_tree(checkout, &checkout.tree_of(self.head())?, &self.changes)
    }

    pub fn head(&self) -> Option<&str> {
        self.position.head.as_deref()
    }

    pub fn first_left_out(&self) -> Vec<TreePath> {
        let first = self.left_out.iter().take(MOST_REMEMBERED);
        first.map(|file| file.path.clone()).collect()
    }

    pub fn are_as_in(&self, last: &LastCapture) -> bool {
        self.position == last.position && self.changes == last.changes
    }

    /// Settles every change but for the files that are to be read, and returns those.
    fn screen<'a>(
        &mut self,
        checkout: &Checkout,
        status: &'a GitStatus,
        secrets: &Secrets,
    ) -> Vec<(&'a TreePath, Admitted)> {
        let mut changes: Vec<_> = status.changes.iter().collect();
        // What is likeliest to be someone's own work comes first, in case there is too much.
        changes.sort_by_key(|(path, change)| (change.is_untracked, path.names().count()));
        let mut filter = FileFilter::new(checkout, secrets);
        let mut admitted = Vec::new();
        for (path, change) in changes {
            if change.is_conflicted {
                self.conflicted.push(path.clone());
            }
            if change.is_staged && !change.is_untracked {
                self.staged.push(path.clone());
            }
            if change.is_partly_staged() {
                self.partly_staged.push(path.clone());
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
        admitted
    }

    /// A file that is on disk and cannot be taken must not look deleted or reverted.
    fn keep_older_versions(&mut self, checkout: &Checkout, status: &GitStatus, last: &LastCapture) {
        let is_same_head = self.position.head == last.position.head;
        for (path, earlier) in &last.changes {
            if earlier.new.is_none() || self.changes.contains_key(path) {
                continue;
            }
            // If the file has been committed since, HEAD has a later version.
            let is_still_latest = match status.changes.get(path) {
                Some(change) => change.in_head == earlier.old,
                None if status.unwatched.contains(path) => is_same_head,
                None => earlier.old.is_none(),
            };
            let is_ignored = self.ignored.iter().any(|ignored| path.is_within(ignored));
            let is_in_repository =
                |file: &LeftOutFile| file.path != *path && path.is_within(&file.path);
            let nested = self.left_out.iter().find(|file| is_in_repository(file));
            let hidden_by = nested.map(|file| format!("it is in the repository {}", file.path));
            if !is_still_latest || !is_on_disk(checkout, path) {
                continue;
            }
            if let Some(reason) = hidden_by.or(is_ignored.then(|| IGNORED.to_owned())) {
                self.leave_out(path, reason);
            }
            // Whoever ignores a file of their own means to keep it to themselves. Another's must still be passed on.
            if is_ignored && !last.received.contains(path) {
                self.has_newly_ignored = true;
            } else if let Some(file) = self.left_out.iter_mut().find(|file| file.path == *path) {
                file.is_older = true;
                self.changes.insert(path.clone(), earlier.clone());
            }
        }
    }

    /// Whether HEAD lacks the file. Git takes such a file along to any branch, so it tells nothing of whose that is.
    pub fn is_new(&self, path: &TreePath) -> bool {
        self.changes
            .get(path)
            .is_some_and(|change| change.old.is_none())
    }

    fn set(&mut self, path: &TreePath, status: &GitStatus, new: Option<TreeEntry>) {
        let old = status.changes[path].in_head.clone();
        if old != new {
            self.changes.insert(path.clone(), Difference { old, new });
        }
    }

    fn leave_out(&mut self, path: &TreePath, reason: String) {
        self.left_out.push(LeftOutFile {
            path: path.clone(),
            reason,
            is_older: false,
        });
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
        && let Ok(entries) = index::add_plain(checkout, &paths)
    {
        return Ok(entries);
    }
    let in_index = paths
        .iter()
        .filter_map(|path| Some((*path, status.changes[*path].in_index.as_ref()?)));
    ScratchIndex::with(checkout, in_index)?.add(&paths)
}

fn is_on_disk(checkout: &Checkout, path: &TreePath) -> bool {
    path.under(checkout.top()).symlink_metadata().is_ok()
}
