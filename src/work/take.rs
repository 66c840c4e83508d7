//! Makes captures, and keeps the checkout's memory in step with them.

use std::fs::File;
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;

use super::checkout::Checkout;
use super::entry::{TreePath, names};
use super::facts::{Cause, FORMAT_VERSION, Facts, WorkFacts};
use super::files::Files;
use super::history::{CaptureMark, History};
use super::import::NewCommit;
use super::memory::{self, LastCapture, Memory, SinceExpiry, Stint};
use super::record::{CaptureSummary, LeftOut, OtherTasksEdit};
use super::status::GitStatus;
use super::stints::HeldHere;
use super::stored::{Capture, CaptureRef, REFS, STINT_DIGITS, name_of};
use super::trees::Paths;
use super::{journal, log};
use crate::error::Warnings;
use crate::secrets::Secrets;
use crate::{ids, lock};

pub const UNFINISHED_WRITE: &str = "a command was cut off while it wrote files here: run it again, or take its changes back with `sdd undo`";

const LOCK: &str = "sdd-captures-lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(15);
const MOST_EARLIER_TREES: usize = 50;
/// Each list of paths in a capture's facts has at most this many.
const MOST_RECORDED: usize = 1000;
/// A summary must fit in a note, so its lists are shorter.
const MOST_LISTED: usize = 100;
const MOST_IGNORED: usize = 20;

/// Takes and brings back the captures of one checkout. No other process does so while this one exists.
pub struct Recorder<'a> {
    pub(super) checkout: &'a Checkout,
    pub(super) memory: Memory,
    agent: &'a str,
    secrets: &'a Secrets,
    pub(super) warnings: &'a Warnings,
    lock: Option<File>,
}

/// What a capture is to be.
#[derive(Default)]
pub struct Occasion {
    pub cause: Cause,
    /// The stint whose files these are.
    pub stint: Option<Stint>,
    /// The capture becomes the current one of that stint.
    pub is_current: bool,
    pub history_before: Option<(String, History)>,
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
            memory: Memory::read(checkout)?,
            agent,
            secrets,
            warnings,
            lock: None,
        })
    }

    /// Captures the files as the work on a task, because the agent said so. `status` is read now if it is `None`.
    pub fn capture_for(
        &mut self,
        task: &HeldHere,
        cause: Cause,
        status: Option<GitStatus>,
    ) -> anyhow::Result<CaptureSummary> {
        let files = self.files(status)?;
        let mut stint = self.stint_for(task, &files, cause)?;
        match cause {
            Cause::HandOver => stint = self.handed_over(stint, &files)?,
            _ => self.take_the_lead(&mut stint, &files)?,
        }
        let occasion = Occasion {
            cause,
            stint: Some(stint),
            is_current: true,
            ..Occasion::default()
        };
        let capture = self.keep(&files, occasion)?;
        Ok(summary(capture, &files))
    }

    /// Captures the edits that are here before a task begins, so that its first step does not include them.
    pub fn capture_earlier_edits(&mut self) -> anyhow::Result<()> {
        let files = self.files(None)?;
        if files.changes.is_empty() && self.memory.last.is_none() {
            return Ok(());
        }
        self.log(&files, Cause::BeforeTask)
    }

    /// Makes a commit of the files as they are, which nothing keeps.
    pub fn look(&self) -> anyhow::Result<Capture> {
        let files = self.files(None)?;
        let facts = self.facts(&files, Cause::Unknown);
        self.commit(&files, facts, NewCommit::default())
    }

    /// As [`Self::look`], for the work on a task. Finds none if that work is on another branch.
    pub fn look_at_work(&self, task_id: &str) -> anyhow::Result<Option<Capture>> {
        let files = self.files(None)?;
        let mut stint = match self.stint_here(task_id, &files)? {
            Some(stint) => stint,
            None if self.memory.stints_of(task_id).next().is_some() => return Ok(None),
            None => Stint {
                task_id: task_id.to_owned(),
                ..Stint::default()
            },
        };
        // The commit records a stint of its own, so that it is the same work whenever it is looked at.
        stint.id = files.tree(self.checkout)?[..STINT_DIGITS].to_owned();
        let facts = Facts {
            order: stint.history.next_order(),
            work: Some(self.work_facts(&mut stint, &files)?),
            ..self.facts(&files, Cause::Unknown)
        };
        self.commit(&files, facts, NewCommit::default()).map(Some)
    }

    pub(super) fn last_capture(&self) -> anyhow::Result<Option<Capture>> {
        match &self.memory.last {
            Some(last) => Capture::find(self.checkout, &last.commit),
            None => Ok(None),
        }
    }

    pub fn has_unfinished_write(&self) -> bool {
        journal::is_unfinished(self.checkout, &self.memory)
    }

    pub(super) fn is_only_looking(&self) -> bool {
        self.lock.is_none()
    }

    pub(super) fn files(&self, status: Option<GitStatus>) -> anyhow::Result<Files> {
        if self.has_unfinished_write() {
            self.warnings.add(UNFINISHED_WRITE);
        }
        let status = status.map_or_else(|| GitStatus::of(self.checkout), Ok)?;
        let last = self.memory.last.as_ref();
        let files = Files::read(self.checkout, &status, last, self.secrets)?;
        // An older version of a file is safe from git's garbage collection only while its capture is.
        if files.left_out.iter().any(|file| file.is_older) && self.last_capture()?.is_none() {
            return Files::read(self.checkout, &status, None, self.secrets);
        }
        Ok(files)
    }

    /// Keeps a capture that is no task's work, unless the last one has these very files.
    pub(super) fn log(&mut self, files: &Files, cause: Cause) -> anyhow::Result<()> {
        if let Some(last) = &self.memory.last
            && files.are_as_in(last)
            && self.checkout.has_commit(&last.commit)?
        {
            return Ok(());
        }
        let occasion = Occasion {
            cause,
            ..Occasion::default()
        };
        self.keep(files, occasion).map(drop)
    }

    /// Makes a capture of `files`, and remembers it.
    pub(super) fn keep(&mut self, files: &Files, occasion: Occasion) -> anyhow::Result<Capture> {
        let mut facts = self.facts(files, occasion.cause);
        facts.history_before = occasion.history_before;
        let mut stint = occasion.stint;
        let mut kept_by = vec![log::reference(&self.memory.id)];
        let mut replaced = None;
        if let Some(stint) = &mut stint {
            facts.order = facts.order.max(stint.history.next_order());
            stint.follow_head(self.checkout, files.head(), facts.order)?;
            facts.work = Some(self.work_facts(stint, files)?);
            if occasion.is_current {
                let reference = stint.reference(facts.order);
                // A capture from before a rebase may be all that has the commits which are still to be applied.
                replaced = stint
                    .automatic_ref
                    .take()
                    .filter(|_| facts.operation.is_none() || stint.last != stint.last_at_rest)
                    .zip(stint.history.latest.get(&stint.id))
                    .map(|(reference, mark)| CaptureRef {
                        reference,
                        commit: mark.commit.clone(),
                    });
                stint.automatic_ref = facts.cause.is_automatic().then(|| reference.clone());
                kept_by.push(reference);
            }
        }
        let commit = NewCommit {
            is_work: stint.is_some() && occasion.is_current,
            kept_by: &kept_by,
            replaces: replaced.as_ref(),
            ..NewCommit::default()
        };
        let capture = self.commit(files, facts, commit)?;
        self.remember(&capture, files, stint, occasion.is_current)?;
        self.expire_if_due();
        Ok(capture)
    }

    fn facts(&self, files: &Files, cause: Cause) -> Facts {
        let last = self.memory.last.as_ref();
        let now = u64::try_from(Utc::now().timestamp_millis()).unwrap_or(0);
        Facts {
            format_version: FORMAT_VERSION,
            cause,
            order: now.max(last.map_or(0, |last| last.order.saturating_add(1))),
            position: files.position.clone(),
            previous: last.map(|last| last.commit.clone()),
            operation: self.checkout.operation(),
            left_out: files.left_out.iter().take(MOST_RECORDED).cloned().collect(),
            ignored: files.ignored.iter().take(MOST_RECORDED).cloned().collect(),
            has_cut_lists: files.left_out.len().max(files.ignored.len()) > MOST_RECORDED,
            new_bytes: files.new_bytes,
            ..Facts::default()
        }
    }

    fn work_facts(&self, stint: &mut Stint, files: &Files) -> anyhow::Result<WorkFacts> {
        let of_other_task = |path: &TreePath| {
            let task_id = self.memory.edited_for.get(path)?;
            (*task_id != stint.task_id).then(|| OtherTasksEdit {
                path: path.to_string(),
                task_id: task_id.clone(),
            })
        };
        let of_other_tasks = files.changes.keys().filter_map(of_other_task);
        let of_other_tasks = of_other_tasks.take(MOST_LISTED).collect();
        Ok(WorkFacts {
            task_id: stint.task_id.clone(),
            stint: stint.id.clone(),
            base: stint.base(self.checkout, files.head())?,
            goes_on_from: stint.history.clone(),
            before_operation: self.checkout.operation().and(stint.last_at_rest.clone()),
            of_other_tasks,
        })
    }

    fn commit(
        &self,
        files: &Files,
        facts: Facts,
        commit: NewCommit<'_>,
    ) -> anyhow::Result<Capture> {
        let mut earlier_trees = match &facts.work {
            Some(work) => memory::trees_had(self.checkout, Some(&ids::task_key(&work.task_id))),
            None => Vec::new(),
        };
        earlier_trees.drain(..earlier_trees.len().saturating_sub(MOST_EARLIER_TREES));
        let message = Capture::message(self.agent, &facts.redacted(self.secrets), &earlier_trees)?;
        let commit = NewCommit {
            parent: files.head(),
            agent: self.agent,
            message: &message,
            ..commit
        };
        let (commit, tree) = commit.write(self.checkout, &files.changes)?;
        Ok(Capture {
            commit,
            tree,
            agent: self.agent.to_owned(),
            is_capture: true,
            made_at: Utc::now().timestamp(),
            facts,
            earlier_trees,
        })
    }

    fn remember(
        &mut self,
        capture: &Capture,
        files: &Files,
        stint: Option<Stint>,
        is_current: bool,
    ) -> anyhow::Result<()> {
        let mut memory = self.memory.clone();
        memory
            .edited_for
            .retain(|path, _| files.changes.contains_key(path));
        if let Some(mut stint) = stint {
            stint.last = Some(capture.commit.clone());
            stint.stashes = files.stashes;
            if capture.facts.operation.is_none() {
                stint.last_at_rest = stint.last.clone();
            }
            if capture.facts.cause == Cause::Note {
                stint.noted = stint.last.clone();
            }
            if is_current {
                let mark = CaptureMark {
                    order: capture.facts.order,
                    commit: capture.commit.clone(),
                };
                stint.history.add(&stint.id, mark);
            }
            // A later capture must not seem to have dropped edits on purpose, where there were none.
            let has_commits = capture
                .base()
                .is_some_and(|base| files.head() != Some(&base));
            if is_current && (has_commits || !files.changes.is_empty()) {
                let trees = std::slice::from_ref(&capture.tree);
                memory::remember_trees(self.checkout, &ids::task_key(&stint.task_id), trees);
            }
            for path in files.changes.keys() {
                let task_id = memory.edited_for.entry(path.clone());
                task_id.or_insert_with(|| stint.task_id.clone());
            }
            memory.put(stint);
        }
        memory.last = Some(LastCapture {
            commit: capture.commit.clone(),
            order: capture.facts.order,
            position: files.position.clone(),
            changes: files.changes.clone(),
            stashes: files.stashes,
            left_out: files.first_left_out(),
            received: self.received(files, capture.facts.cause),
            seen: None,
        });
        memory.since_expiry.captures += 1;
        memory.since_expiry.bytes += files.new_bytes;
        // The capture of a step adds to the memory, and then saves it.
        if capture.facts.cause != Cause::Hook {
            memory.save(self.checkout)?;
        }
        self.memory = memory;
        Ok(())
    }

    fn received(&self, files: &Files, cause: Cause) -> Vec<TreePath> {
        let last = self.memory.last.as_ref();
        let was_here = |path| last.is_some_and(|last| last.changes.contains_key(path));
        let mut received: Paths = last.iter().flat_map(|it| &it.received).cloned().collect();
        if cause == Cause::Resume {
            received.extend(
                files
                    .changes
                    .keys()
                    .filter(|path| !was_here(*path))
                    .cloned(),
            );
        }
        received.retain(|path| files.changes.contains_key(path));
        Vec::from_iter(received)
    }

    fn expire_if_due(&mut self) {
        if !self.memory.since_expiry.is_due() {
            return;
        }
        self.memory.since_expiry = SinceExpiry::now();
        let expired = log::expire(self.checkout).and_then(|()| self.memory.save(self.checkout));
        if let Err(error) = expired {
            self.warnings
                .add(format!("old captures could not be removed: {error:#}"));
        }
    }
}

impl Stint {
    /// The name has the form of a record's id, so that version 1 sorts and syncs it.
    fn reference(&self, order: u64) -> String {
        let name = name_of(self.claimed_at_ms, &format!("{order:011x}{}", self.id));
        format!("{REFS}/{}/{name}", ids::task_key(&self.task_id))
    }
}

fn summary(capture: Capture, files: &Files) -> CaptureSummary {
    let left_out = files.left_out.iter().take(MOST_LISTED);
    CaptureSummary {
        commit: capture.commit,
        files: names(files.changes.keys().take(MOST_LISTED)),
        file_count: files.changes.len(),
        left_out: left_out.map(LeftOut::from).collect(),
        left_out_count: files.left_out.len(),
        conflicted_files: names(files.conflicted.iter().take(MOST_LISTED)),
        ignored: names(files.ignored.iter().take(MOST_IGNORED)),
        of_other_tasks: capture.facts.work.unwrap_or_default().of_other_tasks,
        operation: capture.facts.operation,
    }
}
