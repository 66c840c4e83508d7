//! Exchanges the revisions of a task with the server, which keeps them as the task's artifacts.

mod ledger;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::records::{NoteStore, Rank, Revision};
use crate::store::Store;
use crate::support::error::{Error, Result};
use crate::support::{ids, lock, record};
use crate::tasks::tracker::bernstein::http::{Delivery, Server};
use crate::tasks::tracker::{NoteSharing, Tracker};
use ledger::Ledger;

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
    /// The server has revisions that this checkout has not seen.
    pub has_missed_some: bool,
    /// Why the rest was not sent.
    pub stopped: Option<PushStop>,
}

pub enum PushStop {
    /// The task is gone or is another agent's, so this agent cannot send notes on it.
    NotTheClaimant(String),
    Failed(Error),
}

/// The right to send one revision, so that parallel saves do not each send it.
pub struct SendLock {
    revision_id: String,
    path: PathBuf,
    _lock: File,
}

impl Drop for SendLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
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

    /// Stores the server's revisions of a task, and returns those that are new here. Returns `None` if the server is
    /// too old to keep any.
    pub fn pull(&self, task_id: &str) -> Result<Option<Vec<Rank>>> {
        // Such an id cannot be put in a URL, so nothing can have been attached to its task.
        if ids::check_task(task_id).is_err() {
            return Ok(Some(Vec::new()));
        }
        let before = self.ledger(task_id);
        let Some(bodies) = self.server.artifacts(task_id, ARTIFACT_KEY)? else {
            return Ok(None);
        };
        let entries = bodies.len();
        let mut there = self.valid_revisions(task_id, bodies);
        let ledger = self.update_ledger(task_id, |ledger| {
            ledger.note_listing(&before, there.keys().cloned(), entries);
            ledger.clone()
        });

        let notes = self.notes.task(task_id);
        let mut intact = notes.ranks()?;
        intact.retain(|rank| there.contains_key(&rank.id) && notes.is_intact(rank));
        let mut fetched = Vec::new();
        for id in ledger.to_fetch(&ids_of(&intact)) {
            if let Some(revision) = there.remove(id) {
                fetched.push(revision.rank());
                notes.receive(revision)?;
            }
        }
        Ok(Some(fetched))
    }

    pub fn pull_each(&self, task_ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        task_ids
            .into_iter()
            .try_for_each(|id| self.pull(id.as_ref()).map(drop))
    }

    /// Pulls before a write, unless the history is long and all of it is here already.
    pub fn pull_if_needed(&self, task_id: &str) -> Result<()> {
        let ranks = self.notes.task(task_id).ranks()?;
        if self.ledger(task_id).needs_listing(&ids_of(&ranks)) && self.pull(task_id)?.is_none() {
            return Err(Error::server("this server keeps no artifacts"));
        }
        Ok(())
    }

    /// Sends the revisions of a task that the server lacks, the latest first. `own` is one that the caller has locked.
    pub fn push(&self, agent: &str, task_id: &str, own: Option<SendLock>) -> PushOutcome {
        let mut outcome = PushOutcome::default();
        if let Err(error) = self.send_owed(agent, task_id, own, &mut outcome) {
            outcome.stopped = Some(PushStop::Failed(error));
        }
        outcome
    }

    /// Sends what `agent` owes on any task, and returns how many revisions went. Trouble with one task does not stop
    /// the others, and a revision that can never be sent is reported once.
    pub fn push_pending(&self, agent: &str) -> usize {
        let mut sent = 0;
        for reminder in self.notes.store.private_files(&owed_prefix(agent)) {
            let task_id = fs::read_to_string(reminder).unwrap_or_default();
            if task_id.is_empty() || self.pull_if_needed(&task_id).is_err() {
                continue;
            }
            let outcome = self.push(agent, &task_id, None);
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

    /// Returns `None` if another process is sending that revision.
    pub fn lock_for_sending(&self, revision_id: &str) -> Result<Option<SendLock>> {
        self.notes
            .store
            .write_private(&format!(".local/sending-{revision_id}"), |path| {
                let lock = lock::acquire(path, Duration::ZERO)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                Ok(lock.map(|lock| SendLock {
                    revision_id: revision_id.to_owned(),
                    path: path.to_owned(),
                    _lock: lock,
                }))
            })
    }

    pub fn warn_of_stuck_note(&self, task_id: &str, why: &str) {
        self.notes.warnings.add(format!(
            "an earlier note on task {task_id} stays in this checkout only: {why}"
        ));
    }

    /// Anyone may have put an artifact there, so each gets the checks of a note that is typed.
    fn valid_revisions(
        &self,
        task_id: &str,
        bodies: Vec<Option<String>>,
    ) -> HashMap<String, Revision> {
        let mut revisions = HashMap::new();
        for (number, body) in (1..).zip(bodies) {
            let body = body.ok_or_else(|| Error::invalid("the server cannot verify it"));
            match body.and_then(|body| Revision::from_foreign(&body, task_id, &self.notes.secrets))
            {
                Ok(revision) => {
                    revisions.entry(revision.id.clone()).or_insert(revision);
                }
                Err(why) => self.notes.warnings.add(format!(
                    "skipped note {number} of task {task_id} on the server: {why}"
                )),
            }
        }
        revisions
    }

    fn send_owed(
        &self,
        agent: &str,
        task_id: &str,
        mut own: Option<SendLock>,
        outcome: &mut PushOutcome,
    ) -> Result<()> {
        let notes = self.notes.task(task_id);
        let ranks = notes.ranks()?;
        let rank_of: HashMap<&str, &Rank> =
            ranks.iter().map(|rank| (rank.id.as_str(), rank)).collect();
        for id in self.ledger(task_id).to_send(&ids_of(&ranks)) {
            let rank = rank_of[id];
            let lock = match own.take_if(|lock| lock.revision_id == rank.id) {
                Some(lock) => Some(lock),
                None => self.lock_for_sending(&rank.id)?,
            };
            // Another process may be sending it, or may have sent it since the list was made.
            if lock.is_none() || !self.ledger(task_id).is_owed(&rank.id) {
                continue;
            }
            let Some(revision) = notes.revision(rank) else {
                continue;
            };
            let body = serde_json::to_string(&revision).context("cannot write JSON")?;
            match self.server.attach(task_id, ARTIFACT_KEY, agent, &body)? {
                Delivery::Stored(number) => {
                    let is_in_step =
                        self.update_ledger(task_id, |ledger| ledger.note_sent(&rank.id, number));
                    outcome.has_missed_some |= !is_in_step;
                    outcome.sent.push(revision.id);
                }
                Delivery::Rejected(why) => {
                    self.update_ledger(task_id, |ledger| ledger.note_rejected(&rank.id));
                    outcome.rejected.push((revision.id, why));
                }
                Delivery::NotTheClaimant(why) => {
                    outcome.stopped = Some(PushStop::NotTheClaimant(why));
                    break;
                }
            }
        }
        Ok(())
    }

    fn ledger(&self, task_id: &str) -> Ledger {
        self.notes
            .store
            .read_private(&ledger_path(task_id))
            .unwrap_or_default()
    }

    fn update_ledger<T>(&self, task_id: &str, change: impl Fn(&mut Ledger) -> T) -> T {
        self.notes
            .store
            .update_private(&ledger_path(task_id), change)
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

fn ledger_path(task_id: &str) -> String {
    format!(".local/ledger-{}.json", ids::task_key(task_id))
}

fn ids_of(ranks: &[Rank]) -> Vec<&str> {
    ranks.iter().map(|rank| rank.id.as_str()).collect()
}
