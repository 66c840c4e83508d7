//! Finds what a remote lacks, screens it for secrets, and pushes it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::outgoing::{self, KeptCapture};
use super::{GitExchange, HeldBack, PRUNED_CAPTURES, RECEIVED_CAPTURES, Synced, Tally};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::git::Ref;
use crate::ids;
use crate::sync::git::{PushFailure, RemoteRefs};
use crate::sync::records::{self, RecordKind};
use crate::task::{Detail, Phase};
use crate::tracker::Tracker;
use crate::work::kept::RefName;
use crate::work::{Capture, screen_commits};

/// What is to go to the remote.
pub struct Parcel {
    here: Vec<KeptCapture>,
    captures: Vec<String>,
    /// Some of those captures have a file whose content is in LFS.
    has_lfs: bool,
    /// Each has its path on the remote and its text.
    records: Vec<(String, String)>,
    kinds: Vec<RecordKind>,
    /// The refs there that were made and pruned here.
    pruned: Vec<String>,
}

impl GitExchange<'_> {
    /// `there` has the paths of the remote's records. What is held back is put into `synced`.
    pub(super) fn parcel(
        &self,
        refs: &RemoteRefs,
        there: &BTreeSet<String>,
        synced: &mut Synced,
    ) -> Result<Parcel> {
        let mut here = self.kept_captures()?;
        // Another project's captures are for its own sync, since only that knows which of them its notes need.
        if !synced.other_projects.is_empty() || self.project.store.has_nested_projects() {
            let own = self.own_tasks()?;
            here.retain(|capture| own.contains(capture.name().key()));
        }
        let received = self.remembered(RECEIVED_CAPTURES);
        let mut unsent = outgoing::needed(&here);
        unsent.retain(|kept| !refs.captures.contains(&kept.name));
        if unsent.iter().any(|kept| received.contains(&kept.name)) {
            // The clone that made these has pruned them, and they must not come back.
            let ended = self.ended_tasks()?;
            unsent.retain(|kept| {
                !received.contains(&kept.name) || !ended.contains(RefName(&kept.name).key())
            });
        }
        let (held_back, has_lfs) = self.screen(&unsent)?;
        synced.held_back = held_back;
        let mut captures: Vec<String> = unsent.iter().map(|it| it.name.clone()).collect();
        captures.retain(|name| synced.held_back.iter().all(|held| held.capture != *name));

        let mut pruned = self.remembered(PRUNED_CAPTURES);
        pruned.retain(|name| refs.captures.contains(name) && !received.contains(name));
        let mut parcel = Parcel {
            here,
            captures,
            has_lfs,
            records: Vec::new(),
            kinds: Vec::new(),
            pruned: Vec::from_iter(pruned),
        };
        for path in records::paths(self.project)?.difference(there) {
            match records::read(self.project, path) {
                Ok((kind, text)) => {
                    parcel.kinds.push(kind);
                    parcel
                        .records
                        .push((format!("{}{path}", self.prefix), text));
                }
                Err(why) => (self.project.warnings).add(format!("{path} was not sent: {why}")),
            }
        }
        Ok(parcel)
    }

    /// Sends the whole parcel in one push, or nothing of it.
    pub(super) fn push_at_once(
        &self,
        refs: &RemoteRefs,
        parcel: &Parcel,
    ) -> Result<Result<(), PushFailure>> {
        let commit = self.remote.commit_records(refs, &parcel.records)?;
        let removed = parcel.removals(refs, &parcel.captures);
        let pushed = self
            .remote
            .push(commit.as_deref(), &parcel.captures, &removed);
        if pushed.is_ok() {
            self.track(commit.as_deref());
        }
        Ok(pushed)
    }

    /// Sends each part by itself, so that one which the remote refuses holds up no other.
    pub(super) fn push_in_parts(
        &self,
        refs: &RemoteRefs,
        parcel: &Parcel,
        synced: &mut Synced,
    ) -> Result<Option<Error>> {
        let mut sent = Tally::default();
        let mut failure = None;
        for name in &parcel.captures {
            match self.remote.push(None, std::slice::from_ref(name), &[]) {
                Ok(()) => sent.captures.push(name.clone()),
                Err(refusal) => synced.held_back.push(HeldBack {
                    capture: name.clone(),
                    reason: self.project.secrets.redacted(refusal.why),
                }),
            }
        }
        let commit = self.remote.commit_records(refs, &parcel.records)?;
        match self.remote.push(commit.as_deref(), &[], &[]) {
            Ok(()) => parcel.kinds.iter().for_each(|kind| sent.count(*kind)),
            Err(refusal) => failure = Some(Error::other(refusal.why).advise(Advice::OnlyPull)),
        }
        // The remote's latest notes may still need the old captures, if the new ones did not get there.
        if failure.is_none() {
            let removed = parcel.removals(refs, &sent.captures);
            match self.remote.push(None, &[], &removed) {
                Ok(()) => synced.removed = removed,
                Err(PushFailure { why, .. }) => {
                    (self.project.warnings).add(format!("old captures stay on the remote: {why}"))
                }
            }
        }
        synced.sent = Some(sent);
        Ok(failure)
    }

    fn kept_captures(&self) -> Result<Vec<KeptCapture>> {
        let refs = self.captures()?;
        let notes = self.project.notes();
        let mut noted = HashMap::new();
        let mut here = Vec::new();
        for kept in refs {
            let Some(capture) = Capture::find(&self.checkout, &kept.commit)? else {
                continue;
            };
            let key = RefName(&kept.name).key().to_owned();
            if !noted.contains_key(&key) {
                let note = notes.by_key(key.clone()).latest()?;
                noted.insert(key.clone(), note.and_then(|note| note.work));
            }
            let work = noted[&key]
                .as_ref()
                .filter(|work| work.commit == *kept.commit);
            here.push(KeptCapture {
                noted_files: work.map(|work| work.files.clone()),
                ignored: capture
                    .facts
                    .ignored
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
                row: capture.row().to_owned(),
                kept,
            });
        }
        Ok(here)
    }

    /// The keys of the tasks that this project has had to do with.
    fn own_tasks(&self) -> Result<BTreeSet<String>> {
        let mut keys = self.project.known_keys()?;
        keys.extend(self.project.local_list().keys()?);
        Ok(keys)
    }

    fn ended_tasks(&self) -> Result<HashSet<String>> {
        let list = self.project.local_list();
        if !list.exists() {
            return Ok(HashSet::new());
        }
        let mut tasks = list.list(Detail::Outline)?.tasks;
        tasks.retain(|task| matches!(task.phase(), Phase::Done | Phase::Cancelled));
        Ok(tasks.iter().map(|task| ids::task_key(&task.id)).collect())
    }

    /// Returns the captures that must stay, and whether any other has a file in LFS. A capture takes along every
    /// commit behind it that the remote lacks.
    fn screen(&self, captures: &[&Ref]) -> Result<(Vec<HeldBack>, bool)> {
        if captures.is_empty() {
            return Ok((Vec::new(), false));
        }
        let secrets = &self.project.secrets;
        let published = self.checkout.those_here(&self.remote.tips()?)?;
        let screen = |captures: &[&Ref]| {
            let tips: Vec<_> = captures.iter().map(|kept| &kept.commit).collect();
            screen_commits(&self.checkout, secrets, &tips, &published)
        };
        let in_all = screen(captures)?;
        if in_all.secret.is_none() {
            return Ok((Vec::new(), !in_all.in_lfs.is_empty()));
        }
        let mut held_back = Vec::new();
        let mut has_lfs = false;
        for kept in captures {
            let findings = screen(&[kept])?;
            match findings.secret {
                Some(secret) => held_back.push(HeldBack {
                    capture: kept.name.clone(),
                    reason: secrets.redacted(secret),
                }),
                None => has_lfs |= !findings.in_lfs.is_empty(),
            }
        }
        Ok((held_back, has_lfs))
    }
}

impl Parcel {
    pub fn captures_with_lfs(&self) -> &[String] {
        if self.has_lfs { &self.captures } else { &[] }
    }

    /// Fills in `synced` for a parcel that has arrived whole.
    pub fn report(&self, refs: &RemoteRefs, synced: &mut Synced) {
        let mut sent = Tally {
            captures: self.captures.clone(),
            ..Tally::default()
        };
        self.kinds.iter().for_each(|kind| sent.count(*kind));
        synced.sent = Some(sent);
        synced.removed = self.removals(refs, &self.captures);
    }

    /// The refs that can go from the remote once it has those that are `sent`.
    fn removals(&self, refs: &RemoteRefs, sent: &[String]) -> Vec<String> {
        let there = refs.captures.iter().chain(sent).cloned().collect();
        let superseded = outgoing::superseded(&self.here, &there).into_iter();
        let all = superseded.map(str::to_owned).chain(self.pruned.clone());
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    }
}
