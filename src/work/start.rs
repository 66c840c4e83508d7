//! Starts a task's track in a checkout, or takes it up again.

use super::capture::{Capture, Cause};
use super::files::Files;
use super::keep::settle;
use super::recorder::Recorder;
use super::track::{HeldHere, Progress, Track};
use super::{kept, log, memory, placement};
use crate::git::Branch;

/// Puts the task on the branch that HEAD is on. Returns the branch that it has left with some work, if any.
pub fn take_up(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Option<Branch>> {
    let mut track = track_of(recorder, task, files)?;
    let mut left = None;
    if track.branch != files.position.branch {
        left = track.branch.clone();
        left.take_if(|_| track.progress == Progress::Unbegun);
        placement::move_to(recorder.checkout, &mut track, files)?;
        // A new holder may be about to resume, so the work stays as it is until something changes here.
        track.is_owed = !task.is_newly_claimed;
        if task.is_newly_claimed {
            settle(recorder, &mut track, files);
        }
    }
    recorder.memory.put(track);
    recorder.set_edits_apart(files)?;
    recorder.log(files, Cause::BeforeTask)?;
    recorder.save()?;
    Ok(left)
}

/// Says that the edits which are here were made for the task, which has just been taken up.
pub fn adopt_edits(recorder: &mut Recorder<'_>, task_id: &str) {
    if let Some(track) = recorder.memory.track_mut(task_id) {
        track.progress = Progress::Changed;
    }
}

/// The task's track here. A retry goes on in that of its earlier attempt, and any other task gets a new one.
pub(super) fn track_of(
    recorder: &mut Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Track> {
    let mut job = std::iter::once(&task.task_id).chain(&task.earlier_tasks);
    if let Some(mut track) = job.find_map(|id| recorder.memory.track(id)).cloned() {
        if track.task_id != task.task_id {
            track.task_id.clone_from(&task.task_id);
            track.current_ref = None;
        }
        recorder.agent.clone_into(&mut track.agent);
        return Ok(track);
    }
    let stashes = recorder.stashes.iter();
    let mut track = Track {
        id: memory::new_id(),
        task_id: task.task_id.clone(),
        agent: recorder.agent.to_owned(),
        branch: files.position.branch.clone(),
        progress: Progress::Unbegun,
        is_owed: true,
        earlier_stashes: stashes.map(|stash| stash.commit.clone()).collect(),
        ..Track::default()
    };
    if let Some(last) = forgotten_capture(recorder, task, files)? {
        track.had = last.vector();
        track.progress = Progress::Changed;
    } else if !task.is_newly_claimed && may_have_work(recorder, files)? {
        track.progress = Progress::Changed;
    }
    settle(recorder, &mut track, files);
    track.began = track.last.order;
    Ok(track)
}

/// The task's last capture on this branch by this agent, if this repository made it and has lost its track of that.
fn forgotten_capture(
    recorder: &Recorder<'_>,
    task: &HeldHere,
    files: &Files,
) -> anyhow::Result<Option<Capture>> {
    let checkout = recorder.checkout;
    let mut captures = kept::work_of(checkout, &task.task_id)?;
    captures.retain(|it| {
        it.agent == recorder.agent && it.facts.position.branch == files.position.branch
    });
    let Some(last) = captures.into_iter().max_by_key(|it| it.facts.order) else {
        return Ok(None);
    };
    let was_made_here = log::logged(checkout, usize::MAX)?.contains(&last.commit);
    Ok(was_made_here.then_some(last))
}

/// Whether there is any edit here, or any commit that no other branch has.
pub(super) fn may_have_work(recorder: &Recorder<'_>, files: &Files) -> anyhow::Result<bool> {
    let branch = files.position.branch.as_deref().unwrap_or_default();
    let own = format!("--exclude={branch}");
    let pushed = format!("--exclude=*/{branch}");
    let others = [&own, "--branches", &pushed, "--remotes"];
    files.go_beyond(recorder.checkout, &others)
}
