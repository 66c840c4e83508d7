//! Tells what a capture has that something else lacks.

use super::capture::Capture;
use crate::git::path::names;
use crate::git::{Checkout, CommitId, TreeId};

/// Whether it changes anything, beyond the history that it shares with HEAD.
pub fn has_changes(checkout: &Checkout, capture: &Capture) -> anyhow::Result<bool> {
    let shared = match capture.head().zip(checkout.commit_of("HEAD")?) {
        Some((its_head, head)) => checkout.merge_base(its_head, &[head])?,
        None => None,
    };
    let shared = checkout.tree_of(shared.as_ref())?;
    Ok(!checkout.differences(&shared, &capture.tree)?.is_empty())
}

/// The files that a merge of `work` into `tip` would change, or find a conflict in.
pub fn lacking_in(
    checkout: &Checkout,
    work: &Capture,
    tip: &CommitId,
) -> anyhow::Result<Vec<String>> {
    let mut merged = checkout.merge_commits(tip, &work.commit)?;
    let changes = checkout.differences(&checkout.tree_of(Some(tip))?, &merged.tree)?;
    merged.conflicts.extend(changes.into_keys());
    Ok(names(&merged.conflicts))
}

/// The files whose uncommitted edits in `then` are gone from `now`. An edit is gone if taking it back does nothing.
pub fn gone_edits(
    checkout: &Checkout,
    then: &Capture,
    now: &TreeId,
) -> anyhow::Result<Vec<String>> {
    let edits = checkout.differences(&checkout.tree_of(then.head())?, &then.tree)?;
    let mut gone = Vec::new();
    for (path, since) in checkout.differences(&then.tree, now)? {
        if let Some(edit) = edits.get(&path)
            && checkout.has_change(since.new.as_ref(), edit.new.as_ref(), edit.old.as_ref())?
        {
            gone.push(path.to_string());
        }
    }
    Ok(gone)
}

/// The paths that a capture changed since the one before it, or since its HEAD if this repository has no such one.
pub fn changed_in_step(checkout: &Checkout, capture: &Capture) -> anyhow::Result<Vec<String>> {
    let before = match Capture::read_all(checkout, &capture.facts.previous)?.pop() {
        Some(previous) => previous.tree,
        None => checkout.tree_of(capture.head())?,
    };
    Ok(names(
        checkout.all_differences(&before, &capture.tree)?.keys(),
    ))
}
