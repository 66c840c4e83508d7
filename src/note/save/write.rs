//! Turns a payload into the next revision of a task.

use std::path::PathBuf;

use chrono::{SubsecRound, Utc};

use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::note::context::Context;
use crate::note::files::Fingerprint;
use crate::note::lineage::Lineage;
use crate::note::payload::{Note, Payload};
use crate::note::revision::Revision;
use crate::note::rules::Standing;
use crate::note::share;
use crate::note::store::Sending;
use crate::record::{FORMAT_VERSION, new_id};
use crate::work::Work;

/// A revision that is on disk.
pub struct Written {
    pub revision: Revision,
    pub path: PathBuf,
    /// What the note before had, and this one lacks.
    pub dropped: Note,
    /// Keeps a parallel save from sending it first.
    pub sending: Option<Sending>,
}

/// It ranks under the claim that `standing` goes by, or under `claim_floor` if that is later.
pub fn write(
    context: &Context<'_>,
    standing: &Standing,
    payload: &Payload,
    work: Option<&Work>,
    claim_floor: Option<u64>,
) -> Result<Written> {
    let (Context { project, store, .. }, task) = (context, standing.task());
    let notes = store.task(&task.id);
    // Finding what it inherits may take requests, so that comes before the lock.
    let inherited = if notes.ranks()?.is_empty() {
        inherited(context, standing, payload.amend)?
    } else {
        None
    };
    let git = project.git();

    let _lock = notes.lock_for_writing(project.settings().connection.timeout)?;
    if let Some(takeover) = standing.ended_by(&notes.events()?) {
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
        author: standing.agent.clone(),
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
            .map(|listed| Fingerprint::take(listed, &project.workspace, &git))
            .collect(),
        checkpoint: note,
        work: work.cloned(),
    };
    project.secrets.redact_all(&mut revision);
    let sending = if context.remote.is_some() {
        notes.start_sending(&revision.id)?
    } else {
        None
    };
    if standing.held.is_claimed_by(&standing.agent) && context.tracker.local_list().is_none() {
        store.set_owed(&standing.agent, &task.id, true);
    }
    Ok(Written {
        path: notes.add_revision(&revision)?,
        dropped: previous.drops(&revision.checkpoint),
        revision,
        sending,
    })
}

/// The note of an earlier attempt, which is not worth failing for. An amendment builds on it, so then the server's copy is fetched too.
fn inherited(
    context: &Context<'_>,
    standing: &Standing,
    is_needed: bool,
) -> Result<Option<Revision>> {
    let predecessors = Lineage::of(context, standing.task())
        .map(|lineage| lineage.ids().split_off(1))
        .unwrap_or_default();
    if let Some(remote) = context.remote.as_ref().filter(|_| is_needed) {
        let _ = predecessors
            .iter()
            .try_for_each(|id| share::pull(&context.store, remote, id).map(drop));
    }
    context.store.first_latest(predecessors)
}
