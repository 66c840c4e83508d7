//! The second of the two merges, which gives the files that a checkout is to have once some work is brought into it.

use super::bring::{Groundwork, Progress};
use super::entry::names;
use super::since::WorkBase;
use super::stored::Capture;
use super::switch::{HeadMove, SwitchRefused};
use super::take::Recorder;
use super::trees::{Merged, Paths};

impl Recorder<'_> {
    pub(super) fn merge_work(
        &self,
        ground: &Groundwork,
        work: &Capture,
        head_move: Option<&HeadMove>,
    ) -> anyhow::Result<Merged> {
        match head_move {
            Some(head_move) => self.merge_for_switch(ground, work, head_move),
            None => self
                .checkout
                .merge(&ground.here, &ground.present.tree, &work.tree),
        }
    }

    /// Absent is not deleted, also after `git rm --cached`. This puts such files back into `merged`, and gives their paths.
    pub(super) fn keep_untracked(
        &self,
        ground: &Groundwork,
        work: &Capture,
        merged: &mut Merged,
    ) -> anyhow::Result<Paths> {
        let checkout = self.checkout;
        let present = &ground.present.tree;
        let mut changes = checkout.differences(present, &merged.tree)?;
        changes.retain(|path, change| change.new.is_none() && work.facts.omits(path));
        let untracked: Paths = changes.into_keys().collect();
        merged.tree = checkout.take_from(&merged.tree, present, |path| untracked.contains(path))?;
        Ok(untracked)
    }

    /// The job's edits here give way to the work. Any other uncommitted edit comes along, as with `git switch`.
    fn merge_for_switch(
        &self,
        ground: &Groundwork,
        work: &Capture,
        head_move: &HeadMove,
    ) -> anyhow::Result<Merged> {
        let checkout = self.checkout;
        let files = &ground.present.files;
        let head = checkout.tree_of(files.head())?;
        let new_head = checkout.tree_of(Some(&head_move.new_tip))?;
        if ground.progress == Progress::WentOn {
            return checkout.merge(&head, &ground.present.tree, &new_head);
        }
        let its_head = WorkBase {
            commit: work.head().map(str::to_owned),
            tree: checkout.tree_of(work.head())?,
        };
        let tip = Some(&*head_move.new_tip);
        let on_branch =
            self.nearest_state(its_head.tree.clone(), work, &its_head, tip, &new_head)?;
        let wanted = checkout.merge_or_take([&on_branch, &new_head, &work.tree], &new_head)?;
        if !wanted.conflicts.is_empty() && !ground.was_here && ground.progress == Progress::None {
            // HEAD is on another branch, where a merge by hand would be the wrong thing to advise.
            let branch = head_move.destination().branch.unwrap_or_default();
            return Err(SwitchRefused::for_later_commits(branch, &names(&wanted.conflicts)).into());
        }
        let with_job = self.with_work_here(ground, files.head())?;
        let ancestor =
            checkout.take_from(&head, &with_job, |path| files.changes.contains_key(path))?;
        let present = &ground.present.tree;
        let merged = checkout.merge(&ancestor, present, &wanted.tree)?;
        let Some(shared) = ground.shared.as_ref().filter(|_| !ground.was_here) else {
            return Ok(merged);
        };
        // A file that is as it was handed over gives way too, though what it was an edit of is by now in the work's base.
        let edited_since = checkout.differences(&shared.tree, present)?;
        let handed_over = self.edits_as_handed_over(shared, work, &ground.present)?;
        let gives_way = |path: &_| {
            handed_over.contains(path)
                || (merged.conflicts.contains(path) && !edited_since.contains_key(path))
        };
        let ancestor = checkout.take_from(&ancestor, present, gives_way)?;
        checkout.merge(&ancestor, present, &wanted.tree)
    }

    /// The files of `commit`, plus the job's edits that are here. Some of those may have gone into the work's base since
    /// they were handed over, as by a pull request.
    pub(super) fn with_work_here(
        &self,
        ground: &Groundwork,
        commit: Option<&str>,
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let base = &ground.base.tree;
        let tree = checkout.tree_of(commit)?;
        let mut tree = checkout.merge_preferring_theirs(base, &tree, &ground.here)?;
        let Some(shared) = ground.shared.as_ref().filter(|_| !ground.was_here) else {
            return Ok(tree);
        };
        let its_base = shared.base_tree_beside(checkout, commit)?;
        for state in [checkout.tree_of(shared.head())?, shared.tree.clone()] {
            let landed = checkout.remains(&its_base, &state, base)?;
            if landed.present.is_empty() && landed.rewritten.is_empty() {
                continue;
            }
            let still_here = checkout.remains(&its_base, &state, &ground.present.tree)?;
            let as_handed_over = checkout.merge_preferring_theirs(&its_base, &tree, &state)?;
            tree = checkout.take_from(&tree, &as_handed_over, |path| {
                still_here.present.contains(path) && !landed.gone.contains(path)
            })?;
        }
        Ok(tree)
    }
}
