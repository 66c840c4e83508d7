//! Decides which branch has a task's work, where one checkout has worked on it on several.

use super::base;
use super::files::Files;
use super::memory::Stint;
use super::stored::Capture;
use super::take::Recorder;
use crate::git;

impl Recorder<'_> {
    /// A note says that `files` are the work now, unless their branch is another task's. That goes for a fresh start on
    /// another branch, and for new edits after an undone `resume`. It fails on a branch that was only looked at.
    pub(super) fn take_the_lead(&self, stint: &mut Stint, files: &Files) -> anyhow::Result<()> {
        if let Some(undone) = &stint.undone
            && undone.hand_overs > stint.history.hand_overs
            && undone.tree != files.tree(self.checkout)?
        {
            stint.history.hand_overs = undone.hand_overs;
        }
        if self.is_another_tasks(&stint.task_id, &stint.branch) {
            return Ok(());
        }
        let task_id = stint.task_id.clone();
        self.warn_of_move(stint, files)?;
        for other in self.memory.stints_of(&task_id) {
            if other.id == stint.id || stint.history.includes(&other.history) {
                continue;
            }
            if let Some(last) = self.last_work(other)? {
                let is_just_a_look = !self.has_lost_its_branch(other)?
                    && !self.has_anything_new(stint, &last, files)?;
                anyhow::ensure!(!is_just_a_look, stays_on(other.branch.as_deref()));
                self.warn_of_replaced(&last, files)?;
            }
            stint.history.absorb(&other.history);
        }
        Ok(())
    }

    /// Warns if the task has just come along to the branch of `files`, and not all of its work has.
    pub(super) fn warn_of_move(&self, stint: &Stint, files: &Files) -> anyhow::Result<()> {
        let before = self.memory.stints_of(&stint.task_id).next();
        if let Some(before) = before.filter(|before| before.branch != stint.branch)
            && stint.history.includes(&before.history)
            && let Some(last) = self.last_work(before)?
        {
            self.warn_of_replaced(&last, files)?;
        }
        Ok(())
    }

    fn warn_of_replaced(&self, last: &Capture, files: &Files) -> anyhow::Result<()> {
        if !self
            .remains_of(last, &files.tree(self.checkout)?)?
            .gone
            .is_empty()
        {
            self.warnings.add(format!(
                "the files here now stand for the task's work, in place of those on {}; \
                 `sdd resume {} --capture {}` brings those",
                last.facts.position.branch.as_deref().unwrap_or("no branch"),
                last.task_id().unwrap_or_default(),
                git::short(&last.commit)
            ));
        }
        Ok(())
    }

    /// The stint on another branch that the task has gone on in, after `stint`.
    pub(super) fn successor_of(&self, stint: &Stint) -> Option<&Stint> {
        self.memory.stints_of(&stint.task_id).find(|other| {
            other.history.includes(&stint.history) && !stint.history.includes(&other.history)
        })
    }

    /// Gives `None` if the task has gone on on another branch, and `files` are only what it left behind.
    pub(super) fn unless_left_behind(
        &self,
        mut stint: Stint,
        files: &Files,
    ) -> anyhow::Result<Option<Stint>> {
        let Some(successor) = self.successor_of(&stint) else {
            return Ok(Some(stint));
        };
        let Some(left) = self.last_work(&stint)? else {
            return Ok(None);
        };
        // Without a note, edits to an old state fork the work, and do not replace what others have added since.
        if successor.history.hand_overs > stint.history.hand_overs {
            return Ok(Some(stint));
        }
        stint.history.absorb(&successor.history);
        Ok(self
            .has_come_back(successor, &left, files)?
            .then_some(stint))
    }

    /// Whether work goes on from `left`, the last capture on the branch of `files` before the task went on in `away`.
    pub(super) fn has_come_back(
        &self,
        away: &Stint,
        left: &Capture,
        files: &Files,
    ) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        if self.is_another_tasks(&away.task_id, &files.position.branch) {
            return Ok(false);
        }
        let tree = files.tree(checkout)?;
        let here = self.remains_of(left, &tree)?;
        let trunk = base::trunk_tree(checkout, files.head())?;
        let mut unlanded = self.remains_of(left, &trunk)?.gone;
        unlanded.retain(|path| !files.is_new(path));
        if unlanded.is_subset(&here.gone) {
            return Ok(false);
        }
        if self.tip_of(away)?.is_none() {
            return Ok(true);
        }
        let has_committed = match left.head().zip(files.head()) {
            Some((then, now)) => !checkout.made_here(then, now)?.is_empty(),
            None => false,
        };
        let has_edited = match self.last_of(away)? {
            Some(last) => self.has_edits_beyond(&[left, &last], files)?,
            None => false,
        };
        Ok(has_committed || has_edited)
    }

    /// Whether `files` have a change that did not just come along from the checkout as `last` found it.
    pub(super) fn has_anything_new(
        &self,
        stint: &mut Stint,
        last: &Capture,
        files: &Files,
    ) -> anyhow::Result<bool> {
        let head = files.head();
        if stint.base(self.checkout, head)?.as_deref() != head
            && self.checkout.shared_commit(head, last.head())?.as_deref() != head
        {
            return Ok(true);
        }
        self.has_edits_beyond(&[last], files)
    }

    /// Whether `files` have an uncommitted edit that was on disk at none of the `captures`.
    fn has_edits_beyond(&self, captures: &[&Capture], files: &Files) -> anyhow::Result<bool> {
        let tree = files.tree(self.checkout)?;
        let mut edits: Vec<_> = files.changes.keys().collect();
        for capture in captures {
            let since = self.checkout.differences(&capture.tree, &tree)?;
            edits.retain(|path| since.contains_key(path) && !capture.facts.omits(path));
        }
        Ok(!edits.is_empty())
    }
}

/// Why the files here are not captured for a task.
pub fn stays_on(branch: Option<&str>) -> String {
    let branch = branch.unwrap_or("no branch");
    format!("the task's work is on {branch}, so it stays as it was last captured")
}
