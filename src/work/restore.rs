//! Makes files as one capture has them, as `git restore --source` would.

use anyhow::ensure;

use super::capture::{Capture, Cause};
use super::journal::Write;
use super::on_disk::Stamp;
use super::recorder::Recorder;
use super::write::{self, Present, Written};
use crate::git::{Checkout, Paths, TreeId, TreePath};

pub(super) const WAS_LEFT_OUT: &str = "it was left out of a capture, so it has not been touched";

/// Makes the files within `paths`, or with none all files, as `capture` has them. HEAD and the index stay.
pub fn restore(
    recorder: &mut Recorder<'_>,
    capture: &Capture,
    paths: &[TreePath],
) -> anyhow::Result<Written> {
    let checkout = recorder.checkout;
    let now = Present::read(recorder)?;
    for path in paths {
        ensure!(
            capture.facts.omits(path)
                || checkout.entry_at(&capture.tree, path)?.is_some()
                || checkout.entry_at(&now.tree, path)?.is_some(),
            "neither the capture nor this checkout has {path}"
        );
    }
    let is_meant = |path: &TreePath| paths.is_empty() || paths.iter().any(|it| path.is_within(it));
    let mut changes = checkout.differences(&now.tree, &capture.tree)?;
    changes.retain(|path, _| is_meant(path));
    let mut spared = left_out_of(checkout, capture, &now.tree, &now.tree)?;
    spared.extend(now.files.left_out.iter().map(|file| file.path.clone()));
    // A file that is left out now differs from what any capture took of it.
    let is_unseen =
        |path: &TreePath| is_meant(path) && now.files.left_out.iter().any(|it| it.path == *path);
    spared.retain(|path| {
        changes.remove(path).is_some() || (is_unseen(path) && !capture.facts.omits(path))
    });

    let mut written = Written::default();
    if !changes.is_empty() {
        let tree = checkout.edit_tree(&now.tree, &changes)?;
        let write = Write {
            keeps_index: true,
            ..Write::of(Cause::Restore, &tree)
        };
        written = write::write(recorder, &now, &write, |recorder, _| {
            recorder
                .capture_written(Cause::Restore, Vec::new())
                .map(drop)
        })?;
    }
    written.skip(&spared, WAS_LEFT_OUT);
    let left_out = capture.facts.left_out.iter();
    let unnamed = left_out.filter(|file| is_meant(&file.path) && !spared.contains(&file.path));
    written.skipped.extend(unnamed.map(Into::into));
    Ok(written)
}

/// Of the changes from the tree `later` back to `capture`, those to files that it did not take as they were, and that
/// are on disk or in the tree `present`.
pub(super) fn left_out_of(
    checkout: &Checkout,
    capture: &Capture,
    later: &TreeId,
    present: &TreeId,
) -> anyhow::Result<Paths> {
    let mut left_out = Paths::new();
    for (path, change) in checkout.differences(later, &capture.tree)? {
        let may_be_unlisted = capture.facts.has_cut_lists && change.new.is_none();
        if (capture.facts.omits(&path) || may_be_unlisted)
            && (Stamp::at(&path, checkout.top()).is_some()
                || checkout.entry_at(present, &path)?.is_some())
        {
            left_out.insert(path);
        }
    }
    Ok(left_out)
}
