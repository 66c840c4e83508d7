//! Reads from git's reflogs what was done in a checkout, which its commits alone do not tell.

use super::checkout::{Checkout, Position};

/// These entries of a reflog are of commits that were made here, anew or as copies in a rebase.
const MADE_HERE: &str =
    r"--grep-reflog=^(commit|revert|cherry-pick)|\((pick|reword|squash|fixup|continue)\):";

/// One entry of HEAD's reflog.
pub struct Move {
    pub commit: String,
    /// Git's own words for it, such as `commit (amend): Title`.
    pub action: String,
}

/// HEAD's moves, newest first, seen from one position.
#[derive(Default)]
pub struct Moves {
    /// Those on its branch, since HEAD was last at its commit.
    pub onward: Vec<Move>,
    pub others: Vec<Move>,
}

impl Checkout {
    /// The commits after `older` and up to `newer` that were made in this checkout, newest first and without merges.
    pub(super) fn made_here(&self, older: &str, newer: &str) -> anyhow::Result<Vec<String>> {
        let reflog = ["rev-list", "--walk-reflogs", "-E", MADE_HERE, "HEAD", "--"];
        let made_here = self.git(&reflog).text()?;
        let options = ["--topo-order", "--min-parents=1", "--max-parents=1"];
        let range = format!("{older}..{newer}");
        let since = self
            .git(&[&["rev-list"], &options[..], &[&range, "--"]].concat())
            .text()?;
        let own = since.lines().filter(|commit| made_here.contains(commit));
        Ok(own.map(str::to_owned).collect())
    }

    pub(super) fn moves_from(&self, position: &Position) -> anyhow::Result<Moves> {
        let reflog = [
            "log",
            "--ignore-missing",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H %gs",
            "HEAD",
            "--",
        ];
        let mut branch = self.branch()?;
        let mut is_earlier = false;
        let mut moves = Moves::default();
        for entry in self.git(&reflog).text()?.lines() {
            let (commit, action) = entry.split_once(' ').unwrap_or_default();
            let is_on_branch = branch == position.branch;
            // A rebase only passes through the commit that it starts from.
            is_earlier |= is_on_branch
                && position.head.as_deref() == Some(commit)
                && !action.contains("(start):");
            let list = if is_earlier || !is_on_branch {
                &mut moves.others
            } else {
                &mut moves.onward
            };
            list.push(Move {
                commit: commit.to_owned(),
                action: action.to_owned(),
            });
            if let Some(names) = action.strip_prefix("checkout: moving from ") {
                branch = names.split(' ').next().map(str::to_owned);
            }
        }
        // A reflog that does not reach back to the position cannot tell what came after it.
        if !is_earlier {
            moves.others.append(&mut moves.onward);
        }
        Ok(moves)
    }

    /// This grows when HEAD moves, and takes no call of git. It stays 0 where git keeps its refs in a reftable.
    pub(super) fn reflog_bytes(&self) -> u64 {
        let file = self.git_folder().join("logs").join("HEAD").metadata();
        file.map_or(0, |file| file.len())
    }

    /// The commits that a branch has been at, newest first, as far as its reflog tells.
    pub(super) fn positions_of(&self, branch: &str) -> anyhow::Result<Vec<String>> {
        let reference = format!("refs/heads/{branch}");
        let reflog = self.git(&[
            "rev-list",
            "--ignore-missing",
            "--walk-reflogs",
            &reference,
            "--",
        ]);
        Ok(reflog.text()?.lines().map(str::to_owned).collect())
    }
}
