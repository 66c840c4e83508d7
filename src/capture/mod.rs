//! Captures a checkout's files as a git commit on no branch, and restores them. This knows nothing of notes or trackers.
//!
//! Nothing here changes HEAD, the index, the stash or a branch, and only `restore` changes a file.

mod checkout;
mod entry;
mod fingerprint;
mod on_disk;
mod record;
mod restore;
mod screen;
mod status;
mod stored;
mod take;
mod trees;

pub use checkout::Checkout;
pub use fingerprint::Fingerprint;
pub use record::{CaptureSummary, LeftOut};
pub use restore::{Restoration, restore};
pub use status::GitStatus;
pub use stored::{Capture, CaptureRef, branches, refs, remove};
pub use take::{CaptureLabel, REFS, is_name, name_of, take};
