//! Remembers each snapshot's row, so that a long history is not read again. It can be deleted at any time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::store::{StoredSnapshot, id_of};
use super::summary::SnapshotSummary;
use crate::project::Project;
use crate::support::input::MIB;
use crate::support::{atomic, folder};

/// Raise the number whenever a row would come out differently.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");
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
    stamp: Stamp,
    brief: SnapshotSummary,
    /// The brief leaves it out of its JSON.
    first_task_id: Option<String>,
}

/// What changes when a file does. On Unix no program can set the last two back.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    length: u64,
    modified: Option<f64>,
    changed: Option<f64>,
    inode: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let inode = 0;
        Some(Self {
            length: file.len(),
            modified: folder::unix_seconds(file.modified()),
            changed: folder::changed_at(&file),
            inode,
        })
    }

    /// A file that changed just now could change again within the same tick of the file system's clock.
    fn is_settled(&self) -> bool {
        let tick = |changed: f64| if changed.fract() == 0.0 { 2.0 } else { 0.02 };
        self.changed
            .zip(folder::unix_seconds(Ok(SystemTime::now())))
            .is_some_and(|(changed, now)| (now - changed).abs() > tick(changed))
    }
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
        let stamp = Stamp::of(path).filter(Stamp::is_settled);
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
            self.bytes_read += stamp.length;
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
