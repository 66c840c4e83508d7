//! Writes a revision in step with the server's, and sends it there if the server will take it.

use std::collections::HashSet;

use super::write::{Draft, SavedRevision};
use crate::notes::rules::TaskAccess;
use crate::notes::share::{self, NoteExchange, PushStop};
use crate::support::error::Result;
use crate::tasks::tracker::NoteSharing;

pub fn write_and_share(draft: &mut Draft<'_>) -> Result<SavedRevision> {
    let workflow = draft.workflow;
    // If another save has stalled, the other half of the time is left for sending.
    let patience = workflow.project.settings().connection.timeout / 2;
    let _lock = (workflow.notes.task(&draft.access.task().id)).lock_for_writing(patience)?;
    let why_not = match workflow.tracker.note_sharing() {
        NoteSharing::Never(why) => why.to_owned(),
        NoteSharing::Later(why) => kept_local(&draft.access, &why),
        NoteSharing::Now(server) => {
            let exchange = NoteExchange::new(&workflow.notes, server.impatient());
            let pulled = exchange.pull(&draft.access.task().id);
            check_later_claim(draft)?;
            match pulled {
                Ok(Some(there)) if draft.access.is_claimant() => {
                    return write_and_send(draft, &exchange, &there);
                }
                Ok(_) => kept_local(&draft.access, "this server keeps no artifacts"),
                Err(error) => kept_local(&draft.access, &error.to_string()),
            }
        }
    };
    Ok(SavedRevision {
        local_only_reason: Some(why_not),
        ..draft.write()?
    })
}

/// A note under a later claim means that the task has just moved, or that the server's clock was put back. If the
/// agent still holds the task it is the clock, and the new revision must not rank below that note.
fn check_later_claim(draft: &mut Draft<'_>) -> Result<()> {
    let task = draft.access.task();
    let latest = draft.workflow.notes.task(&task.id).latest()?;
    let latest_claim = latest.map(|latest| latest.claimed_at_ms);
    let is_outranked = task
        .claimed_at_ms()
        .is_some_and(|claim| Some(claim) < latest_claim);
    if is_outranked && let Ok(again) = draft.workflow.look_up(&task.id, &draft.access.agent) {
        again.may_save()?;
        draft.access = again;
        draft.claim_floor = latest_claim;
    }
    Ok(())
}

fn write_and_send(
    draft: &Draft<'_>,
    exchange: &NoteExchange<'_>,
    there: &HashSet<String>,
) -> Result<SavedRevision> {
    let (workflow, agent) = (draft.workflow, &draft.access.agent);
    let task = draft.access.task();
    let mut saved = draft.write()?;
    let outcome = exchange.push(agent, &task.id, there);
    let is_sent = outcome.sent.contains(&saved.revision.id);
    saved.sent_earlier = outcome.sent.len() - usize::from(is_sent);
    for (id, why) in &outcome.rejected {
        if *id == saved.revision.id {
            saved.local_only_reason = Some(format!("{why}, and will never take it"));
        } else {
            exchange.warn_of_stuck_note(&task.id, why);
        }
    }
    let is_owed = outcome.stopped.is_some();
    share::set_owed(&workflow.project.store, agent, &task.id, is_owed);
    if !is_owed {
        saved.sent_earlier += exchange.push_pending(agent);
        workflow.tracker.changes()?.keep_run_going(task);
    }
    if !is_sent && saved.local_only_reason.is_none() {
        let why = match outcome.stopped {
            Some(PushStop::NotTheClaimant(why)) => why,
            Some(PushStop::Failed(error)) => error.to_string(),
            None => "it could not be read back".to_owned(),
        };
        saved.local_only_reason = Some(kept_local(&draft.access, &why));
    }
    Ok(saved)
}

fn kept_local(access: &TaskAccess, why: &str) -> String {
    if access.is_claimant() {
        format!("{why}; a later save sends it")
    } else {
        "the claim is in the orchestrator's name, and the server takes notes only from the claimant"
            .to_owned()
    }
}
