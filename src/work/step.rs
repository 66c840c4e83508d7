//! Captures one step of an agent, and finds the uncommitted edits that it threw away.

use std::collections::HashSet;

use super::entry::{TreePath, names};
use super::facts::Cause;
use super::files::Files;
use super::fingerprint::Fingerprint;
use super::memory::LastCapture;
use super::record::LeftOut;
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
    /// The files that the step wrote. Those that came with a pull or a change of branch are not among them.
    pub written: Vec<String>,
    /// The files whose uncommitted edits went in this step, and are in no commit or stash.
    pub discarded: Vec<String>,
    /// The same for files that had been left out, so that no capture has their last edits.
    pub discarded_for_good: Vec<String>,
    /// The files that are left out now, and were not before.
    pub left_out: Vec<LeftOut>,
    pub has_moved_head: bool,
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
            written: names(files.changes.keys()),
            is_work: self.keep_step(held, &files)?,
            ..CapturedStep::default()
        };
        if let Some(last) = &mut self.memory.last {
            last.stashes = files.stashes;
            last.left_out = files.first_left_out();
            last.seen = Some((digest, step.is_work));
            step.commit = last.commit.clone();
            self.memory.save(self.checkout)?;
        }
        if let Some(before) = before {
            step.start = Some(before.commit.clone());
            self.compare(&before, &files, &mut step)?;
        }
        Ok(step)
    }

    /// The first of the files that the last capture had to leave out.
    pub fn left_out(&self) -> Vec<String> {
        names(self.memory.last.iter().flat_map(|last| &last.left_out))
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
            // Whoever goes on with the work must hear of a file that has come to be left out.
            let has_named_all = |last: &LastCapture| {
                let left_out = files.first_left_out();
                left_out.iter().all(|path| last.left_out.contains(path))
            };
            let last = last.filter(|last| files.are_as_in(last) && has_named_all(last));
            if last.is_some_and(|last| stint.last.as_ref() == Some(&last.commit)) {
                continue;
            }
            self.warn_of_stashed_edits(&stint, files)?;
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

    /// Fills in what `step` did, which led from `before` to `files`.
    fn compare(
        &self,
        before: &LastCapture,
        files: &Files,
        step: &mut CapturedStep,
    ) -> anyhow::Result<()> {
        step.has_changed = !files.are_as_in(before);
        step.has_moved_head = files.position != before.position;
        let left_out = files.first_left_out();
        let is_new = |path| left_out.contains(path) && !before.left_out.contains(path);
        let newly_left_out = files.left_out.iter().filter(|file| is_new(&file.path));
        step.left_out = newly_left_out.map(LeftOut::from).collect();

        let last_move = if step.has_moved_head {
            let reflog = ["log", "--walk-reflogs", "-1", "--format=%gs", "HEAD", "--"];
            self.checkout.git(&reflog).text().unwrap_or_default()
        } else {
            String::new()
        };
        step.written =
            if last_move.starts_with("commit") && self.checkout.has_commit(&before.commit)? {
                names(
                    self.checkout
                        .differences(&before.commit, &step.commit)?
                        .keys(),
                )
            } else {
                let was = |path| before.changes.get(path).map(|change| &change.new);
                let edits = files.changes.iter();
                let new_edits = edits.filter(|(path, change)| was(*path) != Some(&change.new));
                names(new_edits.map(|(path, _)| path))
            };

        // A commit may have an edit in another form or under another name, and a stash or a rebase gives it back.
        let may_discard = ["reset", "checkout"]
            .iter()
            .any(|it| last_move.starts_with(it));
        let was_put_aside = files.stashes > before.stashes || self.checkout.operation().is_some();
        if was_put_aside || (step.has_moved_head && !may_discard) {
            return Ok(());
        }
        let is_gone =
            |path: &&TreePath| !files.changes.contains_key(path) && !left_out.contains(path);
        let is_ignored = |path: &&TreePath| files.ignored.iter().any(|it| path.is_within(it));
        let gone = before.left_out.iter().filter(is_gone);
        step.discarded_for_good = names(gone.filter(|path| !is_ignored(path)));
        step.discarded = names(self.discarded(before, files)?);
        Ok(())
    }

    fn discarded<'b>(
        &self,
        before: &'b LastCapture,
        files: &Files,
    ) -> anyhow::Result<Vec<&'b TreePath>> {
        let new_contents = files.changes.values().flat_map(|change| &change.new);
        let contents: HashSet<&str> = new_contents.map(|entry| &*entry.id).collect();
        let mut gone = Vec::new();
        for (path, change) in &before.changes {
            let is_still_edited = files.changes.get(path).is_some_and(|now| now.new.is_some());
            if let Some(content) = change.new.as_ref().filter(|_| !is_still_edited)
                && !contents.contains(&*content.id)
                && files.left_out.iter().all(|file| file.path != *path)
            {
                gone.push((path, &content.id));
            }
        }
        if gone.is_empty() {
            return Ok(Vec::new());
        }
        // One command may commit the edits and then leave that commit.
        let recent = [
            "log",
            "--walk-reflogs",
            "-5",
            "--format=",
            "--raw",
            "--no-abbrev",
            "HEAD",
            "--",
        ];
        let committed = self.checkout.git(&recent).text().unwrap_or_default();
        gone.retain(|(_, content)| !committed.contains(&format!(" {content} ")));
        Ok(gone.into_iter().map(|(path, _)| path).collect())
    }
}
