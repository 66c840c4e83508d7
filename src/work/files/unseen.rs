//! Absent is not deleted. This carries over from the last capture what the files on disk cannot tell.

use super::{Files, IGNORED, LastCapture, is_on_disk};
use crate::git::path::FILE;
use crate::git::{Checkout, Difference, GitStatus, Paths, TreeEntry, removals};
use crate::work::capture::LeftOutFile;

impl Files {
    /// A file that is on disk and cannot be taken must not look deleted or reverted.
    pub(super) fn keep_older_versions(
        &mut self,
        checkout: &Checkout,
        status: &GitStatus,
        last: &LastCapture,
    ) {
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
            let is_ignored = self.ignores(path);
            let is_around = |file: &&LeftOutFile| file.path != *path && path.is_within(&file.path);
            let folder = self.left_out.iter().find(is_around);
            let hidden_by = folder.map(|it| format!("it is in {}, which is left out", it.path));
            if !is_still_latest || !is_on_disk(checkout, path) {
                continue;
            }
            if let Some(reason) = hidden_by.or(is_ignored.then(|| IGNORED.to_owned())) {
                self.leave_out(path, reason);
            }
            // Whoever ignores a file of their own means to keep it to themselves. Another's must still be passed on.
            let is_private = is_ignored && !last.received.contains(path);
            let left_out = self.left_out.iter_mut().find(|file| file.path == *path);
            if let Some(file) = left_out.filter(|_| !is_private) {
                file.is_older = true;
                self.changes.insert(path.clone(), earlier.clone());
            }
        }
    }

    /// A checkout passes on what it was given and cannot have: a deletion outside a sparse checkout, and a mode that its
    /// file system lacks.
    pub(super) fn keep_what_the_disk_cannot_show(
        &mut self,
        checkout: &Checkout,
        status: &GitStatus,
        last: &LastCapture,
    ) -> anyhow::Result<()> {
        let mode = |entry: &Option<TreeEntry>| entry.as_ref().map_or(FILE, |it| it.mode);
        let changes = last.changes.iter();
        for (path, given) in changes.filter(|(path, _)| last.received.contains(path)) {
            let is_unseen = !status.changes.contains_key(path);
            let is_hidden = match (&given.new, self.changes.get(path)) {
                (None, _) => is_unseen && !is_on_disk(checkout, path),
                (Some(new), now) => {
                    new.mode != mode(&given.old)
                        && now.map_or(is_unseen, |now| {
                            now.new.is_some() && mode(&now.new) != new.mode
                        })
                        && is_on_disk(checkout, path)
                        && !checkout.can_tell_apart([new.mode, mode(&given.old)])?
                }
            };
            if !is_hidden {
                continue;
            }
            let old = checkout.entry_at(&checkout.tree_of(self.head())?, path)?;
            let now = self.changes.remove(path).map_or(old.clone(), |now| now.new);
            let new = now.zip(given.new.as_ref()).map(|(now, given)| TreeEntry {
                mode: given.mode,
                ..now
            });
            if old != new && (given.new.is_some() || old == given.old) {
                self.changes.insert(path.clone(), Difference { old, new });
            }
        }
        Ok(())
    }

    /// A file that git now ignores is named, if HEAD or an earlier capture has had it.
    pub(super) fn leave_out_newly_ignored(
        &mut self,
        checkout: &Checkout,
        last: Option<&LastCapture>,
    ) -> anyhow::Result<()> {
        if self.ignored.is_empty() {
            return Ok(());
        }
        let mut had: Paths = removals(&self.changes).cloned().collect();
        if let Some(last) = last {
            had.extend(last.left_out.iter().cloned());
            if let Some((old, new)) = last.position.head.as_ref().zip(self.head())
                && old != new
                && checkout.has_commit(old)?
            {
                had.extend(removals(&checkout.changes_between(Some(old), Some(new))?).cloned());
            }
        }
        for path in had {
            let is_named = || self.left_out.iter().any(|file| file.path == path);
            if is_on_disk(checkout, &path) && self.ignores(&path) && !is_named() {
                self.leave_out(&path, IGNORED.to_owned());
            }
        }
        Ok(())
    }
}
