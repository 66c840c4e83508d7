//! Takes one step back, or brings back the files of one capture.

use anyhow::{Context, ensure};

use super::capture::{Capture, Cause, WriteFacts};
use super::files::Files;
use super::on_disk::Stamp;
use super::recorder::Recorder;
use super::refusal::Refusal;
use super::track::{Progress, Track};
use super::write::{self, Present, Write, Written};
use crate::git::{BranchMove, Checkout, HeadMove, Paths, Position, TreeId, TreePath};
use crate::git::{branch_in_words, short};

const WAS_LEFT_OUT: &str = "it was left out of a capture, so it stays as it is";

/// A capture, and the one before it in the same checkout. The first step starts from HEAD.
pub struct Step {
    pub capture: Capture,
    pub previous: Option<Capture>,
}

impl Step {
    /// A merge or a rebase is one step from its start to its end.
    pub fn ending_in(checkout: &Checkout, capture: Capture) -> anyhow::Result<Self> {
        let mut previous = before(checkout, &capture)?;
        let is_within =
            |it: &&Capture| it.facts.operation.is_some() && capture.facts.operation.is_none();
        while let Some(within) = previous.as_ref().filter(is_within) {
            previous = before(checkout, within)?;
        }
        Ok(Self { capture, previous })
    }

    /// The last step of this checkout that changed a file. A save that found the same files did not.
    pub fn last(recorder: &Recorder<'_>) -> anyhow::Result<Option<Self>> {
        let mut next = recorder.last_capture()?;
        while let Some(capture) = next {
            let step = Self::ending_in(recorder.checkout, capture)?;
            if step.is_a_write() || step.start(recorder.checkout)? != step.capture.tree {
                return Ok(Some(step));
            }
            next = step.previous;
        }
        Ok(None)
    }

    pub fn start_commit(&self) -> Option<String> {
        let previous = self.previous.as_ref().map(|previous| &previous.commit);
        previous.or(self.capture.head()).map(ToString::to_string)
    }

    /// The tree that the step started from.
    pub fn start(&self, checkout: &Checkout) -> anyhow::Result<TreeId> {
        match &self.previous {
            Some(previous) => Ok(previous.tree.clone()),
            None => checkout.tree_of(self.capture.head()),
        }
    }

    /// Whether sdd itself made the step, and so knows of every file in it.
    fn is_a_write(&self) -> bool {
        matches!(
            self.capture.facts.cause,
            Cause::Resume | Cause::Restore | Cause::Undo
        )
    }
}

/// Takes back the changes of `step`, and keeps all later edits. If the step moved HEAD, that goes back too.
pub fn undo(
    recorder: &mut Recorder<'_>,
    step: &Step,
) -> anyhow::Result<(Written, Option<Position>)> {
    let checkout = recorder.checkout;
    let now = Present::read(recorder)?;
    let head_move = way_back(checkout, step, &now.files.position)?;
    let end = &step.capture.tree;
    let start = step.start(checkout)?;
    let spared = match step.previous.as_ref().filter(|_| !step.is_a_write()) {
        Some(previous) => left_out_of(checkout, previous, end, &start)?,
        None => Paths::new(),
    };
    let start = checkout.take_from(&start, end, |path| spared.contains(path))?;
    let merged = checkout.merge(end, &now.tree, &start)?;
    Refusal::over(&merged.conflicts, |files| {
        let files = crate::words::some_of(&files, 20);
        Refusal::Other(format!("it conflicts with later changes, in {files}"))
    })?;

    let write = Write {
        tree: &merged.tree,
        head_move: head_move.as_ref(),
        keeps_index: false,
        held: &[],
    };
    let mut written = write::write(recorder, &now, &write, |recorder, after| {
        let facts = step.capture.facts.write.as_ref();
        let earlier = facts.and_then(|facts| facts.track_before.clone());
        let write = WriteFacts {
            head_move: head_move.clone(),
            track_before: earlier.and_then(|track| put_back(recorder, track)),
        };
        keep(recorder, after, Cause::Undo, write)
    })?;
    written.skip(&spared, WAS_LEFT_OUT);
    Ok((written, head_move.map(|moved| moved.to)))
}

/// Makes the files within `paths`, or with none all files, as `capture` has them. HEAD and the index stay.
pub fn restore(
    recorder: &mut Recorder<'_>,
    capture: &Capture,
    paths: &[TreePath],
) -> anyhow::Result<Written> {
    let checkout = recorder.checkout;
    let now = Present::read(recorder)?;
    for path in paths {
        ensure!(
            capture.facts.omits(path)
                || checkout.entry_at(&capture.tree, path)?.is_some()
                || checkout.entry_at(&now.tree, path)?.is_some(),
            "neither the capture nor this checkout has {path}"
        );
    }
    let is_meant = |path: &TreePath| paths.is_empty() || paths.iter().any(|it| path.is_within(it));
    let mut changes = checkout.differences(&now.tree, &capture.tree)?;
    changes.retain(|path, _| is_meant(path));
    let mut spared = left_out_of(checkout, capture, &now.tree, &capture.tree)?;
    spared.extend(now.files.left_out.iter().map(|file| file.path.clone()));
    spared.retain(|path| changes.remove(path).is_some());

    let mut written = Written::default();
    if !changes.is_empty() {
        let write = Write {
            tree: &checkout.edit_tree(&now.tree, &changes)?,
            head_move: None,
            keeps_index: true,
            held: &[],
        };
        written = write::write(recorder, &now, &write, |recorder, after| {
            keep(recorder, after, Cause::Restore, WriteFacts::default())
        })?;
    }
    written.skip(&spared, WAS_LEFT_OUT);
    let left_out = capture.facts.left_out.iter();
    let unnamed = left_out.filter(|file| is_meant(&file.path) && !spared.contains(&file.path));
    written.skipped.extend(unnamed.map(Into::into));
    Ok(written)
}

/// Keeps the capture that ends a write for no task.
pub(super) fn keep(
    recorder: &mut Recorder<'_>,
    files: &Files,
    cause: Cause,
    write: WriteFacts,
) -> anyhow::Result<()> {
    let mut facts = recorder.facts(files, cause);
    facts.write = Some(write);
    let capture = recorder.store(files, facts, None)?;
    recorder.remember(&capture, files);
    Ok(())
}

fn before(checkout: &Checkout, capture: &Capture) -> anyhow::Result<Option<Capture>> {
    let Some(previous) = &capture.facts.previous else {
        return Ok(None);
    };
    let previous = Capture::find(checkout, previous)?.with_context(|| {
        let capture = short(&capture.commit);
        format!("the capture before {capture} has expired, or was made in another clone")
    })?;
    Ok(Some(previous))
}

/// How HEAD goes back to where it was before `step`, if that moved it.
fn way_back(checkout: &Checkout, step: &Step, now: &Position) -> anyhow::Result<Option<HeadMove>> {
    let refuse = |why: String| Err(Refusal::Other(why).into());
    let end = &step.capture.facts.position;
    let start = step.previous.as_ref().map_or(end, |it| &it.facts.position);
    if now.branch != end.branch {
        let branch = branch_in_words(end.branch.as_deref());
        return refuse(format!("it was made on {branch}"));
    }
    let was_at_rest = step
        .previous
        .as_ref()
        .is_none_or(|it| it.facts.operation.is_none());
    if let Some(operation) = step
        .capture
        .facts
        .operation
        .as_ref()
        .filter(|_| was_at_rest)
    {
        return refuse(format!(
            "it began a {operation}, which only git can take back"
        ));
    }
    if start == end {
        return Ok(None);
    }
    if now != end {
        return refuse("it moved HEAD, and HEAD has moved again since".to_owned());
    }

    let ours = step
        .capture
        .facts
        .write
        .as_ref()
        .and_then(|it| it.head_move.as_ref());
    let back = ours.map_or_else(|| by_hand(end, start), HeadMove::reversed);
    if let Some(branch) = start.branch.as_ref().filter(|_| start.branch != end.branch) {
        let tip = checkout.tip_of(branch)?;
        let is_moved_back = back
            .branch
            .as_ref()
            .is_some_and(|it| it.name == *branch && it.old == tip);
        if (tip != start.head && !is_moved_back) || checkout.worktree_with(branch)?.is_some() {
            return refuse(format!(
                "it left the branch {branch}, which has changed since or is in use"
            ));
        }
    }
    if let (Some(moved), Some(head)) = (&back.branch, &end.head)
        && ours.is_none()
    {
        let kept = Vec::from_iter(start.head.as_deref());
        let lost = checkout.count_beyond(head, &kept)?;
        if checkout.count_beyond(head, &[&kept[..], &["--remotes"]].concat())? < lost {
            return refuse(format!(
                "the branch {} would lose commits that a remote has",
                moved.name
            ));
        }
    }
    Ok(Some(back))
}

/// The way back from a move that sdd did not make. A branch that HEAD went to stays as it is.
fn by_hand(end: &Position, start: &Position) -> HeadMove {
    let branch = end.branch.clone().filter(|_| start.branch == end.branch);
    HeadMove {
        from: end.clone(),
        to: start.clone(),
        branch: branch.map(|name| BranchMove {
            name,
            old: end.head.clone(),
            new: start.head.clone(),
        }),
    }
}

/// Once a `resume` is taken back, the checkout no longer has the work that it brought. Returns the track as it was.
fn put_back(recorder: &mut Recorder<'_>, mut earlier: Track) -> Option<Track> {
    let present = recorder.memory.track(&earlier.task_id)?.clone();
    let own_order = |track: &Track| Some(track.had.latest.get(&present.id)?.order);
    // A capture with work of its own must be replaced. One that only has what was given is as good as the giver's.
    earlier.is_owed =
        present.progress == Progress::Changed && own_order(&present) > own_order(&earlier);
    earlier.id.clone_from(&present.id);
    earlier.current_ref.clone_from(&present.current_ref);
    earlier.is_current_automatic = present.is_current_automatic;
    recorder.memory.put(earlier);
    Some(present)
}

/// Of the changes from `old` to `new`, those to files that are on disk and that `capture` did not take as they were.
fn left_out_of(
    checkout: &Checkout,
    capture: &Capture,
    old: &TreeId,
    new: &TreeId,
) -> anyhow::Result<Paths> {
    let mut changes = checkout.differences(old, new)?;
    changes.retain(|path, change| {
        let may_be_unlisted = capture.facts.has_cut_lists && change.new.is_none();
        (capture.facts.omits(path) || may_be_unlisted) && Stamp::at(path, checkout.top()).is_some()
    });
    Ok(changes.into_keys().collect())
}
