//! Exchanges notes, the local list and captured work with a git remote. All three are sets that only grow.

mod projects;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::git::{GitRemote, RemoteRefs};
use super::records::{self, RecordKind};
use super::shallow;
use crate::advice::Advice;
use crate::atomic;
use crate::capture::{self, Checkout, is_capture_ref};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::Store;
use crate::task::{Phase, Task};
use crate::tracker::Tracker;
use crate::words::clip;
use projects::RemoteRecords;

const PRUNED_CAPTURES: &str = ".local/pruned-work.json";
/// Each round is won by someone, so this many clones can push at the same moment.
const MOST_ROUNDS: u32 = 20;

#[derive(Default, Serialize)]
pub struct Synced {
    pub remote: String,
    pub received: Tally,
    /// It is null if the caller asked only to pull.
    pub sent: Option<Tally>,
    /// The tasks of the local list that an agent here held, and does not now.
    pub lost_tasks: Vec<LostTask>,
    /// The folders of this repository's other projects that have records on the remote. Those were left there.
    pub other_projects: Vec<String>,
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

struct GitExchange<'a> {
    project: &'a Project,
    prefix: String,
    checkout: Checkout,
    remote: GitRemote,
}

/// If a push fails, the error comes with what was done until then.
pub fn sync(
    project: &Project,
    remote: Option<&str>,
    pull_only: bool,
) -> Result<(Synced, Option<Error>)> {
    let Some(checkout) = project.checkout() else {
        return Err(Error::invalid("only a git checkout can be synced"));
    };
    let Some(remote) = GitRemote::open(checkout.top(), remote)? else {
        return Err(
            Error::invalid("this checkout has no one remote to sync with")
                .advise(Advice::NameRemote),
        );
    };
    let mut synced = Synced {
        remote: project.secrets.redacted(&remote.name),
        ..Synced::default()
    };
    let exchange = GitExchange {
        project,
        prefix: projects::prefix(&project.workspace),
        checkout,
        remote,
    };
    let held_before = project.local_list().in_flight()?;

    let mut failure = None;
    if pull_only {
        exchange.pull(&exchange.remote.list()?, &mut synced)?;
    } else {
        failure = exchange.pull_and_push(&mut synced)?;
    }
    synced.lost_tasks = exchange.lost_tasks(held_before)?;
    let failure = failure.map(|error| {
        error
            .context("not all could be sent, and it stays here")
            .advise(Advice::OnlyPull)
    });
    Ok((synced, failure))
}

/// Remembers the refs of captures that were pruned here, so that no sync fetches them again.
pub fn remember_pruned(store: &Store, references: &[String]) -> Result<()> {
    let mut pruned: BTreeSet<String> = store.read_private(PRUNED_CAPTURES).unwrap_or_default();
    pruned.extend(references.iter().cloned());
    store.write_private(PRUNED_CAPTURES, |file| atomic::replace(file, &pruned))
}

impl GitExchange<'_> {
    /// Tries until a push gets through. Returns the error of the last push if none did.
    fn pull_and_push(&self, synced: &mut Synced) -> Result<Option<Error>> {
        let mut refs = self.remote.list()?;
        let mut failure = None;
        let mut stood_still_before = false;
        for round in 1..=MOST_ROUNDS {
            let there = self.pull(&refs, synced)?;
            failure = self
                .push(&refs, &there, synced.sent.get_or_insert_default())
                .err();
            if failure.is_none() {
                break;
            }
            // If the remote has moved, another clone was quicker. If it has stood still twice, it has refused.
            std::thread::sleep(Duration::from_millis(u64::from(
                round * 20 + std::process::id() % 50,
            )));
            let Ok(later) = self.remote.list() else { break };
            let stood_still = later == refs;
            if stood_still && stood_still_before {
                break;
            }
            refs = later;
            stood_still_before = stood_still;
        }
        Ok(failure)
    }

    /// Returns the paths of the remote's records. Captures come first, so that no note is here without its capture.
    fn pull(&self, refs: &RemoteRefs, synced: &mut Synced) -> Result<BTreeSet<String>> {
        let received = &mut synced.received;
        let captures = self.captures()?;
        let pruned: BTreeSet<String> = self
            .project
            .store
            .read_private(PRUNED_CAPTURES)
            .unwrap_or_default();
        let mut wanted = only_in(&refs.other_refs, &captures);
        // What this checkout made and no longer has was superseded.
        let own_stints = capture::own_stints(&self.checkout)?;
        let is_own = |name: &str| own_stints.iter().any(|stint| name.ends_with(stint));
        wanted.retain(|name| is_capture_ref(name) && !pruned.contains(*name) && !is_own(name));
        self.remote.fetch_refs(&wanted)?;
        let mut arrived = capture::refs(&self.checkout, None)?;
        arrived
            .retain(|kept| is_capture_ref(&kept.reference) && !captures.contains(&kept.reference));
        let commits: Vec<String> = arrived.iter().map(|kept| kept.commit.clone()).collect();
        if let Err(error) = shallow::deepen_to(&self.checkout, Some(&self.remote.name), &commits) {
            self.project.warnings.add(format!("{error:#}"));
        }
        received
            .captures
            .extend(arrived.into_iter().map(|kept| kept.reference));

        let here = records::paths(self.project)?;
        let there = RemoteRecords::sort(self.remote.records(refs)?, &self.prefix, &here);
        let mut missing = there.from_earlier_release;
        missing.extend(there.own.clone());
        missing.retain(|path, _| !here.contains(path));
        let blob_ids: Vec<&str> = missing.values().map(String::as_str).collect();
        for (path, text) in missing.keys().zip(self.remote.read(&blob_ids)?) {
            let Some(text) = text else {
                self.project.warnings.add(format!(
                    "skipped the remote's {path}: it is over 1 MiB, or not UTF-8"
                ));
                continue;
            };
            match records::check(self.project, path, &text) {
                Ok(kind) => {
                    // The text is kept as it is, so that the keys of a later sdd survive.
                    self.project.store.receive(path, &text)?;
                    received.count(kind);
                }
                Err(why) => self
                    .project
                    .warnings
                    .add(format!("skipped the remote's {path}: {why}")),
            }
        }
        synced.other_projects = there
            .other_projects
            .into_iter()
            .map(|folder| self.project.secrets.redacted(folder))
            .collect();
        Ok(there.own.into_keys().collect())
    }

    /// The records go even if a capture is refused, as a large one may be.
    fn push(&self, refs: &RemoteRefs, there: &BTreeSet<String>, sent: &mut Tally) -> Result<()> {
        let captures = self.captures()?;
        let unsent = only_in(&captures, &refs.other_refs);
        let pushed = self.remote.push_refs(&unsent);
        let now_there = if pushed.is_ok() {
            captures.clone()
        } else {
            self.remote.list()?.other_refs
        };
        sent.captures.extend(
            unsent
                .into_iter()
                .filter(|name| now_there.contains(*name))
                .map(str::to_owned),
        );

        let here = records::paths(self.project)?;
        let mut kinds = Vec::new();
        let mut records = Vec::new();
        for path in only_in(&here, there) {
            match records::read(self.project, path) {
                Ok((kind, text)) => {
                    kinds.push(kind);
                    records.push((format!("{}{path}", self.prefix), text));
                }
                Err(why) => self
                    .project
                    .warnings
                    .add(format!("{path} was not sent: {why}")),
            }
        }
        if !records.is_empty() {
            self.remote.add_records(refs, &records)?;
        }
        for kind in kinds {
            sent.count(kind);
        }
        Ok(pushed?)
    }

    fn captures(&self) -> Result<BTreeSet<String>> {
        let references = capture::refs(&self.checkout, None)?
            .into_iter()
            .map(|capture| capture.reference);
        Ok(references.filter(|name| is_capture_ref(name)).collect())
    }

    fn lost_tasks(&self, held_before: Vec<Task>) -> Result<Vec<LostTask>> {
        let list = self.project.local_list();
        let mut lost = Vec::new();
        for before in held_before {
            let agent = before.claim.session.unwrap_or_default();
            let now = list.get(&before.id)?.unwrap_or_default();
            let still_holds =
                now.phase() == Phase::InFlight && now.claim.session.as_ref() == Some(&agent);
            let works_here = self.project.memos().of(&now.id).agents.contains(&agent);
            if works_here && !still_holds {
                let title = clip(&self.project.secrets.redacted(now.title), 100);
                let status = now.status.to_string();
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
}

impl Tally {
    fn count(&mut self, kind: RecordKind) {
        match kind {
            RecordKind::Note => self.notes += 1,
            RecordKind::Takeover => self.takeover_events += 1,
            RecordKind::Task => self.task_records += 1,
        }
    }
}

fn only_in<'a>(ours: &'a BTreeSet<String>, theirs: &'a BTreeSet<String>) -> Vec<&'a str> {
    ours.difference(theirs).map(String::as_str).collect()
}
