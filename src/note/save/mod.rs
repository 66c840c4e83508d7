//! Saves a note: its text on disk first, then the check of who holds the task, the revision, and sharing.

mod write;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::capture::{capture, while_looking};
use super::context::{Context, open_store};
use super::own_task;
use super::payload::Payload;
use super::revision::Revision;
use super::rules::{self, Standing};
use super::share::{self, Pushed, Stop};
use super::store::{NoteStore, Unsaved};
use crate::advice::Advice;
use crate::error::{ErrorKind, Result};
use crate::project::Project;
use crate::sync::remote::Remote;
use crate::work::{Status, Work};
use write::{Written, write};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Receipt {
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
    pub work: Option<Work>,
    /// Why they could not be. The note is saved all the same.
    pub no_work_reason: Option<String>,
    /// What the previous note had and this one lacks. Amend this one with whatever still holds.
    pub dropped_decisions: Vec<String>,
    pub dropped_next_steps: Vec<String>,
    pub dropped_open_questions: Vec<String>,
    pub dropped_files_touched: Vec<String>,
}

pub fn save(project: &Project, agent: &str, payload: &Payload) -> Result<Receipt> {
    let (store, typed) = (open_store(project), payload.task_id.as_deref());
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
    let outcome =
        found.and_then(|(context, standing)| save_as(&context, standing, payload, status));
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
            let is_saved = |earlier: &Unsaved| {
                outcome.is_ok() && earlier.payload.checkpoint == payload.checkpoint
            };
            store
                .unsaved(agent)
                .into_iter()
                .filter(is_saved)
                .chain(unsaved)
                .for_each(Unsaved::discard);
            outcome
        }
    }
}

fn save_as(
    context: &Context<'_>,
    standing: Standing,
    payload: &Payload,
    status: Option<Status>,
) -> Result<Receipt> {
    standing.require(Standing::may_save)?;
    let captured = (!payload.no_work)
        .then(|| capture(context, &standing, status))
        .transpose();
    let receipt = write_and_share(
        context,
        standing,
        payload,
        captured.as_ref().ok().and_then(Option::as_ref),
    )?;
    Ok(Receipt {
        no_work_reason: captured.err(),
        ..receipt
    })
}

fn write_and_share(
    context: &Context<'_>,
    mut standing: Standing,
    payload: &Payload,
    work: Option<&Work>,
) -> Result<Receipt> {
    let Some(remote) = context.remote.as_ref().map(Remote::impatient) else {
        let why = context
            .cut_off
            .get()
            .map_or("no server was asked", String::as_str);
        return Ok(Receipt::local_only(
            context,
            &standing,
            write(context, &standing, payload, work, None)?,
            why,
        ));
    };
    let (store, task_id) = (&context.store, standing.task().id.clone());
    let listed = share::pull_if_needed(store, &remote, &task_id);

    // A note under a later claim: either the task moved just now, or the server's clock has been put back.
    let latest_claim = store
        .task(&task_id)
        .latest()?
        .map(|latest| latest.claimed_at_ms);
    let mut claim_floor = None;
    if standing
        .task()
        .claimed_at_ms()
        .is_some_and(|claim| Some(claim) < latest_claim)
        && let Ok(again) = context.look_up(&task_id, &standing.agent)
    {
        again.require(Standing::may_save)?;
        (standing, claim_floor) = (again, latest_claim);
    }

    let write_next = || write(context, &standing, payload, work, claim_floor);
    match listed {
        Ok(()) if standing.held.is_claimed_by(&standing.agent) => {
            write_and_send(context, &remote, &standing, write_next)
        }
        listed => {
            let why = listed
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default();
            Ok(Receipt::local_only(context, &standing, write_next()?, &why))
        }
    }
}

fn write_and_send(
    context: &Context<'_>,
    remote: &Remote,
    standing: &Standing,
    write_next: impl Fn() -> Result<Written>,
) -> Result<Receipt> {
    let (store, agent, task_id) = (&context.store, &standing.agent, &standing.task().id);
    let send = |written: &mut Written| {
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

    let local_only_reason = why_not_sent(store, standing, &pushed, &written.revision);
    store.set_owed(agent, task_id, pushed.stopped.is_some());
    if pushed.stopped.is_none() {
        sent_earlier += share::push_pending(store, remote, agent);
        context
            .tracker
            .for_changes()
            .iter()
            .for_each(|tracker| tracker.keep_run_going(standing.task()));
    }
    Ok(Receipt {
        sent_earlier,
        ..Receipt::new(context, standing, written, local_only_reason)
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
    standing: &Standing,
    pushed: &Pushed,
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
        (None, Some(Stop::NotTheClaimant(why))) => Some(kept_local(standing, why)),
        (None, Some(Stop::Failed(error))) => Some(kept_local(standing, &error.to_string())),
        (None, None) => Some(kept_local(standing, "it could not be read back")),
    }
}

fn kept_local(standing: &Standing, why: &str) -> String {
    if standing.held.is_claimed_by(&standing.agent) {
        format!("{why}; a later save sends it")
    } else {
        "the claim is in the orchestrator's name, and the server takes notes only from the claimant"
            .to_owned()
    }
}

impl Receipt {
    fn local_only(context: &Context<'_>, standing: &Standing, written: Written, why: &str) -> Self {
        let on_local_list = context
            .tracker
            .local_list()
            .map(|_| "its task is on the local list, which only a sync shares".to_owned());
        Self::new(
            context,
            standing,
            written,
            Some(on_local_list.unwrap_or_else(|| kept_local(standing, why))),
        )
    }

    fn new(
        context: &Context<'_>,
        standing: &Standing,
        written: Written,
        local_only_reason: Option<String>,
    ) -> Self {
        let (
            Written {
                revision,
                path,
                dropped,
                ..
            },
            task,
        ) = (written, standing.task());
        let latest = context.store.task(&task.id).latest().ok().flatten();
        Self {
            task_id: task.id.clone(),
            title: task.title.clone(),
            state: rules::state(task, true).unwrap_or_else(|| task.status.to_string()),
            outranked_by: latest
                .filter(|latest| latest.claimed_at_ms > revision.claimed_at_ms)
                .map(|latest| latest.author),
            revision: revision.id,
            sequence: revision.sequence,
            saved_at: revision.saved_at,
            path: path.display().to_string(),
            shared: local_only_reason.is_none(),
            local_only_reason: local_only_reason
                .map(|reason| context.project.secrets.redacted(reason)),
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
