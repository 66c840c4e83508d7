//! Tells where a task's work is, when it is about to leave the checkout. The files here may be something else.

use super::facts::Cause;
use super::stored::Capture;
use super::take::Recorder;
use super::{base, memory};
use crate::ids;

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
        let has_had_work =
            !memory::trees_had(self.checkout, Some(&ids::task_key(task_id))).is_empty();
        stint.branch.clone().filter(|_| has_had_work)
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
        let is_on_branch = self.on_branch(task_id, &self.checkout.position()?);
        let has_stash = self.checkout.has_commit("refs/stash")?;
        if is_on_branch.is_some_and(|stint| stint.id == latest.id) && !has_stash {
            return Ok(PlaceOfWork::Here);
        }
        let files = self.files(None)?;
        let has_work = self.last_work(latest)?.is_some();
        let ahead = self.branch_ahead(task_id)?;
        Ok(match (self.find_stint(task_id, &files, has_work)?, ahead) {
            (Some(stint), _)
                if files.stashes > stint.stashes && self.was_wiped(&stint, &files)? =>
            {
                PlaceOfWork::InAStash
            }
            (Some(stint), _) if stint.id == latest.id => PlaceOfWork::Here,
            (_, Some(branch)) => PlaceOfWork::InNewCommitsOn(branch),
            (None, None) if has_work => PlaceOfWork::OnAnotherBranch(latest.branch.clone()),
            _ => PlaceOfWork::Here,
        })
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
