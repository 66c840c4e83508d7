//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};

use crate::git::{Checkout, GitStatus, TreePath};
use crate::support::record::short_digest;
use crate::support::stamp;

pub fn fingerprint(checkout: &Checkout, status: &GitStatus) -> String {
    let head = &status.position.head;
    let stamped = |path| (path, stamp_of(path, checkout.top()));
    let files: Vec<_> = status.changes.keys().map(stamped).collect();
    short_digest(&format!("{head:?} {files:?} {:?}", status.unreadable))
}

/// It is empty if nothing is at `path`. A link has a stamp of its own.
pub(super) fn stamp_of(path: &TreePath, top: &Path) -> String {
    stamp::of_metadata(path.metadata(top))
}

/// Whether the file was last written before `time`, as one is that was only moved since. Some file systems keep only
/// whole seconds.
pub fn is_older_than(checkout: &Checkout, path: &TreePath, time: DateTime<Utc>) -> bool {
    let written_at = path.metadata(checkout.top()).and_then(|it| it.modified());
    written_at.is_ok_and(|at| time - DateTime::<Utc>::from(at) > TimeDelta::milliseconds(1100))
}
