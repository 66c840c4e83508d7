//! Merges a commit into the current branch, as `git merge` would, but all or nothing.

use anyhow::Context;

use super::apply::{Conflict, Outcome, Written};
use super::checkout::Checkout;
use super::entry::names;
use super::facts::Cause;
use super::switch::HeadMove;
use super::take::{Occasion, Recorder};

/// A fresh runner has no identity. This is not the address of captures, since the merge is none.
const NOBODY: [&str; 4] = ["-c", "user.name=sdd", "-c", "user.email=merge@sdd.invalid"];

/// Looking for a copy takes a merge for each commit that touches the same files.
const MOST_CANDIDATES: usize = 200;

impl Recorder<'_> {
    /// Uncommitted edits stay as they are. If HEAD cannot move, this fails with [`SwitchRefused`](super::SwitchRefused).
    pub fn merge_commit(&mut self, commit: &str, message: &str) -> anyhow::Result<Outcome> {
        let checkout = self.checkout;
        let present = self.present()?;
        let head = present.files.head().context("HEAD has no commit yet")?;
        if checkout.is_ancestor(commit, head)? {
            return Ok(Outcome::Written(Written::default()));
        }
        let new_tip = if checkout.is_ancestor(head, commit)? {
            commit.to_owned()
        } else if has_had_copy(checkout, head, commit)? {
            // What was done to that code since, such as in a review, must not be undone.
            let tree = checkout.tree_of(Some(head))?;
            commit_merge(checkout, &tree, [head, commit], message)?
        } else {
            let merged = checkout.merge_commits(head, commit)?;
            let conflicts = [
                names(&merged.conflicts),
                names(&merged.conflicts_in_records),
            ]
            .concat();
            if !conflicts.is_empty() {
                return Ok(Outcome::Conflict(Conflict {
                    with_commits: conflicts,
                    ..Conflict::default()
                }));
            }
            commit_merge(checkout, &merged.tree, [head, commit], message)?
        };
        let head_move = HeadMove::forward(checkout, &present.files, &new_tip)?;

        let old_tree = checkout.tree_of(Some(head))?;
        let new_tree = checkout.tree_of(Some(&new_tip))?;
        let with_edits = checkout.merge(&old_tree, &present.tree, &new_tree)?;
        if !with_edits.conflicts.is_empty() {
            return Ok(Outcome::Conflict(Conflict {
                with_edits: names(&with_edits.conflicts),
                ..Conflict::default()
            }));
        }
        let occasion = Occasion {
            cause: Cause::Restore,
            ..Occasion::default()
        };
        self.write(&present, &with_edits.tree, Some(head_move), occasion)
    }
}

/// Whether some commit behind `head` has all that `commit` changed, as it does after a squash or a rebase.
fn has_had_copy(checkout: &Checkout, head: &str, commit: &str) -> anyhow::Result<bool> {
    let Some(base) = checkout.merge_base(head, &[commit])? else {
        return Ok(false);
    };
    let changed = checkout.differences(&base, commit)?;
    let mut input = format!("{head}\n^{base}\n--\n").into_bytes();
    for path in changed.keys().filter(|path| !path.0.contains(&b'\n')) {
        input.extend([b":(top,literal)", &path.0[..], b"\n"].concat());
    }
    let walk = ["rev-list", "--first-parent", "--reverse", "--stdin"];
    let candidates = checkout.git(&walk).input(input).text()?;
    let old = checkout.tree_of(Some(&base))?;
    let new = checkout.tree_of(Some(commit))?;
    for candidate in candidates.lines().take(MOST_CANDIDATES) {
        let tree = checkout.tree_of(Some(candidate))?;
        let merged = checkout.merge(&old, &tree, &new)?;
        if merged.conflicts.is_empty() && merged.tree == tree {
            return Ok(true);
        }
    }
    Ok(false)
}

fn commit_merge(
    checkout: &Checkout,
    tree: &str,
    [ours, theirs]: [&str; 2],
    message: &str,
) -> anyhow::Result<String> {
    let has_identity = checkout
        .git(&["var", "GIT_COMMITTER_IDENT"])
        .bytes()
        .is_ok();
    let identity = if has_identity { &[][..] } else { &NOBODY };
    let commit = ["commit-tree", "-p", ours, "-p", theirs, "-m", message, tree];
    checkout.git(&[identity, &commit].concat()).text()
}
