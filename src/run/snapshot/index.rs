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
    file: IndexFile,
    /// Of the snapshots whose rows are new since the index was read.
    bytes_read: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct IndexFile {
    version: String,
    /// A table keeps spare room, which would take megabytes if it held the rows themselves.
    rows: HashMap<String, Box<IndexRow>>,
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
        let file = fs::read(path(project))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<IndexFile>(&bytes).ok());
        Self {
            project,
            file: file
                .filter(|file| file.version == VERSION)
                .unwrap_or_default(),
            bytes_read: 0,
        }
    }

    /// `None`, with a warning, for a file that cannot be read.
    pub fn brief(&mut self, path: &Path) -> Option<SnapshotSummary> {
        let id = id_of(path);
        let stamp = settled_stamp(path);
        if let Some(row) = self
            .file
            .rows
            .get(&id)
            .filter(|row| Some(&row.stamp) == stamp.as_ref())
        {
            // The project may have moved, and may have another token by now.
            let brief = SnapshotSummary {
                path: path.to_owned(),
                first_task_id: row.first_task_id.clone(),
                ..row.brief.clone()
            };
            return Some(self.project.secrets.redacted_record(brief));
        }
        let brief = SnapshotSummary::of(
            &StoredSnapshot::load_or_warn(self.project, path.to_owned())?,
            &self.project.secrets,
        );
        if let Some(stamp) = stamp {
            self.bytes_read += path.metadata().map_or(0, |file| file.len());
            self.file.rows.insert(
                id,
                Box::new(IndexRow {
                    stamp,
                    brief: brief.clone(),
                    first_task_id: brief.first_task_id.clone(),
                }),
            );
        }
        Some(brief)
    }

    /// Writes the rows of `files` down, if that saves time. Failing to is no failure: the project may be read-only.
    pub fn save(mut self, files: &[PathBuf]) {
        if self.bytes_read < WORTH_SAVING {
            return;
        }
        let rows = files
            .iter()
            .filter_map(|path| self.file.rows.remove_entry(&id_of(path)))
            .collect();
        let path = path(self.project);
        if atomic::replace(
            &path,
            &IndexFile {
                version: VERSION.to_owned(),
                rows,
            },
        )
        .is_ok()
        {
            let _ = fs::write(path.with_file_name(".gitignore"), "*\n");
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project
        .workspace
        .sessions()
        .join(".index")
        .join("rows.json")
}
