//! Tells what a capture has that something else lacks.

use super::capture::Capture;
use super::recorder::Recorder;
use super::track::Progress;
use crate::git::path::names;
use crate::git::{Checkout, CommitId, Difference, GitStatus, TreeId, TreePath};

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
    let edits = then.edits(checkout)?;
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
    let before = match Capture::if_any(checkout, capture.facts.previous.as_ref())? {
        Some(previous) => previous.tree,
        None => checkout.tree_of(capture.head())?,
    };
    let changes = checkout.all_differences(&before, &capture.tree)?;
    Ok(names(changes.keys()))
}

/// The last capture that changed a file, with the commit before it and its tree. The first capture starts from HEAD.
pub fn last_change(
    recorder: &Recorder<'_>,
) -> anyhow::Result<Option<(Option<CommitId>, TreeId, Capture)>> {
    let checkout = recorder.checkout;
    let mut next = recorder.last_capture()?;
    while let Some(capture) = next {
        let previous = capture.facts.previous.as_ref();
        let before = previous.or(capture.head()).cloned();
        let start = checkout.tree_of(before.as_ref())?;
        if start != capture.tree {
            return Ok(Some((before, start, capture)));
        }
        next = Capture::if_any(checkout, previous)?;
    }
    Ok(None)
}

/// A capture that only has what it was given yields to what an earlier holder has done since. If that takes anything
/// away, it counts as work of its own instead, so that the two are a fork. The `captures` are in the order of their claims.
pub fn defend_what_was_taken(
    checkout: &Checkout,
    captures: &mut [&mut Capture],
) -> anyhow::Result<()> {
    for place in 0..captures.len() {
        let (earlier, [taken, ..]) = captures.split_at_mut(place) else {
            continue;
        };
        for other in earlier.iter() {
            if taken.progress() == Progress::AsGiven
                && !taken.vector().includes(&other.vector())
                && !has_all_of(checkout, other, taken)?
                && let Some(work) = &mut taken.facts.work
            {
                work.progress = Progress::Changed;
            }
        }
    }
    Ok(())
}

fn has_all_of(checkout: &Checkout, later: &Capture, earlier: &Capture) -> anyhow::Result<bool> {
    let has_commits = match earlier.head().zip(later.head()) {
        Some((earlier, later)) => checkout.is_ancestor(earlier, later)?,
        None => earlier.head().is_none(),
    };
    Ok(has_commits && gone_edits(checkout, earlier, &later.tree)?.is_empty())
}

/// Whether the checkout has the very bytes of `capture`, on its HEAD. This needs no new capture, and so is quick.
pub fn is_plainly_on_disk(
    checkout: &Checkout,
    capture: &Capture,
    status: &GitStatus,
) -> anyhow::Result<bool> {
    let edits = capture.edits(checkout)?;
    let is_as_captured = |(path, edit): (&TreePath, &Difference)| {
        let mode = path.mode_on_disk(checkout.top());
        match &edit.new {
            Some(new) => {
                mode == Some(new.mode) && checkout.raw_id(path).is_ok_and(|id| id == new.id)
            }
            None => mode.is_none(),
        }
    };
    Ok(capture.head() == status.position.head.as_ref()
        && edits.keys().eq(status.changes.keys())
        && edits.iter().all(is_as_captured))
}
