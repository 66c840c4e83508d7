//! Tells whether a stint's work was taken along to another branch, as by `git switch -c`, or was set aside first.

use super::base;
use super::files::Files;
use super::memory::Stint;
use super::stored::Capture;
use super::take::Recorder;

impl Recorder<'_> {
    /// `last` is the stint's last capture. With `is_said`, the agent has said that `files` are its work on the task, so
    /// it may have dropped all earlier edits on purpose.
    pub(super) fn has_come_along(
        &self,
        stint: &Stint,
        last: &Capture,
        files: &Files,
        is_said: bool,
    ) -> anyhow::Result<bool> {
        let tree = files.tree(self.checkout)?;
        let remains = self.remains_of(last, &tree)?;
        let (Some(head), Some(last_head)) = (files.head(), last.head()) else {
            return Ok(remains.gone.is_empty());
        };
        if remains.gone.is_empty() && remains.rewritten.is_empty() {
            return Ok(true);
        }
        let is_all_gone = remains.present.is_empty() && remains.rewritten.is_empty();
        if is_all_gone && !is_said && !self.has_a_renamed_file(last, &tree)? {
            return Ok(false);
        }
        // The files alone leave it open.
        let was_stashed =
            files.stashes > stint.stashes && self.has_only_what_a_stash_leaves(last, &tree)?;
        Ok(!was_stashed && self.is_new_branch_from(stint, last_head, files, head)?)
    }

    /// Whether `tree` has a file of the work in `last` under another name.
    fn has_a_renamed_file(&self, last: &Capture, tree: &str) -> anyhow::Result<bool> {
        let base = self
            .checkout
            .tree_of(last.base().as_deref().or(last.head()))?;
        let work = self.checkout.differences(&base, &last.tree)?;
        let is_of_work = |entry| {
            work.values()
                .any(|change| change.new.as_ref() == Some(entry))
        };
        let since = self.checkout.differences(&last.tree, tree)?;
        let mut added = since.values().filter(|change| change.old.is_none());
        Ok(added.any(|change| change.new.as_ref().is_some_and(is_of_work)))
    }

    /// Whether `tree` has none of the uncommitted edits of `last`, but for new files that the latest stash passed over.
    fn has_only_what_a_stash_leaves(&self, last: &Capture, tree: &str) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        let head = checkout.tree_of(last.head())?;
        let edits = checkout.differences(&head, &last.tree)?;
        let took_new_files = checkout.has_commit("refs/stash^3")?;
        let present = checkout.remains(&head, &last.tree, tree)?.present;
        let is_passed_over = |path| !took_new_files && edits[path].old.is_none();
        Ok(present.iter().all(is_passed_over))
    }

    /// Whether the branch of `files` began where the stint's branch ends. It may have been amended or rebased since.
    fn is_new_branch_from(
        &self,
        stint: &Stint,
        last_head: &str,
        files: &Files,
        head: &str,
    ) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        let reference = |branch: &Option<String>| {
            format!("refs/heads/{}", branch.as_deref().unwrap_or_default())
        };
        let old_tip = checkout.commit_of(&reference(&stint.branch))?;
        let old_tip = old_tip.as_deref().unwrap_or(last_head);
        // A branch that is older than the stint may have begun at its start, but not at any later commit.
        let has_moved = stint.start.as_deref().is_some_and(|start| start != old_tip);
        if has_moved && files.position.branch.is_some() {
            let branch = reference(&files.position.branch);
            let positions = checkout.git(&["rev-list", "--walk-reflogs", &branch, "--"]);
            if positions.text()?.lines().last() == Some(old_tip) {
                return Ok(true);
            }
        }
        let known = base::newest_known(checkout, head, &stint.known_tips)?;
        Ok(checkout.is_ancestor(old_tip, head)?
            && checkout.is_ancestor(known.as_deref().unwrap_or(old_tip), old_tip)?)
    }
}
