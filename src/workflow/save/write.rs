//! Turns a payload into the next revision of a task.

use std::path::PathBuf;

use chrono::{SubsecRound, Utc};

use crate::advice::Advice;
use crate::capture::CaptureSummary;
use crate::error::{Error, Result};
use crate::note::files::TouchedFile;
use crate::note::payload::{NoteText, Payload};
use crate::note::revision::Revision;
use crate::note::store::SendLock;
use crate::record::{FORMAT_VERSION, new_id};
use crate::sync::share;
use crate::workflow::context::Workflow;
use crate::workflow::lineage::Lineage;
use crate::workflow::rules::TaskAccess;

/// A revision that is on disk.
pub struct WrittenRevision {
    pub revision: Revision,
    pub path: PathBuf,
    /// What the note before had, and this one lacks.
    pub dropped: NoteText,
    /// Keeps a parallel save from sending it first.
    pub sending: Option<SendLock>,
}

/// It ranks under the claim that `access` goes by, or under `claim_floor` if that is later.
pub fn write(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    payload: &Payload,
    work: Option<&CaptureSummary>,
    claim_floor: Option<u64>,
) -> Result<WrittenRevision> {
    let (Workflow { project, store, .. }, task) = (workflow, access.task());
    let notes = store.task(&task.id);
    // Finding what it inherits may take requests, so that comes before the lock.
    let inherited = if notes.ranks()?.is_empty() {
        inherited(workflow, access, payload.amend)?
    } else {
        None
    };
    let git = project.git();

    let _lock = notes.lock_for_writing(project.settings().connection.timeout)?;
    if let Some(takeover) = access.ended_by(&notes.events()?) {
        let error = Error::refused(format!(
            "only the agent that holds a task saves its note, and {} has taken over {}",
            takeover.agent, task.id
        ));
        return Err(error.advise(Advice::RequestTakeover(task.id.clone())));
    }
    let latest = notes.latest()?;
    let claimed_at_ms = task
        .claimed_at_ms()
        .max(claim_floor)
        .or(latest.as_ref().map(|latest| latest.claimed_at_ms))
        .unwrap_or(0);
    let previous = latest
        .or(inherited)
        .map(|previous| previous.checkpoint)
        .unwrap_or_default();
    let note = if payload.amend {
        previous.clone().amended(&payload.checkpoint)
    } else {
        payload.checkpoint.clone()
    };
    if payload.amend && note.progress.is_empty() {
        return Err(Error::invalid(format!(
            "task {} has no note to amend, and `progress` is blank",
            task.id
        ))
        .hint("say what is done and what is not"));
    }
    note.check(&project.secrets)?;

    let (now, head) = (Utc::now().trunc_subsecs(3), git.head());
    let mut revision = Revision {
        format_version: FORMAT_VERSION,
        id: new_id(now),
        task_id: task.id.clone(),
        task_title: task.title.clone(),
        author: access.agent.clone(),
        saved_at: now,
        claimed_at_ms,
        sequence: notes
            .ranks()?
            .iter()
            .map(|rank| rank.sequence)
            .max()
            .unwrap_or(0)
            .saturating_add(1),
        git_sha: head.sha,
        git_branch: head.branch,
        files: note
            .files_touched
            .iter()
            .map(|listed| TouchedFile::take(listed, &project.workspace, &git))
            .collect(),
        checkpoint: note,
        work: work.cloned(),
    };
    project.secrets.redact_all(&mut revision);
    let sending = if workflow.remote.is_some() {
        notes.start_sending(&revision.id)?
    } else {
        None
    };
    if access.held.is_claimed_by(&access.agent) && workflow.tracker.local_list().is_none() {
        store.set_owed(&access.agent, &task.id, true);
    }
    Ok(WrittenRevision {
        path: notes.add_revision(&revision)?,
        dropped: previous.drops(&revision.checkpoint),
        revision,
        sending,
    })
}

/// The note of an earlier attempt, which is not worth failing for. An amendment builds on it, so then the server's copy is fetched too.
fn inherited(
    workflow: &Workflow<'_>,
    access: &TaskAccess,
    is_needed: bool,
) -> Result<Option<Revision>> {
    let predecessors = Lineage::of(workflow, access.task())
        .map(|lineage| lineage.ids().split_off(1))
        .unwrap_or_default();
    if let Some(remote) = workflow.remote.as_ref().filter(|_| is_needed) {
        let _ = predecessors
            .iter()
            .try_for_each(|id| share::pull(&workflow.store, remote, id).map(drop));
    }
    workflow.store.first_latest(predecessors)
}
