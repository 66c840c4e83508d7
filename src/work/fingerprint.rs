//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use super::checkout::Checkout;
use super::entry::mode_of;
use super::status::GitStatus;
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
            let stamp = file.map(|file| (mode_of(&file), file.len(), file.modified().ok()));
            files.push((path, stamp));
        }
        Self {
            digest: short_digest(&format!("{head:?} {files:?}")),
            is_clean: files.is_empty(),
        }
    }
}
