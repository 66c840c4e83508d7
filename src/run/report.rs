//! Gathers what a report tells: a snapshot, and what the project has around it. It asks no server.

use std::collections::HashSet;

use super::history;
use super::overview::Overview;
use super::runs::RunSummary;
use super::snapshot::store::{self, StoredSnapshot};
use super::snapshot::summary::SnapshotSummary;
use crate::notes::records::{NoteStore, Revision, TakeoverEvent, pending};
use crate::project::Project;
use crate::support::error::Result;
use crate::support::ids;
use crate::tasks::{Job, Task};

pub struct Report {
    pub snapshot: StoredSnapshot,
    /// Those of the same tasks that were taken before it, oldest first.
    pub earlier: Vec<SnapshotSummary>,
    /// If a folder was named, these are the runs in it, up to this one.
    pub runs: Vec<RunSummary>,
    /// The takeover requests that were open at its time.
    pub requests: Vec<TakeoverEvent>,
    /// False if this project has neither a snapshot nor a note of its tasks.
    pub is_from_here: bool,
    /// The snapshot is a copy outside the project's own folder, and so may be read where the run's files are not.
    pub is_archived: bool,
    store: NoteStore,
}

impl Report {
    pub fn gather(project: &Project, reference: &str) -> Result<Self> {
        let mut report = Self::of(project, store::find(project, reference)?)?;
        if let Some(folder) = store::folder_named(project, reference) {
            report.runs = history::runs(project, Some(&folder), None, None)?;
            let time = report.snapshot.state.timestamp;
            report.runs.retain(|run| run.last.timestamp <= time);
        }
        Ok(report)
    }

    pub fn of(project: &Project, snapshot: StoredSnapshot) -> Result<Self> {
        let store = project.notes();
        let state = &snapshot.state;
        let keys = store.keys()?;
        let has_records = |task: &&Task| keys.contains(&ids::task_key(&task.id));
        let with_records = Vec::from_iter(state.all_tasks().iter().filter(has_records));
        let mut requests = Vec::new();
        for task in with_records.iter().filter(|task| !task.has_ended()) {
            let mut events = store.task(&task.id).events()?;
            events.retain(|event| event.at <= state.time());
            requests.extend(pending(events));
        }

        let ids: HashSet<&String> = state.own_tasks().map(|task| &task.id).collect();
        let has_same_tasks =
            |it: &SnapshotSummary| it.first_task_id.as_ref().is_some_and(|id| ids.contains(id));
        let mut earlier = history::briefs(project, None, None, None)?;
        earlier.retain(has_same_tasks);
        let is_from_here = !earlier.is_empty() || !with_records.is_empty();
        let is_archived = snapshot.path.parent() != Some(&project.workspace.sessions());
        if is_archived {
            let known: HashSet<String> = earlier.iter().map(|brief| brief.id.clone()).collect();
            let mut files = store::files_beside(&snapshot.path)?;
            files.retain(|path| !known.contains(&store::id_of(path)));
            let load = |path| StoredSnapshot::load_or_warn(project, path);
            let others = files.into_iter().filter_map(load);
            earlier.extend(others.map(|other| SnapshotSummary::of(&other, &project.secrets)));
        }
        earlier.retain(|brief| has_same_tasks(brief) && brief.timestamp < state.timestamp);
        earlier.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
        // A copy need not have the name of its original.
        earlier.dedup_by_key(|brief| brief.timestamp);
        Ok(Self {
            runs: Vec::new(),
            earlier,
            is_archived,
            snapshot,
            requests,
            is_from_here,
            store,
        })
    }

    /// The job's latest note at the snapshot's time, and its earlier decisions. The snapshot has only the latest
    /// note of an unfinished job, so the rest comes from the project.
    pub fn note_of(
        &self,
        job: &Job<'_>,
        overview: &Overview<'_>,
    ) -> Result<Option<(Revision, Vec<String>)>> {
        let state = &self.snapshot.state;
        let attempts = overview.index.lineage(job.task);
        let histories: Vec<_> = attempts
            .iter()
            .map(|task| self.store.task(&task.id).revisions())
            .collect::<Result<_>>()?;
        let mut newest_first = histories
            .into_iter()
            .flat_map(Iterator::rev)
            .filter(|note| note.saved_at <= state.time());
        let carried = overview.note_of(job).map(|carried| carried.note.clone());
        let latest = carried.or_else(|| newest_first.next());
        Ok(latest.map(|latest| {
            let earlier_decisions = latest.earlier_decisions(newest_first);
            (latest, earlier_decisions)
        }))
    }
}
