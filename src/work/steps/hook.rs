//! Captures a checkout for one hook, and finds out what the agent should be told.

use super::Author;
use super::calls::{Call, Caller, Tool};
use super::damage::{self, Damage};
use crate::git::path::names;
use crate::git::{Branch, GitStatus, Position};
use crate::support::record::short_digest;
use crate::work::capture::Cause;
use crate::work::files::{Files, LastCapture};
use crate::work::fingerprint::{fingerprint, stamp_of};
use crate::work::recorder::Recorder;
use crate::work::summary::LeftOut;
use crate::work::task::{self, Placed, Turn};
use crate::work::track::HeldHere;

#[derive(Clone)]
pub enum Moment {
    Before(Tool),
    After(Tool),
    /// The agent runs no tool.
    Between,
}

#[derive(Default)]
pub struct CapturedStep {
    /// The capture that has the files as they are now. It is a new one only if something has changed.
    pub commit: String,
    /// The capture before the step, or else HEAD.
    pub start: Option<String>,
    pub has_changed: bool,
    /// The files are the work of a task that is held.
    pub is_work: bool,
    /// The files that the step wrote. Those of another branch or of a remote's commits are not among them.
    pub written: Vec<String>,
    /// The files that are left out now, and were not before.
    pub left_out: Vec<LeftOut>,
    /// What the agent's command has thrown away.
    pub damage: Damage,
}

/// What has changed before a tool begins is not its doing, and what has changed by its end is.
pub fn capture(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    status: GitStatus,
    (caller, moment): (&Caller, Moment),
    turn: Turn,
) -> anyhow::Result<CapturedStep> {
    let calls = &mut recorder.memory.calls;
    calls.hear_of(caller);
    if let Moment::After(tool) = &moment {
        calls.end(caller, tool.clone());
    }
    let call = calls.latest_of(caller).cloned();
    if let Some(call) = &call {
        update_steps_of(recorder, call);
    }

    let digest = digest_of(recorder, held, &status);
    let may_have_edited = recorder.memory.calls.edits().next().is_some();
    let known = as_last_seen(recorder, held, &digest, turn).filter(|_| !may_have_edited);
    let mut step = match known {
        Some(step) => step,
        None => capture_files(recorder, held, status, turn)?,
    };
    recorder.memory.seen = Some((digest, step.is_work));

    let top = recorder.checkout.top();
    let calls = &mut recorder.memory.calls;
    calls.close_finished();
    let is_before = matches!(moment, Moment::Before(_));
    match moment {
        Moment::Before(mut tool) => {
            for (path, stamp) in tool.edits.iter_mut().flatten() {
                *stamp = stamp_of(path, top);
            }
            calls.begin(caller, tool);
        }
        Moment::After(_) => {}
        Moment::Between => calls.close_those_of(caller),
    }
    recorder.save()?;
    // A tool that edits the files that it names has thrown nothing away by accident.
    if let Some(command) = call.filter(|call| !call.is_edit() && !is_before) {
        step.damage = damage::of(recorder, &command)?;
    }
    Ok(step)
}

/// The first of the `held` tasks that is on another branch, with that branch, unless the agent has been told of it here.
pub fn task_to_tell_of(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
) -> anyhow::Result<Option<(String, Option<Branch>)>> {
    let mut first = None;
    for task in held {
        if let Some(track) = recorder.memory.track_mut(&task.task_id)
            && let Some(away) = &mut track.away
            && !std::mem::replace(&mut away.was_told, true)
        {
            first = first.or(Some((task.task_id.clone(), track.branch.clone())));
        }
    }
    if first.is_some() {
        recorder.save()?;
    }
    Ok(first)
}

/// Other captures may have recorded some of a call's changes while it was running.
fn update_steps_of(recorder: &mut Recorder<'_>, now: &Call) {
    for step in &mut recorder.memory.steps {
        if let Author::Tool { call, .. } = &mut step.author
            && call.began_at == now.began_at
        {
            call.state = now.state;
        }
    }
}

fn digest_of(recorder: &Recorder<'_>, held: &[HeldHere], status: &GitStatus) -> String {
    let checkout = recorder.checkout;
    let files = fingerprint(checkout, status);
    let unwatched = status
        .unwatched
        .iter()
        .map(|it| stamp_of(it, checkout.top()));
    let unseen = (unwatched.collect::<String>(), status.ignored.len());
    let claim = |task: &HeldHere| format!("{} {};", task.task_id, task.claimed_at_ms);
    let claims: String = held.iter().map(claim).collect();
    let git = (&status.position.branch, checkout.operation());
    short_digest(&format!("{files} {unseen:?} {git:?} {claims}"))
}

/// Most hooks find all as the last one did, and need no further call of git.
fn as_last_seen(
    recorder: &Recorder<'_>,
    held: &[HeldHere],
    digest: &str,
    turn: Turn,
) -> Option<CapturedStep> {
    let memory = &recorder.memory;
    let mut tracks = held.iter().filter_map(|task| memory.track(&task.task_id));
    let ends_a_turn = turn == Turn::Ended && tracks.any(|track| track.last.is_mid_turn);
    let (last, (seen, is_work)) = memory.last.as_ref().zip(memory.seen.as_ref())?;
    let is_the_same = seen == digest && !ends_a_turn && memory.refs.is_current(recorder.checkout);
    is_the_same.then(|| CapturedStep {
        commit: last.commit.to_string(),
        start: Some(last.commit.to_string()),
        is_work: *is_work,
        ..CapturedStep::default()
    })
}

fn capture_files(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    status: GitStatus,
    turn: Turn,
) -> anyhow::Result<CapturedStep> {
    let before = recorder.memory.last.clone();
    let files = recorder.files(Some(status))?;
    let written = before.as_ref().map(|it| written(recorder, it, &files));
    let placed = task::place(recorder, held, &files, Cause::Hook, turn)?;
    let last = recorder.memory.last.as_ref();
    let mut step = CapturedStep {
        commit: last.map(|last| last.commit.to_string()).unwrap_or_default(),
        start: files.head().map(ToString::to_string),
        has_changed: !files.changes.is_empty(),
        written: written.unwrap_or_else(|| Ok(names(files.changes.keys())))?,
        is_work: placed.iter().any(|it| !matches!(it, Placed::Elsewhere(_))),
        ..CapturedStep::default()
    };
    if let Some(before) = before {
        step.start = Some(before.commit.to_string());
        step.has_changed = !files.are_those_of(&before);
        let left_out = files.first_left_out();
        let is_new = |path| left_out.contains(path) && !before.left_out.contains(path);
        let newly_left_out = files.left_out.iter().filter(|file| is_new(&file.path));
        step.left_out = newly_left_out.map(LeftOut::from).collect();
    }
    Ok(step)
}

/// Whether HEAD has moved on its branch, or to a branch that was made from it since.
fn has_gone_on(
    recorder: &Recorder<'_>,
    before: &LastCapture,
    new: &Position,
) -> anyhow::Result<bool> {
    let old = &before.position;
    if old.branch == new.branch {
        return Ok(old != new);
    }
    let (Some(branch), Some(from), Some(to)) = (&new.branch, &old.head, &new.head) else {
        return Ok(false);
    };
    let is_new = recorder.memory.refs.lacks(branch);
    Ok(is_new && from != to && recorder.checkout.is_ancestor(from, to)?)
}

fn written(
    recorder: &Recorder<'_>,
    before: &LastCapture,
    files: &Files,
) -> anyhow::Result<Vec<String>> {
    let checkout = recorder.checkout;
    let mut written = files.edits_since(before);
    written.retain(|path| files.changes.contains_key(path));
    let (old, new) = (&before.position, &files.position);
    let is_pulled = |head| {
        if !checkout.has_published_beyond(head, old.head.as_ref())? {
            return anyhow::Ok(false);
        }
        let pushes = checkout.pushes_since((before.order / 1000).cast_signed())?;
        Ok(pushes.iter().all(|(_, it)| it != head))
    };
    if let Some(head) = &new.head
        && has_gone_on(recorder, before, new)?
        && let Some(old_files) = checkout.commit(&before.commit)?
        && !is_pulled(head)?
    {
        let committed = checkout.differences(&old_files.tree, &checkout.tree_of(Some(head))?)?;
        let is_as_committed = |path: &_| !files.changes.contains_key(path);
        written.extend(committed.into_keys().filter(is_as_committed));
    }
    Ok(names(&written))
}
