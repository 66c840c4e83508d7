//! Captures a checkout's state as a git commit on no branch, and brings it back. This knows nothing of notes or
//! trackers.
//!
//! Only `write` changes a file, HEAD, a branch or the index.

// What is kept.
mod capture;
mod formats;
pub mod kept;
pub mod log;
mod memory;
mod repair;
mod summary;
mod track;
mod vector;

// Making a capture.
mod files;
mod fingerprint;
mod keep;
mod known_refs;
mod placement;
mod recorder;
mod screen;
pub mod start;
pub mod steps;
pub mod task;

// Bringing one back.
pub mod choose;
pub mod compare;
mod journal;
pub mod merge_run;
mod on_disk;
mod refusal;
mod replaced;
pub mod restore;
pub mod resume;
pub mod undo;
mod worktrees;
mod write;

// Sending one elsewhere.
pub mod commit_screen;
pub mod door;
mod privacy;
mod publish;
pub mod state;

pub use capture::{Capture, Cause, Recap, RecordedSession};
pub use files::Unfinished;
pub use fingerprint::fingerprint;
pub use memory::{own_tracks, was_noted_here};
pub use privacy::{Occasion, allow, note_ignored};
pub use publish::Unpublished;
pub use recorder::{Recorder, UNFINISHED_WRITE};
pub use refusal::{Refusal, stash_advice};
pub use summary::{CaptureSummary, LeftOut, OtherTasksEdit};
pub use track::{HeldHere, is_state_job};
pub use worktrees::left_on_branch;
pub use write::{Written, recover};
