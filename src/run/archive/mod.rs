//! An archive is a git bundle beside the copy of a snapshot. It has all else that a new run needs: the run's commits,
//! the notes, and the work on each job whose code is not on the run's branch.

mod pack;
mod restore;

use serde::{Deserialize, Serialize};

pub use pack::pack;
pub use restore::{Archive, Restored, merge, restore};

/// The bundle's file that says what else is in it.
const CONTENTS: &str = "archive.json";

/// This is a released format, so its keys may only be added to.
#[derive(Serialize, Deserialize)]
struct Contents {
    format_version: u64,
    /// The timestamp of the snapshot that it belongs to.
    snapshot: f64,
    /// The tip of the run's branch.
    commit: String,
    branch: Option<String>,
    work: Vec<ArchivedWork>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ArchivedWork {
    pub task_id: String,
    pub commit: String,
    /// The ref that is to keep the capture.
    pub reference: String,
}
