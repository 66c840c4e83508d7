//! The text of a save, which is on disk from before the tracker is asked until it has become a revision.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};

use super::payload::Payload;
use crate::store::Store;
use crate::support::error::Result;
use crate::support::{atomic, record};

const PREFIX: &str = ".unsaved-";

/// Its file holds a payload, so it can be given to another save as it is.
pub struct UnsavedNote {
    pub path: PathBuf,
    pub payload: Payload,
    pub kept_at: DateTime<Utc>,
    /// The lock tells other processes that the save is still running.
    _lock: Option<File>,
}

impl UnsavedNote {
    pub fn keep(store: &Store, agent: &str, payload: &Payload) -> Result<Self> {
        let kept_at = Utc::now();
        let name = format!("{}{}.json", prefix(agent), record::new_id(kept_at));
        let path = store.write_private(&name, |file| atomic::create_at(file, payload))?;
        atomic::sync_folder(path.parent().unwrap_or(&path));
        let lock = File::open(&path)
            .ok()
            .filter(|file| file.try_lock().is_ok());
        Ok(Self {
            path,
            payload: payload.clone(),
            kept_at,
            _lock: lock,
        })
    }

    /// The saves of `agent` that failed or were killed, oldest first.
    pub fn abandoned(store: &Store, agent: &str) -> Vec<Self> {
        store
            .private_files(&prefix(agent))
            .into_iter()
            .filter_map(Self::open_if_abandoned)
            .collect()
    }

    fn open_if_abandoned(path: PathBuf) -> Option<Self> {
        let file = File::open(&path).ok()?;
        file.try_lock_shared().ok()?;
        let kept_at = file.metadata().ok()?.modified().ok()?.into();
        let payload = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some(Self {
            path,
            payload,
            kept_at,
            _lock: None,
        })
    }

    pub fn is_one(path: &Path) -> bool {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    pub fn discard(self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn prefix(agent: &str) -> String {
    format!("{PREFIX}{}-", record::short_digest(agent))
}
