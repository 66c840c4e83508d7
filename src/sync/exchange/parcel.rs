//! Finds what a remote lacks, and what it has that is of no more use.
//!
//! A remote is to have each checkout's last work on each unfinished job, unless other work has gone on from that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{GitExchange, HeldBack, KnownCaptures, SentWork, Synced, Tally};
use crate::git::path::names;
use crate::git::{CommitId, Paths, Ref};
use crate::project::{Project, Source};
use crate::support::error::{Error, Result};
use crate::sync::records::{self, RecordKind};
use crate::sync::remote::RemoteRefs;
use crate::tasks::Detail;
use crate::work::choose::is_superseded;
use crate::work::commit_screen::{Finding, ScreenedCommits, held_back_error};
use crate::work::door::{Door, Leaving};
use crate::work::kept::{self, RefName};
use crate::work::log::has_expired;
use crate::work::state::is_state;
use crate::work::{self, Capture, LeftOut};

/// What is to go to the remote.
#[derive(Default)]
pub struct Parcel {
    pub captures: Vec<OutgoingCapture>,
    /// Each has its path on the remote and its text.
    pub records: Vec<(String, String)>,
    pub kinds: Vec<RecordKind>,
    /// The refs that can go from the remote once it has those captures.
    pub removed: Vec<String>,
    findings: Vec<Finding>,
}

pub struct OutgoingCapture {
    pub reference: Ref,
    pub contents: SentWork,
    has_lfs: bool,
}

/// Fills a parcel, one task after another.
struct Packer<'a> {
    exchange: &'a GitExchange<'a>,
    refs: &'a RemoteRefs,
    door: Door<'a>,
    own_tracks: BTreeSet<String>,
    /// The commits that the remote has. They are looked up only if something is to be sent.
    published: Option<Vec<CommitId>>,
    screened: HashMap<CommitId, ScreenedCommits>,
    /// The uncommitted files of the work that the remote has or gets.
    files: Paths,
    parcel: Parcel,
    synced: &'a mut Synced,
}

impl GitExchange<'_> {
    /// `there` has the paths of the remote's records. What stays here is put into `synced`.
    pub(super) fn parcel(
        &self,
        refs: &RemoteRefs,
        there: &BTreeSet<String>,
        synced: &mut Synced,
    ) -> Result<Parcel> {
        let known = KnownCaptures::read(self.checkout, self.options.unkept)?;
        let mut tasks: BTreeMap<&str, (Vec<Ref>, BTreeMap<&str, &str>)> = BTreeMap::new();
        for kept in known.kept.iter().filter(|it| !is_state(&it.name)) {
            let (here, _) = tasks.entry(RefName(&kept.name).key()).or_default();
            here.push(kept.clone());
        }
        let mut states_there = BTreeMap::new();
        for (name, commit) in &refs.captures {
            let there = match is_state(name) {
                true => &mut states_there,
                false => &mut tasks.entry(RefName(name).key()).or_default().1,
            };
            there.insert(&**name, &**commit);
        }
        // Another project's captures are for its own sync, since only that knows which of its jobs have ended.
        if !synced.other_projects.is_empty() || self.project.store.has_nested_projects() {
            let mut own = self.project.known_keys()?;
            own.extend(self.project.local_list().keys()?);
            tasks.retain(|key, _| own.contains(*key));
        }

        (synced.held_back, synced.stays, synced.left_out_count) = Default::default();
        let mut packer = Packer {
            exchange: self,
            refs,
            door: Door::open(self.checkout, &self.project.secrets, self.options.occasion)?,
            own_tracks: work::own_tracks(self.checkout)?
                .into_iter()
                .map(|it| it.id)
                .collect(),
            published: None,
            screened: HashMap::new(),
            files: Paths::new(),
            parcel: Parcel::default(),
            synced,
        };
        let ended = if tasks.is_empty() {
            HashSet::new()
        } else {
            self.ended_jobs()
        };
        for (key, (here, mut there)) in tasks {
            if !ended.contains(key) {
                // All that the remote has of a task stays until it has what replaces that.
                let Some(needed) = packer.add_task(&here, &there)? else {
                    continue;
                };
                there.retain(|name, _| known.covers(name) && !needed.contains(*name));
            }
            let old = there.into_keys().map(str::to_owned);
            packer.parcel.removed.extend(old);
        }
        if let Some(states) = self.options.states {
            let mut needed = Some(BTreeSet::new());
            for state in states {
                let names = packer.add_task(std::slice::from_ref(state), &states_there)?;
                needed = needed.zip(names).map(|(needed, names)| &needed | &names);
            }
            let is_old = |name: &&str| {
                needed.as_ref().is_some_and(|it| !it.contains(*name))
                    && (known.was_sent_from_here(name) || has_expired(RefName(name).order()))
            };
            let old = states_there.into_keys().filter(is_old);
            packer.parcel.removed.extend(old.map(str::to_owned));
        }
        packer.door.keep_copies()?;

        let mut parcel = packer.parcel;
        for path in records::paths(self.project)?.difference(there) {
            match records::read(self.project, path, &packer.files) {
                Ok((kind, text)) => {
                    parcel.kinds.push(kind);
                    parcel.records.push((self.prefix.clone() + path, text));
                }
                Err(why) => self.warn(format!("{path} was not sent: {why}")),
            }
        }
        Ok(parcel)
    }

    /// A server that is down has left its journal. Where nothing tells of a job, its work is sent.
    fn ended_jobs(&self) -> HashSet<String> {
        let project = self.project.refreshed().impatient();
        let tasks = |project: &Project| Ok(project.tracker()?.session(Detail::Full)?.tasks);
        let present: Result<_> = match project.source() {
            Source::DefaultPort => Ok(Vec::new()),
            Source::Server => {
                tasks(&project).or_else(|outage| tasks(&project.offline()).or(Err(outage)))
            }
            Source::File | Source::LocalList => tasks(&project),
        };
        match present {
            Ok(present) => project.keys_of_ended_jobs(present),
            Err(error) => {
                let warning =
                    format!("the work of jobs that have ended may stay on the remote: {error}");
                project.warnings.add(warning);
                HashSet::new()
            }
        }
    }
}

impl Packer<'_> {
    /// `there` has the commit of each of the task's refs on the remote. Returns the names that it is to have, or `None`
    /// if some work is held back.
    fn add_task(
        &mut self,
        here: &[Ref],
        there: &BTreeMap<&str, &str>,
    ) -> Result<Option<BTreeSet<String>>> {
        let checkout = &self.exchange.checkout;
        let captures = kept::last_of_each_track(checkout, here)?;
        let candidates = Vec::from_iter(&captures);
        let (mut needed, mut is_whole) = (BTreeSet::new(), true);
        for (place, work) in captures.iter().enumerate() {
            let is_its = |it: &&Ref| it.commit == work.commit || it.name.ends_with(work.track());
            let kept = here
                .iter()
                .filter(is_its)
                .max_by_key(|it| RefName(&it.name).id());
            let Some(kept) = kept.filter(|_| !is_superseded(&candidates, place)) else {
                continue;
            };
            // What another checkout has put there is not ours to change.
            if there.get(&*kept.name) == Some(&&*kept.commit)
                && !self.own_tracks.contains(work.track())
            {
                needed.insert(kept.name.clone());
                continue;
            }
            let of_track = there
                .iter()
                .filter(|(name, _)| name.ends_with(work.track()));
            let last = of_track.max_by_key(|(name, _)| RefName(name).id());
            let last = Capture::find(checkout, last.map_or("", |(_, commit)| commit))?;
            let leaving = self.door.pass(work, last.as_ref())?;
            let name = RefName(&kept.name).of_copy(&leaving.copy);
            self.note_what_stays(work, &leaving);
            if there.contains_key(&*name) || self.add_capture(&name, work, &leaving)? {
                self.files.extend(leaving.files);
            } else {
                is_whole = false;
            }
            needed.insert(name);
        }
        Ok(is_whole.then_some(needed))
    }

    /// A capture takes along every commit behind it that the remote lacks. Returns false if one of those may not leave.
    fn add_capture(&mut self, name: &str, work: &Capture, leaving: &Leaving) -> Result<bool> {
        let copy = &leaving.copy;
        let head = copy.head().cloned().unwrap_or_default();
        if copy.head().is_some() && !self.screened.contains_key(&head) {
            let published = match &mut self.published {
                Some(published) => published,
                unknown => unknown.insert(self.exchange.remote.published(self.refs)?),
            };
            let mut screened = self.door.screen_commits(&head, published)?;
            if screened.count > 0 {
                screened.findings.extend(self.door.dropped_commit(work)?);
            }
            self.parcel.findings.extend(screened.findings.clone());
            self.screened.insert(head.clone(), screened);
        }
        let screened = self.screened.entry(head).or_default();
        if let Some(finding) = screened.findings.first() {
            self.synced.held_back.push(HeldBack {
                capture: name.to_owned(),
                reason: finding.to_string(),
            });
            return Ok(false);
        }
        self.parcel.captures.push(OutgoingCapture {
            reference: Ref {
                name: name.to_owned(),
                commit: copy.commit.clone(),
            },
            contents: SentWork {
                task_id: copy.task_id().unwrap_or_default().to_owned(),
                is_state: copy.recap().is_some(),
                commit: copy.commit.to_string(),
                branch: copy.branch().map(ToString::to_string),
                commits: screened.count,
                files: names(&leaving.files),
                new_files: names(&leaving.new_files),
            },
            has_lfs: !screened.in_lfs.is_empty() || !leaving.in_lfs.is_empty(),
        });
        Ok(true)
    }

    /// Several tasks on one branch have the same files, and each is told of once.
    fn note_what_stays(&mut self, work: &Capture, leaving: &Leaving) {
        let synced = &mut *self.synced;
        let mut stays = Vec::from_iter(leaving.stays.iter().map(LeftOut::from));
        stays.retain(|file| !synced.stays.contains(file));
        if leaving.copy.commit != work.commit && !stays.is_empty() {
            let told_before = leaving.stays.len() - stays.len();
            let left_out = leaving.copy.facts.left_out_count;
            synced.left_out_count += left_out.saturating_sub(told_before);
            synced.stays.extend(stays);
        }
    }
}

impl Parcel {
    pub fn captures_with_lfs(&self) -> Vec<&CommitId> {
        let with_lfs = self.captures.iter().filter(|it| it.has_lfs);
        with_lfs.map(|it| &it.reference.commit).collect()
    }

    pub fn held_back_error(&self) -> Option<Error> {
        held_back_error(&self.findings)
    }

    /// Fills in `synced` for a parcel that has arrived whole.
    pub fn report(&self, synced: &mut Synced) {
        self.captures.iter().for_each(|it| it.report(synced));
        let sent = synced.sent.get_or_insert_with(Tally::default);
        self.kinds.iter().for_each(|kind| sent.count(*kind));
        synced.removed.extend(self.removed.iter().cloned());
    }
}

impl OutgoingCapture {
    pub fn report(&self, synced: &mut Synced) {
        let sent = synced.sent.get_or_insert_with(Tally::default);
        sent.captures.push(self.reference.name.clone());
        synced.work.push(self.contents.clone());
    }
}
