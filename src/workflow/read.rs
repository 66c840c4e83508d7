//! Reads a task's note, which may be inherited from an earlier attempt at the job.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::lineage::Lineage;
use crate::capture::{CaptureSummary, LeftOut};
use crate::error::{Error, Result};
use crate::ids;
use crate::note::freshness::Freshness;
use crate::note::payload::NoteText;
use crate::note::revision::Revision;
use crate::project::Project;
use crate::sync::share;
use crate::task::continuation::Description;
use crate::task::holder::HeldTask;
use crate::task::run::RunState;
use crate::task::{Task, prefix};
use crate::tracker::Tracker;

/// A task and its latest note.
#[derive(Debug, Clone, Serialize, JsonSchema)]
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
    /// How many uncommitted files it has.
    pub file_count: usize,
    /// The first of the changed files that were kept out of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_count: usize,
}

#[derive(Debug, Serialize)]
pub struct NoteLog {
    pub task_id: String,
    /// Oldest first, starting with those of earlier attempts.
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

pub fn show(project: &Project, typed: &str) -> Result<TaskWithNote> {
    ids::check_task(typed)?;
    Workflow::reading(project, |workflow| read_by_id(workflow, typed))
}

pub fn log(project: &Project, typed: &str) -> Result<NoteLog> {
    ids::check_task(typed)?;
    Workflow::reading(project, |workflow| {
        let (task_id, task) = locate(workflow, typed)?;
        let mut revisions: Vec<LoggedRevision> = Vec::new();
        for source in fetch(workflow, &task_id, task.as_ref())?
            .certain_ids()
            .iter()
            .rev()
        {
            for revision in workflow.store.task(source).revisions()? {
                let dropped = revisions.last().map(|last| {
                    last.revision
                        .checkpoint
                        .drops(&revision.checkpoint)
                        .decisions
                });
                revisions.push(LoggedRevision {
                    revision,
                    inherited: *source != task_id,
                    dropped_decisions: dropped.unwrap_or_default(),
                });
            }
        }
        Ok(NoteLog {
            task_id,
            revisions,
            may_be_behind: may_be_behind(workflow),
        })
    })
}

/// The latest note that `task` has or goes on from, for a caller that has read the tasks itself.
pub fn latest_of(
    project: &Project,
    task: &Task,
    attempts: Vec<Task>,
    is_in_this_run: impl Fn(&str) -> bool,
) -> Result<Option<NoteView>> {
    let workflow = if project.source_is_server() {
        Workflow::open(project)?
    } else {
        Workflow::with_tracker(project, Tracker::empty())
    };
    let lineage = Lineage::after(task, attempts);
    pull_each(&workflow, &lineage.ids_in_this_run());
    view(
        &workflow,
        &lineage.or_by_title(&workflow, task, |id| Ok(is_in_this_run(id)))?,
    )
}

pub(super) fn read_by_id(workflow: &Workflow<'_>, typed: &str) -> Result<TaskWithNote> {
    let (task_id, task) = locate(workflow, typed)?;
    // The notes come first, since their author is the likeliest holder.
    let lineage = fetch(workflow, &task_id, task.as_ref())?;
    let held = task
        .map(|task| workflow.holder_of(task, None))
        .transpose()?;
    assemble(workflow, &lineage, held.as_ref())
}

pub(super) fn read(workflow: &Workflow<'_>, held: &HeldTask) -> Result<TaskWithNote> {
    assemble(
        workflow,
        &fetch(workflow, &held.task.id, Some(&held.task))?,
        Some(held),
    )
}

/// The whole id, and the task unless only its notes are left.
fn locate(workflow: &Workflow<'_>, typed: &str) -> Result<(String, Option<Task>)> {
    let task = workflow.tracker.get(typed)?;
    if task.is_some() || workflow.store.task(typed).exists() {
        return Ok((typed.to_owned(), task));
    }
    match workflow
        .tracker
        .complete_id(typed, &workflow.store.plain_task_ids()?)?
    {
        Some(id) => Ok((id.clone(), workflow.tracker.get(&id)?)),
        None if workflow.tracker.is_empty() => Err(Error::other(format!(
            "this checkout has no note on task {typed}"
        ))),
        None => Err(prefix::no_such_task(typed)),
    }
}

/// Fetches the notes of a task and of those that it goes on from.
pub(super) fn fetch(
    workflow: &Workflow<'_>,
    task_id: &str,
    task: Option<&Task>,
) -> Result<Lineage> {
    let lineage = task.map_or(Ok(Lineage::alone(task_id)), |task| {
        Lineage::of(workflow, task)
    })?;
    pull_each(workflow, &lineage.ids_in_this_run());
    // Without the tasks of this run, none can be told from those of another. A local list has no runs.
    match task.filter(|_| !workflow.tracker.is_empty() && workflow.tracker.local_list().is_none()) {
        Some(task) => {
            lineage.or_by_title(workflow, task, |id| Ok(workflow.tracker.get(id)?.is_some()))
        }
        None => Ok(lineage),
    }
}

/// A reader is better served by what is here, marked as such, than by an error.
fn pull_each(workflow: &Workflow<'_>, task_ids: &[String]) {
    let Some(remote) = workflow
        .remote
        .as_ref()
        .filter(|_| workflow.cut_off.get().is_none())
    else {
        return;
    };
    if let Err(error) = task_ids
        .iter()
        .try_for_each(|id| share::pull(&workflow.store, remote, id).map(drop))
    {
        workflow
            .project
            .warnings
            .add(format!("the server may have newer notes: {error}"));
        workflow.cut_off.get_or_init(|| error.to_string());
    }
}

fn may_be_behind(workflow: &Workflow<'_>) -> Option<String> {
    workflow
        .cut_off
        .get()
        .map(|why| workflow.project.secrets.redacted(why))
}

pub(super) fn assemble(
    workflow: &Workflow<'_>,
    lineage: &Lineage,
    held: Option<&HeldTask>,
) -> Result<TaskWithNote> {
    let (task, note) = (held.map(|held| &held.task), view(workflow, lineage)?);
    let has_own_note = note
        .as_ref()
        .is_some_and(|note| note.inherited_from.is_none());
    let status = task.map(|task| task.status.to_string());
    let title = match task {
        Some(task) => task.title.clone(),
        None => workflow
            .store
            .first_latest(lineage.ids())?
            .map(|latest| latest.task_title)
            .unwrap_or_default(),
    };
    Ok(TaskWithNote {
        task_id: lineage.task_id.clone(),
        title,
        description: task
            .and_then(|task| task.description.as_deref())
            .map(|text| {
                if note.is_some() {
                    Description::parse(text).without_note
                } else {
                    text
                }
                .to_owned()
            }),
        state: task
            .and_then(|task| crate::task::state(task, has_own_note))
            .or(status.clone()),
        status,
        holder: held.and_then(HeldTask::holder_name).map(str::to_owned),
        holder_alive: held.and_then(|held| held.holder.as_ref()?.is_alive(RunState::Unknown)),
        note,
        may_be_behind: may_be_behind(workflow),
        left_out: Vec::new(),
    })
}

fn view(workflow: &Workflow<'_>, lineage: &Lineage) -> Result<Option<NoteView>> {
    let histories = lineage
        .ids()
        .iter()
        .map(|id| workflow.store.task(id).revisions())
        .collect::<Result<Vec<_>>>()?;
    let mut newest_first = histories.into_iter().flat_map(Iterator::rev);
    let Some(latest) = newest_first.next() else {
        return Ok(None);
    };
    Ok(Some(NoteView {
        earlier_decisions: latest.earlier_decisions(newest_first),
        freshness: Freshness::of(
            &latest,
            &workflow.project.workspace,
            workflow.distance_to(&latest.git_sha),
            Utc::now(),
        ),
        work: latest.work.map(
            |CaptureSummary {
                 commit,
                 file_count,
                 left_out,
                 left_out_count,
                 ..
             }| CaptureView {
                is_here: workflow.has_commit(&commit),
                commit,
                file_count,
                left_out,
                left_out_count,
            },
        ),
        from_earlier_run: !lineage.ids_in_this_run().contains(&latest.task_id),
        matched_by_title: lineage.is_by_title,
        inherited_from: (latest.task_id != lineage.task_id).then_some(latest.task_id),
        revision: latest.id,
        author: latest.author,
        saved_at: latest.saved_at,
        git_sha: latest.git_sha,
        git_branch: latest.git_branch,
        checkpoint: latest.checkpoint,
    }))
}
