//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use super::checkout::Checkout;
use super::entry::mode_of;
use super::status::GitStatus;
use crate::record::short_digest;

pub struct Fingerprint {
    pub digest: String,
    /// The id of HEAD, if no file differs from it. The id is empty before the first commit.
    pub clean_at: Option<String>,
}

impl Fingerprint {
    pub fn of(checkout: &Checkout) -> anyhow::Result<Self> {
        let GitStatus { head, changes } = GitStatus::of(checkout)?;
        let mut files = Vec::new();
        for path in changes.keys() {
            let file = path.under(checkout.top()).symlink_metadata().ok();
            let stamp = file.map(|file| (mode_of(&file), file.len(), file.modified().ok()));
            files.push((path, stamp));
        }
        Ok(Self {
            digest: short_digest(&format!("{head:?} {files:?}")),
            clean_at: files.is_empty().then(|| head.unwrap_or_default()),
        })
    }
}
