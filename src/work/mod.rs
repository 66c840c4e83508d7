//! Captures a checkout's files as a git commit on no branch, and brings them back. This knows nothing of notes or
//! trackers.
//!
//! Only `apply` changes a file. It alone moves HEAD, a branch and the index too, and only for `resume --switch` and
//! `plan --restore`.

// Git.
mod checkout;
mod commits;
mod entry;
mod import;
mod index;
mod reflog;
mod status;
mod trees;

// What is kept.
mod facts;
mod history;
mod log;
mod memory;
mod record;
mod stored;

// Taking a capture.
mod base;
mod commit_screen;
mod dropped;
mod files;
mod fingerprint;
mod lead;
mod new_branch;
mod place;
mod publish;
mod pulled;
mod screen;
mod step;
mod stints;
mod take;

// Bringing one back.
mod apply;
mod bring;
mod caveats;
pub mod choose;
mod compare;
mod journal;
mod merge;
mod missing_base;
mod on_disk;
mod revert;
mod since;
mod switch;
mod wanted;

pub use apply::{Conflict, Outcome};
pub use bring::{BringReport, Bringing};
pub use checkout::Checkout;
pub use commit_screen::screen_commits;
pub use compare::{ChangedPath, changed_in_steps, changed_paths, gone_edits, lacking_in, patch};
pub use entry::TreePath;
pub use facts::Cause;
pub use fingerprint::Fingerprint;
pub use lead::stays_on;
pub use log::{MOST_DAYS, expire_older_than, logged, tips};
pub use missing_base::MissingBase;
pub use place::PlaceOfWork;
pub use publish::Unpublished;
pub use record::{CaptureSummary, LeftOut, OtherTasksEdit};
pub use revert::Step;
pub use status::GitStatus;
pub use step::CapturedStep;
pub use stints::{HeldHere, own_stints, was_noted_here};
pub use stored::{
    Capture, CaptureRef, REFS, branches, is_capture_ref, keep, name_of, refs, remove,
};
pub use switch::SwitchRefused;
pub use take::{Recorder, UNFINISHED_WRITE};
