//! Finds out how much of a job's work the files here have already.
//!
//! Work is brought by two three-way merges. The first is here: it moves the last state that both sides had onto the
//! work's base. What differs from that is the giver's own change, and the second merge applies it to the files here.

use std::collections::BTreeSet;

use super::apply::Present;
use super::entry::names;
use super::memory::{self, Stint};
use super::stored::{Capture, refs};
use super::take::Recorder;
use super::trees::{Difference, Paths};
use super::{HeldHere, base, dropped, log};
use crate::ids;
use crate::words::some_of;

/// The commit that the incoming work is a change from.
pub struct WorkBase {
    pub commit: Option<String>,
    pub tree: String,
}

impl Recorder<'_> {
    /// The latest capture of the job that both this stint and the checkout of `work` have had.
    pub(super) fn shared_capture(
        &self,
        task: &HeldHere,
        stint: &Stint,
        work: &Capture,
    ) -> anyhow::Result<Option<Capture>> {
        let history = work.history();
        let trees_had = memory::trees_had(self.checkout, None);
        if stint.history.includes(&history) || (!work.has_facts() && trees_had.contains(&work.tree))
        {
            return Ok(Some(work.clone()));
        }
        for mark in stint.history.shared_with(&history) {
            if let Some(shared) = Capture::find(self.checkout, &mark.commit)? {
                return Ok(Some(shared));
            }
        }
        // Between this version and version 1 there is only the list of trees to go by.
        let mut earlier_trees = work.earlier_trees.iter();
        let Some(tree) = earlier_trees.rfind(|tree| trees_had.contains(tree)) else {
            return Ok(None);
        };
        let mut commits = log::logged(self.checkout, usize::MAX)?;
        for task_id in std::iter::once(&task.task_id).chain(&task.earlier_tasks) {
            let kept = refs(self.checkout, Some(&ids::task_key(task_id)))?;
            commits.extend(kept.into_iter().map(|capture| capture.commit));
        }
        let mut captures = Capture::read_all(self.checkout, &commits)?.into_iter();
        Ok(captures.find(|other| other.tree == *tree && !(other.has_facts() && work.has_facts())))
    }

    /// The tree that is the work's base plus those changes of `shared` that the files here still have.
    pub(super) fn work_already_here(
        &self,
        shared: &Capture,
        work: &Capture,
        base: &WorkBase,
        stint: &mut Stint,
        present: &Present,
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let mut here = if shared.commit == work.commit {
            work.tree.clone()
        } else {
            self.moved_onto(base, shared, &shared.tree)?
        };

        // `git reset --hard` takes the edits out of a file, and leaves the job's commits in it.
        if let Some(last) = self.last_of(stint)? {
            let own_edits =
                checkout.differences(&here, &self.moved_onto(base, &last, &last.tree)?)?;
            let committed = self.commits_onto(base, &last)?;
            let gone = checkout.remains(&committed, &here, &present.tree)?.gone;
            here = checkout.take_from(&here, &committed, |path| {
                gone.contains(path) && !own_edits.contains_key(path)
            })?;
        }
        // An edit stays the job's when the commit that it was an edit of has gone into the base, and was pulled here.
        if shared.commit != work.commit {
            let handed_over = self.edits_as_handed_over(shared, work, present)?;
            let head = checkout.tree_of(present.files.head())?;
            let off_base = checkout.differences(&base.tree, &head)?;
            here = checkout.take_from(&here, &present.tree, |path| {
                handed_over.contains(path) && !off_base.contains_key(path)
            })?;
        }
        here = self.nearest_state(here, work, base, present.files.head(), &present.tree)?;

        let remains = checkout.remains(&base.tree, &here, &present.tree)?;
        let mut gone = remains.gone;
        gone.extend(self.overwritten_by_others(remains.rewritten, shared, stint, present)?);
        checkout.take_from(&here, &base.tree, |path| gone.contains(path))
    }

    /// The files that were uncommitted in `shared`, and that still are, unchanged. `work` tells what became of them.
    pub(super) fn edits_as_handed_over(
        &self,
        shared: &Capture,
        work: &Capture,
        present: &Present,
    ) -> anyhow::Result<Paths> {
        let checkout = self.checkout;
        if !work.has_facts() || work.facts.has_cut_lists {
            return Ok(Paths::new());
        }
        let edited_since = checkout.differences(&shared.tree, &present.tree)?;
        let mut edits = checkout.differences(&checkout.tree_of(shared.head())?, &shared.tree)?;
        edits.retain(|path, _| {
            present.files.changes.contains_key(path)
                && !edited_since.contains_key(path)
                && !work.facts.omits(path)
        });
        Ok(edits.into_keys().collect())
    }

    /// Corrects `here` for each file that the tree `files` has as an earlier state of the job had it. A branch keeps
    /// such a state in its commits, also where this checkout has never worked on the job.
    pub(super) fn nearest_state(
        &self,
        mut here: String,
        work: &Capture,
        base: &WorkBase,
        head: Option<&str>,
        files: &str,
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let marks = work.history().latest.into_values();
        let commits: Vec<String> = marks.map(|mark| mark.commit).collect();
        let latest = Capture::read_all(checkout, &commits)?;
        let mut captures = Vec::new();
        if here != files {
            captures.extend(dropped::still_in(checkout, head, work)?);
            captures.extend(latest.iter().cloned());
            captures.sort_by_key(|capture| capture.facts.order);
        }
        for earlier in captures {
            for state in self.states_up_to(&earlier, head)? {
                let state = self.moved_onto(base, &earlier, &state)?;
                let gone = checkout.remains(&state, &here, files)?.gone;
                here = checkout.take_from(&here, &state, |path| gone.contains(path))?;
            }
        }
        self.without_what_work_missed(here, work, base, &latest)
    }

    /// The trees that the job had up to `capture`, as far as a checkout at `head` may have one of them, oldest first.
    fn states_up_to(&self, capture: &Capture, head: Option<&str>) -> anyhow::Result<Vec<String>> {
        let checkout = self.checkout;
        let base = capture.base();
        let shared = checkout.shared_commit(head, capture.head())?;
        let in_head = checkout.advanced(base.clone(), shared.clone())?;
        let mut trees = Vec::new();
        // The job's commits here may be from before a pull that merged, and so lie beside the base.
        if let (Some(shared), Some(base)) = (&shared, &base)
            && in_head.as_ref() != Some(shared)
            && !checkout.is_ancestor(shared, base)?
        {
            trees.push(capture.base_tree_beside(checkout, head)?);
        }
        // A rebase here has given the job's commits other ids.
        let rebased = match (head, capture.head()) {
            (Some(head), Some(its_head)) => base::in_history_of(checkout, head, its_head)?,
            _ => None,
        };
        let rebased = checkout.advanced(base.clone(), rebased)?;
        let mut commits = vec![
            in_head.as_deref(),
            rebased.as_deref(),
            capture.head(),
            Some(&capture.commit),
        ];
        commits.dedup();
        commits.retain(|commit| *commit != base.as_deref());
        for commit in commits {
            trees.push(checkout.tree_of(commit)?);
        }
        Ok(trees)
    }

    /// A holder that was behind never got the part of the work that had gone into an `earlier` holder's base, as by a
    /// push. That part is taken out of `here`, or it would seem to have been removed.
    fn without_what_work_missed(
        &self,
        mut here: String,
        work: &Capture,
        base: &WorkBase,
        earlier: &[Capture],
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let earlier_bases: BTreeSet<String> = earlier.iter().filter_map(Capture::base).collect();
        for ahead in earlier_bases {
            let fork = checkout.shared_commit(base.commit.as_deref(), Some(&ahead))?;
            if fork.as_ref() == Some(&ahead) || here == base.tree {
                continue;
            }
            let fork = checkout.tree_of(fork.as_deref())?;
            let ahead = checkout.tree_of(Some(&ahead))?;
            let missed = checkout.remains(&fork, &ahead, &work.tree)?.gone;
            let with_it = checkout.merge_or_take([&fork, &here, &ahead], &ahead)?.tree;
            let without_it = checkout
                .merge_or_take([&ahead, &with_it, &fork], &base.tree)?
                .tree;
            here = checkout.take_from(&here, &without_it, |path| missed.contains(path))?;
        }
        Ok(here)
    }

    /// What the trunk has taken in since the work's base is everyone's by now, also if it was once part of the job. It is
    /// taken out of `here`, or work that lacks it would remove it. Lines that the work has changed again stay in.
    pub(super) fn without_what_has_landed(
        &self,
        here: String,
        work: &Capture,
        base: &WorkBase,
        present: &Present,
    ) -> anyhow::Result<String> {
        let checkout = self.checkout;
        let has_more = here != base.tree && here != work.tree;
        let Some(head) = present.files.head().filter(|_| has_more) else {
            return Ok(here);
        };
        let trunk = base::moved_up(checkout, None, head)?;
        let fork = checkout.shared_commit(base.commit.as_deref(), trunk.as_deref())?;
        if fork.is_none() || fork == trunk {
            return Ok(here);
        }
        let fork = checkout.tree_of(fork.as_deref())?;
        let trunk = checkout.tree_of(trunk.as_deref())?;
        let landed = checkout.differences(&fork, &trunk)?;
        let with_it = checkout.merge_or_take([&fork, &here, &trunk], &trunk)?;
        let without_it = checkout.merge_or_take([&trunk, &with_it.tree, &fork], &here)?;
        let trial = checkout.merge(&without_it.tree, &present.tree, &work.tree)?;
        let is_kept = |path: &_| {
            landed.contains_key(path) && !with_it.conflicts_at(path) && !trial.conflicts_at(path)
        };

        let otherwise = checkout.merge(&here, &present.tree, &work.tree)?;
        let kept = checkout.differences(&otherwise.tree, &trial.tree)?;
        let kept = names(kept.keys().filter(|path| is_kept(path)));
        if !kept.is_empty() {
            self.warnings.add(format!(
                "the work has dropped earlier changes to {}, which the default branch has taken in; \
                 they stay, so take them out yourself if they are to go there too",
                some_of(&kept, 10)
            ));
        }
        checkout.take_from(&here, &without_it.tree, is_kept)
    }

    /// What the change from the base of `capture` to `tree` makes of another base. Where they conflict, the base wins.
    fn moved_onto(&self, base: &WorkBase, capture: &Capture, tree: &str) -> anyhow::Result<String> {
        let its_base = capture.base_tree_beside(self.checkout, base.commit.as_deref())?;
        let sides = [&*its_base, &base.tree, tree];
        let moved = self.checkout.merge_or_take(sides, &base.tree)?;
        if moved.conflicts.is_empty() {
            return Ok(moved.tree);
        }
        // A file that neither base has conflicts only as the new name of another, and is still part of the change.
        let is_added = |change: Option<&Difference>| change.is_some_and(|it| it.old.is_none());
        let beyond_its_base = self.checkout.differences(&its_base, tree)?;
        let beyond_base = self.checkout.differences(&base.tree, tree)?;
        self.checkout.take_from(&moved.tree, tree, |path| {
            moved.conflicts.contains(path)
                && is_added(beyond_its_base.get(path))
                && is_added(beyond_base.get(path))
        })
    }

    fn commits_onto(&self, base: &WorkBase, capture: &Capture) -> anyhow::Result<String> {
        self.moved_onto(base, capture, &self.checkout.tree_of(capture.head())?)
    }

    /// Of the files that have other changes on the work's lines, those that have only what was pulled.
    fn overwritten_by_others(
        &self,
        mut rewritten: Paths,
        shared: &Capture,
        stint: &mut Stint,
        present: &Present,
    ) -> anyhow::Result<Paths> {
        let head = present.files.head();
        if rewritten.is_empty() || self.has_committed_since(shared, head)? {
            return Ok(Paths::new());
        }
        let own_base = stint.base(self.checkout, head)?;
        let own_base = self.checkout.tree_of(own_base.as_deref().or(head))?;
        let own_changes = self.checkout.differences(&own_base, &present.tree)?;
        rewritten.retain(|path| !own_changes.contains_key(path));
        Ok(rewritten)
    }

    /// Whether `head` has a commit that was made in this checkout, and that `capture` lacks.
    pub(super) fn has_committed_since(
        &self,
        capture: &Capture,
        head: Option<&str>,
    ) -> anyhow::Result<bool> {
        let (Some(head), Some(earlier)) = (head, capture.head()) else {
            return Ok(false);
        };
        let made_here = ["--walk-reflogs", "--grep-reflog=^commit", "HEAD", "--"];
        let made_here = self.checkout.git(&[&["rev-list"], &made_here[..]].concat());
        let made_here = made_here.text()?;
        let range = format!("{earlier}..{head}");
        let since = self.checkout.git(&["rev-list", &range, "--"]).text()?;
        Ok(since.lines().any(|commit| made_here.contains(commit)))
    }
}
