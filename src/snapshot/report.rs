//! Gathers what a report tells: a snapshot, and what the project has around it. It asks no server.

use std::collections::HashSet;

use super::history;
use super::store::{self, Stored};
use super::summary::Brief;
use crate::error::Result;
use crate::note::event::{Event, pending};
use crate::note::{NoteStore, Revision, open_store};
use crate::project::Project;
use crate::tasks::jobs::{Job, JobIndex};

pub struct Report {
    pub snapshot: Stored,
    /// Those of the same tasks that were taken before it, oldest first.
    pub earlier: Vec<Brief>,
    /// The takeover requests that were open at its time.
    pub requests: Vec<Event>,
    store: NoteStore,
}

impl Report {
    pub fn gather(project: &Project, reference: &str) -> Result<Self> {
        let (snapshot, store) = (store::find(project, reference)?, open_store(project));
        let (state, mut requests) = (&snapshot.state, Vec::new());
        let has_records = store.index()?;
        let tasks = state.tasks.iter().flatten().filter(|task| !task.has_ended());
        for task in tasks.filter(|task| has_records.as_ref().is_some_and(|has| has(&task.id))) {
            let mut events = store.task(&task.id).events()?;
            events.retain(|event| event.at <= state.time());
            requests.extend(pending(events));
        }
        Ok(Self { earlier: earlier(project, &snapshot)?, snapshot, requests, store })
    }

    /// The job's latest note at the snapshot's time, and its earlier decisions. The snapshot has only the latest
    /// note of an unfinished job, so the rest comes from the project.
    pub fn note_of(&self, job: &Job<'_>, index: &JobIndex<'_>) -> Result<Option<(Revision, Vec<String>)>> {
        let (state, attempts) = (&self.snapshot.state, index.note_sources(&job.task.id));
        let histories: Vec<_> =
            attempts.iter().map(|task| self.store.task(&task.id).revisions()).collect::<Result<_>>()?;
        let mut newest_first =
            histories.into_iter().flat_map(Iterator::rev).filter(|note| note.saved_at <= state.time());
        let carried = state.notes.iter().find(|carried| carried.task_id == job.task.id);
        let latest = carried.map(|carried| carried.note.clone()).or_else(|| newest_first.next());
        Ok(latest.map(|latest| {
            let earlier_decisions = latest.earlier_decisions(newest_first);
            (latest, earlier_decisions)
        }))
    }
}

/// From the project, and from the snapshot's own folder, which may be an archive.
fn earlier(project: &Project, snapshot: &Stored) -> Result<Vec<Brief>> {
    let ids: HashSet<&String> = snapshot.state.tasks.iter().flatten().map(|task| &task.id).collect();
    let mut briefs = history::briefs(project, None, None)?;
    let has_same_tasks = |brief: &Brief| brief.first_task_id.as_ref().is_some_and(|id| ids.contains(id));
    briefs.retain(has_same_tasks);
    if snapshot.path.parent() != Some(&project.workspace.sessions()) {
        let known: HashSet<String> = briefs.iter().map(|brief| brief.id.clone()).collect();
        let archived =
            store::files_beside(&snapshot.path)?.into_iter().filter(|path| !known.contains(&store::id_of(path)));
        let archived = archived.filter_map(|path| Stored::load_or_warn(project, path));
        briefs.extend(archived.map(|other| Brief::of(&other, &project.secrets)).filter(has_same_tasks));
    }
    briefs.retain(|brief| brief.timestamp < snapshot.state.timestamp);
    briefs.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
    // A copy need not have the name of its original.
    briefs.dedup_by_key(|brief| brief.timestamp);
    Ok(briefs)
}
