//! Saves a note. Its text goes to disk first, then the holder is checked, and then the revision is written and shared.

mod send;
mod write;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::capturing::{self, StatusScan, WorkReceipt};
use super::open::{Need, Workflow};
use super::records::{Payload, UnsavedNote, name_from_the_top};
use super::{agent, caller};
use crate::project::{Project, Source};
use crate::support::advice::Advice;
use crate::support::error::{ErrorKind, Result};
use crate::work::Cause;
use write::Draft;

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
    #[serde(flatten)]
    pub captured: WorkReceipt,
    /// What the previous note had and this one lacks. Amend this one with whatever still holds.
    pub dropped_decisions: Vec<String>,
    pub dropped_next_steps: Vec<String>,
    pub dropped_open_questions: Vec<String>,
    pub dropped_files_touched: Vec<String>,
}

pub fn save(project: &Project, agent: &str, payload: &Payload) -> Result<SaveReceipt> {
    let scan = project
        .checkout()
        .filter(|_| !payload.no_work)
        .map(StatusScan::start);
    payload.check(&project.secrets)?;
    let mut payload = payload.clone();
    let files = &mut payload.checkpoint.files_touched;
    let is_in_head = |path: &str| {
        let checkout = project.readable_checkout();
        checkout.is_some_and(|it| it.file_at(&it.head(&project.warnings).sha, path).is_some())
    };
    let from_the_top = files
        .iter()
        .map(|it| name_from_the_top(it, &project.workspace, is_in_head));
    *files = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(from_the_top));
    let payload = &payload;
    // A file of tasks answers at once, so there is no wait in which the text could be lost.
    let may_wait = project.source() != Source::File;
    let unsaved = may_wait
        .then(|| UnsavedNote::keep(&project.store, agent, payload))
        .transpose()?;

    let error = match check_and_write(project, agent, payload, scan) {
        Ok(receipt) => {
            // An earlier try may have kept this very text, which is now saved too.
            let mut kept = UnsavedNote::abandoned(&project.store, agent);
            kept.retain(|earlier| earlier.payload.checkpoint == payload.checkpoint);
            kept.extend(unsaved);
            kept.into_iter().for_each(UnsavedNote::discard);
            return Ok(receipt);
        }
        Err(error) => error,
    };
    let Some(unsaved) = unsaved else {
        return Err(error);
    };
    // A stranger's note leaves no trace. A former holder's may be all that there is of its work.
    let typed = payload.task_id.as_deref();
    if error.kind() == ErrorKind::Refused && !agent::has_held(project, agent, typed) {
        unsaved.discard();
        return Err(error);
    }
    let needs_task = typed.is_none() && !error.is_outage();
    Err(error.advise(Advice::SaveKeptNote {
        path: unsaved.path,
        agent: agent.to_owned(),
        needs_task,
    }))
}

fn check_and_write(
    project: &Project,
    agent: &str,
    payload: &Payload,
    scan: Option<StatusScan>,
) -> Result<SaveReceipt> {
    let typed = payload.task_id.as_deref();
    let (workflow, access) =
        Workflow::open_or_remember(project, Need::ToWork { agent, typed }, |workflow| {
            workflow.own_task(agent, typed)
        })?;
    access.may_save()?;
    let captured = (!payload.no_work).then(|| {
        let status = scan.and_then(StatusScan::finish);
        capturing::capture(&workflow, &access, Cause::Note, status).receipt
    });
    let captured = captured.unwrap_or_default();

    let mut draft = Draft {
        workflow: &workflow,
        access,
        payload,
        capture: captured.work.clone(),
        claim_floor: None,
    };
    let saved = send::write_and_share(&mut draft)?;
    let task = draft.access.task();
    caller::take_up(project, agent, &task.id);
    let (revision, dropped) = (saved.revision, saved.dropped);
    let latest = workflow.notes.task(&task.id).latest().unwrap_or_default();
    Ok(SaveReceipt {
        task_id: task.id.clone(),
        title: task.title.clone(),
        state: task.state(true).to_owned(),
        outranked_by: latest
            .filter(|latest| latest.claimed_at_ms > revision.claimed_at_ms)
            .map(|latest| latest.author),
        revision: revision.id,
        sequence: revision.sequence,
        saved_at: revision.saved_at,
        path: saved.path.display().to_string(),
        shared: saved.local_only_reason.is_none(),
        local_only_reason: saved
            .local_only_reason
            .map(|reason| project.secrets.redacted(reason)),
        sent_earlier: saved.sent_earlier,
        captured,
        dropped_decisions: dropped.decisions,
        dropped_next_steps: dropped.next_steps,
        dropped_open_questions: dropped.open_questions,
        dropped_files_touched: dropped.files_touched,
    })
}
