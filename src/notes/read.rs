//! Reads a task's note, which may be inherited from an earlier attempt at the job.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::lineage::Lineage;
use super::open::Workflow;
use super::records::{Freshness, NoteText, Revision};
use crate::git::Checkout;
use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::tasks::continuation::Description;
use crate::tasks::{HeldTask, RunState, Task, prefix};
use crate::work::{self, CaptureSummary, LeftOut, kept};

/// A task and its latest note.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct TaskWithNote {
    pub task_id: String,
    pub title: String,
    /// What is to be done. Null if the task has none, or no server or journal has the task.
    pub description: Option<String>,
    /// The server's status; null if no server or journal has the task.
    pub status: Option<String>,
    /// `accepted` or `working` for a task in flight, and else the status.
    pub state: Option<String>,
    pub holder: Option<String>,
    /// Null unless the orchestrator spawned the holder.
    pub holder_alive: Option<bool>,
    pub note: Option<NoteView>,
    /// Why the server's notes could not be fetched. It may have a later one than this.
    pub may_be_behind: Option<String>,
    /// The parts of the note that were cut to save room.
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct NoteView {
    pub revision: String,
    pub author: String,
    pub saved_at: DateTime<Utc>,
    /// The earlier attempt that the note was written on; null if it is the task's own.
    pub inherited_from: Option<String>,
    /// That attempt was in an earlier run.
    pub from_earlier_run: bool,
    /// No plan ties that attempt to this task: the two only have the same title.
    pub matched_by_title: bool,
    pub git_sha: String,
    pub git_branch: Option<String>,
    pub checkpoint: NoteText,
    /// Decisions of earlier notes that this one does not repeat, newest first. They may no longer hold.
    pub earlier_decisions: Vec<String>,
    /// Whether the note still holds in this checkout.
    pub freshness: Freshness,
    /// Null if the checkout was not captured with it.
    pub work: Option<CaptureView>,
}

/// The files that were captured with a note.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CaptureView {
    pub commit: String,
    /// Whether this repository has that commit.
    pub is_here: bool,
    /// This repository lacks it, and has a later capture of the task.
    pub has_later_work: bool,
    /// How many uncommitted files it has.
    pub file_count: usize,
    /// The first of the changed files that were kept out of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_count: usize,
    /// The files whose edits it has, and this checkout has lost since.
    pub gone_files: Vec<String>,
    /// It was made in this checkout, or `resume` has brought it.
    #[serde(skip)]
    pub has_come: bool,
}

#[derive(Debug, Serialize)]
pub struct NoteLog {
    pub task_id: String,
    /// The revisions, oldest first, starting with those of earlier attempts.
    pub revisions: Vec<LoggedRevision>,
    pub may_be_behind: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LoggedRevision {
    #[serde(flatten)]
    pub revision: Revision,
    pub inherited: bool,
    pub dropped_decisions: Vec<String>,
}

pub fn show(project: &Project, typed: Option<&str>) -> Result<TaskWithNote> {
    Workflow::read(project, |workflow| {
        by_id(workflow, &workflow.task_to_read(typed)?)
    })
}

pub fn log(project: &Project, typed: Option<&str>) -> Result<NoteLog> {
    Workflow::read(project, |workflow| {
        let (lineage, _) = locate(workflow, &workflow.task_to_read(typed)?)?;
        let mut revisions: Vec<LoggedRevision> = Vec::new();
        for id in lineage.certain_ids().iter().rev() {
            for revision in workflow.notes.task(id).revisions()? {
                let previous = revisions.last().map(|it| &it.revision.checkpoint);
                let dropped = previous.map(|it| it.drops(&revision.checkpoint));
                revisions.push(LoggedRevision {
                    revision,
                    inherited: *id != lineage.task_id,
                    dropped_decisions: dropped.unwrap_or_default().decisions,
                });
            }
        }
        Ok(NoteLog {
            task_id: lineage.task_id,
            revisions,
            may_be_behind: may_be_behind(workflow),
        })
    })
}

pub(super) fn by_id(workflow: &Workflow<'_>, typed: &str) -> Result<TaskWithNote> {
    // The notes are fetched first, since their author is the likeliest holder.
    let (lineage, task) = locate(workflow, typed)?;
    let held = task.map(|task| workflow.holder_of(task)).transpose()?;
    assemble(workflow, &lineage, held.as_ref())
}

pub(super) fn with_note(workflow: &Workflow<'_>, held: &HeldTask) -> Result<TaskWithNote> {
    assemble(workflow, &fetch(workflow, &held.task)?, Some(held))
}

/// Finds the task that `typed` stands for, and fetches its notes. The task is `None` if only its notes are left.
pub fn locate(workflow: &Workflow<'_>, typed: &str) -> Result<(Lineage, Option<Task>)> {
    ids::check_task(typed)?;
    let mut id = typed.to_owned();
    let mut task = workflow.task(typed)?;
    if task.is_none() && !workflow.notes.task(typed).exists() {
        id = match workflow.complete_id(typed, &workflow.notes.plain_task_ids()?)? {
            Some(id) => id,
            None if workflow.outage.is_some() => {
                return Err(Error::other(format!(
                    "this checkout has no note on task {typed}"
                )));
            }
            None => return Err(prefix::no_such_task(typed)),
        };
        task = workflow.task(&id)?;
    }
    let Some(task) = task else {
        let lineage = Lineage::alone(&id);
        pull(workflow, &lineage);
        return Ok((lineage, None));
    };
    Ok((fetch(workflow, &task)?, Some(task)))
}

/// Finds the lineage of `task`, and fetches the server's notes on all of it.
pub(super) fn fetch(workflow: &Workflow<'_>, task: &Task) -> Result<Lineage> {
    let lineage = Lineage::of(workflow, task)?;
    pull(workflow, &lineage);
    if !workflow.tracker.has_runs() {
        return Ok(lineage);
    }
    lineage.or_by_title(workflow, task, |id| Ok(workflow.task(id)?.is_some()))
}

/// A failure is only a warning, since a reader is better served by the notes that are here, marked as such.
pub fn pull(workflow: &Workflow<'_>, lineage: &Lineage) {
    if workflow.fetch_failure.get().is_none()
        && let Some(exchange) = workflow.exchange()
        && let Err(error) = exchange.pull_each(lineage.ids_in_this_run())
    {
        workflow
            .project
            .warnings
            .add(format!("the server may have newer notes: {error}"));
        workflow.fetch_failure.get_or_init(|| error.to_string());
    }
}

fn may_be_behind(workflow: &Workflow<'_>) -> Option<String> {
    workflow
        .fetch_failure
        .get()
        .map(|why| workflow.project.secrets.redacted(why))
}

pub(super) fn assemble(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
    held: Option<&HeldTask>,
) -> Result<TaskWithNote> {
    let mut shown = TaskWithNote {
        task_id: lineage.task_id.clone(),
        note: latest_note(workflow, lineage)?,
        may_be_behind: may_be_behind(workflow),
        ..TaskWithNote::default()
    };
    let Some(HeldTask { task, holder }) = held else {
        let latest = workflow.notes.first_latest(lineage.ids())?;
        shown.title = latest.map(|latest| latest.task_title).unwrap_or_default();
        return Ok(shown);
    };
    let note = shown.note.as_ref();
    let has_own_note = note.is_some_and(|note| note.inherited_from.is_none());
    shown.title = task.title.clone();
    shown.description = match &task.extras.description {
        // A plan copies the note into the description, and a reader who gets the note itself needs no copy.
        Some(text) if note.is_some() => Some(Description::parse(text).without_note.to_owned()),
        description => description.clone(),
    };
    shown.status = Some(task.status.to_string());
    shown.state = Some(task.state(has_own_note).to_owned());
    if let Some(holder) = holder {
        shown.holder = Some(holder.name().to_owned());
        shown.holder_alive = holder.is_alive(RunState::Unknown);
    }
    Ok(shown)
}

pub fn latest_note(workflow: &Workflow<'_>, lineage: &Lineage) -> Result<Option<NoteView>> {
    Ok(note_view(workflow, lineage, revisions(workflow, lineage)?))
}

/// The latest comes first.
pub fn revisions(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
) -> Result<impl Iterator<Item = Revision>> {
    let histories: Vec<_> = lineage
        .ids()
        .iter()
        .map(|id| workflow.notes.task(id).revisions())
        .collect::<Result<_>>()?;
    Ok(histories.into_iter().flat_map(Iterator::rev))
}

pub fn note_view(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
    mut newest_first: impl Iterator<Item = Revision>,
) -> Option<NoteView> {
    let latest = newest_first.next()?;
    let distance = workflow.distance_to(&latest.git_sha);
    Some(NoteView {
        earlier_decisions: latest.earlier_decisions(newest_first),
        freshness: Freshness::of(&latest, &workflow.project.workspace, distance),
        work: capture_view(workflow, &latest),
        from_earlier_run: !lineage.ids_in_this_run().contains(&latest.task_id),
        matched_by_title: lineage.is_by_title,
        inherited_from: (latest.task_id != lineage.task_id).then_some(latest.task_id),
        revision: latest.id,
        author: latest.author,
        saved_at: latest.saved_at,
        git_sha: latest.git_sha,
        git_branch: latest.git_branch,
        checkpoint: latest.checkpoint,
    })
}

fn capture_view(workflow: &Workflow<'_>, note: &Revision) -> Option<CaptureView> {
    let noted = note.work.as_ref()?;
    let mut view = CaptureView {
        is_here: false,
        has_later_work: false,
        has_come: false,
        commit: noted.commit.clone(),
        file_count: noted.file_count,
        left_out: noted.left_out.clone(),
        left_out_count: noted.left_out_count,
        gone_files: Vec::new(),
    };
    let Some(checkout) = workflow.checkout() else {
        return Some(view);
    };
    view.is_here = checkout.commit_by_id(&noted.commit).is_some();
    // Another clone sends only a copy, and only of its latest capture.
    let is_absent = !view.is_here;
    let mut look_for_copy = || {
        if let Some(copy) = kept::find(checkout, &note.task_id, &noted.commit)? {
            (view.is_here, view.commit) = (true, copy.commit.to_string());
        } else {
            let refs = kept::refs(checkout, Some(&note.task_id))?;
            view.has_later_work = kept::has_later(&refs, noted, note.claimed_at_ms, &note.id);
        }
        anyhow::Ok(())
    };
    if is_absent && let Err(error) = look_for_copy() {
        workflow.project.warnings.add(format!("{error:#}"));
    }
    view.has_come = work::was_noted_here(checkout, &view.commit);
    if view.has_come && view.commit == noted.commit {
        view.gone_files = gone_files(workflow.project, checkout, note, noted);
    }
    Some(view)
}

/// The files that the note had edits in, and that are as they were before those. This runs for every brief, so it
/// only compares whole files.
fn gone_files(
    project: &Project,
    checkout: &Checkout,
    note: &Revision,
    noted: &CaptureSummary,
) -> Vec<String> {
    if noted.files.is_empty() || checkout.head(&project.warnings).branch != note.git_branch {
        return Vec::new();
    }
    let is_gone = |path: &&String| {
        let place = checkout.top().join(path);
        let before = checkout.file_at(&note.git_sha, path);
        let is_as_before = match (place.symlink_metadata(), &before) {
            (Ok(file), Some(before)) => {
                file.len() == before.len() as u64
                    && std::fs::read(&place).is_ok_and(|now| now == *before)
            }
            (file, before) => file.is_err() && before.is_none(),
        };
        is_as_before && checkout.file_at(&noted.commit, path) != before
    };
    noted.files.iter().filter(is_gone).cloned().collect()
}
