//! Merges the commits of a run into the current branch, as `git merge` would, but all or nothing.

use anyhow::Context;

use super::capture::Cause;
use super::journal::Write;
use super::recorder::Recorder;
use super::refusal::Refusal;
use super::write::{self, Present, Written};
use crate::git::{Checkout, CommitId, HeadMove};

/// Looking for a copy takes a merge for each commit that touches the same files.
const MOST_CANDIDATES: usize = 200;

/// Uncommitted edits stay as they are.
pub fn merge(
    recorder: &mut Recorder<'_>,
    commit: &CommitId,
    message: &str,
) -> anyhow::Result<Written> {
    let checkout = recorder.checkout;
    let now = Present::read(recorder)?;
    let head = now.files.head().context("HEAD has no commit yet")?;
    if checkout.is_ancestor(commit, head)? {
        return Ok(Written::default());
    }
    let old_tree = checkout.tree_of(Some(head))?;
    let new_tip = if checkout.is_ancestor(head, commit)? {
        commit.clone()
    } else if has_had_copy(checkout, head, commit)? {
        // What was done to that code since, such as in a review, must not be undone.
        checkout.commit_merge(&old_tree, [head, commit], message)?
    } else {
        let merged = checkout.merge_commits(head, commit)?;
        Refusal::over(&merged.conflicts, Refusal::Commits)?;
        checkout.commit_merge(&merged.tree, [head, commit], message)?
    };
    let position = &now.files.position;
    let detached =
        || Refusal::Other("HEAD is on no branch; `git switch -c NAME` makes one".to_owned());
    let branch = position.branch.as_ref().ok_or_else(detached)?;
    let head_move = HeadMove::onto(position, branch, Some(head.clone()), &new_tip);

    let merged = checkout.merge(&old_tree, &now.tree, &checkout.tree_of(Some(&new_tip))?)?;
    Refusal::over(&merged.conflicts, Refusal::Edits)?;
    let write = Write {
        head_move: Some(&head_move),
        ..Write::of(Cause::MergeRun, &merged.tree)
    };
    write::write(recorder, &now, &write, |recorder, _| {
        recorder
            .capture_written(Cause::MergeRun, Vec::new())
            .map(drop)
    })
}

/// Whether some commit behind `head` has all that `commit` changed, as it does after a squash or a rebase.
pub fn has_had_copy(
    checkout: &Checkout,
    head: &CommitId,
    commit: &CommitId,
) -> anyhow::Result<bool> {
    has_had_change(checkout, head, None, commit)
}

/// The same for the change since `start`. With none, that is all that `commit` has beyond `head`.
pub fn has_had_change(
    checkout: &Checkout,
    head: &CommitId,
    start: Option<&CommitId>,
    commit: &CommitId,
) -> anyhow::Result<bool> {
    let Some(base) = checkout.merge_base(head, std::slice::from_ref(commit))? else {
        return Ok(false);
    };
    let old = checkout.tree_of(start.or(Some(&base)))?;
    let new = checkout.tree_of(Some(commit))?;
    let changed = checkout.differences(&old, &new)?;
    let candidates = checkout.commits_changing(&base, head, changed.keys())?;
    for candidate in candidates.iter().take(MOST_CANDIDATES) {
        let tree = checkout.tree_of(Some(candidate))?;
        let merged = checkout.merge(&old, &tree, &new)?;
        if merged.conflicts.is_empty() && merged.tree == tree {
            return Ok(true);
        }
    }
    Ok(false)
}
