//! The whole story of one job.

use serde::Serialize;

use super::overview::{Link, Overview};
use super::snapshot::PartialState;
use super::snapshot::job::JobRow;
use crate::notes::lineage::Lineage;
use crate::notes::open::Workflow;
use crate::notes::read::{self, NoteView};
use crate::notes::{agent, candidate};
use crate::project::Project;
use crate::support::error::Result;
use crate::support::ids;
use crate::tasks::{Job, Phase, Signal, Task, prefix};

#[derive(Debug, Serialize)]
pub struct JobStory<'a> {
    #[serde(flatten)]
    pub job: JobRow<'a>,
    pub description: Option<&'a str>,
    pub owned_files: &'a [String],
    pub completion_signals: &'a [Signal],
    /// The oldest attempt comes first.
    pub attempts: Vec<Attempt<'a>>,
    /// The jobs that wait on this one.
    pub holds_up: Vec<Link<'a>>,
    pub note: Option<NoteView>,
}

#[derive(Debug, Serialize)]
pub struct Attempt<'a> {
    pub task_id: &'a str,
    pub status: &'a str,
    pub agent: Option<&'a str>,
    pub claimed_at: Option<f64>,
    pub completed_at: Option<f64>,
    pub reason: Option<&'a str>,
    pub result_summary: Option<&'a str>,
    pub cost_usd: Option<f64>,
    /// The last that its agent printed, if it failed or was auto-completed.
    pub last_lines: &'a [String],
    pub left_edits: Option<bool>,
}

/// The job that has an attempt whose id is, or starts with, `typed`. Without one it is the job that
/// the caller holds, or else the only unfinished one, or else the only one there is. With `is_past`, `state` is
/// a saved snapshot, and the note is the one of its time.
pub fn story<'a>(
    project: &Project,
    state: &'a PartialState,
    typed: Option<&str>,
    is_past: bool,
) -> Result<JobStory<'a>> {
    let tasks = state.all_tasks();
    let overview = Overview::of(state);
    let index = &overview.index;
    let typed = match typed {
        Some(typed) => typed.to_owned(),
        None => {
            let agent = agent::of_caller(project)?;
            let is_own =
                |job: &Job<'_>| job.task.can_be_held() && job.task.holder.as_ref() == Some(&agent);
            let is_unfinished = |job: &Job<'_>| job.is_unfinished();
            candidate::only(index, "to show", &[&is_own, &is_unfinished, &|_| true])?
        }
    };
    ids::check_task(&typed)?;
    let id = prefix::resolve(&typed, tasks.iter().map(Task::id_and_title))?;
    let job = id.and_then(|id| index.get(id));
    let job = job.ok_or_else(|| prefix::no_such_task(&typed))?;
    let is_of_job = |task: &&Task| {
        index
            .get(&task.id)
            .is_some_and(|its| its.task.id == job.task.id)
    };
    let attempt = |task: &'a Task| Attempt {
        task_id: &task.id,
        status: task.status.name(),
        agent: task.holder.as_deref(),
        claimed_at: task.claimed_at,
        completed_at: task.completed_at,
        reason: task.reason.as_deref(),
        result_summary: task.result_summary.as_deref(),
        cost_usd: task.cost_usd,
        last_lines: &task.extras.last_lines,
        left_edits: task.left_edits,
    };
    let earlier = index.lineage(job.task).into_iter().skip(1);
    let lineage = Lineage::after(job.task, earlier.cloned().collect());
    let note = if is_past {
        let offline = project.offline();
        let workflow = Workflow::open(&offline)?;
        let carried = overview.note_of(job).map(|carried| carried.note.clone());
        let kept =
            read::revisions(&workflow, &lineage)?.filter(|note| note.saved_at <= state.time());
        read::note_view(&workflow, &lineage, carried.into_iter().chain(kept))
    } else {
        // The tasks are not read again, since they may have come from a pipe. The workflow only fetches the notes.
        let workflow = Workflow::open(project)?;
        read::pull(&workflow, &lineage);
        let lineage = lineage.or_by_title(&workflow, job.task, |id| Ok(index.get(id).is_some()))?;
        read::latest_note(&workflow, &lineage)?
    };
    let mut row = JobRow::of(job, &overview);
    // The note may have come from the server only now.
    let has_own_note = note.as_ref().is_some_and(|it| it.inherited_from.is_none());
    if job.phase == Phase::InFlight && has_own_note {
        row.state = job.task.state(true);
    }
    Ok(JobStory {
        job: row,
        description: job
            .attempts()
            .find_map(|task| task.extras.description.as_deref()),
        owned_files: &job.task.extras.owned_files,
        completion_signals: &job.task.extras.completion_signals,
        attempts: tasks.iter().filter(is_of_job).map(attempt).collect(),
        holds_up: overview.held_up_by(job),
        note,
    })
}
