//! Decides which task's work the files of a checkout are.

use std::collections::BTreeSet;
use std::fs;

use super::base;
use super::checkout::{Checkout, Position};
use super::facts::Cause;
use super::files::Files;
use super::memory::{self, Memory, Stint};
use super::status::GitStatus;
use super::stored::Capture;
use super::take::Recorder;
use super::trees::Remains;
use crate::ids;

/// A task that the agent of this checkout holds.
#[derive(Clone, Default)]
pub struct HeldHere {
    pub task_id: String,
    pub claimed_at_ms: u64,
    /// The tasks that it goes on from, nearest first, as far as the caller knows them.
    pub earlier_tasks: Vec<String>,
    /// The agent may have worked on it here already, so HEAD need not be where the work started.
    pub may_have_begun: bool,
    /// It is the one that the caller's session works on, and so comes before others on its branch.
    pub is_sessions_own: bool,
}

/// The ids of this checkout's stints.
pub fn own_stints(checkout: &Checkout) -> anyhow::Result<BTreeSet<String>> {
    let stints = Memory::read(checkout)?.stints;
    Ok(stints.into_iter().map(|stint| stint.id).collect())
}

/// Whether this checkout has had the edits of the note whose capture is `commit`, and is still at work on them.
pub fn was_noted_here(checkout: &Checkout, commit: &str) -> bool {
    let mut stints = Memory::read(checkout)
        .unwrap_or_default()
        .stints
        .into_iter();
    stints.any(|stint| !stint.is_put_down && stint.noted.as_deref() == Some(commit))
}

impl Recorder<'_> {
    /// Records that work on the task starts here, or starts again.
    pub fn take_up(&mut self, task: &HeldHere) -> anyhow::Result<()> {
        self.inherit(task);
        let position = self.checkout.position()?;
        let latest = self.memory.stints_of(&task.task_id).next();
        let stint = match self.on_branch(&task.task_id, &position).or(latest) {
            Some(stint) => self.taken_up_again(stint.clone(), &position)?,
            None => self.new_stint(task, position)?,
        };
        self.memory.put(stint);
        if self.is_only_looking() {
            return Ok(());
        }
        self.memory.save(self.checkout)
    }

    /// If the task is reopened, its work must not be older than its end. One that was never captured here stays so.
    pub fn capture_end_of(&mut self, task: &HeldHere) -> anyhow::Result<()> {
        if self
            .memory
            .stints_of(&task.task_id)
            .any(|it| it.last.is_some())
        {
            self.capture_step(std::slice::from_ref(task), GitStatus::of(self.checkout)?)?;
        }
        Ok(())
    }

    /// Captures the files if the task that was last worked on here, on this branch, is one of those `held`.
    pub fn capture_on_branch(&mut self, held: &[HeldHere]) -> anyhow::Result<()> {
        let stint = self.stint_at_work(&self.checkout.position()?);
        let is_its = |task: &&HeldHere| stint.as_ref().is_some_and(|it| it.task_id == task.task_id);
        if let Some(task) = held
            .iter()
            .find(is_its)
            .filter(|_| !self.has_unfinished_write())
        {
            self.capture_step(std::slice::from_ref(task), GitStatus::of(self.checkout)?)?;
        }
        Ok(())
    }

    /// Records that the task has ended, so that later edits and commits are not taken for its work.
    pub fn put_down(&mut self, task_id: &str) -> anyhow::Result<()> {
        for stint in &mut self.memory.stints {
            stint.is_put_down |= stint.task_id == task_id;
        }
        self.memory.save(self.checkout)
    }

    /// Takes [`Self::take_up`] back for a task that was to be worked on elsewhere, if another is at work on this branch.
    pub fn forget_unbegun(&mut self, task_id: &str) -> anyhow::Result<()> {
        if self.is_only_looking() || !self.is_another_tasks(task_id, &self.checkout.branch()?) {
            return Ok(());
        }
        let has_begun = |stint: &Stint| stint.last.is_some() || stint.refused.is_some();
        let stints = &mut self.memory.stints;
        stints.retain(|stint| stint.task_id != task_id || has_begun(stint));
        self.memory.save(self.checkout)
    }

    /// Whether `capture` is part of the work that this checkout has on the task.
    pub fn has_here(&self, task: &HeldHere, capture: &Capture) -> bool {
        let latest = self.memory.stints_of(&task.task_id).next();
        latest.is_some_and(|stint| stint.history.includes(&capture.history()))
    }

    /// The stint that `files` go on from. If they lack the task's earlier work, it is a new one.
    pub(super) fn stint_for(
        &self,
        task: &HeldHere,
        files: &Files,
        cause: Cause,
    ) -> anyhow::Result<Stint> {
        let stint = match self.find_stint(&task.task_id, files, !cause.is_automatic())? {
            Some(stint) => stint,
            None => {
                let mut stint = self.new_stint(task, files.position.clone())?;
                // The task was not taken up on this branch, so the commits here may be its work.
                let elsewhere = self.memory.stints_of(&task.task_id).next();
                stint.known_tips = elsewhere.cloned().unwrap_or_default().known_tips;
                self.move_to(&mut stint, &files.position)?;
                stint
            }
        };
        self.updated(stint, task)
    }

    pub(super) fn is_another_tasks(&self, task_id: &str, branch: &Option<String>) -> bool {
        let on_branch = self.memory.stints.iter().filter(|it| it.branch == *branch);
        let mut at_work = on_branch.filter(|it| it.last.is_some() && !it.is_put_down);
        at_work.any(|stint| stint.task_id != task_id)
    }

    /// The stints that a hook's capture of `files` counts for: that of the task which was worked on last on this branch.
    pub(super) fn stints_at_work(
        &self,
        held: &[HeldHere],
        files: &Files,
    ) -> anyhow::Result<Vec<Stint>> {
        let mut known = Vec::new();
        for stint in self.memory.stints.iter().rev() {
            let task = held.iter().find(|task| task.task_id == stint.task_id);
            known.extend(task.map(|task| (task, stint)));
        }
        known.sort_by_key(|(task, _)| !task.is_sessions_own);
        // A session that has taken its task into another worktree has no stint there yet.
        if let Some(own) = held.iter().find(|task| task.is_sessions_own)
            && known.iter().all(|(task, _)| !task.is_sessions_own)
        {
            return Ok(vec![self.stint_for(own, files, Cause::Hook)?]);
        }
        // An agent that the orchestrator spawned has accepted none of its tasks, and works on all of them.
        if known.is_empty() {
            return held
                .iter()
                .map(|task| self.stint_for(task, files, Cause::Hook))
                .collect();
        }
        let unbegun = |task: &HeldHere| !self.has_had_work(&task.task_id);
        let branch = &files.position.branch;
        let is_taken = known
            .iter()
            .any(|(_, other)| other.branch == *branch && other.last.is_some());
        for (rank, (task, stint)) in known.iter().enumerate() {
            // The task that was worked on last may come to this branch, if no other has as good a claim to it.
            let has_rival = || {
                let mut others = known
                    .iter()
                    .filter(|(other, _)| other.task_id != task.task_id);
                self.was_used_since(stint, branch)
                    || (!task.is_sessions_own && others.any(|(other, _)| unbegun(other)))
            };
            let is_latest = self
                .memory
                .stints
                .last()
                .is_some_and(|it| it.id == stint.id);
            let is_first = rank == 0 || (is_latest && !unbegun(task));
            let may_come = is_first && !is_taken && !(unbegun(task) && has_rival());
            if (stint.has_been_on(branch) || may_come)
                && !stint.has_given_all_back()
                && let Some(stint) = self.stint_here(&task.task_id, files)?
                && let Some(stint) = self.unless_left_behind(stint, files)?
            {
                return Ok(vec![self.updated(stint, task)?]);
            }
        }
        Ok(Vec::new())
    }

    /// Whether any task has been captured on `branch` since `stint` was last worked on.
    fn was_used_since(&self, stint: &Stint, branch: &Option<String>) -> bool {
        let latest_first = self.memory.stints.iter().rev();
        let mut later = latest_first.take_while(|other| other.id != stint.id);
        later.any(|other| other.branch == *branch && other.last.is_some())
    }

    /// Whether all of the stint's uncommitted edits are gone. They may only have been stashed, so it takes a note or
    /// a hand-over to say that they were dropped on purpose.
    pub(super) fn was_wiped(&self, stint: &Stint, files: &Files) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        let has_new_stash = files.stashes > stint.stashes;
        if files.has_newly_ignored || !(files.changes.is_empty() || has_new_stash) {
            return Ok(false);
        }
        let Some(last) = self.last_of(stint)? else {
            return Ok(false);
        };
        let its_head = checkout.tree_of(last.head())?;
        if files.changes.is_empty() && last.head() == files.head() {
            return Ok(last.tree != its_head);
        }
        if !has_new_stash {
            return Ok(false);
        }
        // A stash may leave new files behind, and people stash in order to pull.
        let tree = files.tree(checkout)?;
        let since = checkout.differences(&last.tree, &tree)?;
        Ok(files.changes.keys().all(|path| !since.contains_key(path))
            && !checkout
                .remains(&its_head, &last.tree, &tree)?
                .gone
                .is_empty()
            && self.has_only_what_a_stash_leaves(&last, &tree)?
            && !self.has_committed_since(&last, files.head())?)
    }

    pub(super) fn has_had_work(&self, task_id: &str) -> bool {
        !memory::trees_had(self.checkout, Some(&ids::task_key(task_id))).is_empty()
    }

    pub(super) fn last_of(&self, stint: &Stint) -> anyhow::Result<Option<Capture>> {
        Ok(Capture::read_all(self.checkout, stint.last.as_slice())?.pop())
    }

    /// The stint that was worked on last, if that was on this branch and its task is still at work.
    pub(super) fn stint_at_work(&self, position: &Position) -> Option<Stint> {
        let mut stints = self.memory.stints.iter().rev();
        let stint = stints.find(|stint| stint.branch == position.branch)?;
        (!stint.is_put_down).then(|| stint.clone())
    }

    /// The task's stint on this branch, or one that has come along to it.
    pub(super) fn stint_here(&self, task_id: &str, files: &Files) -> anyhow::Result<Option<Stint>> {
        self.find_stint(task_id, files, false)
    }

    /// With `is_said`, the agent has said that `files` are its work on the task.
    pub(super) fn find_stint(
        &self,
        task_id: &str,
        files: &Files,
        is_said: bool,
    ) -> anyhow::Result<Option<Stint>> {
        let is_said = is_said && !self.is_another_tasks(task_id, &files.position.branch);
        if let Some(stint) = self.on_branch(task_id, &files.position) {
            return Ok(Some(stint.clone()));
        }
        for stint in self.memory.stints_of(task_id) {
            let mut stint = stint.clone();
            match self.last_work(&stint)? {
                None if !is_said && self.has_commits_elsewhere(&stint, files)? => continue,
                None => self.move_to(&mut stint, &files.position)?,
                Some(last)
                    if self.has_come_along(&stint, &last, files, is_said)?
                        || self.is_back(&stint, files)? =>
                {
                    let left = std::mem::replace(&mut stint.branch, files.position.branch.clone());
                    stint
                        .earlier_branches
                        .extend(left.map(|branch| (branch, last.commit)));
                }
                Some(_) => continue,
            }
            return Ok(Some(stint));
        }
        Ok(None)
    }

    /// Whether the stint's branch has gained commits of its own, which HEAD lacks. No capture need have seen them.
    fn has_commits_elsewhere(&self, stint: &Stint, files: &Files) -> anyhow::Result<bool> {
        let (Some(tip), Some(head)) = (self.tip_of(stint)?, files.head()) else {
            return Ok(false);
        };
        let base = base::moved_up(self.checkout, stint.start.as_deref(), &tip)?;
        Ok(base.is_some_and(|base| base != tip) && !self.checkout.is_ancestor(&tip, head)?)
    }

    pub(super) fn has_lost_its_branch(&self, stint: &Stint) -> anyhow::Result<bool> {
        Ok(stint.branch.is_some() && self.tip_of(stint)?.is_none())
    }

    pub(super) fn tip_of(&self, stint: &Stint) -> anyhow::Result<Option<String>> {
        match &stint.branch {
            Some(branch) => self.checkout.commit_of(&format!("refs/heads/{branch}")),
            None => Ok(None),
        }
    }

    /// Uncommitted edits go along with a switch, and so does their stint, unless it leaves commits or a stash behind.
    /// If it stayed, whatever is done on the old branch later would count as the task's work.
    pub(super) fn stint_after_switch(
        &self,
        task: &HeldHere,
        mut stint: Stint,
        files: &Files,
        destination: Position,
    ) -> anyhow::Result<Stint> {
        let base = stint.base(self.checkout, files.head())?;
        let has_commits = stint.last.is_some() && base.as_deref() != files.head();
        if has_commits || self.was_wiped(&stint, files)? {
            return self.new_stint(task, destination);
        }
        stint.branch = destination.branch;
        stint.known_tips = base::tips(self.checkout)?;
        Ok(stint)
    }

    pub(super) fn new_stint(&self, task: &HeldHere, position: Position) -> anyhow::Result<Stint> {
        let mut stint = Stint {
            id: memory::new_id(),
            task_id: task.task_id.clone(),
            claimed_at_ms: task.claimed_at_ms,
            branch: position.branch,
            start: position.head.filter(|_| !task.may_have_begun),
            known_tips: base::tips(self.checkout)?,
            ..Stint::default()
        };
        stint.read_reflog(self.checkout)?;
        Ok(stint)
    }

    /// A retry in the checkout of an earlier attempt goes on from that attempt's files.
    fn inherit(&mut self, task: &HeldHere) {
        let has_stint = |id: &&String| self.memory.stints_of(id).next().is_some();
        let mut job = std::iter::once(&task.task_id).chain(&task.earlier_tasks);
        let Some(nearest) = job.find(has_stint).filter(|id| **id != task.task_id) else {
            return;
        };
        let mut inherited: Vec<Stint> = self.memory.stints_of(nearest).cloned().collect();
        while let Some(stint) = inherited.pop() {
            self.memory.put(Stint {
                id: memory::new_id(),
                task_id: task.task_id.clone(),
                automatic_ref: None,
                ..stint
            });
        }
        for task_id in self.memory.edited_for.values_mut() {
            if task_id == nearest {
                task_id.clone_from(&task.task_id);
            }
        }
    }

    /// Commits that were made while the task lay still are not its work, unless they have some of that.
    fn taken_up_again(&self, mut stint: Stint, position: &Position) -> anyhow::Result<Stint> {
        if std::mem::take(&mut stint.is_put_down) && stint.branch == position.branch {
            let head = self.checkout.tree_of(position.head.as_deref())?;
            let committed = match self.last_work(&stint)? {
                Some(last) => self.remains_of(&last, &head)?,
                None => Remains::default(),
            };
            if committed.present.is_empty()
                && committed.rewritten.is_empty()
                && !self.has_commits_of(&stint, position)?
            {
                stint.start_at(position.head.clone());
            }
            stint.known_tips = base::tips(self.checkout)?;
            stint.read_reflog(self.checkout)?;
        }
        Ok(stint)
    }

    /// Whether HEAD has the stint's last commit, or a rebased copy. Its uncommitted edits may have taken that back.
    fn has_commits_of(&self, stint: &Stint, position: &Position) -> anyhow::Result<bool> {
        match (&stint.last_head, &position.head) {
            (Some(last), Some(head))
                if last.commit != last.base && self.checkout.has_commit(&last.commit)? =>
            {
                Ok(
                    base::in_history_of(self.checkout, head, &last.commit)?.as_ref()
                        == Some(&last.commit),
                )
            }
            _ => Ok(false),
        }
    }

    /// Brings the stint up to date with the task's claim, and with a merge that `resume` had to leave to the user.
    pub(super) fn updated(&self, mut stint: Stint, task: &HeldHere) -> anyhow::Result<Stint> {
        stint.claimed_at_ms = task.claimed_at_ms;
        stint.is_put_down = false;
        if let Some(refused) = &stint.refused
            && self.was_squashed(refused)?
            && let Some(merged) = Capture::find(self.checkout, refused)?
        {
            stint.history.absorb(&merged.history());
            stint.history.hand_overs += 1;
            stint.refused = None;
            let key = ids::task_key(&stint.task_id);
            memory::remember_trees(self.checkout, &key, &[merged.tree]);
        }
        Ok(stint)
    }

    /// `git merge --squash` names the commit in the message that it prepares.
    fn was_squashed(&self, commit: &str) -> anyhow::Result<bool> {
        let message = fs::read(self.checkout.git_folder().join("SQUASH_MSG")).unwrap_or_default();
        if String::from_utf8_lossy(&message).contains(commit) {
            return Ok(true);
        }
        let args = ["rev-list", "--max-count=20", "--format=%B", "HEAD", "--"];
        Ok(self.checkout.git(&args).text()?.contains(commit))
    }

    pub(super) fn on_branch(&self, task_id: &str, position: &Position) -> Option<&Stint> {
        let mut stints = self.memory.stints_of(task_id);
        stints.find(|stint| stint.branch == position.branch)
    }

    /// Puts a stint that has no work yet on another branch. What that branch had before is not the task's work.
    pub(super) fn move_to(&self, stint: &mut Stint, position: &Position) -> anyhow::Result<()> {
        stint.branch = position.branch.clone();
        let start = match &position.head {
            Some(head) => base::newest_known(self.checkout, head, &stint.known_tips)?,
            None => None,
        };
        let of_others = self.pushed_by_others(position.head.as_deref(), start.as_deref())?;
        stint.start_at(self.checkout.advanced(start, of_others)?);
        Ok(())
    }

    /// The commit that this checkout's own ones since `known` are built on, if a remote has it.
    fn pushed_by_others(
        &self,
        head: Option<&str>,
        known: Option<&str>,
    ) -> anyhow::Result<Option<String>> {
        let Some((head, known)) = head.zip(known).filter(|(head, known)| head != known) else {
            return Ok(None);
        };
        let below_own = match self.checkout.made_here(known, head)?.last() {
            Some(first) => self.checkout.commit_of(&format!("{first}^"))?,
            None => Some(head.to_owned()),
        };
        match below_own {
            Some(commit) if self.checkout.is_pushed(&commit)? => Ok(Some(commit)),
            _ => Ok(None),
        }
    }

    /// The stint's last capture, if that has any work.
    pub(super) fn last_work(&self, stint: &Stint) -> anyhow::Result<Option<Capture>> {
        match self.last_of(stint)? {
            Some(last) if last.has_changes(self.checkout)? => Ok(Some(last)),
            _ => Ok(None),
        }
    }

    pub(super) fn remains_of(&self, capture: &Capture, tree: &str) -> anyhow::Result<Remains> {
        let base = capture.base().or(capture.head().map(str::to_owned));
        let base = self.checkout.tree_of(base.as_deref())?;
        self.checkout.remains(&base, &capture.tree, tree)
    }
}
