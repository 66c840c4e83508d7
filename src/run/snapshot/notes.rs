//! The notes that a snapshot carries.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::{Paths, TreePath};
use crate::notes::records::{NoteStore, Revision};
use crate::notes::share::NoteExchange;
use crate::project::Project;
use crate::secrets::texts;
use crate::support::error::{Result, Warnings};
use crate::support::ids;
use crate::tasks::{JobIndex, Phase, Task};
use crate::work::Occasion;
use crate::work::door::Door;

/// The latest note of an unfinished job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Carried")]
pub struct SnapshotNote {
    /// The job's last attempt.
    pub task_id: String,
    /// The note was written on an earlier attempt.
    pub inherited: bool,
    pub note: Revision,
}

texts!(SnapshotNote { task_id, note } beside { inherited });

/// Fetches the notes of the jobs in flight. A failure fails the snapshot, which would lack them.
pub fn pull(exchange: &NoteExchange<'_>, tasks: &[Task], warnings: &Warnings) -> Result<()> {
    let index = JobIndex::of(tasks);
    for job in index.jobs.iter().filter(|job| job.phase == Phase::InFlight) {
        for attempt in index.lineage(job.task) {
            if exchange.pull(&attempt.id)?.is_none() {
                warnings.add("this server keeps no artifacts, so there are no notes to pull");
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The notes for `tasks`, which learn from them whether they are accepted or working.
pub fn carry(store: &NoteStore, tasks: &mut [Task]) -> Result<Vec<SnapshotNote>> {
    let mut carried = Vec::new();
    let keys = store.keys()?;
    if !keys.is_empty() {
        let index = JobIndex::of(tasks);
        for job in index.jobs.iter().filter(|job| job.phase != Phase::Done) {
            let sources = index
                .lineage(job.task)
                .into_iter()
                .map(|task| &*task.id)
                .filter(|id| keys.contains(&ids::task_key(id)));
            if let Some(note) = store.first_latest(sources)? {
                carried.push(SnapshotNote {
                    task_id: job.task.id.clone(),
                    inherited: note.task_id != job.task.id,
                    note,
                });
            }
        }
    }
    let noted = with_own_note(&carried);
    for task in tasks {
        task.is_under_way = task.is_under_way_with(noted.contains(&*task.id));
    }
    Ok(carried)
}

/// A snapshot is made to be passed on, so its notes name no file that would stay behind.
pub fn drop_private_names(project: &Project, notes: &mut [SnapshotNote]) {
    let summaries = notes.iter().filter_map(|it| it.note.work.as_ref());
    let files = summaries.flat_map(|work| &work.files);
    let mut files: Paths = files.map(|it| TreePath(it.clone().into_bytes())).collect();
    if let Some(checkout) = project.checkout().filter(|_| !files.is_empty()) {
        let door = Door::open(&checkout, &project.secrets, Occasion::DryRun);
        let private = door.and_then(|mut door| door.private_among(files.clone()));
        files = &files
            - &private.unwrap_or_else(|error| {
                let warning = format!("the notes name none of their captures' files: {error:#}");
                project.warnings.add(warning);
                files.clone()
            });
    }
    for SnapshotNote { note, .. } in notes {
        note.work = note.work.take().map(|work| work.naming_only(&files));
    }
}

pub fn with_own_note(notes: &[SnapshotNote]) -> std::collections::HashSet<&str> {
    notes.iter().map(|carried| &*carried.note.task_id).collect()
}
