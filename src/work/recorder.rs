//! Reads a checkout's files, and keeps captures of them in its log.

use std::fs::File;
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;

use super::capture::{Capture, Cause, FORMAT_VERSION, Facts};
use super::files::{Files, Unfinished};
use super::memory::{Memory, SinceExpiry};
use super::privacy::{self, Privacy};
use super::screen::Screen;
use super::steps::change::{self, Change};
use super::steps::{Author, OwnWrite, SessionTurn, Step, store};
use super::track::Track;
use super::{journal, log, repair};
use crate::git::{Checkout, CommitId, GitStatus, NewCommit, Paths, Ref, Stash};
use crate::secrets::Secrets;
use crate::support::error::Warnings;
use crate::support::lock;

pub const UNFINISHED_WRITE: &str = "a command was cut off while it wrote files here: run it again, or take its changes back with `sdd undo`";

const LOCK: &str = "sdd-captures-lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(15);
/// Each list of paths in a capture's facts has at most this many.
const MOST_RECORDED: usize = 1000;

/// One checkout and its memory. No other process captures or writes its files while this exists.
pub struct Recorder<'a> {
    pub checkout: &'a Checkout,
    /// The turn that this command was called from, if a client's hooks know of one.
    pub turn: Option<SessionTurn>,
    /// The refs that a recorder which only looks would have made.
    pub unkept: Vec<Ref>,
    pub(super) memory: Memory,
    /// These are as they were when the files were read.
    pub(super) stashes: Vec<Stash>,
    /// The write that the next capture ends.
    pub(super) own_write: Option<OwnWrite>,
    pub(super) agent: &'a str,
    pub(super) secrets: &'a Secrets,
    pub(super) warnings: &'a Warnings,
    lock: Option<File>,
    /// The last capture is one that this recorder has made.
    has_captured: bool,
}

/// The ref that makes a capture a task's work, and the one whose place it takes.
pub(super) struct WorkRef {
    pub name: String,
    pub replaces: Option<String>,
}

impl<'a> Recorder<'a> {
    pub fn open(
        checkout: &'a Checkout,
        agent: &'a str,
        secrets: &'a Secrets,
        warnings: &'a Warnings,
    ) -> anyhow::Result<Self> {
        checkout.require_writable()?;
        let path = checkout.git_folder().join(LOCK);
        let lock = lock::acquire(&path, LOCK_PATIENCE)
            .with_context(|| format!("cannot lock {}", path.display()))?
            .context("another sdd is capturing or writing the files of this checkout")?;
        let mut recorder = Self::for_looking(checkout, agent, secrets, warnings)?;
        recorder.lock = Some(lock);
        repair::after_collection(checkout, &mut recorder.memory)?;
        Ok(recorder)
    }

    /// Such a recorder keeps no capture, remembers nothing and writes no file.
    pub fn for_looking(
        checkout: &'a Checkout,
        agent: &'a str,
        secrets: &'a Secrets,
        warnings: &'a Warnings,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            checkout,
            turn: None,
            unkept: Vec::new(),
            memory: Memory::read(checkout, warnings)?,
            stashes: Vec::new(),
            own_write: None,
            agent,
            secrets,
            warnings,
            lock: None,
            has_captured: false,
        })
    }

    pub fn is_only_looking(&self) -> bool {
        self.lock.is_none()
    }

    pub fn has_unfinished_write(&self) -> bool {
        journal::unfinished(self.checkout, &self.memory).is_some()
    }

    /// Reads the files as they are. `status` is read now if it is `None`.
    pub fn files(&mut self, status: Option<GitStatus>) -> anyhow::Result<Files> {
        let checkout = self.checkout;
        self.stashes = self.memory.refs.stashes_now(checkout)?;
        let status = status.map_or_else(|| GitStatus::of(checkout), Ok)?;
        let last = self.memory.last.as_ref();
        let mut privacy = Privacy::read(checkout)?;
        if !self.is_only_looking() {
            privacy.note_ignored(&status.ignored)?;
        }
        let screen = Screen::new(checkout, self.secrets, privacy);
        let mut files = Files::read(&screen, &status, last)?;
        // An older version of a file is safe from git's garbage collection only while its capture is.
        if files.left_out.iter().any(|file| file.is_older) && self.last_capture()?.is_none() {
            files = Files::read(&screen, &status, None)?;
        }
        if self.has_unfinished_write() {
            self.warnings.add(UNFINISHED_WRITE);
            files.unfinished = Some(Unfinished::Write);
        }
        Ok(files)
    }

    /// Makes a commit of the files as they are, which nothing keeps.
    pub fn look(&mut self, status: Option<GitStatus>) -> anyhow::Result<Capture> {
        let files = self.files(status)?;
        self.look_at(&files)
    }

    /// Whether a task was handed back with the very files that are here.
    pub fn has_handed_over(&mut self, status: GitStatus) -> anyhow::Result<bool> {
        let is_hand_over = |last: Capture| last.facts.cause == Cause::HandOver;
        if !self.last_capture()?.is_some_and(is_hand_over) {
            return Ok(false);
        }
        let files = self.files(Some(status))?;
        let last = self.memory.last.as_ref();
        Ok(last.is_some_and(|last| files.are_those_of(last)))
    }

    pub(super) fn look_at(&self, files: &Files) -> anyhow::Result<Capture> {
        let facts = self.facts(files, Cause::Unknown);
        self.commit(files, facts, None)
    }

    pub(super) fn last_capture(&self) -> anyhow::Result<Option<Capture>> {
        let last = self.memory.last.as_ref().map(|last| &last.commit);
        Capture::if_any(self.checkout, last)
    }

    /// Keeps a capture that belongs to no task, unless nothing has changed since the last one.
    pub(super) fn log(&mut self, files: &Files, cause: Cause) -> anyhow::Result<()> {
        // Half a write will be taken back or finished, so no step starts or ends there.
        if matches!(files.unfinished, Some(Unfinished::Write)) {
            return self.store(files, self.facts(files, cause), None).map(drop);
        }
        let change = self.read_change(files)?;
        let is_known = match &self.memory.last {
            Some(last) if files.are_those_of(last) && change.is_empty() => {
                self.has_captured
                    || !files.set_apart.is_empty()
                    || self.checkout.has_commit(&last.commit)?
            }
            _ => false,
        };
        if !is_known {
            let capture = self.store(files, self.facts(files, cause), None)?;
            self.go_on_from(&capture, files, change)?;
        }
        self.memory.note_left_out(files);
        Ok(())
    }

    /// A person may type while an edit is waiting to be allowed. So all else is captured first, and then each edit.
    pub(super) fn set_edits_apart(&mut self, files: &Files) -> anyhow::Result<()> {
        let edits = Vec::from_iter(self.memory.calls.edits().map(|call| call.edited_files()));
        for first in 0..edits.len() {
            let later: Paths = edits[first..].iter().flatten().cloned().collect();
            if let Some(last) = self.memory.last.as_ref().filter(|_| !later.is_empty()) {
                let earlier = files.without_edits(self.checkout, &later, last)?;
                self.log(&earlier, Cause::Hook)?;
            }
        }
        Ok(())
    }

    /// Keeps the capture that ends a write for no task. The files are read anew, since other ignore rules may hold now.
    pub(super) fn capture_written(
        &mut self,
        cause: Cause,
        tracks_before: Vec<Track>,
    ) -> anyhow::Result<CommitId> {
        let files = self.files(None)?;
        let facts = Facts {
            tracks_before,
            ..self.facts(&files, cause)
        };
        let capture = self.store(&files, facts, None)?;
        self.remember(&capture, &files)?;
        Ok(capture.commit)
    }

    /// The oldest comes first.
    pub fn steps(&self) -> anyhow::Result<Vec<Step>> {
        store::all(self.checkout, &self.memory, self.warnings)
    }

    /// Forgets the steps before `oldest_kept`, with their commands and prompts.
    pub fn forget_steps(&mut self, oldest_kept: i64) -> anyhow::Result<()> {
        let steps = self.steps()?;
        store::file_away(self.checkout, &mut self.memory, steps, oldest_kept)?;
        self.save()
    }

    pub(super) fn next_order(&self) -> u64 {
        let now = Utc::now().timestamp_millis().max(0).unsigned_abs();
        let last = self.memory.last.as_ref();
        now.max(last.map_or(0, |last| last.order.saturating_add(1)))
    }

    pub(super) fn facts(&self, files: &Files, cause: Cause) -> Facts {
        Facts {
            format_version: FORMAT_VERSION,
            cause,
            order: self.next_order(),
            position: files.position.clone(),
            previous: self.memory.last.as_ref().map(|last| last.commit.clone()),
            operation: files.operation().map(str::to_owned),
            left_out: files.left_out.iter().take(MOST_RECORDED).cloned().collect(),
            left_out_count: files.left_out_count,
            ignored: files.ignored.iter().take(MOST_RECORDED).cloned().collect(),
            has_cut_lists: files.left_out.len() > MOST_RECORDED,
            new_bytes: files.new_bytes,
            ..Facts::default()
        }
    }

    /// Makes a capture, and puts it into the log.
    pub(super) fn store(
        &mut self,
        files: &Files,
        facts: Facts,
        work_ref: Option<&WorkRef>,
    ) -> anyhow::Result<Capture> {
        if self.is_only_looking() {
            let capture = self.commit(files, facts, None)?;
            self.unkept.extend(work_ref.map(|it| Ref {
                name: it.name.clone(),
                commit: capture.commit.clone(),
            }));
            return Ok(capture);
        }
        if self.own_write.is_none() {
            privacy::note_files_by_hand(self.checkout, &self.memory, files, false)?;
        }
        let mut kept_by = vec![log::reference(&self.memory.id)];
        kept_by.extend(work_ref.map(|it| it.name.clone()));
        let replaces = work_ref.and_then(|it| it.replaces.as_deref());
        repair::remove_stale_locks(self.checkout, replaces.into_iter().chain([&*kept_by[0]]))?;
        // A sync may push a task's work, and some remotes take only commits by whoever pushes them.
        let address = work_ref.map(|_| self.checkout.committer_address());
        let capture = self.commit(files, facts, address)?;
        self.checkout
            .keep_under(&capture.commit, &kept_by, replaces)?;
        self.memory.since_expiry.captures += 1;
        self.memory.since_expiry.bytes += files.new_bytes;
        Ok(capture)
    }

    /// Ends a step in `capture`, and makes it the one that the next step starts from.
    pub(super) fn remember(&mut self, capture: &Capture, files: &Files) -> anyhow::Result<()> {
        let change = self.read_change(files)?;
        self.go_on_from(capture, files, change)
    }

    fn read_change(&mut self, files: &Files) -> anyhow::Result<Change> {
        let orders = self.memory.tracks.iter().map(|track| track.last.order);
        let order = orders.fold(self.next_order(), u64::max);
        let is_own_write = self.own_write.is_some();
        let change = Change::read(self.checkout, &mut self.memory, files, order, is_own_write)?;
        if change.has_removed_private && !is_own_write && !self.is_only_looking() {
            privacy::note_files_by_hand(self.checkout, &self.memory, files, true)?;
        }
        Ok(change)
    }

    fn go_on_from(
        &mut self,
        capture: &Capture,
        files: &Files,
        change: Change,
    ) -> anyhow::Result<()> {
        let by_hand = match (capture.facts.cause, &self.turn) {
            (Cause::Note, None) => Author::Note,
            _ => Author::Hand,
        };
        let step = change.into_step(&self.memory, capture, files, self.own_write.take(), by_hand);
        if let Some(step) = step.as_ref().filter(|_| !self.is_only_looking()) {
            change::keep_dropped(self.checkout, &self.memory, step, capture)?;
        }
        self.memory.steps.extend(step);
        self.memory.last = Some(files.as_last(capture, self.memory.last.as_ref()));
        self.memory.note_left_out(files);
        self.has_captured = true;
        Ok(())
    }

    pub(super) fn save(&mut self) -> anyhow::Result<()> {
        if self.is_only_looking() {
            return Ok(());
        }
        self.memory.save(self.checkout)?;
        if self.memory.since_expiry.is_due()
            && let Err(error) = self.expire()
        {
            let warning = format!("old captures could not be removed: {error:#}");
            self.warnings.add(warning);
        }
        Ok(())
    }

    fn expire(&mut self) -> anyhow::Result<()> {
        self.memory.since_expiry = SinceExpiry::now();
        self.forget_steps(log::oldest_kept())?;
        log::expire_older_than(self.checkout, log::oldest_kept(), false).map(drop)
    }

    /// Goes back to the memory as it was last saved.
    pub(super) fn forget_unsaved(&mut self) -> anyhow::Result<()> {
        self.own_write = None;
        self.memory = Memory::read(self.checkout, self.warnings)?;
        Ok(())
    }

    fn commit(
        &self,
        files: &Files,
        facts: Facts,
        address: Option<String>,
    ) -> anyhow::Result<Capture> {
        let new = NewCommit {
            parent: files.head(),
            agent: self.agent,
            address,
            message: &facts.message(self.agent, self.secrets)?,
        };
        let (tree, made_at) = (files.tree(self.checkout)?, Utc::now().timestamp());
        Ok(Capture {
            commit: self.checkout.write_commit(&new, &tree, made_at)?,
            tree,
            agent: self.agent.to_owned(),
            address: new.address.unwrap_or_default(),
            is_capture: true,
            made_at,
            facts,
        })
    }
}
