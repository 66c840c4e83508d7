//! Finds the commit that a task's changes start from.

use super::checkout::Checkout;
use super::memory::Stint;
use super::stored::Capture;

/// A stint remembers the tips of this many branches, those with the latest commits.
pub const MOST_TIPS: &str = "--count=50";

impl Stint {
    /// The stint's start, moved up to the newest commit of a remote's default branch that `head` has taken in.
    pub fn base(
        &mut self,
        checkout: &Checkout,
        head: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let Some(head) = head else { return Ok(None) };
        if let Some((base, _)) = self.base_for_head.as_ref().filter(|(_, its)| its == head) {
            return Ok(base.clone());
        }
        let base = moved_up(checkout, self.start.as_deref(), head)?;
        self.base_for_head = Some((base.clone(), head.to_owned()));
        Ok(base)
    }

    pub fn start_at(&mut self, commit: Option<String>) {
        self.start = commit;
        self.base_for_head = None;
    }
}

impl Capture {
    /// The commit that its work is a change from, for a checkout at `head`. What both have is no change.
    pub(super) fn base_beside(
        &self,
        checkout: &Checkout,
        head: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let shared = checkout.shared_commit(head, self.head())?;
        // If the two were taken for unrelated, they would differ in all that was ever changed between them.
        anyhow::ensure!(
            shared.is_some()
                || head.is_none()
                || self.head().is_none()
                || self.base().is_some()
                || !checkout.is_shallow()?,
            "this clone is too shallow to tell what the work is based on; `git fetch --unshallow` mends that"
        );
        checkout.advanced(self.base(), shared)
    }

    /// The files of that commit. After a pull that merged, the base and the commits that both have are on two sides
    /// of the merge, and neither is a change.
    pub(super) fn base_tree_beside(
        &self,
        checkout: &Checkout,
        head: Option<&str>,
    ) -> anyhow::Result<String> {
        let base = self.base_beside(checkout, head)?;
        if let Some(base) = &base
            && let Some(shared) = checkout.shared_commit(head, self.head())?
            && !checkout.is_ancestor(&shared, base)?
            && checkout.merge_base(base, &[&shared])?.is_some()
        {
            let merged = checkout.merge_commits(base, &shared)?;
            return checkout.take_from(&merged.tree, base, |path| merged.conflicts_at(path));
        }
        checkout.tree_of(base.as_deref())
    }

    /// Whether it changes anything, beyond its base or else the history that it shares with this checkout.
    pub fn has_changes(&self, checkout: &Checkout) -> anyhow::Result<bool> {
        let base = match self.base() {
            Some(base) => Some(base),
            None => self.base_beside(checkout, checkout.commit_of("HEAD")?.as_deref())?,
        };
        let base = checkout.tree_of(base.as_deref())?;
        Ok(!checkout.differences(&base, &self.tree)?.is_empty())
    }
}

pub fn moved_up(
    checkout: &Checkout,
    start: Option<&str>,
    head: &str,
) -> anyhow::Result<Option<String>> {
    if start == Some(head) {
        return Ok(Some(head.to_owned()));
    }
    let trunks = trunks(checkout)?;
    let trunks: Vec<&str> = trunks.iter().map(String::as_str).collect();
    let on_trunk = checkout.merge_base(head, &trunks)?;
    let start = match start {
        Some(start) if checkout.has_commit(start)? => in_history_of(checkout, start, head)?,
        _ => None,
    };
    checkout.advanced(on_trunk, start)
}

/// Whether a remote's default branch has `commit`.
pub fn is_on_trunk(checkout: &Checkout, commit: &str) -> anyhow::Result<bool> {
    Ok(moved_up(checkout, None, commit)?.as_deref() == Some(commit))
}

/// The files of the newest commit of a remote's default branch that `head` has taken in.
pub fn trunk_tree(checkout: &Checkout, head: Option<&str>) -> anyhow::Result<String> {
    let commit = match head {
        Some(head) => moved_up(checkout, None, head)?,
        None => None,
    };
    checkout.tree_of(commit.as_deref())
}

/// The tips of the branches, local and remote.
pub fn tips(checkout: &Checkout) -> anyhow::Result<Vec<String>> {
    let selection = ["--sort=-committerdate", "refs/heads", "refs/remotes"];
    let mut tips =
        checkout.references("%(objectname)", &[&[MOST_TIPS], &selection[..]].concat())?;
    tips.dedup();
    Ok(tips)
}

/// The newest commit in the history of `head` that one of `tips` has.
pub fn newest_known(
    checkout: &Checkout,
    head: &str,
    tips: &[String],
) -> anyhow::Result<Option<String>> {
    let tips = checkout.those_here(tips.to_vec())?;
    let tips: Vec<&str> = tips.iter().map(String::as_str).collect();
    checkout.merge_base(head, &tips)
}

/// What stands for `commit` in the history of `head`: itself, its copy after a rebase, or else what both have.
pub fn in_history_of(
    checkout: &Checkout,
    commit: &str,
    head: &str,
) -> anyhow::Result<Option<String>> {
    let shared = checkout.merge_base(head, &[commit])?;
    if shared.as_deref() == Some(commit) {
        return Ok(shared);
    }
    let range = format!("{commit}...{head}");
    let options = [
        "--cherry-mark",
        "--right-only",
        "--topo-order",
        "--full-history",
    ];
    // The path leaves out empty commits, which git takes all for copies of each other.
    let marked = checkout.git(&[&["rev-list"], &options[..], &[&range, "--", "."]].concat());
    let marked = marked.text()?;
    let copy = marked.lines().find_map(|line| line.strip_prefix('='));
    Ok(copy.map(str::to_owned).or(shared))
}

/// The refs that stand for `branch` on the remotes.
pub fn on_remotes(checkout: &Checkout, branch: &str) -> anyhow::Result<Vec<String>> {
    checkout.references("%(refname)", &[&format!("refs/remotes/*/{branch}")])
}

/// The default branch of each remote. A remote that was added by hand has no `HEAD` to tell which that is.
pub fn trunks(checkout: &Checkout) -> anyhow::Result<Vec<String>> {
    let patterns = ["HEAD", "main", "master"].map(|name| format!("refs/remotes/*/{name}"));
    let patterns = patterns.each_ref().map(String::as_str);
    let mut remotes = std::collections::BTreeMap::new();
    // The refs come sorted by name, which is the order of preference too.
    for reference in checkout.references("%(refname)", &patterns)? {
        let (remote, _) = reference.rsplit_once('/').unwrap_or_default();
        remotes.entry(remote.to_owned()).or_insert(reference);
    }
    Ok(remotes.into_values().collect())
}
