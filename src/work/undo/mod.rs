//! Reverses steps, for `undo` and `redo` alike. A redo is the reverse of an undo.

mod plan;

pub(super) use plan::Plan;

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

use super::capture::{Capture, Cause};
use super::fingerprint::is_older_than;
use super::journal::Write;
use super::recorder::Recorder;
use super::refusal::Refusal;
use super::restore::WAS_LEFT_OUT;
use super::steps::select::Selection;
use super::steps::{Author, OwnWrite, Step};
use super::task::{self, Turn};
use super::track::{Progress, Track};
pub use super::write::Present;
use super::write::{self, Written};
use crate::git::path::names;
use crate::git::{BranchMove, Checkout, CommitId, HeadMove, Paths, Stash, TreeId};
use crate::support::words::some_of;

#[derive(Default)]
pub struct Reversal {
    pub written: Written,
    pub head_move: Option<HeadMove>,
    /// The stashes before it and after it, if they differ.
    pub stashes: Option<[Vec<Stash>; 2]>,
    /// What else is not taken back, in whole sentences.
    pub stays: Vec<String>,
}

/// Captures the checkout, so that what has changed since its last capture is a step too.
pub fn catch_up(recorder: &mut Recorder<'_>) -> anyhow::Result<Present> {
    let now = Present::read(recorder)?;
    task::capture(recorder, &[], &now.files, Cause::BeforeWrite, Turn::Unknown)?;
    Ok(now)
}

/// The step that ended in a capture of which this checkout has no record, since it is older or from elsewhere.
pub fn unrecorded_step(checkout: &Checkout, capture: &Capture) -> anyhow::Result<Option<Step>> {
    let Some(before) = capture.facts.previous.as_ref().or(capture.head()) else {
        return Ok(None);
    };
    let mut step = Step {
        before: before.clone(),
        after: capture.commit.clone(),
        at: DateTime::from_timestamp(capture.made_at, 0).unwrap_or_default(),
        ..Step::default()
    };
    let Some(earlier) = Capture::find(checkout, before)? else {
        return Ok(Some(step));
    };
    if let Some(name) = capture.branch()
        && earlier.branch() == Some(name)
        && earlier.head() != capture.head()
    {
        step.refs.branches.push(BranchMove {
            name: name.clone(),
            old: earlier.head().cloned(),
            new: capture.head().cloned(),
        });
    }
    if let cause @ (Cause::Resume | Cause::Restore | Cause::Undo) = capture.facts.cause {
        step.author = Author::Sdd(OwnWrite {
            cause,
            ..OwnWrite::default()
        });
    }
    let is_a_step = capture.facts.previous.is_some()
        && (earlier.tree != capture.tree || earlier.head() != capture.head());
    Ok(is_a_step.then_some(step))
}

/// `before_it_counts` gets the capture that ends the write, just before that is saved.
pub fn reverse(
    recorder: &mut Recorder<'_>,
    now: &Present,
    selection: &Selection<'_>,
    (cause, is_named): (Cause, bool),
    before_it_counts: impl FnOnce(&CommitId) -> anyhow::Result<()>,
) -> anyhow::Result<Reversal> {
    let checkout = recorder.checkout;
    let mut plan = Plan::of(recorder, &now.tree, &now.files.position, selection)?;
    let head_move = plan.head_move(&now.files.position);
    let stashes = (plan.stashes != recorder.stashes)
        .then(|| [recorder.stashes.clone(), plan.stashes.clone()]);
    let steps = || selection.spans.iter().copied().flatten();
    let ignored = names(steps().flat_map(|step| &step.removed_ignored));
    if !ignored.is_empty() {
        let ignored = some_of(&ignored, 10);
        plan.stays.push(format!(
            "No capture has {ignored}, which git ignored and that step removed."
        ));
        // A file that the step made may be an ignored one under a new name, and so its only copy.
        let changes = checkout.differences(&now.tree, &plan.tree)?;
        let brings_nothing = changes.is_empty() && head_move.is_none() && stashes.is_none();
        if brings_nothing || changes.values().any(|change| change.new.is_none()) {
            plan.objection = Some(format!(
                "it removed or moved {ignored}, which git ignores and no capture has"
            ));
        }
    }
    if let Some(call) = steps().find_map(Step::call) {
        keep_what_was_moved_in(checkout, &now.tree, &mut plan, call.began_at)?;
    }
    if let Some(objection) = plan.objection.take().filter(|_| !is_named) {
        return Err(Refusal::Unnamed(objection).into());
    }

    let replaced: Vec<_> = steps()
        .flat_map(Step::own_write)
        .flat_map(|it| &it.replaced)
        .collect();
    let write = Write {
        head_move: head_move.as_ref(),
        stashes: stashes.as_ref(),
        reverses: &plan.reverses,
        replaced: &replaced,
        ..Write::of(cause, &plan.tree)
    };
    let mut written = write::write(recorder, now, &write, |recorder, _| {
        let mut tracks = Vec::new();
        for step in steps().rev().filter(|step| step.own_write().is_some()) {
            let earlier = Capture::read(checkout, &step.after)?.facts.tracks_before;
            for track in earlier.into_iter().rev() {
                tracks.extend(put_back(recorder, track));
            }
        }
        // A write of ours has recorded where its task is to go back to.
        if let Some(head_move) = head_move.as_ref().filter(|_| tracks.is_empty()) {
            tracks.extend(leave_deleted_branch(recorder, head_move));
        }
        let open_calls = &mut recorder.memory.calls;
        for reversed in steps().flat_map(Step::call) {
            open_calls.close(|call| call.began_at == reversed.began_at);
        }
        before_it_counts(&recorder.capture_written(cause, tracks)?)
    })?;
    written.skip(&plan.spared, WAS_LEFT_OUT);
    Ok(Reversal {
        written,
        head_move,
        stashes,
        stays: plan.stays,
    })
}

/// A file that was last written before a tool `began_at` is not that tool's work. So it is removed from the tree `now`
/// only if its content comes back under another name.
fn keep_what_was_moved_in(
    checkout: &Checkout,
    now: &TreeId,
    plan: &mut Plan<'_>,
    began_at: DateTime<Utc>,
) -> anyhow::Result<()> {
    let changes = checkout.differences(now, &plan.tree)?;
    let coming = changes.values().flat_map(|it| &it.new);
    let coming = BTreeSet::from_iter(coming.map(|entry| &entry.id));
    let going = changes.iter().filter(|(_, it)| {
        it.new.is_none() && it.old.as_ref().is_some_and(|old| !coming.contains(&old.id))
    });
    let mut older = Paths::from_iter(going.map(|(path, _)| path.clone()));
    older.retain(|path| is_older_than(checkout, path, began_at));
    if !older.is_empty() {
        plan.tree = checkout.take_from(&plan.tree, now, |path| older.contains(path))?;
        let older = some_of(&names(&older), 10);
        plan.objection = Some(format!(
            "it may have moved {older} here, from where no capture looks"
        ));
        plan.stays.push(format!(
            "What it may have moved here stays, since there may be no other copy: {older}."
        ));
    }
    Ok(())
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

/// A task that came along to a new branch goes back with HEAD when that branch goes. Returns the track as it was.
fn leave_deleted_branch(recorder: &mut Recorder<'_>, moved: &HeadMove) -> Option<Track> {
    let mut deleted = moved.branches.iter().filter(|it| it.new.is_none());
    let left = &deleted
        .find(|it| moved.from.branch.as_ref() == Some(&it.name))?
        .name;
    let mut tracks = recorder.memory.tracks.iter_mut();
    let track = tracks.rfind(|track| {
        track.branch.as_ref() == Some(left) && !super::is_state_job(&track.task_id)
    })?;
    let present = track.clone();
    track.branch.clone_from(&moved.to.branch);
    track
        .earlier_branches
        .retain(|it| moved.to.branch.as_ref() != Some(&it.branch));
    track.is_owed = true;
    Some(present)
}
