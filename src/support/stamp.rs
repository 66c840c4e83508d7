//! Tells whether a file or a folder has changed, without reading it.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::folder::{changed_at, unix_seconds};

/// A file system's clock may lag the system's by up to this many seconds.
const CLOCK_LAG: f64 = 0.05;

/// It is empty if nothing is at `path`.
pub fn stamp(path: &Path) -> String {
    of_metadata(path.metadata())
}

/// A program can keep a file's size and set its time back. As git does, this also takes the time that only the system sets.
pub fn of_metadata(file: io::Result<Metadata>) -> String {
    let Ok(file) = file else {
        return String::new();
    };
    let (modified, changed) = (unix_seconds(file.modified()), changed_at(&file));
    format!(
        "{} {modified:?} {changed:?} {:?};",
        file.len(),
        inode_of(&file)
    )
}

/// Gives `None` if `path` has only just changed, and so could change again under the same stamp.
pub fn settled_stamp(path: &Path) -> Option<String> {
    let file = path.metadata();
    let is_fresh = file
        .as_ref()
        .is_ok_and(|it| !is_settled(it, settled_until()));
    (!is_fresh).then(|| of_metadata(file))
}

/// The latest moment, in Unix seconds, that the file system's clock has surely passed.
pub fn settled_until() -> f64 {
    unix_seconds(Ok(SystemTime::now())).unwrap_or(0.0) - CLOCK_LAG
}

/// Whether `file` surely last changed before `moment`. Some file systems round times down, by up to two seconds.
pub fn is_settled(file: &Metadata, moment: f64) -> bool {
    let rounding = |time: f64| if time.fract() == 0.0 { 2.0 } else { 0.0 };
    changed_at(file).is_some_and(|time| time + rounding(time) < moment)
}

pub fn inode_of(file: &Metadata) -> Option<u64> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::ino(file));
    #[cfg(not(unix))]
    None
}
