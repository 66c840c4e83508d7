//! Finds which files a client's session has changed, and what has become of its edits.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::anyhow;
use serde::Serialize;

use crate::git::path::names;
use crate::git::{Checkout, CommitId, GitStatus, Position};
use crate::notes::caller::session::ClientSession;
use crate::notes::capturing::Writer;
use crate::project::Project;
use crate::work::{Capture, LeftOut, compare};

const MOST_FILES: usize = 100;

#[derive(Clone, Default, Serialize)]
pub struct Changes {
    pub changed_files: Vec<String>,
    pub changed_file_count: usize,
    /// The capture that they have changed since. It is that of the task's note, or else from the session's start.
    pub changed_since: Option<String>,
    pub is_since_note: bool,
    /// Some of them changed after the session was last heard of, perhaps by another hand.
    pub has_later_changes: bool,
    pub not_captured: Vec<LeftOut>,
    pub gone: Option<GoneEdits>,
    /// It has left more than commits.
    #[serde(skip)]
    pub is_open: bool,
    #[serde(skip)]
    pub all_files: BTreeSet<String>,
    /// HEAD when the session began.
    #[serde(skip)]
    pub first_head: Option<CommitId>,
}

/// Uncommitted edits that were discarded or stashed, and the capture that has them.
#[derive(Clone, Serialize)]
pub struct GoneEdits {
    pub capture: String,
    pub files: Vec<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.changed_file_count == 0 && self.not_captured.is_empty() && self.gone.is_none()
    }
}

/// The checkout's files, which are read at most once, and only if something needs them.
pub struct FilesNow<'a> {
    pub(super) project: &'a Project,
    pub(super) checkout: Checkout,
    status: OnceLock<anyhow::Result<GitStatus>>,
    captured: OnceLock<(Writer, Capture)>,
}

impl<'a> FilesNow<'a> {
    /// Returns `None` outside git.
    pub fn of(project: &'a Project) -> Option<Self> {
        Some(Self {
            project,
            checkout: project.checkout()?,
            status: OnceLock::new(),
            captured: OnceLock::new(),
        })
    }

    /// `is_unsure` says that the session may have done more than its hooks saw. Unless it `is_unfinished`, only
    /// what it has left open counts.
    pub fn changes_of(
        &self,
        session: &ClientSession,
        later_sessions: &[ClientSession],
        is_unsure: bool,
        is_unfinished: bool,
    ) -> anyhow::Result<Changes> {
        if !is_unsure && !session.has_changed_files() {
            return Ok(Changes::default());
        }
        let first_head = match &session.origin {
            Some(origin) => origin.first_head.clone(),
            None => self
                .find(&session.first_capture)?
                .and_then(|it| it.facts.position.head),
        };
        let mut changes = Changes {
            changed_since: session.first_capture.clone(),
            not_captured: session.left_out.clone(),
            first_head,
            ..Changes::default()
        };
        let is_here = session.checkout == self.checkout.top();
        let mut files = session.written.clone();
        let last = self.find(&session.last_capture)?;
        let mut end = (&self.checkout, last.as_ref());
        if is_here
            && is_unsure
            && let Some(last) = &last
        {
            let (looker, now) = self.captured()?;
            let uncommitted = self.uncommitted()?;
            let mut later = self.changed(&looker.checkout, last, now)?;
            later.retain(|path| uncommitted.contains(path) && !files.contains(path));
            changes.has_later_changes = !later.is_empty();
            files.extend(later);
            end = (&looker.checkout, Some(now));
        }

        let note = match session.task_id() {
            Some(task_id) => self.project.notes().task(task_id).latest()?,
            None => None,
        };
        let is_note_later = note
            .as_ref()
            .is_some_and(|it| it.saved_at > session.heard_at);
        let noted = note.and_then(|note| note.work).map(|work| work.commit);
        let is_all_noted = is_note_later || (noted.is_some() && noted == session.last_capture);
        if !is_unsure && is_all_noted {
            return Ok(Changes::default());
        }
        if let Some(noted) = self.find(&noted)?
            && let (checkout, Some(end)) = end
        {
            files = &files & &self.changed(checkout, &noted, end)?;
            changes.changed_since = Some(noted.commit.to_string());
            changes.is_since_note = true;
        }

        let mut committed = BTreeSet::new();
        if is_here && is_unfinished {
            let gone = self.gone_edits(session)?;
            changes.gone = gone
                .map(|it| self.latest_gone(it, later_sessions))
                .transpose()?;
        } else if is_here && session.task.is_none() {
            // With no task, what somebody else has committed or dropped since has been dealt with.
            let position = session.origin.as_ref().map(|it| &it.position);
            let position = position.or(last.as_ref().map(|it| &it.facts.position));
            committed = &files & &self.committed(changes.first_head.as_ref(), position)?;
            let uncommitted = self.uncommitted()?;
            files.retain(|path| uncommitted.contains(path));
            changes
                .not_captured
                .retain(|file| uncommitted.contains(&file.path));
        }
        changes.is_open = !files.is_empty() || !changes.is_empty();
        files.extend(committed);
        changes.changed_file_count = files.len();
        changes.changed_files = files.iter().take(MOST_FILES).cloned().collect();
        changes.all_files = files;
        Ok(changes)
    }

    /// Whether a file that `session` wrote has uncommitted edits. If git cannot tell, it may have.
    pub fn has_edits_of(&self, session: &ClientSession) -> bool {
        let uncommitted = self.uncommitted();
        !uncommitted.is_ok_and(|files| files.is_disjoint(&session.written))
    }

    pub fn are_those_of(&self, capture: &str) -> anyhow::Result<bool> {
        let Some(then) = Capture::find(&self.checkout, capture)? else {
            return Ok(false);
        };
        Ok(
            compare::is_plainly_on_disk(&self.checkout, &then, self.status()?)?
                || then.tree == self.captured()?.1.tree,
        )
    }

    /// The files that the commits from `first` to `last` change, if HEAD is still on that branch.
    fn committed(
        &self,
        first: Option<&CommitId>,
        last: Option<&Position>,
    ) -> anyhow::Result<BTreeSet<String>> {
        let checkout = &self.checkout;
        let Some(last) = last.filter(|last| last.head.as_ref() != first) else {
            return Ok(BTreeSet::new());
        };
        let ends = Vec::from_iter(first.into_iter().chain(&last.head).cloned());
        if checkout.branch()? != last.branch || checkout.those_here(&ends)?.len() < ends.len() {
            return Ok(BTreeSet::new());
        }
        let changed = checkout.changes_between(first, last.head.as_ref())?;
        Ok(self.redacted(names(changed.keys())))
    }

    /// If one of the `later` sessions had edits in all those files that are gone too, its versions are the ones to bring back.
    fn latest_gone(&self, gone: GoneEdits, later: &[ClientSession]) -> anyhow::Result<GoneEdits> {
        for session in later.iter().filter(|it| it.checkout == self.checkout.top()) {
            if let Some(newer) = self.gone_edits(session)?
                && gone.files.iter().all(|path| newer.files.contains(path))
            {
                return Ok(newer);
            }
        }
        Ok(gone)
    }

    /// What has gone since the session's last capture, or else what a step of its own threw away.
    fn gone_edits(&self, session: &ClientSession) -> anyhow::Result<Option<GoneEdits>> {
        for commit in [&session.last_capture, &session.before_discard] {
            let Some(then) = self.find(commit)? else {
                continue;
            };
            let (looker, now) = self.captured()?;
            let gone = compare::gone_edits(&looker.checkout, &then, &now.tree)?;
            if !gone.is_empty() && then.branch() == now.branch() {
                let files = self.redacted(gone).into_iter().take(MOST_FILES);
                return Ok(Some(GoneEdits {
                    capture: then.commit.to_string(),
                    files: files.collect(),
                }));
            }
        }
        Ok(None)
    }

    fn find(&self, commit: &Option<String>) -> anyhow::Result<Option<Capture>> {
        Capture::find(&self.checkout, commit.as_deref().unwrap_or_default())
    }

    fn changed(
        &self,
        checkout: &Checkout,
        old: &Capture,
        new: &Capture,
    ) -> anyhow::Result<BTreeSet<String>> {
        let changed = checkout.all_differences(&old.tree, &new.tree)?;
        Ok(self.redacted(names(changed.keys())))
    }

    pub(super) fn status(&self) -> anyhow::Result<&GitStatus> {
        let status = self.status.get_or_init(|| GitStatus::of(&self.checkout));
        status.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn uncommitted(&self) -> anyhow::Result<BTreeSet<String>> {
        Ok(self.redacted(self.status()?.uncommitted()))
    }

    fn captured(&self) -> anyhow::Result<&(Writer, Capture)> {
        if let Some(known) = self.captured.get() {
            return Ok(known);
        }
        let looker = Writer::new(self.checkout.clone(), true)?;
        let status = self.status()?.clone();
        let now = looker.recorder(self.project, "sdd")?.look(Some(status))?;
        Ok(self.captured.get_or_init(|| (looker, now)))
    }

    fn redacted(&self, paths: Vec<String>) -> BTreeSet<String> {
        BTreeSet::from_iter(self.project.secrets.redacted_record(paths))
    }
}
