//! Exchanges notes, the local list and captured work with a git remote.

mod known;
mod parcel;
mod projects;
mod send;
mod states;

use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::records::{self, RecordKind};
use super::remote::{GitRemote, RemoteRefs};
use super::shallow;
use crate::git::{Checkout, Ref};
use crate::project::Project;
use crate::secrets::texts;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::record;
use crate::support::words::clip;
use crate::tasks::tracker::Tracker;
use crate::tasks::{Phase, Task};
use crate::work::Occasion;
use crate::work::kept::RefName;
use crate::work::log;
use crate::work::{LeftOut, state};
use known::KnownCaptures;
use projects::RemoteRecords;

/// Each round is won by someone, so this many clones can push at the same moment.
const MOST_ROUNDS: u32 = 20;

#[derive(Clone, Copy, Default)]
pub struct SyncOptions<'a> {
    pub pull_only: bool,
    pub occasion: Occasion,
    /// The captures that a real sync would have made first.
    pub unkept: &'a [Ref],
    /// The states that the remote is to have from this clone. With `None` it keeps those that it has.
    pub states: Option<&'a [Ref]>,
}

#[derive(Default, Serialize)]
pub struct Synced {
    /// Nothing was received or sent; the rest says what would leave.
    pub dry_run: bool,
    pub remote: String,
    pub received: Tally,
    /// It is null if the caller asked only to pull.
    pub sent: Option<Tally>,
    /// What each of the captures that were sent has.
    pub work: Vec<SentWork>,
    /// The tasks of the local list that an agent here held, and does not now.
    pub lost_tasks: Vec<LostTask>,
    /// The folders of this repository's other projects that have records on the remote. Those were left there.
    pub other_projects: Vec<String>,
    /// The refs that were removed from the remote, since they are superseded or their job has ended.
    pub removed: Vec<String>,
    pub held_back: Vec<HeldBack>,
    /// The checkout has uncommitted edits that are no task's work, and so were not sent.
    pub has_edits_of_no_task: bool,
    /// The first of the changed files that stay here, the same with their reasons, and how many there are.
    pub left_out: Vec<String>,
    pub stays: Vec<LeftOut>,
    pub left_out_count: usize,
    /// This clone's hooks push by themselves.
    pub auto: bool,
    /// Its syncs with this remote carry each checkout's state and recap.
    pub sessions: bool,
    /// Some clone had sent something to this remote before.
    #[serde(skip)]
    pub was_in_use: bool,
}

texts!(Synced {
    remote, received, sent, work, lost_tasks, other_projects, removed, held_back, left_out, stays
} beside { dry_run, has_edits_of_no_task, left_out_count, auto, sessions, was_in_use });

#[derive(Clone, Serialize)]
pub struct SentWork {
    pub task_id: String,
    /// It is a checkout's state with its recap, and the work of no task.
    pub is_state: bool,
    pub commit: String,
    pub branch: Option<String>,
    /// How many commits behind it the remote lacked.
    pub commits: usize,
    /// Its uncommitted files.
    pub files: Vec<String>,
    /// Those of them that are in no commit, and leave for the first time.
    pub new_files: Vec<String>,
}

texts!(SentWork { task_id, commit, branch, files, new_files } beside { is_state, commits });

/// A capture that has a secret behind it, or that the remote refused.
#[derive(Serialize)]
pub struct HeldBack {
    pub capture: String,
    pub reason: String,
}

texts!(HeldBack { capture, reason } beside {});

#[derive(Default, Serialize)]
pub struct Tally {
    pub notes: usize,
    pub takeover_events: usize,
    pub task_records: usize,
    /// The ref of each.
    pub captures: Vec<String>,
}

texts!(Tally { captures } beside { notes, takeover_events, task_records });

#[derive(Serialize)]
pub struct LostTask {
    pub task_id: String,
    pub title: String,
    pub agent: String,
    pub status: String,
    /// Who has it now, or ended it.
    pub holder: Option<String>,
}

texts!(LostTask { task_id, title, agent, status, holder } beside {});

struct GitExchange<'a> {
    project: &'a Project,
    options: &'a SyncOptions<'a>,
    prefix: String,
    checkout: &'a Checkout,
    remote: &'a GitRemote,
    /// Why some of the remote's captures did not arrive.
    fetch_failure: OnceCell<Error>,
}

/// If a push fails, the error comes with what was done until then.
pub fn sync(
    project: &Project,
    remote: &GitRemote,
    options: &SyncOptions<'_>,
) -> Result<(Synced, Option<Error>)> {
    if !options.pull_only && remote.is_mirror {
        let why = "git would force every ref onto a mirror; name the remote by its URL";
        return Err(Error::other(why));
    }
    let mut synced = Synced {
        dry_run: options.occasion == Occasion::DryRun,
        remote: remote.name.clone(),
        ..Synced::default()
    };
    let exchange = GitExchange {
        project,
        options,
        prefix: projects::prefix(&project.workspace),
        checkout: &remote.checkout,
        remote,
        fetch_failure: OnceCell::new(),
    };
    // A damaged record must not stop the sync that can repair it.
    let held_before = project.local_list().in_flight().unwrap_or_default();

    let refs = remote.list()?;
    synced.was_in_use = refs.were_synced_since(&RemoteRefs::default());
    let mut failure = None;
    if synced.dry_run {
        let there = exchange.records_there(&refs, &records::paths(project)?, &mut synced)?;
        let parcel = exchange.parcel(&refs, &there.own.into_keys().collect(), &mut synced)?;
        parcel.report(&mut synced);
        failure = parcel.held_back_error();
    } else if options.pull_only {
        exchange.pull(&refs, &mut synced)?;
    } else {
        failure = exchange.pull_and_push(refs, &mut synced)?;
    }
    synced.left_out = synced.stays.iter().map(|it| it.path.clone()).collect();
    synced.lost_tasks = exchange.lost_tasks(held_before)?;
    let failure = failure.map(|error| error.context("not all could be sent, and it stays here"));
    let fetch_failure = exchange.fetch_failure.into_inner();
    let fetch_failure = fetch_failure.map(|error| error.context("not every capture has arrived"));
    Ok((
        project.secrets.redacted_record(synced),
        failure.or(fetch_failure),
    ))
}

impl GitExchange<'_> {
    /// Tries again for as long as other clones are quicker. Returns why the remote lacks something, if it does.
    fn pull_and_push(&self, mut refs: RemoteRefs, synced: &mut Synced) -> Result<Option<Error>> {
        synced.sent = Some(Tally::default());
        for round in 1..=MOST_ROUNDS {
            let there = self.pull(&refs, synced)?;
            let parcel = self.parcel(&refs, &there, synced)?;
            self.remote.push_lfs_content(&parcel.captures_with_lfs())?;
            match self.push_at_once(&refs, &parcel)? {
                Ok(()) => {
                    parcel.report(synced);
                    return Ok(parcel.held_back_error());
                }
                Err(failure) if failure.is_by_hook => {
                    let words = "your pre-push hook has refused; to push without it, use {}";
                    let skip = Advice::run(words, "sdd sync --no-verify");
                    return Ok(Some(Error::other(failure.why).advise(skip)));
                }
                Err(_) => {}
            }
            let pause = round * 20 + std::process::id() % 50;
            std::thread::sleep(Duration::from_millis(pause.into()));
            // If the remote has not moved, it has refused some part.
            let mut later = self.remote.list()?;
            if !later.were_synced_since(&refs) {
                let (failure, records) = self.push_in_parts(&refs, &parcel, synced)?;
                later = self.remote.list()?;
                if failure.is_none() || later.records == records {
                    return Ok(failure.or_else(|| parcel.held_back_error()));
                }
            }
            refs = later;
        }
        Ok(Some(Error::other("other clones kept pushing first")))
    }

    /// Returns the paths of the remote's records. Captures come first, so that no note is here without its capture.
    fn pull(&self, refs: &RemoteRefs, synced: &mut Synced) -> Result<BTreeSet<String>> {
        // A lock that a killed sync has left on one capture's ref must not keep any note from leaving.
        match self.pull_captures(refs) {
            Ok(captures) => synced.received.captures.extend(captures),
            Err(error) => _ = self.fetch_failure.set(error),
        }

        let here = records::paths(self.project)?;
        let there = self.records_there(refs, &here, synced)?;
        self.track(refs.records.as_deref());
        let mut missing = there.from_earlier_release;
        missing.extend(there.own.clone());
        // A record that cannot be read here is taken again.
        let is_whole = |path: &str| self.project.store.is_intact(path, record::parse::<Value>);
        missing.retain(|path, _| !here.contains(path) || !is_whole(path));
        for (path, id) in &missing {
            let checked = match self.checkout.short_text(id)? {
                Some(text) => records::check(self.project, path, &text).map(|kind| (kind, text)),
                None => Err(Error::invalid("it is over 1 MiB, or not UTF-8")),
            };
            match checked {
                Ok((kind, text)) => {
                    // The text is kept as it is, so that the keys of a later sdd survive.
                    self.project.store.receive(path, &text)?;
                    synced.received.count(kind);
                }
                Err(why) => self.warn(format!("skipped the remote's {path}: {why}")),
            }
        }
        Ok(there.own.into_keys().collect())
    }

    /// Returns the refs that have arrived.
    fn pull_captures(&self, refs: &RemoteRefs) -> Result<Vec<String>> {
        let known = KnownCaptures::read(self.checkout, &[])?;
        self.drop_old_states(&known, refs)?;
        let mut wanted: Vec<&str> = refs.captures.keys().map(String::as_str).collect();
        let users_keys = LazyCell::new(|| state::users_keys(self.checkout));
        let is_users = |name: &str| {
            RefName(name).key().starts_with(&*users_keys)
                && !log::has_expired(RefName(name).order())
        };
        wanted.retain(|name| !known.covers(name) && (!state::is_state(name) || is_users(name)));
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        // Another clone may have removed a ref since the listing, and then its successor is there.
        if let Err(error) = self.remote.fetch_captures(refs, &wanted) {
            let later = self.remote.list()?;
            if !later.were_synced_since(refs) {
                return Err(error.into());
            }
            return self.pull_captures(&later);
        }

        let commits = Vec::from_iter(wanted.iter().map(|name| refs.captures[*name].clone()));
        if let Err(error) = shallow::deepen_to(self.checkout, Some(&self.remote.name), &commits) {
            self.warn(format!("{error:#}"));
        }
        Ok(wanted.into_iter().map(str::to_owned).collect())
    }

    /// The ref only saves time, so a failure to move it is no reason to stop.
    fn track(&self, records: Option<&str>) {
        if let Some(Err(error)) = records.map(|commit| self.remote.track(commit)) {
            self.warn(format!("{error:#}"));
        }
    }

    fn warn(&self, warning: String) {
        self.project.warnings.add(warning);
    }

    fn records_there(
        &self,
        refs: &RemoteRefs,
        here: &BTreeSet<String>,
        synced: &mut Synced,
    ) -> Result<RemoteRecords> {
        let there = RemoteRecords::sort(self.remote.records(refs)?, &self.prefix, here);
        synced.other_projects = there.other_projects.iter().cloned().collect();
        Ok(there)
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
                lost.push(LostTask {
                    task_id: now.id,
                    title: clip(&self.project.secrets.redacted(now.title), 100),
                    agent,
                    status: now.status.to_string(),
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
