//! Reads a task's note, which may be inherited from an earlier attempt at the job.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::freshness::Freshness;
use super::lineage::Lineage;
use super::payload::Note;
use super::revision::Revision;
use super::{rules, share};
use crate::error::{Error, Result};
use crate::ids;
use crate::project::Project;
use crate::tasks::continuation::Description;
use crate::tasks::holder::HeldTask;
use crate::tasks::run::RunState;
use crate::tasks::tracker::Tracker;
use crate::tasks::{Task, prefix};
use crate::work::{LeftOut, Work};

/// A task and its latest note.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Reading {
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
    pub checkpoint: Note,
    /// Decisions of earlier notes that this one does not repeat, newest first. They may no longer hold.
    pub earlier_decisions: Vec<String>,
    /// Whether the note still holds in this checkout.
    pub freshness: Freshness,
    /// Null if the checkout was not captured with it.
    pub work: Option<WorkView>,
}

/// The files that were captured with a note.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct WorkView {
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
pub struct Log {
    pub task_id: String,
    /// Oldest first, starting with those of earlier attempts.
    pub revisions: Vec<Logged>,
    pub may_be_behind: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Logged {
    #[serde(flatten)]
    pub revision: Revision,
    pub inherited: bool,
    pub dropped_decisions: Vec<String>,
}

pub fn show(project: &Project, typed: &str) -> Result<Reading> {
    ids::check_task(typed)?;
    Context::reading(project, |context| read_by_id(context, typed))
}

pub fn log(project: &Project, typed: &str) -> Result<Log> {
    ids::check_task(typed)?;
    Context::reading(project, |context| {
        let (task_id, task) = locate(context, typed)?;
        let mut revisions: Vec<Logged> = Vec::new();
        for source in fetch(context, &task_id, task.as_ref())?
            .certain_ids()
            .iter()
            .rev()
        {
            for revision in context.store.task(source).revisions()? {
                let dropped = revisions.last().map(|last| {
                    last.revision
                        .checkpoint
                        .drops(&revision.checkpoint)
                        .decisions
                });
                revisions.push(Logged {
                    revision,
                    inherited: *source != task_id,
                    dropped_decisions: dropped.unwrap_or_default(),
                });
            }
        }
        Ok(Log {
            task_id,
            revisions,
            may_be_behind: may_be_behind(context),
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
    let context = if project.source_is_server() {
        Context::open(project)?
    } else {
        Context::with_tracker(project, Tracker::empty())
    };
    let lineage = Lineage::after(task, attempts);
    pull_each(&context, &lineage.ids_in_this_run());
    view(
        &context,
        &lineage.or_by_title(&context, task, |id| Ok(is_in_this_run(id)))?,
    )
}

pub(super) fn read_by_id(context: &Context<'_>, typed: &str) -> Result<Reading> {
    let (task_id, task) = locate(context, typed)?;
    // The notes come first, since their author is the likeliest holder.
    let lineage = fetch(context, &task_id, task.as_ref())?;
    let held = task.map(|task| context.holder_of(task, None)).transpose()?;
    assemble(context, &lineage, held.as_ref())
}

pub(super) fn read(context: &Context<'_>, held: &HeldTask) -> Result<Reading> {
    assemble(
        context,
        &fetch(context, &held.task.id, Some(&held.task))?,
        Some(held),
    )
}

/// The whole id, and the task unless only its notes are left.
fn locate(context: &Context<'_>, typed: &str) -> Result<(String, Option<Task>)> {
    let task = context.tracker.get(typed)?;
    if task.is_some() || context.store.task(typed).exists() {
        return Ok((typed.to_owned(), task));
    }
    match context
        .tracker
        .complete_id(typed, &context.store.plain_task_ids()?)?
    {
        Some(id) => Ok((id.clone(), context.tracker.get(&id)?)),
        None if context.tracker.is_empty() => Err(Error::other(format!(
            "this checkout has no note on task {typed}"
        ))),
        None => Err(prefix::no_such_task(typed)),
    }
}

/// Fetches the notes of a task and of those that it goes on from.
pub(super) fn fetch(context: &Context<'_>, task_id: &str, task: Option<&Task>) -> Result<Lineage> {
    let lineage = task.map_or(Ok(Lineage::alone(task_id)), |task| {
        Lineage::of(context, task)
    })?;
    pull_each(context, &lineage.ids_in_this_run());
    // Without the tasks of this run, none can be told from those of another. A local list has no runs.
    match task.filter(|_| !context.tracker.is_empty() && context.tracker.local_list().is_none()) {
        Some(task) => {
            lineage.or_by_title(context, task, |id| Ok(context.tracker.get(id)?.is_some()))
        }
        None => Ok(lineage),
    }
}

/// A reader is better served by what is here, marked as such, than by an error.
fn pull_each(context: &Context<'_>, task_ids: &[String]) {
    let Some(remote) = context
        .remote
        .as_ref()
        .filter(|_| context.cut_off.get().is_none())
    else {
        return;
    };
    if let Err(error) = task_ids
        .iter()
        .try_for_each(|id| share::pull(&context.store, remote, id).map(drop))
    {
        context
            .project
            .warnings
            .add(format!("the server may have newer notes: {error}"));
        context.cut_off.get_or_init(|| error.to_string());
    }
}

fn may_be_behind(context: &Context<'_>) -> Option<String> {
    context
        .cut_off
        .get()
        .map(|why| context.project.secrets.redacted(why))
}

pub(super) fn assemble(
    context: &Context<'_>,
    lineage: &Lineage,
    held: Option<&HeldTask>,
) -> Result<Reading> {
    let (task, note) = (held.map(|held| &held.task), view(context, lineage)?);
    let has_own_note = note
        .as_ref()
        .is_some_and(|note| note.inherited_from.is_none());
    let status = task.map(|task| task.status.to_string());
    let title = match task {
        Some(task) => task.title.clone(),
        None => context
            .store
            .first_latest(lineage.ids())?
            .map(|latest| latest.task_title)
            .unwrap_or_default(),
    };
    Ok(Reading {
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
            .and_then(|task| rules::state(task, has_own_note))
            .or(status.clone()),
        status,
        holder: held.and_then(HeldTask::holder_name).map(str::to_owned),
        holder_alive: held.and_then(|held| held.holder.as_ref()?.is_alive(RunState::Unknown)),
        note,
        may_be_behind: may_be_behind(context),
        left_out: Vec::new(),
    })
}

fn view(context: &Context<'_>, lineage: &Lineage) -> Result<Option<NoteView>> {
    let histories = lineage
        .ids()
        .iter()
        .map(|id| context.store.task(id).revisions())
        .collect::<Result<Vec<_>>>()?;
    let mut newest_first = histories.into_iter().flat_map(Iterator::rev);
    let Some(latest) = newest_first.next() else {
        return Ok(None);
    };
    Ok(Some(NoteView {
        earlier_decisions: latest.earlier_decisions(newest_first),
        freshness: Freshness::of(
            &latest,
            &context.project.workspace,
            context.distance_to(&latest.git_sha),
            Utc::now(),
        ),
        work: latest.work.map(
            |Work {
                 commit,
                 file_count,
                 left_out,
                 left_out_count,
                 ..
             }| WorkView {
                is_here: context.has_commit(&commit),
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
