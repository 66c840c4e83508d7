//! Remembers each snapshot's row, so that a long history is not read again. It can be deleted at any time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::store::{StoredSnapshot, id_of};
use super::summary::SnapshotSummary;
use crate::project::Project;
use crate::support::atomic;
use crate::support::input::MIB;
use crate::support::stamp::settled_stamp;

/// Raise the number whenever a row would come out differently.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/4");
/// Fewer bytes of snapshots than this are read faster than an index is written.
const WORTH_SAVING: u64 = MIB as u64;

pub struct Index<'a> {
    project: &'a Project,
    rows: Rows,
    /// Of the snapshots whose rows are new since the index was read.
    bytes_read: u64,
}

/// A table keeps spare room, which would take megabytes if it held the rows themselves.
type Rows = HashMap<String, Box<IndexRow>>;

#[derive(Serialize, Deserialize)]
struct IndexFile {
    version: String,
    rows: Rows,
}

#[derive(Serialize, Deserialize)]
struct IndexRow {
    stamp: String,
    brief: SnapshotSummary,
    /// The brief leaves it out of its JSON.
    first_task_id: Option<String>,
}

impl<'a> Index<'a> {
    pub fn open(project: &'a Project) -> Self {
        let bytes = fs::read(path(project)).unwrap_or_default();
        let file = serde_json::from_slice::<IndexFile>(&bytes).ok();
        let file = file.filter(|file| file.version == VERSION);
        Self {
            project,
            rows: file.map(|file| file.rows).unwrap_or_default(),
            bytes_read: 0,
        }
    }

    /// `None`, with a warning, for a file that cannot be read.
    pub fn brief(&mut self, path: &Path) -> Option<SnapshotSummary> {
        let id = id_of(path);
        let stamp = settled_stamp(path);
        if let Some(row) = self.rows.get(&id)
            && Some(&row.stamp) == stamp.as_ref()
        {
            // The project may have moved, and may have another token by now.
            let brief = SnapshotSummary {
                path: path.to_owned(),
                first_task_id: row.first_task_id.clone(),
                ..row.brief.clone()
            };
            return Some(self.project.secrets.redacted_record(brief));
        }
        let snapshot = StoredSnapshot::load_or_warn(self.project, path.to_owned())?;
        let brief = SnapshotSummary::of(&snapshot, &self.project.secrets);
        if let Some(stamp) = stamp {
            self.bytes_read += path.metadata().map_or(0, |file| file.len());
            let row = IndexRow {
                stamp,
                brief: brief.clone(),
                first_task_id: brief.first_task_id.clone(),
            };
            self.rows.insert(id, Box::new(row));
        }
        Some(brief)
    }

    /// Writes the rows of `files` down, if that saves time. Failing to is no failure: the project may be read-only.
    pub fn save(mut self, files: &[PathBuf]) {
        if self.bytes_read < WORTH_SAVING {
            return;
        }
        let row = |path: &PathBuf| self.rows.remove_entry(&id_of(path));
        let file = IndexFile {
            version: VERSION.to_owned(),
            rows: files.iter().filter_map(row).collect(),
        };
        let path = path(self.project);
        if atomic::replace(&path, &file).is_ok() {
            let _ = fs::write(path.with_file_name(".gitignore"), "*\n");
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project.workspace.sessions().join(".index/rows.json")
}
