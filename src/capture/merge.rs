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
