//! Follows an agent's turns in a client: captures its work, and tells when it is about to stop with a stale note.
//! Nothing here writes a note.

mod memory;

use chrono::{DateTime, Utc};

use super::context::Workflow;
use super::work::capture;
use super::{own_task, recall};
use crate::capture::{Capture, Checkout, Fingerprint};
use crate::error::{Error, Result};
use crate::note::revision::Revision;
use crate::project::Project;
use crate::record::short_digest;
use crate::task::Task;
use crate::task::holder::{HeldTask, Holder};
use memory::{MemoryFile, TurnMemory};

/// Notes how the files stand, so that a stop can tell whether the turn changed any.
pub fn begin(project: &Project, session: &str) -> Result<()> {
    let Some(checkout) = project.checkout() else {
        return Ok(());
    };
    let files = Fingerprint::of(&checkout)?;
    let (file, mut memory) = MemoryFile::open(&checkout)?;
    memory.session(session).turn_began = Some((files.digest, Utc::now()));
    Ok(file.save(&memory)?)
}

/// Captures the work on the agent's tasks. A client allows little time for this, so no server is asked.
pub fn keep_work(project: &Project, agent: &str) -> Result<()> {
    let Some(checkout) = project.checkout() else {
        return Ok(());
    };
    let (workflow, held) = held_by(project, agent, false)?;
    if held.is_empty() {
        return Ok(());
    }
    let (file, mut memory) = MemoryFile::open(&checkout)?;
    capture_if_changed(
        &workflow,
        agent,
        &held,
        &Fingerprint::of(&checkout)?,
        &mut memory,
    )?;
    Ok(file.save(&memory)?)
}

/// Ends a turn and captures its work. Returns the tasks for which the agent is to be sent back to save a note.
pub fn end(
    project: &Project,
    agent: &str,
    session: &str,
    may_send_back: bool,
) -> Result<Vec<Task>> {
    let Some(checkout) = project.checkout() else {
        return Ok(Vec::new());
    };
    let (files, (file, mut memory)) = (Fingerprint::of(&checkout)?, MemoryFile::open(&checkout)?);
    let state = memory.session(session);
    let began = state.turn_began.replace((files.digest.clone(), Utc::now()));
    let was_just_sent_back = std::mem::take(&mut state.was_just_sent_back);
    let has_changed = began
        .as_ref()
        .map_or(files.clean_at.is_none(), |(digest, _)| {
            *digest != files.digest
        });
    let is_due = may_send_back && has_changed && !was_just_sent_back;

    let (workflow, held) = held_by(project, agent, is_due)?;
    let commit = capture_if_changed(&workflow, agent, &held, &files, &mut memory)?;
    let notes = held
        .iter()
        .map(|held| workflow.store.task(&held.task.id).latest())
        .collect::<Result<Vec<_>>>()?;
    let is_current = |note: &Revision| {
        tells_of(
            &checkout,
            note,
            commit.as_deref(),
            began.as_ref().map(|(_, at)| *at),
        )
    };
    let is_spawned = held
        .iter()
        .any(|held| matches!(held.holder, Some(Holder::Spawned { .. })));
    let ids = held
        .iter()
        .zip(&notes)
        .map(|(held, note)| note.as_ref().map_or(&*held.task.id, |note| &note.id));
    let (with, state) = (Some(ids.collect::<String>()), memory.session(session));

    // An agent that did not save when it was asked to is not asked again.
    let sends_back = is_due
        && commit.is_some()
        && !is_spawned
        && !notes.iter().flatten().any(is_current)
        && state.sent_back_with != with;
    if sends_back {
        (state.sent_back_with, state.was_just_sent_back) = (with, true);
    }
    // If this fails nobody is sent back, since the next stop would not know of it.
    file.save(&memory)?;
    Ok(if sends_back {
        held.into_iter().map(|held| held.task).collect()
    } else {
        Vec::new()
    })
}

fn held_by<'a>(
    project: &'a Project,
    agent: &str,
    asks_server: bool,
) -> Result<(Workflow<'a>, Vec<HeldTask>)> {
    let mut outage = Error::server("the server was not asked");
    if asks_server || !project.source_is_server() {
        let workflow = Workflow::open(project)?;
        match own_task::held_by(&workflow, agent) {
            Err(error) if error.is_outage() => outage = error,
            held => return Ok((workflow, held?)),
        }
    }
    let workflow = Workflow::local(project, &outage);
    let held = recall::held_by(&workflow, agent)?;
    Ok((workflow, held))
}

/// The commit that has the files as they are now. `None` if there is no work to keep, or it could not be captured.
fn capture_if_changed(
    workflow: &Workflow<'_>,
    agent: &str,
    held: &[HeldTask],
    files: &Fingerprint,
    memory: &mut TurnMemory,
) -> Result<Option<String>> {
    let claims: Vec<_> = held
        .iter()
        .map(|held| (&held.task.id, held.task.claimed_at_ms()))
        .collect();
    let digest = short_digest(&format!("{} {claims:?}", files.digest));
    if let Some((_, commit)) = memory
        .captured
        .as_ref()
        .filter(|(captured, _)| *captured == digest)
    {
        return Ok(Some(commit.clone()));
    }
    let mut commit = None;
    for held in held {
        // Only a note may say that edits were dropped on purpose. They may just have been stashed.
        let note = workflow.store.task(&held.task.id).latest()?;
        if note.is_none_or(|note| Some(&note.git_sha) != files.clean_at.as_ref()) {
            commit = capture(workflow, &workflow.access(held.clone(), agent)?, None)
                .ok()
                .map(|work| work.commit)
                .or(commit);
        }
    }
    memory.captured = commit.clone().map(|commit| (digest, commit));
    Ok(commit)
}

/// Whether `note` was saved with the files of `commit`. One with no work counts if it is from this turn.
fn tells_of(
    checkout: &Checkout,
    note: &Revision,
    commit: Option<&str>,
    turn_began_at: Option<DateTime<Utc>>,
) -> bool {
    let read = |commit: &str| Capture::read(checkout, commit).ok();
    match &note.work {
        Some(work) => read(&work.commit)
            .zip(commit.and_then(read))
            .is_some_and(|(noted, now)| noted.has_same_files_as(&now)),
        None => turn_began_at.is_none_or(|began_at| note.saved_at >= began_at),
    }
}
