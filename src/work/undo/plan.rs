//! Works out the state in which some steps are taken back and all later changes are kept. Nothing is written here.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};

use crate::git::path::names;
use crate::git::{
    Branch, BranchMove, Checkout, CommitId, HeadMove, Paths, Position, Stash, TreeId, short,
};
use crate::support::words::some_of;
use crate::work::capture::{Capture, Cause};
use crate::work::recorder::Recorder;
use crate::work::refusal::Refusal;
use crate::work::restore::left_out_of;
use crate::work::steps::calls::CallState;
use crate::work::steps::select::Selection;
use crate::work::steps::{Author, Step};

pub struct Plan<'a> {
    checkout: &'a Checkout,
    pub tree: TreeId,
    pub position: Position,
    branches: BTreeMap<Branch, BranchMove>,
    pub stashes: Vec<Stash>,
    /// The steps that are taken back.
    pub reverses: Vec<CommitId>,
    /// The files that stay as they are, since no capture has them as they were.
    pub spared: Paths,
    /// What else is not taken back, in whole sentences.
    pub stays: Vec<String>,
    /// Why this is done only for a step that was named.
    pub objection: Option<String>,
}

impl<'a> Plan<'a> {
    /// The checkout is at `tree` and `position` now. This fails with a [`Refusal`] where not even a name would do.
    pub fn of(
        recorder: &Recorder<'a>,
        tree: &TreeId,
        position: &Position,
        selection: &Selection<'_>,
    ) -> anyhow::Result<Self> {
        let checkout = recorder.checkout;
        let mut plan = Self {
            checkout,
            tree: tree.clone(),
            position: position.clone(),
            branches: BTreeMap::new(),
            stashes: recorder.memory.refs.stashes_now(checkout)?,
            reverses: selection.steps.iter().map(|it| it.after.clone()).collect(),
            spared: Paths::new(),
            stays: Vec::new(),
            objection: selection.steps.iter().find_map(|step| objection_to(step)),
        };
        for span in selection.spans.iter().rev() {
            let mut before = read(checkout, &span[0].before)?;
            // An ignored file can appear with no new capture, so the one before may not know of it.
            let unignored = span.iter().flat_map(|step| &step.unignored);
            before.facts.ignored.extend(unignored.cloned());
            let after = read(checkout, &span[span.len() - 1].after)?;
            plan.take_back_head(&before, &after)?;
            plan.tell_of_operation(span, &before)?;
            for step in span.iter().rev() {
                require_commits(checkout, step)?;
                plan.take_back_branches(step, &before)?;
                plan.take_back_stashes(step)?;
            }
            plan.take_back_files(span, &before, &after)?;
        }
        plan.branches.retain(|_, moved| moved.old != moved.new);
        plan.require_free_branches(position)?;
        Ok(plan)
    }

    pub fn head_move(&self, from: &Position) -> Option<HeadMove> {
        let head_move = HeadMove {
            from: from.clone(),
            to: self.position.clone(),
            branches: self.branches.values().cloned().collect(),
        };
        (head_move.from != head_move.to || !head_move.branches.is_empty()).then_some(head_move)
    }

    fn take_back_head(&mut self, before: &Capture, after: &Capture) -> Result<(), Refusal> {
        if let (None, Some(operation)) = (&before.facts.operation, &after.facts.operation) {
            return Err(Refusal::Began(operation.clone()));
        }
        let (start, end) = (&before.facts.position, &after.facts.position);
        match (start == end, self.position == *end) {
            (true, true) => {}
            (true, false) => self.objection = Some("HEAD has moved since".to_owned()),
            (false, true) => self.position = start.clone(),
            (false, false) => {
                return Err(Refusal::Other(
                    "it moved HEAD, and HEAD has moved again since".to_owned(),
                ));
            }
        }
        Ok(())
    }

    /// Only git can go back into the middle of a merge or a rebase.
    fn tell_of_operation(&mut self, span: &[Step], before: &Capture) -> anyhow::Result<()> {
        let Some(end) = span.iter().rfind(|step| step.ends_operation) else {
            return Ok(());
        };
        let start = span.iter().rfind(|it| it.begins_operation).unwrap_or(end);
        let position = |capture| read(self.checkout, capture).map(|it| it.facts.position);
        if let Some(operation) = &before.facts.operation {
            self.objection = Some(format!("it ended a {operation} whose start no capture has"));
            self.stays
                .push(format!("The {operation} is not begun again."));
        } else if position(&start.before)? == position(&end.after)? {
            let capture = short(&end.before);
            self.stays.push(format!("It ended a merge or a rebase with no commit. The capture {capture} has the files from just before."));
        } else if matches!(end.author, Author::Hand) {
            self.objection = Some("a merge or a rebase of it was finished by hand".to_owned());
        }
        Ok(())
    }

    fn take_back_branches(&mut self, step: &Step, before: &Capture) -> anyhow::Result<()> {
        for BranchMove { name, old, new } in &step.refs.branches {
            let tip = self.tip_of(name)?;
            if tip == *old {
                continue;
            }
            if tip != *new {
                return Err(Refusal::Other(format!("the branch {name} has changed since")).into());
            }
            if let Some(new) = new.as_ref().filter(|_| step.own_write().is_none())
                && self
                    .checkout
                    .has_published_beyond(new, old.as_ref().or(before.head()))?
            {
                if old.is_none() {
                    self.stays.push(format!(
                        "The new branch {name} stays, since a remote has its commits."
                    ));
                    continue;
                }
                self.objection = Some(format!(
                    "the branch {name} would lose commits that a remote has"
                ));
            }
            let unmoved = || BranchMove {
                name: name.clone(),
                old: tip,
                new: None,
            };
            self.branches
                .entry(name.clone())
                .or_insert_with(unmoved)
                .new = old.clone();
        }
        let pushed = step.refs.pushed.iter();
        self.stays
            .extend(pushed.map(|name| format!("What was pushed to {name} stays there.")));
        Ok(())
    }

    fn take_back_stashes(&mut self, step: &Step) -> anyhow::Result<()> {
        for stash in &step.refs.made_stashes {
            if step.own_write().is_some() || !has_more_than(self.checkout, stash, &step.before)? {
                self.stashes.retain(|other| other != stash);
            } else if self.stashes.contains(stash) {
                let id = short(&stash.commit);
                self.stays.push(format!(
                    "The new stash {id} stays, since it has what no capture has."
                ));
            }
        }
        for (place, stash) in &step.refs.dropped_stashes {
            if !self.stashes.contains(stash) {
                self.stashes
                    .insert(self.stashes.len().min(*place), stash.clone());
            }
        }
        Ok(())
    }

    /// One merge applies the change from the later capture to the earlier one.
    fn take_back_files(
        &mut self,
        span: &[Step],
        before: &Capture,
        after: &Capture,
    ) -> anyhow::Result<()> {
        let checkout = self.checkout;
        let mut spared = left_out_of(checkout, before, &after.tree, &self.tree)?;
        // The capture that ends a resume has the files that it brought, also where git ignores them, and no others.
        if span.iter().all(|step| step.cause() == Some(Cause::Resume)) {
            spared.clear();
        }
        let of_others = span.iter().filter(|step| step.own_write().is_none());
        spared.extend(of_others.flat_map(|step| &step.left_out).cloned());
        let of_others = self.edits_of_others(span, before, after)?;
        let stays = |path: &_| spared.contains(path) || of_others.contains(path);
        let earlier = checkout.take_from(&before.tree, &after.tree, stays)?;
        let merged = checkout.merge(&after.tree, &self.tree, &earlier)?;
        Refusal::over(&merged.conflicts, |files| {
            Refusal::Other(format!(
                "it conflicts with later changes, in {}",
                some_of(&files, 20)
            ))
        })?;
        self.tree = merged.tree;
        self.spared.extend(spared);
        Ok(())
    }

    /// What others have edited in the middle of a merge or a rebase is part of it only in the files that it is about.
    fn edits_of_others(
        &mut self,
        span: &[Step],
        before: &Capture,
        after: &Capture,
    ) -> anyhow::Result<Paths> {
        let checkout = self.checkout;
        let author = span[span.len() - 1].session().or(span[0].session());
        let is_own = |step: &&Step| step.begins_operation || step.session() == author;
        let (own, others): (Vec<&Step>, Vec<&Step>) = span.iter().partition(is_own);
        let mut theirs = Paths::new();
        if others.is_empty() {
            return Ok(theirs);
        }
        let changed = |old, new| {
            let changes = checkout.changes_between(old, new)?;
            anyhow::Ok(Paths::from_iter(changes.into_keys()))
        };
        let mut its_own = changed(before.head(), after.head())?;
        for step in own {
            its_own.extend(changed(Some(&step.before), Some(&step.after))?);
        }
        for step in others {
            let files = &changed(Some(&step.before), Some(&step.after))? - &its_own;
            self.reverses
                .retain(|it| files.is_empty() || *it != step.after);
            theirs.extend(files);
        }
        Ok(theirs)
    }

    fn require_free_branches(&self, now: &Position) -> anyhow::Result<()> {
        let Position { branch, head } = &self.position;
        let is_affected =
            |name: &&Branch| self.position != *now || self.branches.contains_key(name);
        if let Some(name) = branch.as_ref().filter(is_affected)
            && self.checkout.operation().is_none()
            && self.tip_of(name)? != *head
        {
            let why = format!("the branch {name} has changed since, or HEAD is on it");
            return Err(Refusal::Other(why).into());
        }
        let names = || self.branches.keys();
        if let Some(name) = names().find(|name| names().any(|other| name.excludes(other))) {
            let why =
                format!("git cannot swap the branch {name} for one inside it; `git branch -m` can");
            return Err(Refusal::Other(why).into());
        }
        for name in self.branches.keys().chain(branch) {
            if now.branch.as_ref() != Some(name)
                && let Some(worktree) = self.checkout.worktree_with(name)?
            {
                let why = format!("the branch {name} is in use in {worktree}");
                return Err(Refusal::Other(why).into());
            }
        }
        Ok(())
    }

    fn tip_of(&self, branch: &Branch) -> anyhow::Result<Option<CommitId>> {
        match self.branches.get(branch) {
            Some(moved) => Ok(moved.new.clone()),
            None => self.checkout.tip_of(branch),
        }
    }
}

/// Why `step` cannot be taken back whole, or may have changes that are not its author's.
fn objection_to(step: &Step) -> Option<String> {
    if let Author::Tool { call, rivals } = &step.author {
        let doubt = match call.state {
            _ if !rivals.is_empty() => Some("commands of two sessions were running"),
            CallState::Abandoned => Some("it was denied or broken off"),
            CallState::OnlyEnded if !call.is_edit() => Some("no hook saw it begin"),
            _ => None,
        };
        if let Some(doubt) = doubt {
            return Some(format!("{doubt}, so the changes may be somebody else's"));
        }
    }
    if !step.refs.pushed.is_empty() {
        return Some(format!("it pushed to {}", some_of(&step.refs.pushed, 3)));
    }
    let files = some_of(&names(&step.left_out), 10);
    (!step.left_out.is_empty() && step.own_write().is_none())
        .then(|| format!("it changed {files}, which captures leave out"))
}

fn read(checkout: &Checkout, capture: &CommitId) -> anyhow::Result<Capture> {
    let id = short(capture);
    Capture::find(checkout, capture)?
        .with_context(|| format!("the capture {id} has expired, or is in another clone"))
}

fn require_commits(checkout: &Checkout, step: &Step) -> anyhow::Result<()> {
    for commit in step.refs.former_commits() {
        ensure!(
            checkout.has_commit(commit)?,
            "`git gc` has removed the commit {} that it dropped",
            short(commit)
        );
    }
    Ok(())
}

/// Whether `stash` has a version of a file that `capture` lacks, such as an ignored file or one that was only staged.
fn has_more_than(checkout: &Checkout, stash: &Stash, capture: &CommitId) -> anyhow::Result<bool> {
    let files = read(checkout, capture)?.tree;
    for (path, change) in checkout.stashed_changes(stash)?.into_iter().flatten() {
        if change.new.is_some() && checkout.entry_at(&files, &path)? != change.new {
            return Ok(true);
        }
    }
    Ok(false)
}
