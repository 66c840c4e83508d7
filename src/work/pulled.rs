//! Keeps other people's commits in the files when `undo` or `work restore` goes back to an earlier capture.

use super::base;
use super::entry::{TreePath, names};
use super::stored::Capture;
use super::take::Recorder;
use super::trees::Merged;
use crate::words::some_of;

impl Recorder<'_> {
    /// The files of `capture`, plus what `head` has taken in since from a remote's default branch or from its parent
    /// branch. Lines that conflict are as the capture has them.
    pub(super) fn with_pulled_commits(
        &self,
        capture: &Capture,
        head: Option<&str>,
    ) -> anyhow::Result<Merged> {
        let mut trunks = base::trunks(self.checkout)?;
        trunks.extend(self.later_base(capture, head)?);
        let of_trunk =
            self.with_commits_of(&trunks, capture, Merged::clean(&capture.tree), head)?;
        self.with_commits_of(&self.parent_branch(capture)?, capture, of_trunk, head)
    }

    /// The upstream of the capture's branch, if that is another branch than the default one or its own, as for a release.
    fn parent_branch(&self, capture: &Capture) -> anyhow::Result<Vec<String>> {
        let checkout = self.checkout;
        let Some(branch) = &capture.facts.position.branch else {
            return Ok(Vec::new());
        };
        let upstream = checkout.references("%(upstream)", &[&format!("refs/heads/{branch}")])?;
        let is_another =
            |it: &&String| it.starts_with("refs/remotes/") && !it.ends_with(&format!("/{branch}"));
        if let Some(upstream) = upstream.iter().find(is_another)
            && let Some(tip) = checkout.commit_of(upstream)?
            && !base::is_on_trunk(checkout, &tip)?
        {
            return Ok(vec![tip]);
        }
        Ok(Vec::new())
    }

    /// The base of the capture's task, if the capture lacks it. A switch brings what another checkout has pulled, and
    /// the remote's branches here need not have that yet.
    fn later_base(&self, capture: &Capture, head: Option<&str>) -> anyhow::Result<Option<String>> {
        let checkout = self.checkout;
        let stint = capture
            .task_id()
            .and_then(|id| self.memory.stints_of(id).next());
        let (Some(stint), Some(its_head), Some(head)) = (stint, capture.head(), head) else {
            return Ok(None);
        };
        let base = base::moved_up(checkout, stint.start.as_deref(), head)?;
        match base {
            Some(base) if !checkout.is_ancestor(&base, its_head)? => Ok(Some(base)),
            _ => Ok(None),
        }
    }

    /// As [`Self::with_pulled_commits`], also for what others have pushed to the capture's own branch. That suits only
    /// a step of this checkout: over a hand-over, the job's own commits arrive that way too.
    pub(super) fn with_all_pulls(
        &self,
        capture: &Capture,
        head: Option<&str>,
    ) -> anyhow::Result<Merged> {
        let of_trunk = self.with_pulled_commits(capture, head)?;
        let Some(branch) = &capture.facts.position.branch else {
            return Ok(of_trunk);
        };
        let mut pushed = base::on_remotes(self.checkout, branch)?;
        let trunks = base::trunks(self.checkout)?;
        pushed.retain(|reference| !trunks.contains(reference));
        self.with_commits_of(&pushed, capture, of_trunk, head)
    }

    /// The files of `so_far`, plus what `head` has taken in from the `branches` since `capture`.
    fn with_commits_of(
        &self,
        branches: &[String],
        capture: &Capture,
        so_far: Merged,
        head: Option<&str>,
    ) -> anyhow::Result<Merged> {
        let checkout = self.checkout;
        let branches: Vec<&str> = branches.iter().map(String::as_str).collect();
        let taken_in = |head: Option<&str>| match head {
            Some(head) => checkout.merge_base(head, &branches),
            None => Ok(None),
        };
        let mut now = taken_in(head)?;
        // A pull that has stopped at a conflict has changed the files, and not yet HEAD.
        if capture.facts.operation.is_none() && checkout.operation().is_some() {
            let merging = checkout.commit_of("MERGE_HEAD")?;
            now = checkout.advanced(now, taken_in(merging.as_deref())?)?;
        }
        let (Some(then), Some(now)) = (taken_in(capture.head())?, now) else {
            return Ok(so_far);
        };
        if then == now || !checkout.is_ancestor(&then, &now)? {
            return Ok(so_far);
        }
        let now = self.without_own_commits(capture, &then, &now)?;
        let then = checkout.tree_of(Some(&then))?;
        let mut merged = checkout.merge(&then, &now, &so_far.tree)?;
        if !merged.conflicts.is_empty() {
            merged.tree = checkout.merge_preferring_theirs(&then, &now, &so_far.tree)?;
        }
        merged.conflicts.extend(so_far.conflicts);
        Ok(merged)
    }

    /// The tree of `now`, without the commits since `then` that were pushed from the capture's branch. One that was made
    /// here for something else, such as a hotfix, was pulled like anyone's.
    fn without_own_commits(
        &self,
        capture: &Capture,
        then: &str,
        now: &str,
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let mut tree = checkout.tree_of(Some(now))?;
        let elsewhere = checkout.moves_from(&capture.facts.position)?.others;
        for commit in &checkout.made_here(then, now)? {
            let is_in_capture = |head| checkout.is_ancestor(commit, head);
            if elsewhere.iter().any(|it| it.commit == *commit)
                && !capture.head().map_or(Ok(false), is_in_capture)?
            {
                continue;
            }
            let after = checkout.tree_of(Some(commit))?;
            let before = checkout.tree_of(Some(&format!("{commit}^")))?;
            tree = checkout
                .merge_or_take([&after, &tree, &before], &tree)?
                .tree;
        }
        Ok(tree)
    }

    /// Names the files that will not be as `capture` has them, and those that will lose something that was pulled.
    pub(super) fn warn_of_pulled_files(
        &self,
        capture: &Capture,
        pulled: &Merged,
        is_meant: impl Fn(&TreePath) -> bool,
    ) -> anyhow::Result<()> {
        let kept = self.checkout.differences(&capture.tree, &pulled.tree)?;
        let kept = names(kept.keys().filter(|path| is_meant(path)));
        if !kept.is_empty() {
            let files = some_of(&kept, 10);
            self.warnings
                .add(format!("what was pulled since then stays in {files}"));
        }
        let replaced = names(pulled.conflicts.iter().filter(|path| is_meant(path)));
        if !replaced.is_empty() {
            let files = some_of(&replaced, 10);
            self.warnings.add(format!(
                "the capture takes the place of changes that were pulled since, where both are on the same lines of {files}"
            ));
        }
        Ok(())
    }
}
