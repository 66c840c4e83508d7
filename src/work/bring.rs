//! Brings a job's work into a checkout: all of it, or nothing.

use super::apply::{Conflict, Outcome, Present, Written};
use super::checkout::Position;
use super::entry::names;
use super::facts::Cause;
use super::memory::{self, Stint};
use super::missing_base::MissingBase;
use super::since::WorkBase;
use super::stints::HeldHere;
use super::stored::Capture;
use super::switch::HeadMove;
use super::take::{Occasion, Recorder};
use super::trees::Paths;
use crate::ids;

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

/// What the task's holder has done in this checkout since its last capture, if that has the work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    None,
    /// It has committed, and a stash or a reset may have taken other edits away.
    Committed,
    /// It has committed, so what its files lack of the work was taken out on purpose.
    WentOn,
}

/// What the merges start from.
pub(super) struct Groundwork {
    pub present: Present,
    pub stint: Stint,
    pub base: WorkBase,
    /// The base, plus the part of the work that the files here have.
    pub here: String,
    /// The latest capture of the job that both sides have had.
    pub shared: Option<Capture>,
    /// This checkout has had this very capture.
    pub was_here: bool,
    pub progress: Progress,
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

        let mut merged = self.merge_work(&ground, work, head_move.as_ref())?;
        if missing_base.is_some() && merged.conflicts.is_empty() && !ground.was_here {
            merged.conflicts = self.in_need_of_base(&ground, work, &merged.tree)?;
        }
        let untracked = self.keep_untracked(&ground, work, &mut merged)?;

        // Nothing may fail once the files are written, so all that the report needs is found out first.
        let different = self.different_files(&ground, work)?;
        let mut gone = Vec::new();
        let mut own_edits = Vec::new();
        let mut outcome = if merged.conflicts.is_empty() {
            gone = self.gone_since_note(bringing, &ground, &merged.tree)?;
            if !ground.was_here || has_switched {
                own_edits = self.own_edits(&ground, work, &merged.tree)?;
            }
            self.warn_of_surplus_commits(bringing, &ground)?;
            let new_head = head_move.as_ref().map(|it| &*it.new_tip);
            let head = new_head.or(ground.present.files.head());
            self.warn_of_pushed_commits(work, head)?;
            if merged.tree != ground.present.tree && ground.progress == Progress::None {
                self.warn_of_outdated_edits(work, head, &merged.tree)?;
            }
            let has_own_work = ground.progress != Progress::None
                || (!own_edits.is_empty() && !ground.was_here && ground.stint.last.is_some());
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
                self.warn_of_ignored_files(written);
            }
            Outcome::Conflict(_) => (gone, own_edits) = Default::default(),
        }
        let is_written = matches!(outcome, Outcome::Written(_));
        Ok(BringReport {
            outcome,
            different,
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
        let is_in_place =
            !bringing.switch || work.facts.position.branch == present.files.position.branch;
        let on_its_branch = if is_in_place {
            Some(&stint)
        } else {
            self.on_branch(&task.task_id, &work.facts.position)
        };
        let progress = match on_its_branch {
            Some(stint) => self.progress(bringing, stint, &present)?,
            None => Progress::None,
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
            _ if progress == Progress::WentOn && is_in_place => work.tree.clone(),
            Some(shared) => self.work_already_here(shared, work, &base, &mut stint, &present)?,
            None => {
                let head = present.files.head();
                self.nearest_state(base.tree.clone(), work, &base, head, &present.tree)?
            }
        };
        if is_in_place {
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
            progress,
            spared,
        })
    }

    fn progress(
        &self,
        bringing: &Bringing<'_>,
        stint: &Stint,
        present: &Present,
    ) -> anyhow::Result<Progress> {
        let Bringing { task, work, .. } = bringing;
        let has_had_work = work.has_facts() && stint.history.includes(&work.history());
        let has_held_on = stint.claimed_at_ms == task.claimed_at_ms && !bringing.is_named;
        let Some(last) = self.last_of(stint)?.filter(|_| has_had_work && has_held_on) else {
            return Ok(Progress::None);
        };
        let captured_at = Position {
            head: last.facts.position.head,
            branch: stint.branch.clone(),
        };
        let moves = self.checkout.moves_from(&captured_at)?.onward;
        let Some(commit) = moves.iter().position(|it| it.action.starts_with("commit")) else {
            return Ok(Progress::None);
        };
        let was_reset = moves[..commit]
            .iter()
            .any(|it| it.action.starts_with("reset"));
        if was_reset || present.files.stashes > stint.stashes {
            return Ok(Progress::Committed);
        }
        Ok(Progress::WentOn)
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
}
