//! A step is all that changed in a checkout between two captures, and who did that.
//!
//! It records the files and HEAD, through its captures, and the branches, the stashes and the pushes. It does not
//! record the index, tags, git's settings, or the content of files that git ignores.

pub mod calls;
pub(super) mod change;
pub mod damage;
pub mod hook;
pub mod select;
pub mod store;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::capture::Cause;
use super::known_refs::RefChanges;
use super::replaced::Replaced;
use crate::git::{CommitId, Paths, TreePath};
use calls::Call;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    pub before: CommitId,
    /// This is also the step's name.
    pub after: CommitId,
    pub at: DateTime<Utc>,
    pub author: Author,
    pub refs: RefChanges,
    /// The files that it changed, and that one of its captures left out.
    pub left_out: Paths,
    /// The files and folders that it removed, and that git ignored.
    pub removed_ignored: Paths,
    /// Those that git ignored before it, and no longer does. It did not make them, though only its later capture has them.
    #[serde(default)]
    pub unignored: Paths,
    /// Git was in the middle of a merge, a rebase or the like before it, and no longer is after it.
    pub ends_operation: bool,
    pub begins_operation: bool,
    /// Some file had an uncommitted edit before it, and has none after it.
    pub ends_edits: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// No tool was running.
    #[default]
    Hand,
    /// The same, and then someone with no hooks saved a note.
    Note,
    /// A call has several steps if other captures were made while it ran.
    Tool {
        call: Call,
        /// The other sessions that were running a command at the time.
        rivals: Vec<String>,
    },
    Sdd(OwnWrite),
}

/// One write of ours.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OwnWrite {
    pub cause: Cause,
    /// It is `None` if a person ran the command.
    pub turn: Option<SessionTurn>,
    /// An undo names the steps that it took back, and a redo names that undo.
    pub reverses: Vec<CommitId>,
    pub replaced: Vec<Replaced>,
}

/// The first of the files that the last capture lacks. A change to one can be told, though not taken back.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Watched {
    /// Each has its stamp.
    left_out: BTreeMap<TreePath, String>,
    ignored: Paths,
}

/// One turn of one client's session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionTurn {
    pub session: String,
    pub client: String,
    pub began_at: DateTime<Utc>,
    /// Only its start is kept here.
    pub prompt: String,
}

impl Step {
    pub fn call(&self) -> Option<&Call> {
        match &self.author {
            Author::Tool { call, .. } => Some(call),
            _ => None,
        }
    }

    pub fn own_write(&self) -> Option<&OwnWrite> {
        match &self.author {
            Author::Sdd(write) => Some(write),
            _ => None,
        }
    }

    pub fn turn(&self) -> Option<&SessionTurn> {
        let of_write = || self.own_write()?.turn.as_ref();
        self.call().map(|call| &call.caller.turn).or_else(of_write)
    }

    pub fn session(&self) -> Option<&str> {
        self.turn().map(|turn| &*turn.session)
    }

    pub fn cause(&self) -> Option<Cause> {
        self.own_write().map(|write| write.cause)
    }

    pub fn reverses(&self) -> &[CommitId] {
        self.own_write().map_or(&[], |write| &write.reverses)
    }
}
