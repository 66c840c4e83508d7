//! Tells whether a stint's work was taken along to another branch, as by `git switch -c`, or was set aside first.

use super::base;
use super::files::Files;
use super::memory::Stint;
use super::stored::Capture;
use super::take::Recorder;

impl Recorder<'_> {
    /// Whether the task is back at work on a branch that it had come along from.
    pub(super) fn is_back(&self, stint: &Stint, files: &Files) -> anyhow::Result<bool> {
        let branch = files.position.branch.as_ref();
        let left = branch.and_then(|branch| stint.earlier_branches.get(branch));
        match Capture::read_all(self.checkout, left.as_slice())?.pop() {
            Some(left) => self.has_come_back(stint, &left, files),
            None => Ok(false),
        }
    }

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
        if self.was_renamed(stint, files)? {
            return Ok(true);
        }
        let trunk = base::trunk_tree(self.checkout, Some(head))?;
        let landed = self.remains_of(last, &trunk)?;
        // The trunk may have changed the work since, but people delete a branch once it is merged.
        let has_landed = if self.has_lost_its_branch(stint)? {
            !landed.present.is_empty()
                || !landed.rewritten.is_empty()
                || self.has_a_renamed_file(last, &trunk)?
        } else {
            landed.gone.is_empty() && !landed.present.is_empty()
        };
        // Any branch that is built on the task's commits has its work.
        if !self.has_carried_edits(last, files)?
            && self.is_someone_elses(stint, last_head, files)?
        {
            return Ok(false);
        }
        let has_all = remains.gone.is_empty()
            && (remains.rewritten.is_empty() || self.was_cherry_picked(last, head)?);
        if (has_all || has_landed)
            && !self.lacks_later_commits(stint, last_head, [&tree, &trunk])?
        {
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

    fn was_cherry_picked(&self, last: &Capture, head: &str) -> anyhow::Result<bool> {
        match last.head() {
            Some(commit) if !self.checkout.is_ancestor(commit, head)? => {
                Ok(base::in_history_of(self.checkout, head, commit)?.as_deref() == Some(commit))
            }
            _ => Ok(false),
        }
    }

    /// Whether the stint's branch lives on as that of `files`. Its reflog goes along, with git's word for that.
    fn was_renamed(&self, stint: &Stint, files: &Files) -> anyhow::Result<bool> {
        let (Some(old), Some(new)) = (&stint.branch, &files.position.branch) else {
            return Ok(false);
        };
        let entry = format!("--grep-reflog=renamed refs/heads/{old} to ");
        let reference = format!("refs/heads/{new}");
        let search = ["rev-list", "--walk-reflogs", "-F", &entry, &reference, "--"];
        Ok(self.has_lost_its_branch(stint)? && !self.checkout.git(&search).text()?.is_empty())
    }

    /// Whether an edit of a tracked file that was uncommitted in `last` still is.
    fn has_carried_edits(&self, last: &Capture, files: &Files) -> anyhow::Result<bool> {
        let head = self.checkout.tree_of(last.head())?;
        let edits = self.checkout.differences(&head, &last.tree)?;
        Ok(edits
            .keys()
            .any(|path| files.changes.contains_key(path) && !files.is_new(path)))
    }

    /// Whether another task has built on the stint's start on the branch of `files`, or that branch came here with
    /// commits which are neither the stint's nor the trunk's.
    fn is_someone_elses(
        &self,
        stint: &Stint,
        last_head: &str,
        files: &Files,
    ) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        let is_foreign = |commit: &str, own: &str| -> anyhow::Result<bool> {
            Ok(!checkout.is_ancestor(commit, own)? && !base::is_on_trunk(checkout, commit)?)
        };
        let mut others = self.memory.stints.iter().rev();
        let other = others
            .find(|other| other.task_id != stint.task_id && other.branch == files.position.branch);
        let last_seen_at = |other: &Stint| {
            let captured = other.last_head.as_ref().map(|head| head.commit.clone());
            captured.or(other.start.clone())
        };
        if let Some(theirs) = other.and_then(last_seen_at)
            && let Some(ours) = &stint.last_head
            && checkout.has_commit(&theirs)?
            && is_foreign(&theirs, &ours.base)?
        {
            return Ok(true);
        }
        let old_tip = self.tip_of(stint)?;
        match self.first_position(files)? {
            Some(first) => is_foreign(&first, old_tip.as_deref().unwrap_or(last_head)),
            None => Ok(false),
        }
    }

    /// Whether the stint's branch has gained changes since `last_head` that none of the `trees` has.
    fn lacks_later_commits(
        &self,
        stint: &Stint,
        last_head: &str,
        trees: [&str; 2],
    ) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        let Some(tip) = self.tip_of(stint)?.filter(|tip| tip != last_head) else {
            return Ok(false);
        };
        let before = checkout.tree_of(Some(last_head))?;
        let after = checkout.tree_of(Some(&tip))?;
        let [one, other] = trees.map(|tree| checkout.remains(&before, &after, tree));
        Ok(!one?.gone.is_disjoint(&other?.gone))
    }

    /// The commit that the branch of `files` was made at, as far as its reflog tells.
    fn first_position(&self, files: &Files) -> anyhow::Result<Option<String>> {
        match &files.position.branch {
            Some(branch) => Ok(self.checkout.positions_of(branch)?.pop()),
            None => Ok(None),
        }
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
    pub(super) fn has_only_what_a_stash_leaves(
        &self,
        last: &Capture,
        tree: &str,
    ) -> anyhow::Result<bool> {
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
        let old_tip = self.tip_of(stint)?;
        let old_tip = old_tip.as_deref().unwrap_or(last_head);
        // A branch that is older than the stint may have begun at its start, but not at any later commit.
        let has_moved = stint.start.as_deref().is_some_and(|start| start != old_tip);
        if has_moved && self.first_position(files)?.as_deref() == Some(old_tip) {
            return Ok(true);
        }
        let known = base::newest_known(checkout, head, &stint.known_tips)?;
        Ok(checkout.is_ancestor(old_tip, head)?
            && checkout.is_ancestor(known.as_deref().unwrap_or(old_tip), old_tip)?)
    }
}
