//! Follows an agent's turns in a client: captures its work, and tells when it is about to stop with a stale note.
//! Nothing here writes a note.

pub mod failure;
mod memory;

use chrono::{DateTime, Utc};

use super::open::{Need, Workflow};
use super::work;
use crate::capture::{self, Capture, Checkout, Fingerprint, GitStatus, Recorder};
use crate::error::Result;
use crate::note::Revision;
use crate::project::Project;
use crate::record::short_digest;
use crate::task::{HeldTask, Holder, Task};
use crate::tracker::Search;
use memory::{MemoryFile, TurnMemory};

/// Records how the files stand, so that the end of the turn can tell whether it changed any.
pub fn begin(project: &Project, session_id: &str) -> Result<()> {
    let Some(checkout) = project.checkout() else {
        return Ok(());
    };
    let files = Fingerprint::of(&checkout, &GitStatus::of_watched_files(&checkout)?);
    let (file, mut memory) = MemoryFile::open(&checkout)?;
    memory.session(session_id).turn_began = Some((files.digest, Utc::now()));
    Ok(file.save(&memory)?)
}

/// Captures the work on the agent's tasks. A client allows little time for this, so no server is asked.
pub fn keep_work(project: &Project, agent: &str) -> Result<()> {
    let Some(checkout) = project.checkout() else {
        return Ok(());
    };
    let (workflow, held) = open(project, agent, Need::AtOnce)?;
    if held.is_empty() {
        return Ok(());
    }
    let (file, mut memory) = MemoryFile::open(&checkout)?;
    let status = GitStatus::of(&checkout)?;
    capture_if_changed(&workflow, &checkout, agent, &held, status, &mut memory)?;
    Ok(file.save(&memory)?)
}

/// Ends a turn and captures its work. Returns the tasks for which the agent is to be sent back to save a note.
pub fn end(
    project: &Project,
    agent: &str,
    session_id: &str,
    may_send_back: bool,
) -> Result<Vec<Task>> {
    let Some(checkout) = project.checkout() else {
        return Ok(Vec::new());
    };
    let status = GitStatus::of(&checkout)?;
    let files = Fingerprint::of(&checkout, &status);
    let (file, mut memory) = MemoryFile::open(&checkout)?;
    let session = memory.session(session_id);
    let began = session
        .turn_began
        .replace((files.digest.clone(), Utc::now()));
    let was_just_sent_back = std::mem::take(&mut session.was_just_sent_back);
    let has_changed = match &began {
        Some((digest, _)) => *digest != files.digest,
        None => !files.is_clean,
    };
    let may_remind = may_send_back && has_changed && !was_just_sent_back;

    // Only a reminder needs to be sure that the agent still holds its task.
    let (workflow, held) = open(
        project,
        agent,
        if may_remind {
            Need::ToRead
        } else {
            Need::AtOnce
        },
    )?;
    let commit = capture_if_changed(&workflow, &checkout, agent, &held, status, &mut memory)?;
    let mut stale = None;
    if may_remind && let Some(commit) = commit {
        let began_at = began.map(|(_, at)| at);
        stale = stale_notes(&workflow, &checkout, &held, &commit, began_at)?;
    }
    // An agent that did not save when it was asked to is not asked again about the same notes.
    let session = memory.session(session_id);
    let sends_back = stale.is_some() && session.sent_back_with != stale;
    if sends_back {
        session.sent_back_with = stale;
        session.was_just_sent_back = true;
    }
    // If this fails nobody is sent back, since the next stop would not know of it.
    file.save(&memory)?;
    Ok(if sends_back {
        held.into_iter().map(|held| held.task).collect()
    } else {
        Vec::new()
    })
}

fn open<'a>(
    project: &'a Project,
    agent: &str,
    need: Need<'_>,
) -> Result<(Workflow<'a>, Vec<HeldTask>)> {
    Workflow::open_or_remember(project, need, |workflow| {
        workflow.held_by(agent, Search::Quick)
    })
}

/// Returns the commit that has the files as they are now, or `None` if there is no work.
fn capture_if_changed(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    agent: &str,
    held: &[HeldTask],
    status: GitStatus,
    memory: &mut TurnMemory,
) -> Result<Option<String>> {
    if held.is_empty() {
        return Ok(None);
    }
    let files = Fingerprint::of(checkout, &status);
    let claims: Vec<_> = held
        .iter()
        .map(|held| (&held.task.id, held.task.claimed_at_ms()))
        .collect();
    let digest = short_digest(&format!("{} {claims:?}", files.digest));
    if let Some((captured, commit)) = &memory.captured
        && *captured == digest
    {
        return Ok(Some(commit.clone()));
    }
    let project = workflow.project;
    let held: Vec<_> = held
        .iter()
        .map(|held| work::held_here(workflow, &held.task))
        .collect();
    let mut recorder = Recorder::open(checkout, agent, &project.secrets, &project.warnings)?;
    let (commit, is_work) = recorder.capture_step(&held, status)?;
    failure::clear(project);
    if recorder.has_unfinished_write() {
        failure::record(project, capture::UNFINISHED_WRITE);
    }
    let commit = commit.filter(|_| is_work || !files.is_clean);
    memory.captured = commit.clone().map(|commit| (digest, commit));
    Ok(commit)
}

/// If no latest note of the `held` tasks tells of the files in `commit`, returns a text that stands for those notes.
/// An agent that the orchestrator spawned is never reminded, since Bernstein ends it as soon as it stops.
fn stale_notes(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    held: &[HeldTask],
    commit: &str,
    turn_began_at: Option<DateTime<Utc>>,
) -> Result<Option<String>> {
    let mut ids = String::new();
    for HeldTask { task, holder } in held {
        let note = workflow.notes.task(&task.id).latest()?;
        let is_current = note
            .as_ref()
            .is_some_and(|note| tells_of(checkout, note, commit, turn_began_at));
        if is_current || matches!(holder, Some(Holder::Spawned { .. })) {
            return Ok(None);
        }
        ids += note.as_ref().map_or(&task.id, |note| &note.id);
    }
    Ok(Some(ids))
}

/// Whether `note` was saved with the files of `commit`. A note without a capture counts if it is from this turn.
fn tells_of(
    checkout: &Checkout,
    note: &Revision,
    commit: &str,
    turn_began_at: Option<DateTime<Utc>>,
) -> bool {
    let Some(capture) = &note.work else {
        return turn_began_at.is_none_or(|began_at| note.saved_at >= began_at);
    };
    match Capture::read_all(checkout, &[&*capture.commit, commit]).as_deref() {
        Ok([noted, now]) => noted.has_same_files_as(now),
        _ => false,
    }
}
