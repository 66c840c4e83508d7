//! Works out the files that a checkout is to have once some work has come. Each function is one rule.

use crate::git::{Checkout, CommitId, Difference, Differences, Paths, TreeId};
use crate::work::capture::Capture;
use crate::work::refusal::Refusal;
use crate::work::write::Present;

/// The work's edits on `tip`, which contains its HEAD. The edits that were handed over give way to the work's, also if
/// `tip` has committed them.
pub fn on_later_commits(
    checkout: &Checkout,
    tip: &CommitId,
    work: &Capture,
    handed: Option<&Capture>,
) -> anyhow::Result<TreeId> {
    let merge = |ancestor: &TreeId, ours: &TreeId, theirs: &TreeId| {
        let merged = checkout.merge(ancestor, ours, theirs)?;
        Refusal::over(&merged.conflicts, Refusal::Commits)?;
        anyhow::Ok(merged.tree)
    };
    let its_head = checkout.tree_of(work.head())?;
    let tip = checkout.tree_of(Some(tip))?;
    match handed.filter(|handed| handed.head() == work.head()) {
        Some(handed) => {
            let as_handed_over = merge(&its_head, &tip, &handed.tree)?;
            merge(&handed.tree, &as_handed_over, &work.tree)
        }
        None => merge(&its_head, &tip, &work.tree),
    }
}

/// `target`, with the checkout's own edits. The ancestor is HEAD, plus each edit that was handed over and that its file
/// still has. With an ordinary merge base, what the other side has removed would come back. If a later edit touches
/// one that was handed over, nothing tells the two apart, and that counts as a conflict.
pub fn with_own_edits(
    checkout: &Checkout,
    now: &Present,
    target: &TreeId,
    handed: Option<&Capture>,
) -> anyhow::Result<TreeId> {
    let mut handed_edits = Differences::new();
    if let Some(handed) = handed.filter(|_| !now.files.changes.is_empty()) {
        handed_edits = handed.edits(checkout)?;
    }
    let mut still_here = Differences::new();
    let mut undecided = Paths::new();
    for (path, given) in handed_edits {
        let Some(here) = now.files.changes.get(&path) else {
            continue;
        };
        let (old, new) = (given.old.as_ref(), given.new.as_ref());
        let Some(on_head) = checkout.merge_file(old, here.old.as_ref(), new)? else {
            continue;
        };
        let made_again = checkout.merge_file(old, here.new.as_ref(), new)?;
        // A file that was new when it was handed over is still that file, whatever has been done to it.
        if old.is_none() || made_again.as_ref() == Some(&here.new) {
            let (old, new) = (None, on_head);
            still_here.insert(path, Difference { old, new });
        } else if made_again.is_none()
            && on_head != here.old
            && here.new.is_some()
            && here.new != checkout.entry_at(target, &path)?
        {
            undecided.insert(path);
        }
    }
    let ancestor = checkout.edit_tree(&checkout.tree_of(now.files.head())?, &still_here)?;
    let merged = checkout.merge(&ancestor, &now.tree, target)?;
    Refusal::over(&(&merged.conflicts | &undecided), Refusal::Edits)?;
    Ok(merged.tree)
}

/// The files here, with all that `git merge --squash` would bring of the work.
pub fn as_edits(checkout: &Checkout, now: &Present, work: &Capture) -> anyhow::Result<TreeId> {
    if let Some((head, its_head)) = now.files.head().zip(work.head())
        && head != its_head
    {
        require_its_start(checkout, head, its_head)?;
    }
    let mut merged = if work.is_from_archive() {
        checkout.merge(&checkout.tree_of(work.head())?, &now.tree, &work.tree)?
    } else {
        let ours = checkout.wrap(&now.tree, now.files.head())?;
        checkout.merge_commits(&ours, &work.commit)?
    };
    merged.conflicts.retain(|path| !path.is_reserved());
    if now.files.has_edit_in(&merged.conflicts) {
        Refusal::over(&merged.conflicts, Refusal::Edits)?;
    }
    Refusal::over(&merged.conflicts, Refusal::Commits)?;
    Ok(merged.tree)
}

/// Commits of a default branch are no part of the work, and must not arrive as edits.
fn require_its_start(
    checkout: &Checkout,
    head: &CommitId,
    its_head: &CommitId,
) -> anyhow::Result<()> {
    // If the two were taken for unrelated, they would differ in all that was ever changed between them.
    let its_head_alone = std::slice::from_ref(its_head);
    anyhow::ensure!(
        !checkout.is_shallow() || checkout.merge_base(head, its_head_alone)?.is_some(),
        "this clone is too shallow to tell what the work is based on; `git fetch --unshallow` mends that"
    );
    for (branch, tip) in checkout.default_branches()? {
        if let Some(start) = checkout.merge_base(its_head, &[tip])?
            && !checkout.is_ancestor(&start, head)?
        {
            return Err(Refusal::Behind(branch, start).into());
        }
    }
    Ok(())
}
