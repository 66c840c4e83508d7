//! Captures a checkout's state for the tasks that its agent holds. A task's work is the last capture on its branch.

use std::collections::BTreeSet;

use super::capture::{Capture, Cause};
use super::files::{Files, Unfinished};
use super::keep::{NewCapture, caveats, caveats_digest, has_changed, keep};
use super::memory::Memory;
use super::recorder::Recorder;
use super::start::track_of;
use super::track::{Away, HeldHere, Progress, Track};
use super::{kept, placement, worktrees};
use crate::git::{Branch, Checkout, CommitId, Position, Ref, TreePath};
use crate::support::error::Warnings;

/// Where an agent is in its turn, as far as the caller knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Within,
    Ended,
    Unknown,
}

/// What became of the files, for one task.
pub enum Placed {
    /// They are its work. There is a new capture, unless the last one is as good.
    Here {
        capture: Option<Box<Capture>>,
        has_moved: bool,
    },
    /// The task is on this other branch.
    Elsewhere(Option<Branch>),
    /// Its work stays as it was before this.
    Unfinished(Unfinished),
}

/// A task's branch that no capture has as it is now.
pub struct Uncaptured {
    pub branch: Branch,
    /// A branch that was deleted or renamed has none.
    pub tip: Option<CommitId>,
}

/// Captures `files` for each of the `held` tasks whose branch they are on, and else for the checkout's log alone.
pub fn capture(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Vec<Placed>> {
    let placed = place(recorder, held, files, cause, turn)?;
    recorder.memory.calls.close_finished();
    recorder.save()?;
    Ok(placed)
}

/// As [`capture`], for a caller that has more to put into the memory before that is saved.
pub(super) fn place(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Vec<Placed>> {
    let mut tracks = Vec::new();
    for task in held {
        let mut track = track_of(recorder, task, files)?;
        if recorder.memory.track(&task.task_id).is_none() && track.had.is_empty() {
            worktrees::start_where_taken(recorder, &mut track, files)?;
        }
        tracks.push((task, track));
    }
    let before_operation = files.before_operation(recorder.checkout)?;
    let at_rest = before_operation.as_ref().unwrap_or(files);
    let mover = only_mover(recorder, &mut tracks, at_rest)?;
    if let Some(mover) = mover {
        come_along(recorder, &mut tracks[mover].1, at_rest)?;
    }
    recorder.set_edits_apart(files)?;
    let mut placed = Vec::new();
    for (at, (task, mut track)) in tracks.into_iter().enumerate() {
        let has_moved = mover == Some(at);
        placed.push(match &files.unfinished {
            _ if track.branch != files.position.branch => {
                capture_branch_that_was_left(recorder, task, &mut track, files)?;
                Placed::Elsewhere(track.branch.clone())
            }
            Some(unfinished) => {
                if let Unfinished::Operation(name) = unfinished {
                    capture_state_before(recorder, task, &mut track, at_rest, name)?;
                }
                Placed::Unfinished(unfinished.clone())
            }
            None => {
                let capture = capture_if_due(recorder, task, &mut track, files, cause, turn)?;
                let capture = capture.map(Box::new);
                Placed::Here { capture, has_moved }
            }
        });
        recorder.memory.put(track);
    }
    recorder.log(files, cause)?;
    Ok(placed)
}

/// The state of the checkout as work on a task, which nothing keeps. Finds none if it would not be captured as that.
pub fn look(recorder: &mut Recorder<'_>, task_id: &str) -> anyhow::Result<Option<Capture>> {
    let files = recorder.files(None)?;
    let mut track = recorder.memory.track(task_id).cloned();
    let is_here = match &mut track {
        Some(track) if track.branch != files.position.branch => {
            placement::moves(recorder, &recorder.memory, track, &files)?
        }
        _ => true,
    };
    if !is_here || files.unfinished.is_some() {
        return Ok(None);
    }
    let mut capture = recorder.look_at(&files)?;
    let mut track = track.unwrap_or_default();
    track.branch.clone_from(&files.position.branch);
    let caveats = caveats(recorder, &track);
    capture.go_on_from(task_id, track.had);
    if let Some(work) = &mut capture.facts.work {
        work.caveats = caveats;
    }
    Ok(Some(capture))
}

/// Where HEAD has left the task's branch before any capture of it, the tip of that branch becomes its first.
pub fn capture_tip(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
) -> anyhow::Result<Option<Capture>> {
    let checkout = recorder.checkout;
    let Some(mut track) = recorder.memory.track(&task.task_id).cloned() else {
        return Ok(None);
    };
    let head = track.tip(checkout)?;
    if head.is_none() || checkout.branch()? == track.branch {
        return Ok(None);
    }
    let capture = keep_tip(recorder, task, &mut track, head, Vec::new())?;
    recorder.memory.put(track);
    recorder.save()?;
    Ok(Some(capture))
}

/// One command can commit on the task's branch and leave it. The tip is then all that there is of the task, unless an
/// edit could be somewhere else: in the `files` here, in a stash, or in a worktree on that branch.
fn capture_branch_that_was_left(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<()> {
    let checkout = recorder.checkout;
    let is_clean =
        files.changes.is_empty() && files.set_apart.is_empty() && files.left_out.is_empty();
    if is_clean
        && files.unfinished.is_none()
        && let Some(Uncaptured { branch, tip }) = uncaptured_of(checkout, track, &[])?
        && tip.is_some()
        && caveats(recorder, track).stashes.is_empty()
        && checkout.worktree_with(&branch)?.is_none()
    {
        // The facts of the other branch were read against the last capture, but the agent is still to be told only once.
        let away = track.away.take().map(|it| Away { facts: None, ..it });
        keep_tip(recorder, task, track, tip, files.ignored.clone())?;
        track.away = away;
    }
    Ok(())
}

fn keep_tip(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    head: Option<CommitId>,
    ignored: Vec<TreePath>,
) -> anyhow::Result<Capture> {
    if head != track.last.head {
        track.progress = Progress::Changed;
    }
    let branch = track.branch.clone();
    let files = Files {
        position: Position { branch, head },
        ignored,
        ..Files::default()
    };
    let new = NewCapture::automatic(caveats(recorder, track));
    keep(recorder, task, track, &files, new)
}

/// The branch that the task is on in this checkout, if it has been taken here. A detached HEAD has none.
pub fn branch_here(checkout: &Checkout, task_id: &str) -> Option<Option<Branch>> {
    let memory = Memory::read(checkout, &Warnings::default()).ok()?;
    Some(memory.track(task_id)?.branch.clone())
}

pub fn was_captured(recorder: &Recorder<'_>, task_id: &str) -> bool {
    let track = recorder.memory.track(task_id);
    track.is_some_and(|track| !track.had.is_empty())
}

/// Asks of a task whose branch HEAD has left. The captures of a dry run are `unkept`.
pub fn uncaptured(
    checkout: &Checkout,
    task_id: &str,
    unkept: &[Ref],
) -> anyhow::Result<Option<Uncaptured>> {
    match Memory::read(checkout, &Warnings::default())?.track(task_id) {
        Some(track) => uncaptured_of(checkout, track, unkept),
        None => Ok(None),
    }
}

fn uncaptured_of(
    checkout: &Checkout,
    track: &Track,
    unkept: &[Ref],
) -> anyhow::Result<Option<Uncaptured>> {
    let Some(branch) = track.branch.clone() else {
        return Ok(None);
    };
    let tip = checkout.tip_of(&branch)?;
    if tip == track.last.head {
        return Ok(None);
    }
    // Another worktree may have gone on with the task, and captured it there.
    let mut others = kept::work_of(checkout, &track.task_id)?;
    let unkept = unkept.iter().map(|it| &it.commit);
    others.extend(Capture::read_all(checkout, unkept)?);
    let has_gone_on = others.iter().any(|other| {
        other.task_id() == Some(&track.task_id)
            && (tip.is_none() || other.head() == tip.as_ref())
            && !track.had.includes(&other.vector())
    });
    Ok((!has_gone_on).then_some(Uncaptured { branch, tip }))
}

/// Asks of an `agent` whose worktree is gone with its memory, so that only its captures tell of its branch.
pub fn has_moved_since_capture(
    checkout: &Checkout,
    task_id: &str,
    agent: &str,
) -> anyhow::Result<bool> {
    let mut work = kept::work_of(checkout, task_id)?.into_iter();
    let last = work.rfind(|it| it.agent == agent).unwrap_or_default();
    Ok(match last.branch() {
        Some(branch) => checkout.tip_of(branch)?.as_ref() != last.head(),
        None => true,
    })
}

/// The branches of no task that were made since the task was taken, and have commits that HEAD lacks.
pub fn unseen_branches(recorder: &Recorder<'_>, task_id: &str) -> anyhow::Result<Vec<Branch>> {
    let (checkout, memory) = (recorder.checkout, &recorder.memory);
    let (Some(track), Some(head)) = (memory.track(task_id), checkout.commit_of("HEAD")?) else {
        return Ok(Vec::new());
    };
    let taken = Vec::from_iter(memory.tracks_of_tasks().flat_map(|it| &it.branch));
    let branches = checkout.branches()?;
    let mut new = Vec::from_iter(&branches);
    new.retain(|(branch, _)| memory.refs.is_newer(branch, track.began) && !taken.contains(branch));
    let tips = Vec::from_iter(new.iter().map(|(_, tip)| *tip));
    let unseen = BTreeSet::from_iter(checkout.commits_beyond(&tips, &[&head, "--remotes"])?);
    new.retain(|(_, tip)| unseen.contains(tip));
    Ok(new.into_iter().map(|(branch, _)| branch.clone()).collect())
}

/// Of several tasks that could go along to this branch, only the session's own does. Returns its place in `tracks`.
fn only_mover(
    recorder: &Recorder<'_>,
    tracks: &mut [(&HeldHere, Track)],
    files: &Files,
) -> anyhow::Result<Option<usize>> {
    let mut movers = Vec::new();
    for (at, (_, track)) in tracks.iter_mut().enumerate() {
        if track.branch != files.position.branch
            && placement::moves(recorder, &recorder.memory, track, files)?
        {
            movers.push(at);
        }
    }
    let own = movers.iter().find(|at| tracks[**at].0.is_sessions_own);
    let only = movers.first().filter(|_| movers.len() == 1);
    Ok(own.or(only).copied())
}

fn come_along(recorder: &Recorder<'_>, track: &mut Track, files: &Files) -> anyhow::Result<()> {
    placement::move_to(recorder.checkout, track, files)?;
    track.is_owed = true;
    // To find a branch as it was is not to make a commit.
    let is_as_it_was = |head: &CommitId| recorder.memory.refs.has_tip(head);
    if track.progress == Progress::Unbegun && files.head().is_some_and(is_as_it_was) {
        track.last.head.clone_from(&files.position.head);
    }
    Ok(())
}

fn capture_if_due(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    files: &Files,
    cause: Cause,
    turn: Turn,
) -> anyhow::Result<Option<Capture>> {
    absorb_squashed(recorder, track)?;
    worktrees::absorb_removed(recorder.checkout, track, files)?;
    let has_changed = has_changed(track, files);
    let mut caveats = caveats(recorder, track);
    caveats.is_mid_turn = match turn {
        Turn::Within => true,
        Turn::Ended => false,
        Turn::Unknown => track.last.is_mid_turn && !has_changed,
    };
    let has_news = track.last.caveats != caveats_digest(files, &caveats)
        || (track.last.is_mid_turn && !caveats.is_mid_turn);
    if !(has_changed || has_news || track.is_owed) && cause.is_automatic() {
        return Ok(None);
    }
    if has_changed {
        track.progress = Progress::Changed;
    }
    if has_changed || track.is_owed || !cause.is_automatic() {
        worktrees::absorb_finished(recorder.checkout, track, files)?;
    }
    let new = NewCapture {
        cause,
        ..NewCapture::automatic(caveats)
    };
    let capture = keep(recorder, task, track, files, new)?;
    recorder.remember(&capture, files)?;
    match cause {
        Cause::Note => {
            track.noted = Some(capture.commit.clone());
            track.last.as_noted.clone_from(&track.noted);
        }
        Cause::HandOver => (track.noted, track.last.is_hand_over) = (None, true),
        _ => {}
    }
    Ok(Some(capture))
}

/// The work stays as it was before git began `operation`, and is captured again so that a taker hears of that. If the
/// branch has moved since the last capture, that state is the one `at_rest`.
fn capture_state_before(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    track: &mut Track,
    at_rest: &Files,
    operation: &str,
) -> anyhow::Result<()> {
    let checkout = recorder.checkout;
    let mut caveats = caveats(recorder, track);
    caveats.unfinished = Some(operation.to_owned());
    let mut before = at_rest.clone();
    let last = Capture::if_any(checkout, track.had.last().map(|mark| &mark.commit))?;
    if let Some(last) = last.filter(|last| track.branch.is_none() || last.head() == at_rest.head())
    {
        before = Files::of(checkout, &last)?;
        before.position.branch.clone_from(&track.branch);
    }
    if has_changed(track, &before) {
        track.progress = Progress::Changed;
    } else if track.last.caveats == caveats_digest(&before, &caveats) {
        return Ok(());
    }
    let new = NewCapture::automatic(caveats);
    keep(recorder, task, track, &before, new).map(drop)
}

/// Whoever merges the work by hand, after `resume` has refused to, has had it from then on.
fn absorb_squashed(recorder: &Recorder<'_>, track: &mut Track) -> anyhow::Result<()> {
    let squashed = recorder.checkout.being_squashed();
    if let Some(work) = Capture::if_any(recorder.checkout, squashed.as_ref())?
        && work.facts.work.is_some()
        && !track.had.includes(&work.vector())
    {
        track.had.take_up(&work.vector());
        track.is_owed = true;
    }
    Ok(())
}
