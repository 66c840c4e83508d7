//! Keeps a file for each session of a client. They are in the git folder, where no capture or archive looks.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, TimeDelta, Utc};

use super::session::ClientSession;
use crate::project::Project;
use crate::support::folder::remove_if_there;
use crate::support::record::short_digest;
use crate::support::{atomic, git_folder, lock};

const FOLDER: &str = "sdd-sessions";
const MOST_SESSIONS: usize = 100;
const PATIENCE: Duration = Duration::from_secs(2);

/// All worktrees of a repository share it, since a session can go from one to another.
pub struct SessionStore {
    folder: PathBuf,
}

impl SessionStore {
    /// Returns `None` outside git.
    pub fn of(project: &Project) -> Option<Self> {
        let common = git_folder::common(project.workspace.git_top.as_deref()?)?;
        Some(Self {
            folder: common.join(FOLDER),
        })
    }

    /// The one that was heard of last comes first.
    pub fn all(&self) -> Vec<ClientSession> {
        let files = self.files().into_iter().take(MOST_SESSIONS);
        let mut sessions: Vec<_> = files.filter_map(|(_, path)| read(&path)).collect();
        sessions.sort_by_key(|session| Reverse(session.place_in_time()));
        sessions
    }

    /// The session `id`, which is a new one if there is none yet.
    pub fn get(&self, id: &str) -> ClientSession {
        ClientSession {
            id: id.to_owned(),
            ..read(&self.path_of(id)).unwrap_or_default()
        }
    }

    pub fn update<T>(
        &self,
        id: &str,
        change: impl FnOnce(&mut ClientSession) -> T,
    ) -> anyhow::Result<T> {
        let path = self.path_of(id);
        let unwritten = || format!("cannot write {}", path.display());
        fs::create_dir_all(&self.folder).with_context(unwritten)?;
        let _lock = lock::acquire(&self.folder.join("lock"), PATIENCE)
            .with_context(unwritten)?
            .context("another hook is at work")?;
        let mut session = self.get(id);
        let outcome = change(&mut session);
        atomic::copy_text(&path, &serde_json::to_string(&session)?).with_context(unwritten)?;
        Ok(outcome)
    }

    /// Removes the sessions that have been silent for longer than `age`, and the oldest if there are too many.
    pub fn expire(&self, age: TimeDelta) -> anyhow::Result<()> {
        for (place, (written_at, path)) in self.files().into_iter().enumerate() {
            if place >= MOST_SESSIONS || Utc::now() - written_at > age {
                remove_if_there(&path)?;
            }
        }
        Ok(())
    }

    fn path_of(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{}.json", short_digest(id)))
    }

    /// The one that was written last comes first.
    fn files(&self) -> Vec<(DateTime<Utc>, PathBuf)> {
        let dated = |entry: fs::DirEntry| {
            let path = entry.path();
            path.extension().filter(|ending| *ending == "json")?;
            Some((entry.metadata().ok()?.modified().ok()?.into(), path))
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(dated).collect();
        files.sort_by_key(|(written_at, _)| Reverse(*written_at));
        files
    }
}

/// The one that was heard of last comes first. There are none outside git.
pub fn all(project: &Project) -> Vec<ClientSession> {
    SessionStore::of(project).map_or_else(Vec::new, |store| store.all())
}

pub fn has_sessions(project: &Project) -> bool {
    SessionStore::of(project).is_some_and(|store| store.folder.exists())
}

/// A power cut may have left the file empty.
fn read(path: &Path) -> Option<ClientSession> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}
