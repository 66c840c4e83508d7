//! Brings a job's work into a checkout: all of it, or nothing.

use super::apply::{Conflict, Outcome, Present, Written};
use super::base;
use super::entry::{TreePath, names, records};
use super::facts::Cause;
use super::memory::{self, Stint};
use super::missing_base::MissingBase;
use super::since::WorkBase;
use super::stints::HeldHere;
use super::stored::Capture;
use super::switch::HeadMove;
use super::take::{Occasion, Recorder};
use super::trees::{Merged, Paths};
use crate::words::some_of;
use crate::{git, ids};

const MAY_HAVE_BEEN_LEFT_OUT: &str =
    "the work lacks this edit, and may only have left the file out; it stays as it is here";
const IS_NO_LONGER_TRACKED: &str = "the work has taken it out of git and kept it on disk; it stays here, and `git rm --cached` takes it out";

pub struct Bringing<'a> {
    pub task: &'a HeldHere,
    pub work: &'a Capture,
    /// The caller named this capture, in place of the task's current one.
    pub is_named: bool,
    /// HEAD is to go to the work's branch.
    pub switch: bool,
    /// The most hand-overs that any capture of the job has been through.
    pub hand_overs: u32,
    /// The capture of the latest note.
    pub noted: Option<&'a Capture>,
}

pub struct BringReport {
    pub outcome: Outcome,
    /// The files of the work that are not as it has them, if nothing was written.
    pub different: Vec<String>,
    /// The files in which the latest note had an edit that is gone.
    pub gone: Vec<String>,
    /// The changes here that the work lacks. They go along with further work on it.
    pub own_edits: Vec<String>,
    pub missing_base: Option<MissingBase>,
    pub has_switched: bool,
    /// Whether HEAD could have gone to the work's branch, and gained something by it.
    pub could_switch: bool,
}

/// What the merges start from.
pub(super) struct Groundwork {
    pub present: Present,
    stint: Stint,
    pub base: WorkBase,
    /// The base, plus the part of the work that the files here have.
    here: String,
    /// The latest capture of the job that both sides have had.
    pub shared: Option<Capture>,
    /// This checkout has had this very capture.
    was_here: bool,
    /// The edits here that the work lacks, though they may not have been dropped.
    spared: Paths,
}

impl Recorder<'_> {
    /// A switch that is not possible fails with [`SwitchRefused`](super::SwitchRefused).
    pub fn bring(&mut self, bringing: &Bringing<'_>) -> anyhow::Result<BringReport> {
        let work = bringing.work;
        let ground = self.groundwork(bringing)?;
        let possible_move = HeadMove::to(self.checkout, work, &ground.present.files)?;
        let could_switch = !bringing.switch && matches!(possible_move, Ok(Some(_)));
        let head_move = if bringing.switch {
            possible_move?
        } else {
            None
        };
        let has_switched = head_move.is_some();
        let missing_base = match head_move {
            Some(_) => None,
            None => self.missing_base(work, ground.present.files.head())?,
        };

        let mut merged = match &head_move {
            Some(head_move) => self.merge_for_switch(&ground, work, head_move)?,
            None => self
                .checkout
                .merge(&ground.here, &ground.present.tree, &work.tree)?,
        };
        if missing_base.is_some() && merged.conflicts.is_empty() && !ground.was_here {
            merged.conflicts = self.in_need_of_base(&ground, work, &merged.tree)?;
        }
        // Absent is not deleted, also after `git rm --cached`.
        let mut untracked = self
            .checkout
            .differences(&ground.present.tree, &merged.tree)?;
        untracked.retain(|path, change| change.new.is_none() && work.facts.omits(path));
        let untracked: Paths = untracked.into_keys().collect();
        merged.tree = self
            .checkout
            .take_from(&merged.tree, &ground.present.tree, |path| {
                untracked.contains(path)
            })?;
        // HEAD may have the work's commits, and a later one that has changed or reverted them.
        let mut changed = self.checkout.differences(&ground.base.tree, &work.tree)?;
        if let Some(its_base) = work.base() {
            changed.extend(self.checkout.differences(&its_base, &work.tree)?);
        }
        let mut different = self
            .checkout
            .differences(&ground.present.tree, &work.tree)?;
        different.retain(|path, _| changed.contains_key(path));
        // Nothing may fail once the files are written, so all that the report needs is found out first.
        let mut gone = Vec::new();
        let mut own_edits = Vec::new();
        let mut outcome = if merged.conflicts.is_empty() {
            gone = self.gone_since_note(bringing, &merged.tree)?;
            own_edits = self.own_edits(&ground, work, &merged.tree)?;
            self.warn_of_surplus_commits(bringing, &ground)?;
            let has_own_work = !own_edits.is_empty() && ground.stint.last.is_some();
            self.write_work(bringing, &ground, &merged.tree, head_move, has_own_work)?
        } else {
            Outcome::Conflict(self.refuse(
                &ground,
                work,
                &merged.conflicts,
                missing_base.as_ref(),
            )?)
        };
        match &mut outcome {
            Outcome::Written(written) => {
                written.skip(&ground.spared, MAY_HAVE_BEEN_LEFT_OUT);
                written.skip(&untracked, IS_NO_LONGER_TRACKED);
                self.warn_of_exposed_files(&ground.present.files.ignored, written);
            }
            Outcome::Conflict(_) => (gone, own_edits) = Default::default(),
        }
        let is_written = matches!(outcome, Outcome::Written(_));
        Ok(BringReport {
            outcome,
            different: names(different.keys()),
            gone,
            own_edits,
            missing_base,
            has_switched: has_switched && is_written,
            could_switch,
        })
    }

    /// Takes over from holders who have left no changes. What they do later is then a fork, and not the earlier work.
    /// They may have pushed all that they did, so the base of the last one must be here too.
    pub fn go_on_from_nothing(
        &mut self,
        task: &HeldHere,
        empty: &[Capture],
    ) -> anyhow::Result<Option<MissingBase>> {
        let stint = self.memory.stints_of(&task.task_id).next().cloned();
        let (Some(mut stint), Some(last)) = (stint, empty.last()) else {
            return Ok(None);
        };
        let is_new = |capture: &Capture| !stint.history.includes(&capture.history());
        if empty.iter().any(is_new) && !self.is_only_looking() {
            for capture in empty {
                stint.history.absorb(&capture.history());
            }
            stint.history.hand_overs += 1;
            self.memory.put(stint);
            self.memory.save(self.checkout)?;
        }
        self.missing_base(last, self.checkout.commit_of("HEAD")?.as_deref())
    }

    fn groundwork(&self, bringing: &Bringing<'_>) -> anyhow::Result<Groundwork> {
        let Bringing { task, work, .. } = bringing;
        let present = self.present()?;
        let stint = match self.stint_here(&task.task_id, &present.files)? {
            Some(stint) => stint,
            None => self.new_stint(task, present.files.position.clone())?,
        };
        let mut stint = self.updated(stint, task)?;
        let commit = work.base_beside(self.checkout, present.files.head())?;
        let base = WorkBase {
            tree: self.checkout.tree_of(commit.as_deref())?,
            commit,
        };

        let mut shared = self.shared_capture(task, &stint, work)?;
        let was_here = shared.as_ref().is_some_and(|it| it.commit == work.commit);
        // A named capture takes the place of work that came from elsewhere, and an older one that of its successors.
        if bringing.is_named
            && let Some(latest) = stint.history.last()
            && (was_here || stint.history.latest.get(&stint.id) != Some(latest))
        {
            shared = Capture::find(self.checkout, &latest.commit)?.or(shared);
        }
        let mut here = match &shared {
            Some(shared) => self.work_already_here(shared, work, &base, &mut stint, &present)?,
            None => {
                let head = present.files.head();
                self.nearest_state(base.tree.clone(), work, &base, head, &present.tree)?
            }
        };
        if !bringing.switch || work.facts.position.branch == present.files.position.branch {
            here = self.without_what_has_landed(here, work, &base, &present)?;
        }
        let spared = self.unsure_drops(work, &base, &here)?;
        let is_spared = |path: &_| spared.contains(path);
        Ok(Groundwork {
            here: self.checkout.take_from(&here, &work.tree, is_spared)?,
            present,
            stint,
            base,
            shared,
            was_here,
            spared,
        })
    }

    /// Absent is not deleted: an edit that `work` lacks was dropped only if its checkout could have taken the file.
    fn unsure_drops(&self, work: &Capture, base: &WorkBase, here: &str) -> anyhow::Result<Paths> {
        let changed = self.checkout.differences(&base.tree, &work.tree)?;
        let earlier = self.checkout.differences(&base.tree, here)?;
        let is_unsure =
            |path: &_| !work.has_facts() || work.facts.has_cut_lists || work.facts.omits(path);
        let dropped = earlier
            .into_keys()
            .filter(|path| !changed.contains_key(path));
        Ok(dropped.filter(is_unsure).collect())
    }

    /// The job's edits here give way to the work. Any other uncommitted edit comes along, as with `git switch`.
    fn merge_for_switch(
        &self,
        ground: &Groundwork,
        work: &Capture,
        head_move: &HeadMove,
    ) -> anyhow::Result<Merged> {
        let checkout = self.checkout;
        let new_head = checkout.tree_of(Some(&head_move.new_tip))?;
        let its_head = WorkBase {
            commit: work.head().map(str::to_owned),
            tree: checkout.tree_of(work.head())?,
        };
        let tip = Some(&*head_move.new_tip);
        let on_branch =
            self.nearest_state(its_head.tree.clone(), work, &its_head, tip, &new_head)?;
        let wanted = checkout.merge_or_take([&on_branch, &new_head, &work.tree], &new_head)?;
        if !wanted.conflicts.is_empty() && !ground.was_here {
            return Ok(wanted);
        }
        let files = &ground.present.files;
        let head = checkout.tree_of(files.head())?;
        let with_job = self.with_work_here(ground, files.head())?;
        let ancestor =
            checkout.take_from(&head, &with_job, |path| files.changes.contains_key(path))?;
        let present = &ground.present.tree;
        let merged = checkout.merge(&ancestor, present, &wanted.tree)?;
        let is_settled = ground.was_here || merged.conflicts.is_empty();
        let Some(shared) = ground.shared.as_ref().filter(|_| !is_settled) else {
            return Ok(merged);
        };
        // A file that is as it was handed over gives way too, though what replaced it is by now in the work's base.
        let edited_since = checkout.differences(&shared.tree, present)?;
        let gives_way =
            |path: &_| merged.conflicts.contains(path) && !edited_since.contains_key(path);
        let ancestor = checkout.take_from(&ancestor, present, gives_way)?;
        checkout.merge(&ancestor, present, &wanted.tree)
    }

    /// The files of `commit`, plus the job's edits that are here. Some of those may have gone into the work's base since
    /// they were handed over, as by a pull request.
    fn with_work_here(&self, ground: &Groundwork, commit: Option<&str>) -> anyhow::Result<String> {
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

    /// The files that this checkout has changed by itself, and that will still differ from work which is new here.
    fn own_edits(
        &self,
        ground: &Groundwork,
        work: &Capture,
        target: &str,
    ) -> anyhow::Result<Vec<String>> {
        if ground.was_here {
            return Ok(Vec::new());
        }
        let checkout = self.checkout;
        let mut edits = checkout.differences(&work.tree, target)?;
        if !edits.is_empty() {
            let own_base = ground
                .stint
                .clone()
                .base(checkout, ground.present.files.head())?;
            let given = self.with_work_here(ground, own_base.as_deref())?;
            let own = checkout.differences(&given, &ground.present.tree)?;
            edits.retain(|path, _| own.contains_key(path));
        }
        Ok(names(edits.keys()))
    }

    /// The work's branch here may have gone on after the capture. A switch never moves a branch back, so a commit that
    /// was dropped elsewhere stays on it too. One that was pulled is meant to.
    fn warn_of_surplus_commits(
        &self,
        bringing: &Bringing<'_>,
        ground: &Groundwork,
    ) -> anyhow::Result<()> {
        let checkout = self.checkout;
        let work = bringing.work;
        let (Some(branch), Some(its_head)) = (&work.facts.position.branch, work.head()) else {
            return Ok(());
        };
        let Some(tip) = checkout.commit_of(&format!("refs/heads/{branch}"))? else {
            return Ok(());
        };
        if checkout.is_ancestor(&tip, its_head)? || base::is_on_trunk(checkout, &tip)? {
            return Ok(());
        }
        let has_dropped = !work.history().dropped.is_empty();
        if bringing.switch {
            let mut stints = self.memory.stints_of(&bringing.task.task_id);
            let has_had = stints.any(|stint| stint.history.includes(&work.history()));
            if !ground.was_here
                && !has_had
                && (has_dropped || !checkout.made_here(its_head, &tip)?.is_empty())
            {
                self.warnings.add(format!(
                    "the branch {branch} here has commits that the work lacks; if they were dropped on purpose, \
                     `git reset {}` takes them off it and keeps the files",
                    git::short(its_head)
                ));
            }
        } else if ground.present.files.position.branch.as_ref() != Some(branch)
            && checkout.is_ancestor(its_head, &tip)?
        {
            self.warnings.add(format!(
                "the branch {branch} has gone on since this capture, and its later commits are not brought; \
                 to go on with them, resume on that branch"
            ));
        }
        Ok(())
    }

    /// The work may come with other rules for what git ignores. The next capture would then take private files.
    fn warn_of_exposed_files(&self, ignored: &[TreePath], written: &Written) {
        let has_new_rules = written.files.iter().any(|it| it.ends_with(".gitignore"));
        if !has_new_rules || self.is_only_looking() {
            return;
        }
        let untracked = ["ls-files", "--others", "--exclude-standard", "-z"];
        let warning = match self.checkout.git(&untracked).bytes() {
            Ok(listing) => {
                let mut exposed: Paths = records(&listing)
                    .map(|path| TreePath(path.to_vec()))
                    .collect();
                exposed.retain(|path| ignored.iter().any(|it| path.is_within(it)));
                if exposed.is_empty() {
                    return;
                }
                format!(
                    "git no longer ignores {}; what is to stay out of this task's work must now go into .git/info/exclude",
                    some_of(&names(&exposed), 10)
                )
            }
            Err(error) => format!("git may no longer ignore some files here: {error:#}"),
        };
        self.warnings.add(warning);
    }

    /// With `has_own_work` the result is more than the work was, and so becomes the task's current capture.
    fn write_work(
        &mut self,
        bringing: &Bringing<'_>,
        ground: &Groundwork,
        target: &str,
        head_move: Option<HeadMove>,
        has_own_work: bool,
    ) -> anyhow::Result<Outcome> {
        let Bringing { task, work, .. } = bringing;
        let has_had = ground.stint.history.includes(&work.history());
        if has_had && target == ground.present.tree && head_move.is_none() && !bringing.is_named {
            return Ok(Outcome::Written(Written::default()));
        }
        let mut stint = ground.stint.clone();
        match head_move.as_ref().map(HeadMove::destination) {
            Some(destination) => {
                if destination.branch != stint.branch {
                    stint =
                        self.stint_after_switch(task, stint, &ground.present.files, destination)?;
                }
                stint.start_at(work.base());
            }
            None => self.adopt_base(&mut stint, work, ground)?,
        }
        let history_before = Some((stint.id.clone(), stint.history.clone()));
        stint.history.absorb(&work.history());
        if bringing.is_named || !ground.was_here {
            stint.history.hand_overs = stint.history.hand_overs.max(bringing.hand_overs) + 1;
        }
        stint.refused = None;
        stint.earlier_branches.clear();
        stint.noted = bringing.noted.map(|noted| noted.commit.clone());
        let occasion = Occasion {
            cause: Cause::Resume,
            stint: Some(stint),
            is_current: bringing.is_named || has_own_work,
            history_before,
        };
        let outcome = self.write(&ground.present, target, head_move.clone(), occasion)?;
        if matches!(outcome, Outcome::Written(_)) && !self.is_only_looking() {
            let trees = [&work.earlier_trees[..], std::slice::from_ref(&work.tree)].concat();
            memory::remember_trees(self.checkout, &ids::task_key(&task.task_id), &trees);
            if let Some(Err(error)) = head_move.map(|moved| moved.track_remote(self.checkout)) {
                self.warnings
                    .add(format!("the branch has no upstream: {error:#}"));
            }
        }
        Ok(outcome)
    }

    /// If HEAD has commits of the work, they must stay part of it. If it has a later base than its own, that one counts.
    fn adopt_base(
        &self,
        stint: &mut Stint,
        work: &Capture,
        ground: &Groundwork,
    ) -> anyhow::Result<()> {
        let (Some(its_base), Some(head)) = (work.base(), ground.present.files.head()) else {
            return Ok(());
        };
        let own_base = stint.base(self.checkout, Some(head))?;
        let has_its_commits = ground.base.commit.as_ref() != Some(&its_base);
        let own_tree = self.checkout.tree_of(own_base.as_deref())?;
        let in_own_base = self
            .checkout
            .remains(&ground.base.tree, &ground.here, &own_tree)?;
        let is_later = self.checkout.advanced(own_base, Some(its_base.clone()))?
            == Some(its_base.clone())
            && self.checkout.is_ancestor(&its_base, head)?;
        if has_its_commits || !in_own_base.present.is_empty() || is_later {
            stint.start_at(Some(its_base));
        }
        Ok(())
    }

    fn refuse(
        &mut self,
        ground: &Groundwork,
        work: &Capture,
        paths: &Paths,
        missing_base: Option<&MissingBase>,
    ) -> anyhow::Result<Conflict> {
        let files = &ground.present.files;
        let mut conflict = Conflict::over(paths, files);
        if conflict.with_commits.is_empty() && missing_base.is_none() {
            return Ok(conflict);
        }
        let shared = self.checkout.shared_commit(files.head(), work.head())?;
        let shared = self.checkout.tree_of(shared.as_deref())?;
        let to_merge = missing_base.map_or(&work.tree, |base| &base.commit);
        let mut merged_by_git = self.checkout.differences(&shared, to_merge)?;
        merged_by_git.retain(|path, _| files.changes.contains_key(path));
        conflict.in_the_way_of_merge = names(merged_by_git.keys());
        if !self.is_only_looking() {
            self.memory.put(Stint {
                refused: Some(work.commit.clone()),
                ..ground.stint.clone()
            });
            self.memory.save(self.checkout)?;
        }
        Ok(conflict)
    }

    fn gone_since_note(&self, bringing: &Bringing<'_>, files: &str) -> anyhow::Result<Vec<String>> {
        let Some(noted) = bringing
            .noted
            .filter(|noted| !noted.has_same_files_as(bringing.work))
        else {
            return Ok(Vec::new());
        };
        // What the work's own base has of the note's edits was committed, and is not gone from the work.
        let noted_base = noted.base_beside(self.checkout, bringing.work.base().as_deref())?;
        let mut gone = Paths::new();
        // Either all of the note's change to a file is gone, or else just the part that was not committed.
        for start in [noted_base.as_deref().or(noted.head()), noted.head()] {
            let start = self.checkout.tree_of(start)?;
            let gone_from = |tree| self.checkout.remains(&start, &noted.tree, tree);
            let from_work = gone_from(&bringing.work.tree)?.gone;
            gone.extend(gone_from(files)?.gone.intersection(&from_work).cloned());
        }
        Ok(names(&gone))
    }
}
