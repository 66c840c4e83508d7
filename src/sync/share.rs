//! Carries out the plan of what to send and fetch, between the store and the remote.

use std::collections::HashMap;

use anyhow::Context;

use super::remote::{Delivery, Remote};
use crate::error::{Error, Result};
use crate::ids;
use crate::note::revision::{Rank, Revision};
use crate::note::store::{NoteStore, SendLock};

/// Adds the remote's revisions of a task to the store, and returns the new ones. `None` if the remote keeps none for any task.
pub fn pull(store: &NoteStore, remote: &Remote, task_id: &str) -> Result<Option<Vec<Rank>>> {
    // Such an id cannot be put in a URL, so nothing can have been attached to its task.
    if ids::check_task(task_id).is_err() {
        return Ok(Some(Vec::new()));
    }
    let notes = store.task(task_id);
    let before = notes.memo().ledger;
    let Some(bodies) = remote.list(task_id)? else {
        return Ok(None);
    };
    let (entries, mut there) = (bodies.len(), HashMap::new());
    for (at, body) in bodies.into_iter().enumerate() {
        let body = body.ok_or_else(|| Error::invalid("the server cannot verify it"));
        match body.and_then(|body| Revision::from_foreign(&body, task_id, store.secrets())) {
            Ok(revision) => drop(there.entry(revision.id.clone()).or_insert(revision)),
            Err(why) => store.warnings().add(format!(
                "skipped note {} of task {task_id} on the server: {why}",
                at + 1
            )),
        }
    }
    let ledger = notes.update_memo(|memo| {
        memo.ledger
            .note_listing(&before, there.keys().cloned(), entries);
        memo.ledger.clone()
    });
    let mut intact = notes.ranks()?;
    intact.retain(|rank| there.contains_key(&rank.id) && notes.is_intact(rank));
    let missing: Vec<Revision> = ledger
        .plan(&ids_of(&intact))
        .fetch
        .into_iter()
        .filter_map(|id| there.remove(id))
        .collect();
    let ranks = missing.iter().map(Revision::rank).collect();
    missing
        .into_iter()
        .for_each(|revision| notes.adopt(revision));
    Ok(Some(ranks))
}

/// Pulls before a write, unless the history is long and all of it is here.
pub fn pull_if_needed(store: &NoteStore, remote: &Remote, task_id: &str) -> Result<()> {
    let notes = store.task(task_id);
    if notes.memo().ledger.needs_listing(&ids_of(&notes.ranks()?))
        && pull(store, remote, task_id)?.is_none()
    {
        return Err(Error::server("this server keeps no artifacts"));
    }
    Ok(())
}

/// How far sending got.
#[derive(Default)]
pub struct PushOutcome {
    /// The ids of the revisions that the remote took.
    pub sent: Vec<String>,
    /// The ids of those that it will never take, and why.
    pub rejected: Vec<(String, String)>,
    /// The remote has entries that this checkout has not seen.
    pub has_missed_some: bool,
    /// Why the rest was not sent.
    pub stopped: Option<PushStop>,
}

pub enum PushStop {
    /// The task is gone or another's, so this agent cannot send on it.
    NotTheClaimant(String),
    Failed(Error),
}

/// Sends the revisions of a task that the remote lacks, the latest first. `own` is one that the caller has reserved.
pub fn push(
    store: &NoteStore,
    remote: &Remote,
    agent: &str,
    task_id: &str,
    own: Option<(&str, SendLock)>,
) -> PushOutcome {
    let mut pushed = PushOutcome::default();
    pushed.stopped = send_owed(store, remote, agent, task_id, own, &mut pushed)
        .unwrap_or_else(|error| Some(PushStop::Failed(error)));
    pushed
}

fn send_owed(
    store: &NoteStore,
    remote: &Remote,
    agent: &str,
    task_id: &str,
    mut own: Option<(&str, SendLock)>,
    pushed: &mut PushOutcome,
) -> Result<Option<PushStop>> {
    let notes = store.task(task_id);
    let (ranks, ledger) = (notes.ranks()?, notes.memo().ledger);
    let rank_of: HashMap<&str, &Rank> = ranks.iter().map(|rank| (&*rank.id, rank)).collect();
    for id in ledger.plan(&ids_of(&ranks)).send {
        let reserved = own
            .take_if(|(own_id, _)| *own_id == id)
            .map(|(_, sending)| sending);
        let Some(_sending) =
            reserved.map_or_else(|| notes.start_sending(id), |sending| Ok(Some(sending)))?
        else {
            continue;
        };
        // Another process may have sent it since the plan was made.
        let Some(revision) = notes
            .memo()
            .ledger
            .is_owed(id)
            .then(|| notes.revision(rank_of[id]))
            .flatten()
        else {
            continue;
        };
        match remote.put(
            task_id,
            agent,
            &serde_json::to_string(&revision).context("cannot write JSON")?,
        )? {
            Delivery::Stored(number) => {
                pushed.has_missed_some |=
                    !notes.update_memo(|memo| memo.ledger.note_sent(id, number));
                pushed.sent.push(id.to_owned());
            }
            Delivery::Rejected(why) => {
                notes.update_memo(|memo| memo.ledger.note_rejected(id));
                pushed.rejected.push((id.to_owned(), why));
            }
            Delivery::NotTheClaimant(why) => return Ok(Some(PushStop::NotTheClaimant(why))),
        }
    }
    Ok(None)
}

/// Sends what `agent` owes on any task, and returns how many revisions went. One task's trouble does not
/// stop the others, and one that can never be sent is reported once.
pub fn push_pending(store: &NoteStore, remote: &Remote, agent: &str) -> usize {
    let mut sent = 0;
    for task_id in store.owed_tasks(agent) {
        if pull_if_needed(store, remote, &task_id).is_err() {
            continue;
        }
        let pushed = push(store, remote, agent, &task_id, None);
        sent += pushed.sent.len();
        pushed
            .rejected
            .iter()
            .for_each(|(_, why)| warn_of_stuck(store, &task_id, why));
        match pushed.stopped {
            Some(PushStop::Failed(_)) => continue,
            Some(PushStop::NotTheClaimant(why)) => warn_of_stuck(store, &task_id, &why),
            None => {}
        }
        store.set_owed(agent, &task_id, false);
    }
    sent
}

pub fn warn_of_stuck(store: &NoteStore, task_id: &str, why: &str) {
    store.warnings().add(format!(
        "an earlier note on task {task_id} stays in this checkout only: {why}"
    ));
}

fn ids_of(ranks: &[Rank]) -> Vec<&str> {
    ranks.iter().map(|rank| &*rank.id).collect()
}
