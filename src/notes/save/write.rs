//! Turns a payload into the next revision of a task.

use std::path::PathBuf;

use chrono::{SubsecRound, Utc};

use crate::git::Head;
use crate::notes::lineage::Lineage;
use crate::notes::open::Workflow;
use crate::notes::records::{NoteText, Payload, Revision, TouchedFile};
use crate::notes::rules::TaskAccess;
use crate::notes::share;
use crate::support::error::{Error, Result};
use crate::support::record::{self, FORMAT_VERSION};
use crate::tasks::tracker::NoteSharing;
use crate::work::CaptureSummary;

/// A note that has passed the rules, and is about to become a revision.
pub struct Draft<'a> {
    pub workflow: &'a Workflow<'a>,
    pub access: TaskAccess,
    pub payload: &'a Payload,
    pub capture: Option<CaptureSummary>,
    /// The revision ranks under the task's claim, or under this one if that is later.
    pub claim_floor: Option<u64>,
}

pub struct SavedRevision {
    pub revision: Revision,
    pub path: PathBuf,
    /// What the previous note had and this one lacks.
    pub dropped: NoteText,
    /// Whoever sends the revision fills these two in.
    pub local_only_reason: Option<String>,
    pub sent_earlier: usize,
}

impl Draft<'_> {
    /// The caller has the task's lock for writing.
    pub fn write(&self) -> Result<SavedRevision> {
        let project = self.workflow.project;
        let task = self.access.task();
        let notes = self.workflow.notes.task(&task.id);
        let inherited = if notes.ranks()?.is_empty() {
            self.inherited_note()?
        } else {
            None
        };
        let checkout = self.workflow.checkout();
        self.access.require_no_takeover(&notes.events()?)?;
        let latest = notes.latest()?;
        let latest_claim = latest.as_ref().map(|latest| latest.claimed_at_ms);
        let previous = latest.or(inherited).map(|note| note.checkpoint);
        let previous = previous.unwrap_or_default();
        let text = self.text_after(&previous)?;
        let sequences = notes.ranks()?.into_iter().map(|rank| rank.sequence);
        let last_sequence = sequences.max().unwrap_or(0);
        let now = Utc::now().trunc_subsecs(3);
        let head = checkout.map_or_else(Head::default, |it| it.head(&project.warnings));
        let claim = task.claimed_at_ms().max(self.claim_floor).or(latest_claim);
        let revision = project.secrets.redacted_record(Revision {
            format_version: FORMAT_VERSION,
            id: record::new_id(now),
            task_id: task.id.clone(),
            task_title: task.title.clone(),
            author: self.access.agent.clone(),
            saved_at: now,
            claimed_at_ms: claim.unwrap_or(0),
            sequence: last_sequence.saturating_add(1),
            git_sha: head.sha.clone(),
            git_branch: head.branch,
            files: text
                .files_touched
                .iter()
                .map(|listed| TouchedFile::take(listed, &project.workspace, checkout, &head.sha))
                .map(|file| file.unless_kept_out_of(self.capture.as_ref()))
                .collect(),
            checkpoint: text,
            work: self.capture.clone(),
        });

        if self.access.is_claimant()
            && !matches!(self.workflow.tracker.note_sharing(), NoteSharing::Never(_))
        {
            share::set_owed(&project.store, &self.access.agent, &task.id, true);
        }
        Ok(SavedRevision {
            path: notes.add_revision(&revision)?,
            dropped: previous.drops(&revision.checkpoint),
            revision,
            local_only_reason: None,
            sent_earlier: 0,
        })
    }

    fn text_after(&self, previous: &NoteText) -> Result<NoteText> {
        if !self.payload.amend {
            return Ok(self.payload.checkpoint.clone());
        }
        let text = previous.clone().amended(&self.payload.checkpoint);
        if text.progress.is_empty() {
            let error = Error::invalid(format!(
                "task {} has no note to amend, and `progress` is blank",
                self.access.task().id
            ));
            return Err(error.hint("say what is done and what is not"));
        }
        text.check(&self.workflow.project.secrets)?;
        Ok(text)
    }

    /// The note of an earlier attempt. Trouble with the server in finding it is no reason to lose the new note.
    fn inherited_note(&self) -> Result<Option<Revision>> {
        let Ok(lineage) = Lineage::of(self.workflow, self.access.task()) else {
            return Ok(None);
        };
        let earlier = lineage.ids().split_off(1);
        // An amendment builds on that note, so the server is asked for a later one.
        if self.payload.amend
            && let Some(exchange) = self.workflow.exchange()
        {
            let _ = exchange.pull_each(&earlier);
        }
        self.workflow.notes.first_latest(earlier)
    }
}
