//! Takes one step back, or brings back the files of one capture.

use anyhow::{Context, ensure};

use super::apply::{Conflict, Outcome, Present, Written};
use super::checkout::Checkout;
use super::entry::{TreePath, names};
use super::facts::Cause;
use super::memory::{Stint, UndoneResume};
use super::on_disk::Stamp;
use super::stored::Capture;
use super::take::{Occasion, Recorder};
use super::trees::Paths;
use super::{base, log};
use crate::git::short;
use crate::words::some_of;

const WAS_LEFT_OUT: &str = "it was left out of a capture, so it stays as it is";
const MOST_LOOKED_BACK: usize = 200;

/// A capture, and the one before it in the same checkout. The first step starts from HEAD.
pub struct Step {
    pub capture: Capture,
    pub previous: Option<Capture>,
}

impl Step {
    pub fn ending_in(checkout: &Checkout, capture: Capture) -> anyhow::Result<Self> {
        let previous = match &capture.facts.previous {
            Some(id) => Some(Capture::find(checkout, id)?.with_context(|| {
                let capture = short(&capture.commit);
                format!("the capture before {capture} has expired, or was made in another clone")
            })?),
            None => None,
        };
        Ok(Self { capture, previous })
    }

    pub fn start_commit(&self) -> Option<String> {
        let previous = self.previous.as_ref().map(|previous| &*previous.commit);
        previous.or(self.capture.head()).map(str::to_owned)
    }

    /// The tree that the step started from.
    pub fn start(&self, checkout: &Checkout) -> anyhow::Result<String> {
        match &self.previous {
            Some(previous) => Ok(previous.tree.clone()),
            None => checkout.tree_of(self.capture.head()),
        }
    }

    /// Whether someone left one branch for another in it. Taking that back would put one branch's files on the other.
    pub fn went_to_another_branch(&self, checkout: &Checkout) -> anyhow::Result<bool> {
        let Some(previous) = self.previous.as_ref().filter(|_| !self.is_a_write()) else {
            return Ok(false);
        };
        let is_same = previous.facts.position.branch == self.capture.facts.position.branch;
        match previous.head().zip(self.capture.head()) {
            Some((before, after)) if !is_same && before != after => {
                Ok(!checkout.is_ancestor(before, after)? || self.last_visit(checkout)?.is_some())
            }
            _ => Ok(false),
        }
    }

    /// The latest earlier capture on the branch that the step ends on.
    fn last_visit(&self, checkout: &Checkout) -> anyhow::Result<Option<Capture>> {
        let earlier = log::logged(checkout, MOST_LOOKED_BACK)?;
        let mut earlier = Capture::read_all(checkout, &earlier)?;
        earlier.retain(|other| {
            other.facts.position.branch == self.capture.facts.position.branch
                && other.facts.order < self.capture.facts.order
        });
        Ok(earlier.into_iter().max_by_key(|other| other.facts.order))
    }

    /// Whether sdd itself made the step, and so knows of every file in it.
    pub fn is_a_write(&self) -> bool {
        matches!(
            self.capture.facts.cause,
            Cause::Resume | Cause::Restore | Cause::Undo
        )
    }
}

impl Recorder<'_> {
    /// The last step of this checkout that did anything. A save that found the same files did not, nor did a pull, or a
    /// look at another branch.
    pub fn last_step(&self) -> anyhow::Result<Option<Step>> {
        let mut next = self.last_capture()?;
        while let Some(capture) = next {
            let step = Step::ending_in(self.checkout, capture)?;
            if step.is_a_write() || self.has_own_changes(&step)? {
                return Ok(Some(step));
            }
            next = step.previous;
        }
        Ok(None)
    }

    fn has_own_changes(&self, step: &Step) -> anyhow::Result<bool> {
        let end = &step.capture.tree;
        match &step.previous {
            _ if step.start(self.checkout)? == *end => Ok(false),
            Some(previous)
                if previous.facts.position.branch == step.capture.facts.position.branch =>
            {
                Ok(self.with_all_pulls(previous, step.capture.head())?.tree != *end)
            }
            _ if step.went_to_another_branch(self.checkout)? => {
                let has_left_again =
                    step.capture.facts.position.branch != self.checkout.branch()?;
                let last_visit = step.last_visit(self.checkout)?;
                Ok(!has_left_again && last_visit.is_none_or(|visit| visit.tree != *end))
            }
            _ => Ok(true),
        }
    }

    /// Whether the step was made on another branch, and nothing of it is in the files here.
    pub fn was_left_behind(&self, step: &Step) -> anyhow::Result<bool> {
        let checkout = self.checkout;
        if step.capture.facts.position.branch == checkout.branch()? {
            return Ok(false);
        }
        let present = self.present()?.tree;
        let remains = checkout.remains(&step.start(checkout)?, &step.capture.tree, &present)?;
        Ok(remains.present.is_empty() && remains.rewritten.is_empty())
    }

    /// Takes back the changes of `step`, and keeps all later ones. What was pulled in it is other people's, and stays.
    pub fn undo(&mut self, step: &Step) -> anyhow::Result<Outcome> {
        let present = self.present()?;
        let mut start = step.start(self.checkout)?;
        let end = &step.capture.tree;
        let mut spared = Paths::new();
        if let Some(previous) = step.previous.as_ref().filter(|_| !step.is_a_write()) {
            // A capture from the middle of a pull has that pull's files, while its HEAD is from before.
            let head = match (&previous.facts.operation, &step.capture.facts.operation) {
                (None, Some(_)) => present.files.head(),
                _ => step.capture.head(),
            };
            let pulled = self.with_all_pulls(previous, head)?;
            // The pull changed lines that the step began with, so its part cannot be told from the step's own.
            if !pulled.conflicts.is_empty() {
                let conflict = Conflict::over(&pulled.conflicts, &present.files);
                return Ok(Outcome::Conflict(conflict));
            }
            self.warn_of_pulled_files(previous, &pulled, |_| true)?;
            start = pulled.tree;
            spared = self.left_out_of(previous, end, &start)?;
        }
        let start = self
            .checkout
            .take_from(&start, end, |path| spared.contains(path))?;
        let merged = self.checkout.merge(end, &present.tree, &start)?;
        if !merged.conflicts.is_empty() {
            let conflict = Conflict::over(&merged.conflicts, &present.files);
            return Ok(Outcome::Conflict(conflict));
        }

        // Once a `resume` is undone, the checkout no longer has the work that it brought.
        let mut stint = self.stint_at_work(&present.files.position);
        let mut history_before = None;
        if let Some((id, history)) = &step.capture.facts.history_before
            && let Some(its_stint) = self.memory.stints.iter().find(|stint| stint.id == *id)
            && its_stint.branch == present.files.position.branch
        {
            history_before = Some((id.clone(), its_stint.history.clone()));
            let mut history = history.clone();
            if let Some(own) = its_stint.history.latest.get(id) {
                history.add(id, own.clone());
            }
            history.dropped.clone_from(&its_stint.history.dropped);
            stint = Some(Stint {
                history,
                undone: Some(UndoneResume {
                    hand_overs: its_stint.history.hand_overs,
                    tree: merged.tree.clone(),
                }),
                ..its_stint.clone()
            });
        }
        // To take a `resume` back, or to repeat it, is no work of this checkout's.
        let has_capture = |stint: &Stint| stint.history.latest.contains_key(&stint.id);
        let is_current = stint
            .as_ref()
            .is_some_and(|stint| history_before.is_none() || has_capture(stint));
        let occasion = Occasion {
            history_before,
            is_current,
            ..occasion(Cause::Undo, stint)
        };
        self.write_sparing(&present, &merged.tree, &spared, occasion)
    }

    /// Makes the files within `paths` as `capture` has them. With no paths it does so for all files, or on another
    /// branch for that capture's changes and all that is uncommitted now.
    pub fn restore(&mut self, capture: &Capture, paths: &[TreePath]) -> anyhow::Result<Outcome> {
        let checkout = self.checkout;
        let present = self.present()?;
        let pulled = self.with_pulled_commits(capture, present.files.head())?;
        let source = pulled.tree.clone();
        for path in paths {
            let objects =
                [&source, &capture.tree, &present.tree].map(|tree| format!("{tree}:{path}"));
            ensure!(
                path.0.contains(&b'\n')
                    || capture.facts.omits(path)
                    || checkout.have_objects(&objects)?.contains(&true),
                "neither the capture nor this checkout has {path}"
            );
        }
        let base = checkout.tree_of(capture.base().as_deref().or(capture.head()))?;
        let its_changes = checkout.differences(&base, &capture.tree)?;
        let is_same_branch = capture.facts.position.branch == present.files.position.branch;
        let head = present.files.head();
        let shared = checkout.shared_commit(capture.head(), head)?;
        let is_own_past = is_same_branch && shared.is_some() && shared.as_deref() == capture.head();
        let committed = self.committed_since(shared, head)?;
        let is_meant = |path: &TreePath| match paths {
            [] => {
                is_own_past
                    || its_changes.contains_key(path)
                    || present.files.changes.contains_key(path)
                    || (is_same_branch && committed.contains(path))
            }
            _ => paths.iter().any(|named| path.is_within(named)),
        };

        self.warn_of_pulled_files(capture, &pulled, is_meant)?;
        let changes = checkout.differences(&present.tree, &source)?;
        let staying = names(
            committed
                .iter()
                .filter(|path| changes.contains_key(path) && !is_meant(path)),
        );
        if paths.is_empty() && !staying.is_empty() {
            self.warnings.add(format!(
                "the capture is from another branch, so this one's commits stay in {}; name a file to restore it too",
                some_of(&staying, 10)
            ));
        }

        let mut spared = self.left_out_of(capture, &present.tree, &source)?;
        let left_out_now = present.files.left_out.iter().map(|file| &file.path);
        spared.extend(
            left_out_now
                .filter(|path| changes.contains_key(path))
                .cloned(),
        );
        spared.retain(is_meant);
        let is_restored = |path: &TreePath| {
            changes.contains_key(path) && is_meant(path) && !spared.contains(path)
        };
        let target = checkout.take_from(&present.tree, &source, is_restored)?;

        let mut written = Written::default();
        written.skip(&spared, WAS_LEFT_OUT);
        let mut outcome = Outcome::Written(written);
        if target != present.tree {
            let stint = self.stint_at_work(&present.files.position);
            outcome =
                self.write_sparing(&present, &target, &spared, occasion(Cause::Restore, stint))?;
        }
        if let Outcome::Written(written) = &mut outcome {
            let left_out = capture.facts.left_out.iter();
            let unnamed = left_out.filter(|file| !spared.contains(&file.path));
            let meant = unnamed.filter(|file| paths.is_empty() || is_meant(&file.path));
            written.skipped.extend(meant.map(Into::into));
        }
        Ok(outcome)
    }

    /// The files that `head` has changed beyond the commit `shared`, and beyond the trunk.
    fn committed_since(&self, shared: Option<String>, head: Option<&str>) -> anyhow::Result<Paths> {
        let (Some(shared), Some(head)) = (shared, head) else {
            return Ok(Paths::new());
        };
        let start = base::moved_up(self.checkout, Some(&shared), head)?.unwrap_or(shared);
        Ok(self
            .checkout
            .differences(&start, head)?
            .into_keys()
            .collect())
    }

    /// Of the changes from `old` to `new`, those to files that are on disk and that `capture` did not take as they were.
    fn left_out_of(&self, capture: &Capture, old: &str, new: &str) -> anyhow::Result<Paths> {
        let is_unsure = !capture.has_facts() || capture.facts.has_cut_lists;
        let mut changes = self.checkout.differences(old, new)?;
        changes.retain(|path, change| {
            let was_left_out = capture.facts.omits(path) || (is_unsure && change.new.is_none());
            was_left_out && Stamp::at(path, self.checkout.top()).is_some()
        });
        Ok(changes.into_keys().collect())
    }

    fn write_sparing(
        &mut self,
        present: &Present,
        target: &str,
        spared: &Paths,
        occasion: Occasion,
    ) -> anyhow::Result<Outcome> {
        let mut outcome = self.write(present, target, None, occasion)?;
        if let Outcome::Written(written) = &mut outcome {
            written.skip(spared, WAS_LEFT_OUT);
        }
        Ok(outcome)
    }
}

/// A stint's current capture must follow the files, or the next `resume` would take the step back.
fn occasion(cause: Cause, stint: Option<Stint>) -> Occasion {
    Occasion {
        cause,
        is_current: stint.is_some(),
        stint,
        history_before: None,
    }
}
