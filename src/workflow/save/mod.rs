//! Saves a note: its text on disk first, then the check of who holds the task, the revision, and sharing.

mod write;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::own_task;
use super::rules::TaskAccess;
use super::work::{capture, while_looking};
use crate::advice::Advice;
use crate::capture::{CaptureSummary, GitStatus};
use crate::error::{ErrorKind, Result};
use crate::note::payload::Payload;
use crate::note::revision::Revision;
use crate::note::store::{NoteStore, UnsavedNote};
use crate::project::Project;
use crate::sync::remote::Remote;
use crate::sync::share::{self, PushOutcome, PushStop};
use write::{WrittenRevision, write};

#[derive(Debug, Serialize, JsonSchema)]
pub struct SaveReceipt {
    pub task_id: String,
    pub title: String,
    /// `working`, or the server's status if the task is not in flight.
    pub state: String,
    pub revision: String,
    pub sequence: u32,
    pub saved_at: DateTime<Utc>,
    pub path: String,
    /// Whether the server has the note, for other machines to read.
    pub shared: bool,
    /// Why the note is in this checkout only. It is safe all the same.
    pub local_only_reason: Option<String>,
    /// Earlier revisions that reached the server with this one.
    pub sent_earlier: usize,
    /// An agent that took the task after you, and whose note readers get in place of this one.
    pub outranked_by: Option<String>,
    /// The checkout's files, as they were captured with the note.
    pub work: Option<CaptureSummary>,
    /// Why they could not be. The note is saved all the same.
    pub no_work_reason: Option<String>,
    /// What the previous note had and this one lacks. Amend this one with whatever still holds.
    pub dropped_decisions: Vec<String>,
    pub dropped_next_steps: Vec<String>,
    pub dropped_open_questions: Vec<String>,
    pub dropped_files_touched: Vec<String>,
}

pub fn save(project: &Project, agent: &str, payload: &Payload) -> Result<SaveReceipt> {
    let (store, typed) = (project.notes(), payload.task_id.as_deref());
    let (begun, status) = while_looking(
        project.checkout().filter(|_| !payload.no_work),
        || -> Result<_> {
            payload.check(&project.secrets)?;
            let unsaved = (!project.source_is_file())
                .then(|| store.keep_unsaved(agent, payload))
                .transpose()?;
            Ok((unsaved, own_task::find(project, &store, agent, typed)))
        },
    );
    let (unsaved, found) = begun?;
    let outcome = found.and_then(|(workflow, access)| save_as(&workflow, access, payload, status));
    // A stranger's note is refused and leaves no trace. One whose author had the task may be all there is of its work.
    let is_worth_keeping =
        |kind| kind != ErrorKind::Refused || own_task::was_holder(&store, agent, typed);
    match (outcome, unsaved) {
        (Err(error), Some(unsaved)) if is_worth_keeping(error.kind()) => {
            Err(error.advise(Advice::SaveKeptNote {
                path: unsaved.path,
                agent: agent.to_owned(),
            }))
        }
        (outcome, unsaved) => {
            // What an earlier try kept of this very text is saved now too.
            let is_saved = |earlier: &UnsavedNote| {
                outcome.is_ok() && earlier.payload.checkpoint == payload.checkpoint
            };
            store
                .unsaved(agent)
                .into_iter()
                .filter(is_saved)
                .chain(unsaved)
                .for_each(UnsavedNote::discard);
            outcome
        }
    }
}

fn save_as(
    workflow: &Workflow<'_>,
    access: TaskAccess,
    payload: &Payload,
    status: Option<GitStatus>,
) -> Result<SaveReceipt> {
    access.require(TaskAccess::may_save)?;
    let captured = (!payload.no_work)
        .then(|| capture(workflow, &access, status))
        .transpose();
    let receipt = write_and_share(
        workflow,
        access,
        payload,
        captured.as_ref().ok().and_then(Option::as_ref),
    )?;
    Ok(SaveReceipt {
        no_work_reason: captured.err(),
        ..receipt
    })
}

fn write_and_share(
    workflow: &Workflow<'_>,
    mut access: TaskAccess,
    payload: &Payload,
    work: Option<&CaptureSummary>,
) -> Result<SaveReceipt> {
    let Some(remote) = workflow.remote.as_ref().map(Remote::impatient) else {
        let why = workflow
            .cut_off
            .get()
            .map_or("no server was asked", String::as_str);
        return Ok(SaveReceipt::local_only(
            workflow,
            &access,
            write(workflow, &access, payload, work, None)?,
            why,
        ));
    };
    let (store, task_id) = (&workflow.store, access.task().id.clone());
    let listed = share::pull_if_needed(store, &remote, &task_id);

    // A note under a later claim: either the task moved just now, or the server's clock has been put back.
    let latest_claim = store
        .task(&task_id)
        .latest()?
        .map(|latest| latest.claimed_at_ms);
    let mut claim_floor = None;
    if access
        .task()
        .claimed_at_ms()
        .is_some_and(|claim| Some(claim) < latest_claim)
        && let Ok(again) = workflow.look_up(&task_id, &access.agent)
    {
        again.require(TaskAccess::may_save)?;
        (access, claim_floor) = (again, latest_claim);
    }

    let write_next = || write(workflow, &access, payload, work, claim_floor);
    match listed {
        Ok(()) if access.held.is_claimed_by(&access.agent) => {
            write_and_send(workflow, &remote, &access, write_next)
        }
        listed => {
            let why = listed
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            Ok(SaveReceipt::local_only(
                workflow,
                &access,
                write_next()?,
                &why,
            ))
        }
    }
}

fn write_and_send(
    workflow: &Workflow<'_>,
    remote: &Remote,
    access: &TaskAccess,
    write_next: impl Fn() -> Result<WrittenRevision>,
) -> Result<SaveReceipt> {
    let (store, agent, task_id) = (&workflow.store, &access.agent, &access.task().id);
    let send = |written: &mut WrittenRevision| {
        let own = written
            .sending
            .take()
            .map(|sending| (&*written.revision.id, sending));
        share::push(store, remote, agent, task_id, own)
    };
    let mut written = write_next()?;
    let mut pushed = send(&mut written);
    let mut sent_earlier = pushed
        .sent
        .iter()
        .filter(|id| **id != written.revision.id)
        .count();
    // The same agent has saved from another checkout, unseen. This note is the later one, so it is written again on top.
    if pushed.has_missed_some
        && was_written_blind(store, remote, &written.revision)
        && let Ok(again) = write_next()
    {
        written = again;
        pushed = send(&mut written);
    }

    let local_only_reason = why_not_sent(store, access, &pushed, &written.revision);
    store.set_owed(agent, task_id, pushed.stopped.is_some());
    if pushed.stopped.is_none() {
        sent_earlier += share::push_pending(store, remote, agent);
        workflow
            .tracker
            .for_changes()
            .iter()
            .for_each(|tracker| tracker.keep_run_going(access.task()));
    }
    Ok(SaveReceipt {
        sent_earlier,
        ..SaveReceipt::new(workflow, access, written, local_only_reason)
    })
}

/// Pulls, and tells whether that brought a revision under the same claim that `ours` should have come after.
fn was_written_blind(store: &NoteStore, remote: &Remote, ours: &Revision) -> bool {
    let fetched = share::pull(store, remote, &ours.task_id)
        .ok()
        .flatten()
        .unwrap_or_default();
    fetched
        .iter()
        .any(|rank| rank.claimed_at_ms == ours.claimed_at_ms && rank.sequence >= ours.sequence)
}

fn why_not_sent(
    store: &NoteStore,
    access: &TaskAccess,
    pushed: &PushOutcome,
    ours: &Revision,
) -> Option<String> {
    let (own, earlier): (Vec<_>, Vec<_>) =
        pushed.rejected.iter().partition(|(id, _)| *id == ours.id);
    earlier
        .iter()
        .for_each(|(_, why)| share::warn_of_stuck(store, &ours.task_id, why));
    match (own.first(), &pushed.stopped) {
        _ if pushed.sent.contains(&ours.id) => None,
        (Some((_, why)), _) => Some(format!("{why}, and will never take it")),
        (None, Some(PushStop::NotTheClaimant(why))) => Some(kept_local(access, why)),
        (None, Some(PushStop::Failed(error))) => Some(kept_local(access, &error.to_string())),
        (None, None) => Some(kept_local(access, "it could not be read back")),
    }
}

fn kept_local(access: &TaskAccess, why: &str) -> String {
    if access.held.is_claimed_by(&access.agent) {
        format!("{why}; a later save sends it")
    } else {
        "the claim is in the orchestrator's name, and the server takes notes only from the claimant"
            .to_owned()
    }
}

impl SaveReceipt {
    fn local_only(
        workflow: &Workflow<'_>,
        access: &TaskAccess,
        written: WrittenRevision,
        why: &str,
    ) -> Self {
        let on_local_list = workflow
            .tracker
            .local_list()
            .map(|_| "its task is on the local list, which only a sync shares".to_owned());
        Self::new(
            workflow,
            access,
            written,
            Some(on_local_list.unwrap_or_else(|| kept_local(access, why))),
        )
    }

    fn new(
        workflow: &Workflow<'_>,
        access: &TaskAccess,
        written: WrittenRevision,
        local_only_reason: Option<String>,
    ) -> Self {
        let (
            WrittenRevision {
                revision,
                path,
                dropped,
                ..
            },
            task,
        ) = (written, access.task());
        let latest = workflow.store.task(&task.id).latest().ok().flatten();
        Self {
            task_id: task.id.clone(),
            title: task.title.clone(),
            state: crate::task::state(task, true).unwrap_or_else(|| task.status.to_string()),
            outranked_by: latest
                .filter(|latest| latest.claimed_at_ms > revision.claimed_at_ms)
                .map(|latest| latest.author),
            revision: revision.id,
            sequence: revision.sequence,
            saved_at: revision.saved_at,
            path: path.display().to_string(),
            shared: local_only_reason.is_none(),
            local_only_reason: local_only_reason
                .map(|reason| workflow.project.secrets.redacted(reason)),
            sent_earlier: 0,
            work: revision.work,
            no_work_reason: None,
            dropped_decisions: dropped.decisions,
            dropped_next_steps: dropped.next_steps,
            dropped_open_questions: dropped.open_questions,
            dropped_files_touched: dropped.files_touched,
        }
    }
}
