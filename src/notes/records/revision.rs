//! One saved note. It is its own audit entry, so neither can exist without the other.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::TouchedFile;
use super::payload::NoteText;
use crate::git;
use crate::secrets::{Secrets, texts};
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::input::MIB;
use crate::support::record::{check_version, is_id};
use crate::work::CaptureSummary;

/// One save of a task's note. It never changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(Default))]
pub struct Revision {
    pub format_version: u64,
    pub id: String,
    pub task_id: String,
    pub task_title: String,
    pub author: String,
    /// When it was saved, by the author's clock.
    pub saved_at: DateTime<Utc>,
    /// When the claim that it was written under was made, in Unix milliseconds by the server's clock.
    pub claimed_at_ms: u64,
    /// One more than that of any revision that its author could see.
    pub sequence: u32,
    pub git_sha: String,
    pub git_branch: Option<String>,
    /// The files touched, as they were then.
    pub files: Vec<TouchedFile>,
    pub checkpoint: NoteText,
    /// The capture that was made with it, if one was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<CaptureSummary>,
}

texts!(Revision {
    id, task_id, task_title, author, git_sha, git_branch, files, checkpoint, work
} beside { format_version, saved_at, claimed_at_ms, sequence });

/// Revisions sort by claim, then by sequence, and only then by id, which starts with the author's
/// clock. So every machine finds the same latest one, and a wrong clock cannot bury a later note.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub claimed_at_ms: u64,
    pub sequence: u32,
    pub id: String,
}

impl Rank {
    /// The name says the rank, so that the latest revision is found without opening the others.
    pub fn file_name(&self) -> String {
        format!(
            "note-{:013}-{:06}-{}.json",
            self.claimed_at_ms, self.sequence, self.id
        )
    }

    pub fn of_file(name: &str) -> Option<Self> {
        let mut parts = name
            .strip_prefix("note-")?
            .strip_suffix(".json")?
            .splitn(3, '-');
        let claimed_at_ms = parts.next()?.parse().ok()?;
        let sequence = parts.next()?.parse().ok()?;
        Some(Self {
            claimed_at_ms,
            sequence,
            id: parts.next().filter(|id| is_id(id))?.to_owned(),
        })
    }
}

impl Revision {
    /// The decisions of the `earlier` revisions that this one does not repeat, each once.
    pub fn earlier_decisions(&self, earlier: impl Iterator<Item = Self>) -> Vec<String> {
        let own = self.checkpoint.decisions.iter();
        let mut seen: HashSet<String> = own.map(|text| text.trim().to_owned()).collect();
        let decisions = earlier.flat_map(|revision| revision.checkpoint.decisions);
        decisions
            .filter(|decision| seen.insert(decision.trim().to_owned()))
            .collect()
    }

    pub fn rank(&self) -> Rank {
        Rank {
            claimed_at_ms: self.claimed_at_ms,
            sequence: self.sequence,
            id: self.id.clone(),
        }
    }

    /// Reads a revision that the server has for `task_id`. Anyone may have put it there.
    pub fn from_foreign(body: &str, task_id: &str, secrets: &Secrets) -> Result<Self> {
        let ensure = |holds: bool, or_else: &str| {
            if holds {
                Ok(())
            } else {
                Err(Error::invalid(or_else))
            }
        };
        ensure(body.len() <= MIB, "it is over 1 MiB")?;
        let value: Value =
            serde_json::from_str(body).map_err(|_| Error::invalid("it is not JSON"))?;
        check_version(&value)?;
        NoteText::from_json(value["checkpoint"].clone())?.check(secrets)?;
        let mut revision =
            Self::deserialize(value).map_err(|_| Error::invalid("it lacks a revision's fields"))?;
        ids::check_agent(&revision.author)?;
        ensure(revision.task_id == task_id, "it is about another task")?;
        ensure(is_id(&revision.id), "its id is malformed")?;
        ensure(
            revision.git_sha.is_empty() || git::is_commit_id(&revision.git_sha),
            "its commit id is malformed",
        )?;
        if let Some(work) = &revision.work {
            ensure(
                git::is_commit_id(&work.commit),
                "its work's id is malformed",
            )?;
        }
        let listed = revision.files.iter().map(|file| &file.listed);
        ensure(
            listed.eq(&revision.checkpoint.files_touched),
            "its hashes are not of the files that it lists",
        )?;
        ensure(
            secrets.redact_all(&mut revision).is_empty(),
            "it holds a secret",
        )?;
        Ok(revision)
    }
}
