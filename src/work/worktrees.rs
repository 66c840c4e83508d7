//! What it means for a track that another worktree of the repository has had the same task.

use super::capture::{Capture, Cause};
use super::files::Files;
use super::memory::Memory;
use super::recorder::Recorder;
use super::track::{Progress, Track};
use super::{kept, log, placement, start};
use crate::git::{Checkout, GitStatus};
use crate::support::error::Warnings;

/// An agent that only comes into a worktree has not taken its task there. So the new `track` starts on the branch that
/// the task is on, unless it would have gone along from there.
pub fn start_where_taken(
    recorder: &Recorder<'_>,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<()> {
    let mut others = of_task(recorder.checkout, &track.task_id)?;
    others.retain(|(_, _, other)| other.agent == track.agent);
    let Some((_, memory, mut other)) = others.into_iter().max_by_key(|it| it.2.last.order) else {
        return Ok(());
    };
    if start::may_have_work(recorder, files)? {
        other.progress = Progress::Changed;
    }
    if other.branch != track.branch && !placement::moves(recorder, &memory, &mut other, files)? {
        track.branch = other.branch;
        track.last = other.last;
        track.progress = other.progress;
    }
    Ok(())
}

/// Work goes on from that of each other worktree which has no edits, and whose commits HEAD has.
pub fn absorb_finished(
    checkout: &Checkout,
    track: &mut Track,
    files: &Files,
) -> anyhow::Result<()> {
    for (worktree, _, other) in of_task(checkout, &track.task_id)? {
        if track.had.includes(&other.had) {
            continue;
        }
        let status = GitStatus::of(&worktree)?;
        if let Some((theirs, ours)) = status.position.head.as_ref().zip(files.head())
            && status.is_clean()
            && status.position.branch == other.branch
            && checkout.is_ancestor(theirs, ours)?
        {
            track.had.take_up(&other.had);
        }
    }
    Ok(())
}

/// Work also goes on from what its agent has merged or thrown away, after it removed the worktree in which it did that.
pub fn absorb_removed(checkout: &Checkout, track: &mut Track, files: &Files) -> anyhow::Result<()> {
    if log::tips(checkout)?.len() < 2 {
        return Ok(());
    }
    for work in kept::work_of(checkout, &track.task_id)? {
        if work.agent == track.agent
            && work.track() != track.id
            && !track.had.includes(&work.vector())
            && is_merged_or_deleted(checkout, &work, files)?
            && (of_task(checkout, &track.task_id)?.iter()).all(|(_, _, it)| it.id != work.track())
            && log::logged(checkout, usize::MAX)?.contains(&work.commit)
        {
            track.had.take_up(&work.vector());
            track.progress = Progress::Changed;
            track.is_owed = true;
        }
    }
    Ok(())
}

/// Asks of the last capture of a worktree that has been removed. If its branch has moved since, the tip is the later
/// state of that worktree, unless the task had been handed over by then.
pub fn left_on_branch(checkout: &Checkout, last: &Capture) -> anyhow::Result<Option<Capture>> {
    let Some(branch) = last
        .branch()
        .filter(|_| last.facts.cause != Cause::HandOver)
    else {
        return Ok(None);
    };
    let Some(tip) = checkout
        .tip_of(branch)?
        .filter(|tip| Some(tip) != last.head())
    else {
        return Ok(None);
    };
    let mut work = Capture::read(checkout, &tip)?.into_work_of(&last.agent, Some(last));
    work.facts.position.branch = Some(branch.clone());
    Ok(Some(work))
}

/// Edits that were never committed are not merged with their branch.
fn is_merged_or_deleted(
    checkout: &Checkout,
    work: &Capture,
    files: &Files,
) -> anyhow::Result<bool> {
    let (Some(branch), Some(head)) = (work.branch(), files.head()) else {
        return Ok(false);
    };
    let Some(tip) = checkout.tip_of(branch)? else {
        return Ok(true);
    };
    let is_committed = work.head() != Some(&tip) || work.edits(checkout)?.is_empty();
    Ok(is_committed && checkout.is_ancestor(&tip, head)?)
}

fn of_task(checkout: &Checkout, task_id: &str) -> anyhow::Result<Vec<(Checkout, Memory, Track)>> {
    let mut found = Vec::new();
    for worktree in checkout.other_worktrees()? {
        let memory = Memory::read(&worktree, &Warnings::default())?;
        if let Some(track) = memory.track(task_id).cloned() {
            found.push((worktree, memory, track));
        }
    }
    Ok(found)
}
