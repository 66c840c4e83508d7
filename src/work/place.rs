//! Tells where a task's work is, when it is about to leave the checkout. The files here may be something else.

use super::base;
use super::entry::names;
use super::facts::Cause;
use super::files::Files;
use super::memory::Stint;
use super::stored::Capture;
use super::take::Recorder;
use crate::git;
use crate::words::some_of;

pub enum PlaceOfWork {
    Here,
    InAStash,
    /// Its last capture has all of it. `None` stands for a detached HEAD.
    OnAnotherBranch(Option<String>),
    /// That branch has commits which no capture has.
    InNewCommitsOn(String),
}

impl Recorder<'_> {
    /// The branch that the task was last captured on here.
    pub fn branch_of(&self, task_id: &str) -> Option<String> {
        let stint = self.memory.stints_of(task_id).next()?;
        stint.branch.clone().filter(|_| self.has_had_work(task_id))
    }

    /// The branch that the task was left on here, if that has gained commits of its own which no capture has.
    pub fn branch_ahead(&self, task_id: &str) -> anyhow::Result<Option<String>> {
        if let Some(stint) = self.memory.stints_of(task_id).next()
            && stint.branch != self.checkout.branch()?
            && let Some(tip) = self.tip_of(stint)?
            && !base::is_on_trunk(self.checkout, &tip)?
        {
            let last = self.last_of(stint)?;
            let captured = last
                .as_ref()
                .and_then(Capture::head)
                .or(stint.start.as_deref());
            return Ok(stint.branch.clone().filter(|_| captured != Some(&tip)));
        }
        Ok(None)
    }

    /// Tells whether the files here are what a hand-over of the task should capture.
    pub fn place_of_work(&self, task_id: &str) -> anyhow::Result<PlaceOfWork> {
        let Some(latest) = self.memory.stints_of(task_id).next() else {
            return Ok(PlaceOfWork::Here);
        };
        let latest = self.successor_of(latest).unwrap_or(latest);
        self.warn_of_new_branches(latest)?;
        if latest.branch == self.checkout.branch()? && !self.checkout.has_commit("refs/stash")? {
            return Ok(PlaceOfWork::Here);
        }
        let files = self.files(None)?;
        let has_work = self.last_work(latest)?.is_some();
        let stint = match self.find_stint(task_id, &files, has_work)? {
            Some(stint) => self.unless_left_behind(stint, &files)?,
            None => None,
        };
        Ok(match (stint, self.branch_ahead(task_id)?) {
            (Some(stint), _)
                if files.stashes > stint.stashes && self.was_wiped(&stint, &files)? =>
            {
                PlaceOfWork::InAStash
            }
            (Some(stint), _) if stint.history.includes(&latest.history) => PlaceOfWork::Here,
            (_, Some(branch)) => PlaceOfWork::InNewCommitsOn(branch),
            (None, None) if has_work && !self.has_begun_afresh(latest, &files)? => {
                PlaceOfWork::OnAnotherBranch(latest.branch.clone())
            }
            _ => PlaceOfWork::Here,
        })
    }

    /// Whether the stint's branch was deleted, and `files` have something new in place of its work.
    fn has_begun_afresh(&self, stint: &Stint, files: &Files) -> anyhow::Result<bool> {
        match self.last_work(stint)? {
            Some(last) if self.has_lost_its_branch(stint)? => {
                let mut here = stint.clone();
                self.move_to(&mut here, &files.position)?;
                self.has_anything_new(&mut here, &last, files)
            }
            _ => Ok(false),
        }
    }

    /// Puts the stint down, and warns of work that its last capture may lack by mistake.
    pub(super) fn handed_over(&self, stint: Stint, files: &Files) -> anyhow::Result<Stint> {
        let mut stint = match self.unless_left_behind(stint.clone(), files)? {
            Some(stint) => stint,
            None => {
                let mut afresh = stint;
                self.take_the_lead(&mut afresh, files)?;
                afresh
            }
        };
        stint.is_put_down = true;
        self.warn_of_move(&stint, files)?;
        self.warn_of_stashed_edits(&stint, files)?;
        let task_id = &stint.task_id;
        if let Some(last) = &stint.last
            && self.was_wiped(&stint, files)?
        {
            self.warnings.add(format!(
                "the task's edits are gone from the files here, and so from its work; \
                 `sdd resume {task_id} --capture {}` brings them back",
                git::short(last)
            ));
        }
        Ok(stint)
    }

    /// Work that has gone on beside a new stash takes the place of the edits in that stash.
    pub(super) fn warn_of_stashed_edits(&self, stint: &Stint, files: &Files) -> anyhow::Result<()> {
        let checkout = self.checkout;
        if files.stashes <= stint.stashes {
            return Ok(());
        }
        let Some(last) = self.last_of(stint)? else {
            return Ok(());
        };
        let its_head = checkout.tree_of(last.head())?;
        let gone = checkout
            .remains(&its_head, &last.tree, &files.tree(checkout)?)?
            .gone;
        if !gone.is_empty() {
            self.warnings.add(format!(
                "the edits to {} are no longer part of the work of task {}, since no capture takes a stash; \
                 `git stash pop` brings them back here",
                some_of(&names(&gone), 10),
                stint.task_id
            ));
        }
        Ok(())
    }

    /// Warns of the branches of no task that have gained commits here since the stint began, which HEAD lacks.
    fn warn_of_new_branches(&self, stint: &Stint) -> anyhow::Result<()> {
        let checkout = self.checkout;
        let Some(head) = checkout.commit_of("HEAD")? else {
            return Ok(());
        };
        let selection = [base::MOST_TIPS, "--sort=-committerdate", "refs/heads"];
        for line in checkout.references("%(objectname) %(refname:lstrip=2)", &selection)? {
            let (tip, branch) = line.split_once(' ').unwrap_or_default();
            let is_a_tasks = |it: &Stint| it.has_been_on(&Some(branch.to_owned()));
            if !stint.known_tips.iter().any(|known| known == tip)
                && !self.memory.stints.iter().any(is_a_tasks)
                && !checkout.made_here(&head, tip)?.is_empty()
            {
                self.warnings.add(format!(
                    "the commits on {branch} are not handed over; if they are this task's, \
                     switch to that branch, accept the task and save a note"
                ));
            }
        }
        Ok(())
    }

    /// The task on this branch whose edits have all gone from the files, and are still its work.
    pub fn task_of_wiped_edits(&self) -> anyhow::Result<Option<String>> {
        let files = self.files(None)?;
        match self.stint_at_work(&files.position) {
            Some(stint) if self.was_wiped(&stint, &files)? => Ok(Some(stint.task_id)),
            _ => Ok(None),
        }
    }

    /// Whether the files are as they were when a task was handed back with them.
    pub fn were_handed_over(&self) -> anyhow::Result<bool> {
        let is_hand_over = |last: Capture| last.facts.cause == Cause::HandOver;
        match &self.memory.last {
            Some(last) if self.last_capture()?.is_some_and(is_hand_over) => {
                Ok(self.files(None)?.are_as_in(last))
            }
            _ => Ok(false),
        }
    }
}
