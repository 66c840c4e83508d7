//! Captures one step of an agent, and finds the uncommitted edits that it threw away.

use super::entry::{TreePath, names};
use super::facts::Cause;
use super::files::Files;
use super::fingerprint::Fingerprint;
use super::memory::LastCapture;
use super::status::GitStatus;
use super::stints::HeldHere;
use super::take::{Occasion, Recorder};
use crate::record::short_digest;

#[derive(Default)]
pub struct CapturedStep {
    /// The capture that has the files as they are now. It is a new one only if something has changed.
    pub commit: String,
    /// The capture before the step, or else HEAD.
    pub start: Option<String>,
    pub has_changed: bool,
    /// The files are the work of a task that is held.
    pub is_work: bool,
    /// The files whose uncommitted edits went in this step, and are in no commit or stash.
    pub discarded: Vec<String>,
}

impl Recorder<'_> {
    pub fn capture_step(
        &mut self,
        held: &[HeldHere],
        status: GitStatus,
    ) -> anyhow::Result<CapturedStep> {
        let digest = self.digest_of(held, &status);
        if let Some(last) = &self.memory.last
            && let Some((seen, is_work)) = &last.seen
            && *seen == digest
        {
            return Ok(CapturedStep {
                commit: last.commit.clone(),
                start: Some(last.commit.clone()),
                is_work: *is_work,
                ..CapturedStep::default()
            });
        }

        let before = self.memory.last.clone();
        let files = self.files(Some(status))?;
        let mut step = CapturedStep {
            start: files.position.head.clone(),
            has_changed: !files.changes.is_empty(),
            is_work: self.keep_step(held, &files)?,
            ..CapturedStep::default()
        };
        if let Some(last) = &mut self.memory.last {
            last.stashes = files.stashes;
            last.seen = Some((digest, step.is_work));
            step.commit = last.commit.clone();
            self.memory.save(self.checkout)?;
        }
        if let Some(before) = before {
            step.has_changed = !files.are_as_in(&before);
            step.discarded = names(&self.discarded(&before, &files, &step.commit)?);
            step.start = Some(before.commit);
        }
        Ok(step)
    }

    /// Makes the uncommitted edits the work of `task`, apart from where another task has some of them.
    pub fn adopt_edits(&mut self, task: &HeldHere) -> anyhow::Result<()> {
        let last = self.memory.last.as_ref();
        if last.is_none_or(|last| last.changes.is_empty()) || !self.memory.edited_for.is_empty() {
            return Ok(());
        }
        let status = GitStatus::of(self.checkout)?;
        self.capture_step(std::slice::from_ref(task), status)
            .map(drop)
    }

    fn digest_of(&self, held: &[HeldHere], status: &GitStatus) -> String {
        let files = Fingerprint::of(self.checkout, status).digest;
        let claims: Vec<_> = held
            .iter()
            .map(|task| (&task.task_id, task.claimed_at_ms))
            .collect();
        let branch = &status.position.branch;
        short_digest(&format!("{files} {branch:?} {} {claims:?}", status.stashes))
    }

    /// Returns whether `files` are the work of a `held` task.
    fn keep_step(&mut self, held: &[HeldHere], files: &Files) -> anyhow::Result<bool> {
        let mut is_work = false;
        for stint in self.stints_at_work(held, files)? {
            if self.was_wiped(&stint, files)? {
                continue;
            }
            is_work = true;
            let last = self.memory.last.as_ref();
            let last = last.filter(|last| files.are_as_in(last));
            if last.is_some_and(|last| stint.last.as_ref() == Some(&last.commit)) {
                continue;
            }
            let occasion = Occasion {
                cause: Cause::Hook,
                stint: Some(stint),
                is_current: true,
                ..Occasion::default()
            };
            self.keep(files, occasion)?;
        }
        if !is_work {
            self.log(files, Cause::Hook)?;
        }
        Ok(is_work)
    }

    /// `now` is the capture of `files`.
    fn discarded(
        &self,
        before: &LastCapture,
        files: &Files,
        now: &str,
    ) -> anyhow::Result<Vec<TreePath>> {
        let was_put_aside = files.stashes > before.stashes || self.checkout.operation().is_some();
        if was_put_aside || files.position.branch != before.position.branch {
            return Ok(Vec::new());
        }
        let contents = || files.changes.values().flat_map(|change| &change.new);
        let mut gone = Vec::new();
        for (path, change) in &before.changes {
            let is_still_edited = files.changes.get(path).is_some_and(|now| now.new.is_some());
            if let Some(content) = change.new.as_ref().filter(|_| !is_still_edited)
                && contents().all(|moved| moved.id != content.id)
            {
                gone.push(path.clone());
            }
        }
        if gone.is_empty() || files.position.head == before.position.head {
            return Ok(gone);
        }
        // Whatever was committed, even after further edits or under another name, is not lost.
        let last_move = ["log", "--walk-reflogs", "-1", "--format=%gs", "HEAD", "--"];
        let last_move = self.checkout.git(&last_move).text_if_any()?;
        if !last_move.unwrap_or_default().starts_with("reset") {
            return Ok(Vec::new());
        }
        let changed = self.checkout.differences(&before.commit, now)?;
        gone.retain(|path| changed.contains_key(path));
        Ok(gone)
    }
}
