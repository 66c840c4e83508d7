//! Captures one step of an agent, and finds out what the agent should be told of it.

use std::collections::HashSet;

use super::capture::Cause;
use super::files::Files;
use super::fingerprint::Fingerprint;
use super::memory::LastCapture;
use super::recorder::Recorder;
use super::summary::LeftOut;
use super::task::{self, Placed, Turn};
use super::track::HeldHere;
use crate::git::path::names;
use crate::git::{Branch, GitStatus, Paths, TreePath};
use crate::record::short_digest;

#[derive(Default)]
pub struct CapturedStep {
    /// The capture that has the files as they are now. It is a new one only if something has changed.
    pub commit: String,
    /// The capture before the step, or else HEAD.
    pub start: Option<String>,
    pub has_changed: bool,
    /// The files are the work of a task that is held.
    pub is_work: bool,
    /// The files that the step wrote. Those that came with a pull or a change of branch are not among them.
    pub written: Vec<String>,
    /// The files whose uncommitted edits went in this step, and are in no commit or stash.
    pub discarded: Vec<String>,
    /// The same for files that had been left out, so that no capture has their last edits.
    pub discarded_for_good: Vec<String>,
    /// The files that are left out now, and were not before.
    pub left_out: Vec<LeftOut>,
    pub has_moved_head: bool,
}

pub fn capture(
    recorder: &mut Recorder<'_>,
    held: &[HeldHere],
    status: GitStatus,
    turn: Turn,
) -> anyhow::Result<CapturedStep> {
    let digest = digest_of(recorder, held, &status);
    let memory = &recorder.memory;
    let is_mid_turn = |task: &HeldHere| {
        memory
            .track(&task.task_id)
            .is_some_and(|it| it.last.is_mid_turn)
    };
    let ends_a_turn = turn == Turn::Ended && held.iter().any(is_mid_turn);
    if let Some((last, (seen, is_work))) = memory.last.as_ref().zip(memory.seen.as_ref())
        && *seen == digest
        && !ends_a_turn
    {
        return Ok(CapturedStep {
            commit: last.commit.to_string(),
            start: Some(last.commit.to_string()),
            is_work: *is_work,
            ..CapturedStep::default()
        });
    }

    let before = memory.last.clone();
    let stashes_before = memory.stashes.clone();
    let files = recorder.files(Some(status))?;
    let placed = task::place(recorder, held, &files, Cause::Hook, turn)?;
    let last = recorder.memory.last.as_ref();
    let mut step = CapturedStep {
        commit: last.map(|last| last.commit.to_string()).unwrap_or_default(),
        start: files.head().map(ToString::to_string),
        has_changed: !files.changes.is_empty(),
        written: names(files.changes.keys()),
        is_work: placed.iter().any(|it| !matches!(it, Placed::Elsewhere(_))),
        ..CapturedStep::default()
    };
    recorder.memory.seen = Some((digest, step.is_work));
    recorder.save()?;
    if let Some(before) = before {
        let mut stashes = recorder.memory.stashes.iter();
        let has_stashed = stashes.any(|stash| !stashes_before.contains(stash));
        compare(recorder, &before, &files, has_stashed, &mut step)?;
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

fn digest_of(recorder: &Recorder<'_>, held: &[HeldHere], status: &GitStatus) -> String {
    let checkout = recorder.checkout;
    let files = Fingerprint::of(checkout, status).digest;
    let claim = |task: &HeldHere| format!("{} {};", task.task_id, task.claimed_at_ms);
    let claims: String = held.iter().map(claim).collect();
    let git = (
        &status.position.branch,
        checkout.operation(),
        checkout.stashes_stamp(),
    );
    short_digest(&format!("{files} {git:?} {claims}"))
}

/// Fills in what `step` did, which led from `before` to `files`.
fn compare(
    recorder: &Recorder<'_>,
    before: &LastCapture,
    files: &Files,
    has_stashed: bool,
    step: &mut CapturedStep,
) -> anyhow::Result<()> {
    step.start = Some(before.commit.to_string());
    step.has_changed = !before.has(files);
    step.has_moved_head = files.position != before.position;
    let left_out = files.first_left_out();
    let is_new = |path| left_out.contains(path) && !before.left_out.contains(path);
    let newly_left_out = files.left_out.iter().filter(|file| is_new(&file.path));
    step.left_out = newly_left_out.map(LeftOut::from).collect();

    let is_gone = |path: &&TreePath| !files.changes.contains_key(path) && !left_out.contains(path);
    let is_ignored = |path: &&TreePath| files.ignored.iter().any(|it| path.is_within(it));
    let gone_for_good = before.left_out.iter().filter(is_gone);
    let mut gone_for_good: Vec<_> = gone_for_good.filter(|path| !is_ignored(path)).collect();
    let mut gone = gone_edits(before, files);
    // A stash or a rebase gives the edits back.
    if has_stashed || files.unfinished.is_some() {
        gone.clear();
        gone_for_good.clear();
    }

    // One command may commit the edits, under any name, and then leave that commit.
    let mut committed = Vec::new();
    if step.has_moved_head || !gone.is_empty() || !gone_for_good.is_empty() {
        let head = before.position.head.as_ref();
        committed = recorder
            .checkout
            .committed_since(before.order / 1000, head)?;
    }
    let is_committed = |path: &TreePath, content: &str| {
        committed.iter().any(|it| it.0 == *path || it.1 == content)
    };
    gone.retain(|(path, content)| !is_committed(path, content));
    gone_for_good.retain(|path| !is_committed(path, ""));
    step.discarded = names(gone.into_iter().map(|(path, _)| path));
    step.discarded_for_good = names(gone_for_good);

    let was = |path| before.changes.get(path).map(|change| change.new.as_ref());
    let edits = files.changes.iter();
    let edits = edits.filter(|(path, change)| was(*path) != Some(change.new.as_ref()));
    let mut written = Paths::from_iter(edits.map(|(path, _)| path.clone()));
    if step.has_moved_head && files.position.branch == before.position.branch {
        let trees = [&*before.commit, &step.commit].map(|id| recorder.checkout.commit(id));
        if let [Ok(Some(old)), Ok(Some(new))] = trees {
            let changed = recorder
                .checkout
                .differences(&old.tree, &new.tree)?
                .into_keys();
            written.extend(changed.filter(|path| is_committed(path, "")));
        }
    }
    step.written = names(&written);
    Ok(())
}

/// The path and the content of each edit in `before` that no uncommitted file has now.
fn gone_edits<'a>(before: &'a LastCapture, files: &Files) -> Vec<(&'a TreePath, &'a str)> {
    let new_contents = files.changes.values().flat_map(|change| &change.new);
    let contents: HashSet<&str> = new_contents.map(|entry| &*entry.id).collect();
    let mut gone = Vec::new();
    for (path, change) in &before.changes {
        let is_still_edited = files.changes.get(path).is_some_and(|now| now.new.is_some());
        if let Some(content) = change.new.as_ref().filter(|_| !is_still_edited)
            && !contents.contains(&*content.id)
            && files.left_out.iter().all(|file| file.path != *path)
        {
            gone.push((path, &*content.id));
        }
    }
    gone
}
