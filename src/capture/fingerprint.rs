//! A cheap sign of whether a checkout's files have changed, for which no file is read.

use super::checkout::Checkout;
use super::entry::mode_of;
use super::status::GitStatus;
use crate::record::short_digest;

pub struct Fingerprint {
    pub digest: String,
    /// HEAD, if nothing differs from it. That is empty before the first commit.
    pub clean_at: Option<String>,
}

impl Fingerprint {
    pub fn of(checkout: &Checkout) -> anyhow::Result<Self> {
        let GitStatus { head, changes } = GitStatus::of(checkout)?;
        let describe = |file: std::fs::Metadata| (mode_of(&file), file.len(), file.modified().ok());
        let files: Vec<_> = changes
            .keys()
            .map(|path| {
                (
                    path,
                    path.under(checkout.top())
                        .symlink_metadata()
                        .ok()
                        .map(describe),
                )
            })
            .collect();
        Ok(Self {
            digest: short_digest(&format!("{head:?} {files:?}")),
            clean_at: files.is_empty().then(|| head.unwrap_or_default()),
        })
    }
}
