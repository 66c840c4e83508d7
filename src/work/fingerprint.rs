//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use std::fs::Metadata;

use crate::git::path::mode_of;
use crate::git::{Checkout, GitStatus};
use crate::record::short_digest;

pub struct Fingerprint {
    pub digest: String,
    /// No file differs from HEAD.
    pub is_clean: bool,
}

impl Fingerprint {
    pub fn of(checkout: &Checkout, status: &GitStatus) -> Self {
        let head = &status.position.head;
        let mut files = Vec::new();
        for path in status.changes.keys() {
            let file = path.under(checkout.top()).symlink_metadata().ok();
            files.push((path, file.as_ref().map(stamp)));
        }
        Self {
            digest: short_digest(&format!("{head:?} {files:?} {:?}", status.unreadable)),
            is_clean: files.is_empty(),
        }
    }
}

/// A program can keep a file's size and set its time back. As git does, this also takes the time that only the system sets.
fn stamp(file: &Metadata) -> String {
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
