//! What the hooks of one checkout remember from call to call. Losing it costs at most one reminder.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::capture::Checkout;
use crate::lock;

const MOST_SESSIONS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnMemory {
    /// The one that was heard of last comes last.
    sessions: Vec<ClientSession>,
    /// A digest of the files and claims that a hook captured last, and that capture's commit.
    pub captured: Option<(String, String)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientSession {
    id: String,
    /// The fingerprint of the files when the turn began, and when that was.
    pub turn_began: Option<(String, DateTime<Utc>)>,
    /// Stands for the notes that the agent had when it was last sent back.
    pub sent_back_with: Option<String>,
    /// It has not stopped since.
    pub was_just_sent_back: bool,
}

/// Holds the lock, since several sessions may share a checkout.
pub struct MemoryFile {
    path: PathBuf,
    _lock: File,
}

impl MemoryFile {
    pub fn open(checkout: &Checkout) -> anyhow::Result<(Self, TurnMemory)> {
        let path = checkout.git_folder().join("sdd-turns");
        let lock = lock::acquire(&path.with_file_name("sdd-turns-lock"), PATIENCE)?
            .context("another hook is at work")?;
        let memory = fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        Ok((Self { path, _lock: lock }, memory))
    }

    pub fn save(self, memory: &TurnMemory) -> anyhow::Result<()> {
        Ok(fs::write(&self.path, serde_json::to_vec(memory)?)?)
    }
}

impl TurnMemory {
    pub fn session(&mut self, id: &str) -> &mut ClientSession {
        let known = self
            .sessions
            .iter()
            .position(|session| session.id == id)
            .map(|at| self.sessions.remove(at));
        self.sessions
            .drain(..self.sessions.len().saturating_sub(MOST_SESSIONS - 1));
        let last = self.sessions.len();
        self.sessions.push(known.unwrap_or(ClientSession {
            id: id.to_owned(),
            ..ClientSession::default()
        }));
        &mut self.sessions[last]
    }
}
