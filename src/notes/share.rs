//! Exchanges the revisions of a task with the server, which keeps them as the task's artifacts.
//!
//! Each exchange lists what the server has, and moves the difference. A revision that arrives twice is read once.

use std::collections::HashSet;
use std::fs;

use anyhow::Context;

use super::records::{NoteStore, Revision};
use crate::store::Store;
use crate::support::error::{Error, Result};
use crate::support::{ids, record};
use crate::tasks::tracker::bernstein::http::{Delivery, Server};
use crate::tasks::tracker::{NoteSharing, Tracker};
use crate::work::CaptureSummary;

const ARTIFACT_KEY: &str = "checkpoint";

pub struct NoteExchange<'a> {
    notes: &'a NoteStore,
    server: Server,
}

/// How far sending got.
#[derive(Default)]
pub struct PushOutcome {
    /// The ids of the revisions that the server took.
    pub sent: Vec<String>,
    /// The ids of the revisions that it will never take, each with the reason.
    pub rejected: Vec<(String, String)>,
    /// Why the rest was not sent.
    pub stopped: Option<PushStop>,
}

pub enum PushStop {
    /// The task is gone or is another agent's, so this agent cannot send notes on it.
    NotTheClaimant(String),
    Failed(Error),
}

impl<'a> NoteExchange<'a> {
    pub fn new(notes: &'a NoteStore, server: Server) -> Self {
        Self { notes, server }
    }

    /// Returns `None` unless the tracker can take notes now.
    pub fn open(notes: &'a NoteStore, tracker: &dyn Tracker) -> Option<Self> {
        match tracker.note_sharing() {
            NoteSharing::Now(server) => Some(Self::new(notes, server.clone())),
            NoteSharing::Later(_) | NoteSharing::Never(_) => None,
        }
    }

    /// A writer's note is safe and can go later, so a writer does not wait out a rate limit.
    pub fn impatient(self) -> Self {
        Self {
            server: self.server.impatient(),
            ..self
        }
    }

    /// Stores the server's revisions of a task, and returns their ids. Returns `None` if the server is too old to keep any.
    pub fn pull(&self, task_id: &str) -> Result<Option<HashSet<String>>> {
        // Such an id cannot be put in a URL, so nothing can have been attached to its task.
        if ids::check_task(task_id).is_err() {
            return Ok(Some(HashSet::new()));
        }
        let Some(bodies) = self.server.artifacts(task_id, ARTIFACT_KEY)? else {
            return Ok(None);
        };
        let notes = self.notes.task(task_id);
        let mut there = HashSet::new();
        for (number, body) in (1..).zip(bodies) {
            // Anyone may have put an artifact there, so each gets the checks of a note that is typed.
            let check = |body: String| Revision::from_foreign(&body, task_id, &self.notes.secrets);
            let body = body.ok_or_else(|| Error::invalid("the server cannot verify it"));
            match body.and_then(check) {
                Ok(revision) => {
                    if there.insert(revision.id.clone()) && !notes.is_intact(&revision.rank()) {
                        notes.receive(revision)?;
                    }
                }
                Err(why) => self.notes.warnings.add(format!(
                    "skipped note {number} of task {task_id} on the server: {why}"
                )),
            }
        }
        Ok(Some(there))
    }

    pub fn pull_each(&self, task_ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        task_ids
            .into_iter()
            .try_for_each(|id| self.pull(id.as_ref()).map(drop))
    }

    /// Sends the revisions of a task that are not `there`. The latest goes first, since that is the one that readers need.
    pub fn push(&self, agent: &str, task_id: &str, there: &HashSet<String>) -> PushOutcome {
        let mut outcome = PushOutcome::default();
        if let Err(error) = self.send_owed(agent, task_id, there, &mut outcome) {
            outcome.stopped = Some(PushStop::Failed(error));
        }
        outcome
    }

    /// Sends what `agent` owes on any task, and returns how many revisions went. Trouble with one task does not stop
    /// the others.
    pub fn push_pending(&self, agent: &str) -> usize {
        let mut sent = 0;
        for reminder in self.notes.store.private_files(&owed_prefix(agent)) {
            let task_id = fs::read_to_string(reminder).unwrap_or_default();
            let pulled = (!task_id.is_empty()).then(|| self.pull(&task_id));
            let Some(Ok(Some(there))) = pulled else {
                continue;
            };
            let outcome = self.push(agent, &task_id, &there);
            sent += outcome.sent.len();
            for (_, why) in &outcome.rejected {
                self.warn_of_stuck_note(&task_id, why);
            }
            match outcome.stopped {
                Some(PushStop::Failed(_)) => continue,
                Some(PushStop::NotTheClaimant(why)) => self.warn_of_stuck_note(&task_id, &why),
                None => {}
            }
            set_owed(&self.notes.store, agent, &task_id, false);
        }
        sent
    }

    pub fn warn_of_stuck_note(&self, task_id: &str, why: &str) {
        self.notes.warnings.add(format!(
            "an earlier note on task {task_id} stays in this checkout only: {why}"
        ));
    }

    fn send_owed(
        &self,
        agent: &str,
        task_id: &str,
        there: &HashSet<String>,
        outcome: &mut PushOutcome,
    ) -> Result<()> {
        let notes = self.notes.task(task_id);
        let ranks = notes.ranks()?;
        for rank in ranks.iter().rev().filter(|it| !there.contains(&it.id)) {
            let Some(mut revision) = notes.revision(rank) else {
                continue;
            };
            revision.work = revision.work.map(CaptureSummary::without_what_stays);
            let body = serde_json::to_string(&revision).context("cannot write JSON")?;
            match self.server.attach(task_id, ARTIFACT_KEY, agent, &body)? {
                Delivery::Stored => outcome.sent.push(revision.id),
                Delivery::Rejected(why) => outcome.rejected.push((revision.id, why)),
                Delivery::NotTheClaimant(why) => {
                    outcome.stopped = Some(PushStop::NotTheClaimant(why));
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Remembers, or forgets, that `agent` has notes on a task which the server should still get. This is only a reminder
/// for saves on other tasks: the next save on the task itself finds what is owed without it.
pub fn set_owed(store: &Store, agent: &str, task_id: &str, is_owed: bool) {
    let path = owed_prefix(agent) + &ids::task_key(task_id);
    if is_owed {
        let _ = store.write_private(&path, |file| Ok(fs::write(file, task_id)?));
    } else {
        store.remove_private(&path);
    }
}

fn owed_prefix(agent: &str) -> String {
    format!(".owed-{}-", record::short_digest(agent))
}
