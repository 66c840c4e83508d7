//! The text of a save, on disk from before the server is asked until it has become a revision.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};

use super::layout::{IGNORE_FILE, NotesFolder};
use crate::error::Result;
use crate::note::payload::Payload;
use crate::record::{new_id, short_digest};
use crate::{atomic, folder};

const PREFIX: &str = ".unsaved-";

/// Its file is a payload, so it can be given to another save as it is.
pub struct UnsavedNote {
    pub path: PathBuf,
    pub payload: Payload,
    pub kept_at: DateTime<Utc>,
    /// Tells other processes that this save still runs.
    _lock: Option<File>,
}

pub fn keep(layout: &NotesFolder, agent: &str, payload: &Payload) -> Result<UnsavedNote> {
    let kept_at = Utc::now();
    layout.prepare(&layout.folder)?;
    let path = atomic::create(
        &layout.folder,
        [format!("{}{}.json", prefix(agent), new_id(kept_at))],
        payload,
    )?;
    layout
        .folder
        .ancestors()
        .take(2)
        .for_each(atomic::sync_folder);
    let lock = File::open(&path)
        .ok()
        .filter(|file| file.try_lock().is_ok());
    Ok(UnsavedNote {
        path,
        payload: payload.clone(),
        kept_at,
        _lock: lock,
    })
}

pub fn abandoned(layout: &NotesFolder, agent: &str) -> Vec<UnsavedNote> {
    let (mut names, prefix) = (
        folder::names(&layout.folder).unwrap_or_default(),
        prefix(agent),
    );
    names.retain(|name| name.starts_with(&prefix));
    names.sort();
    let read = |name: &String| {
        let path = layout.folder.join(name);
        let file = File::open(&path)
            .ok()
            .filter(|file| file.try_lock_shared().is_ok())?;
        let (kept_at, payload) = (
            file.metadata().ok()?.modified().ok()?.into(),
            serde_json::from_slice(&fs::read(&path).ok()?).ok()?,
        );
        Some(UnsavedNote {
            path,
            payload,
            kept_at,
            _lock: None,
        })
    };
    names.iter().filter_map(read).collect()
}

impl UnsavedNote {
    pub fn is_one(path: &Path) -> bool {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    /// Leaves no trace, so that a save that was refused has stored nothing.
    pub fn discard(self) {
        let _ = fs::remove_file(&self.path);
        // The first other name settles it, and there may be thousands.
        let is_bare = |store: &&Path| {
            fs::read_dir(store).is_ok_and(|mut files| {
                files.all(|file| file.is_ok_and(|file| file.file_name() == IGNORE_FILE))
            })
        };
        if let Some(store) = self.path.parent().filter(is_bare) {
            let _ = fs::remove_file(store.join(IGNORE_FILE));
        }
    }
}

fn prefix(agent: &str) -> String {
    format!("{PREFIX}{}-", short_digest(agent))
}
