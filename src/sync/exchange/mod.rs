//! Exchanges notes, the local list and captured work with a git remote. All three are sets that only grow.

mod records;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::git::{GitRemote, RemoteRefs};
use crate::advice::Advice;
use crate::capture::{self, Checkout, is_name};
use crate::error::{Error, Result};
use crate::note::store::plan::Transfers;
use crate::project::Project;
use crate::task::{Phase, Task};
use crate::words::clip;
use records::{RecordKind, Records};

/// Each round is won by someone, so this many clones can push at the same moment.
const MOST_ROUNDS: u32 = 20;

#[derive(Default, Serialize)]
pub struct Synced {
    pub remote: String,
    pub received: Tally,
    /// Null if nothing was to be pushed.
    pub sent: Option<Tally>,
    /// The tasks of the local list that an agent here held, and does not now.
    pub lost_tasks: Vec<LostTask>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub notes: usize,
    pub takeover_events: usize,
    pub task_records: usize,
    /// The ref of each.
    pub captures: Vec<String>,
}

#[derive(Serialize)]
pub struct LostTask {
    pub task_id: String,
    pub title: String,
    pub agent: String,
    pub status: String,
    /// Who has it now, or ended it.
    pub holder: Option<String>,
}

struct Exchange<'a> {
    records: Records<'a>,
    checkout: Checkout,
    remote: GitRemote,
}

/// If a push fails, what was done until then comes with the error.
pub fn sync(
    project: &Project,
    remote: Option<&str>,
    pull_only: bool,
) -> Result<(Synced, Option<Error>)> {
    let checkout = project
        .checkout()
        .ok_or_else(|| Error::invalid("only a git checkout can be synced"))?;
    let remote = GitRemote::open(checkout.top(), remote)?;
    let remote = remote.ok_or_else(|| {
        Error::invalid("this checkout has no one remote to sync with").advise(Advice::NameRemote)
    })?;
    let (store, held_before) = (project.notes(), project.local_list().in_flight()?);
    let exchange = Exchange {
        records: Records {
            project,
            store: &store,
        },
        checkout,
        remote,
    };

    let mut synced = Synced {
        remote: project.secrets.redacted(&exchange.remote.name),
        ..Synced::default()
    };
    let mut listing = exchange.remote.list()?;
    let (mut failure, mut stood_still_before) = (None, false);
    for round in 1..=MOST_ROUNDS {
        let there = exchange.pull(&listing, &mut synced.received)?;
        failure = if pull_only {
            None
        } else {
            exchange
                .push(&listing, &there, synced.sent.get_or_insert_default())
                .err()
        };
        if failure.is_none() {
            break;
        }
        // If the remote has moved, someone else was quicker. If it twice has not, it has refused.
        std::thread::sleep(Duration::from_millis(u64::from(
            round * 20 + std::process::id() % 50,
        )));
        let Ok(later) = exchange.remote.list() else {
            break;
        };
        let stood_still = later == listing;
        if stood_still && stood_still_before {
            break;
        }
        (listing, stood_still_before) = (later, stood_still);
    }
    synced.lost_tasks = exchange.lost(held_before)?;
    Ok((
        synced,
        failure.map(|error| {
            error
                .context("not all could be sent, and it stays here")
                .advise(Advice::OnlyPull)
        }),
    ))
}

impl Exchange<'_> {
    /// Returns the paths of the remote's records. Work comes first, so that no note is here without it.
    fn pull(&self, listing: &RemoteRefs, received: &mut Tally) -> Result<BTreeSet<String>> {
        let (kept, pruned) = (self.captures()?, self.records.store.pruned_work());
        let mut wanted = Transfers::between(&kept, &listing.other_refs).fetch;
        wanted.retain(|name| is_a_capture(name) && !pruned.contains(*name));
        self.remote.fetch_refs(&wanted)?;
        received
            .captures
            .extend(self.captures()?.difference(&kept).cloned());

        let contents = self.remote.records(listing)?;
        let (here, there) = (self.records.paths()?, contents.keys().cloned().collect());
        let mut missing = Transfers::between(&here, &there).fetch;
        // A later sdd may have other kinds.
        missing.retain(|path| path.starts_with("notes/") || path.starts_with("tasks/"));
        let ids: Vec<&str> = missing.iter().map(|path| &*contents[*path]).collect();
        for (path, text) in missing.iter().zip(self.remote.read(&ids)?) {
            let text = text.ok_or_else(|| Error::invalid("it is over 1 MiB, or not UTF-8"));
            match text.and_then(|text| Ok((self.records.check(path, &text)?, text))) {
                Ok((kind, text)) => self
                    .records
                    .write(path, &text)
                    .map(|()| received.count(kind))?,
                Err(why) => self.warn(format!("skipped the remote's {path}: {why}")),
            }
        }
        Ok(there)
    }

    /// Notes go even if a capture is refused, as a large one may be.
    fn push(&self, listing: &RemoteRefs, there: &BTreeSet<String>, sent: &mut Tally) -> Result<()> {
        let kept = self.captures()?;
        let captures = Transfers::between(&kept, &listing.other_refs).send;
        let pushed = self.remote.push_refs(&captures);
        let now_there = if pushed.is_ok() {
            kept.clone()
        } else {
            self.remote.list()?.other_refs
        };
        sent.captures.extend(
            captures
                .into_iter()
                .filter(|name| now_there.contains(*name))
                .map(str::to_owned),
        );

        let (here, mut kinds, mut records) = (self.records.paths()?, Vec::new(), Vec::new());
        for path in Transfers::between(&here, there).send {
            match self.records.read(path) {
                Ok((kind, text)) => {
                    kinds.push(kind);
                    records.push((path, text));
                }
                Err(why) => self.warn(format!("{path} was not sent: {why}")),
            }
        }
        if !records.is_empty() {
            self.remote.add_records(listing, &records)?;
            kinds.into_iter().for_each(|kind| sent.count(kind));
        }
        Ok(pushed?)
    }

    fn captures(&self) -> Result<BTreeSet<String>> {
        Ok(capture::kept(&self.checkout, None)?
            .into_iter()
            .map(|kept| kept.reference)
            .filter(|name| is_a_capture(name))
            .collect())
    }

    fn lost(&self, held_before: Vec<Task>) -> Result<Vec<LostTask>> {
        let (Records { project, store }, mut lost) = (&self.records, Vec::new());
        let list = project.local_list();
        for before in held_before {
            let (agent, now) = (
                before.claim.session.unwrap_or_default(),
                list.get(&before.id)?.unwrap_or_default(),
            );
            let is_still_its =
                now.phase() == Phase::InFlight && now.claim.session.as_ref() == Some(&agent);
            if !is_still_its && store.task(&now.id).memo().agents.contains(&agent) {
                let (title, status) = (
                    clip(&project.secrets.redacted(now.title), 100),
                    now.status.to_string(),
                );
                lost.push(LostTask {
                    task_id: now.id,
                    title,
                    agent,
                    status,
                    holder: now.claim.session,
                });
            }
        }
        Ok(lost)
    }

    fn warn(&self, warning: String) {
        self.records.project.warnings.add(warning);
    }
}

impl Tally {
    fn count(&mut self, kind: RecordKind) {
        *match kind {
            RecordKind::Note => &mut self.notes,
            RecordKind::Takeover => &mut self.takeover_events,
            RecordKind::Task => &mut self.task_records,
        } += 1;
    }
}

fn is_a_capture(reference: &str) -> bool {
    let is_key = |key: &str| {
        key.starts_with("task-")
            && key
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.'))
    };
    let parts = reference
        .strip_prefix(capture::REFS)
        .and_then(|rest| rest.strip_prefix('/')?.split_once('/'));
    parts.is_some_and(|(key, name)| is_key(key) && is_name(name))
}
