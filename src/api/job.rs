//! Reading a snapshot from Rust.

use crate::run::overview::Overview;
use crate::run::snapshot::PartialState;
use crate::run::snapshot::job::JobRow;
use crate::run::snapshot::notes::SnapshotNote;
use crate::tasks::{Group, Run};

/// A piece of work, with all its attempts counted as one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Job {
    /// The id of the attempt that speaks for the job, which is nearly always the last.
    pub task_id: String,
    /// Its title, with any secret redacted.
    pub title: String,
    /// Only in a snapshot that was taken with details, for an unfinished job.
    pub description: Option<String>,
    /// The server's status for that attempt, such as `claimed`.
    pub status: String,
    /// Where it stands.
    pub group: Group,
    /// Which try this is, from 1.
    pub attempt: usize,
    /// The agent that holds it.
    pub holder: Option<String>,
    /// Why it stopped, or else why the attempt before failed.
    pub reason: Option<String>,
    /// The `task_id` of each job that it waits on.
    pub waits_on: Vec<String>,
}

/// The latest note of an unfinished job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// The `task_id` of its job.
    pub task_id: String,
    /// It was written on an earlier attempt, or on the job that this one was split from.
    pub inherited: bool,
    /// The agent that wrote it.
    pub author: String,
    /// What is done and what is not.
    pub progress: String,
    /// Choices made, each with its reason.
    pub decisions: Vec<String>,
    /// As the agent listed them.
    pub files_touched: Vec<String>,
    /// What to do next, in order.
    pub next_steps: Vec<String>,
    /// What the agent could not settle.
    pub open_questions: Vec<String>,
}

impl PartialState {
    /// The jobs, in the order of their first attempts. A file of Bernstein's has only ids, and so none.
    pub fn jobs(&self) -> Vec<Job> {
        let overview = Overview::of(self);
        let job = |job| {
            let row = JobRow::of(job, &overview);
            Job {
                task_id: row.task_id.to_owned(),
                title: row.title.to_owned(),
                description: job.task.extras.description.clone(),
                status: row.status.to_owned(),
                group: row.group,
                attempt: row.attempt,
                holder: row.holder.map(str::to_owned),
                reason: row.reason.map(str::to_owned),
                waits_on: row
                    .waits_on
                    .iter()
                    .filter_map(|link| link.task_id)
                    .map(str::to_owned)
                    .collect(),
            }
        };
        overview.index.jobs.iter().map(job).collect()
    }

    /// The run that the jobs belong to, unless the file does not record one.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    /// The latest note of each unfinished job that has one.
    pub fn notes(&self) -> Vec<Note> {
        let note = |carried: &SnapshotNote| {
            let text = carried.note.checkpoint.clone();
            Note {
                task_id: carried.task_id.clone(),
                inherited: carried.inherited,
                author: carried.note.author.clone(),
                progress: text.progress,
                decisions: text.decisions,
                files_touched: text.files_touched,
                next_steps: text.next_steps,
                open_questions: text.open_questions,
            }
        };
        self.notes.iter().map(note).collect()
    }
}
