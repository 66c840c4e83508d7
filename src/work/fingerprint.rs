//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use std::path::Path;

use crate::git::path::mode_of;
use crate::git::{Checkout, GitStatus, TreePath};
use crate::support::record::short_digest;

pub struct Fingerprint {
    pub digest: String,
    /// No file differs from HEAD.
    pub is_clean: bool,
}

impl Fingerprint {
    pub fn of(checkout: &Checkout, status: &GitStatus) -> Self {
        let head = &status.position.head;
        let stamped = |path| (path, stamp_of(path, checkout.top()));
        let files: Vec<_> = status.changes.keys().map(stamped).collect();
        Self {
            digest: short_digest(&format!("{head:?} {files:?} {:?}", status.unreadable)),
            is_clean: files.is_empty(),
        }
    }
}

/// It is empty if nothing is at `path`.
///
/// A program can keep a file's size and set its time back. As git does, this also takes the time that only the system sets.
pub(super) fn stamp_of(path: &TreePath, top: &Path) -> String {
    let Ok(file) = &path.under(top).symlink_metadata() else {
        return String::new();
    };
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (file.ctime(), file.ctime_nsec(), file.ino())
    };
    #[cfg(not(unix))]
    let changed = file.created().ok();
    let modified = file.modified().ok();
    format!(
        "{:?} {} {modified:?} {changed:?}",
        mode_of(file),
        file.len()
    )
}
