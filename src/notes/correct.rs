//! Cancels, reopens or edits a task. Its notes and its captures stay with it.

use serde::Serialize;

use super::capturing::{self, WorkReceipt};
use super::open::Workflow;
use super::waiting::{self, NamedTask};
use super::{add, candidate};
use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::tasks::JobIndex;
use crate::tasks::tracker::{Correction, Verdict};
use crate::work::Cause;

#[derive(Serialize)]
pub struct Corrected {
    pub task_id: String,
    pub title: String,
    pub description: Option<String>,
    pub priority: Option<i64>,
    /// It is `cancelled`, `reopened` or `edited`.
    pub outcome: &'static str,
    pub status: String,
    /// The jobs that wait on a cancelled task, and cannot start without it.
    pub holds_up: Vec<NamedTask>,
    /// The files are captured if the task was cancelled by its holder.
    #[serde(flatten)]
    pub captured: WorkReceipt,
}

pub struct Corrector<'a> {
    pub agent: &'a str,
    /// Nothing shows that the caller is an agent, as for the answer to a takeover request.
    pub is_a_person: bool,
}

/// `typed` is an id or its start. `None` stands for the only job that the correction could apply to.
pub fn correct(
    project: &Project,
    by: &Corrector<'_>,
    typed: Option<&str>,
    correction: &Correction,
) -> Result<Corrected> {
    if let Correction::Edit(edit) = correction {
        add::check_texts(
            edit.title.as_deref(),
            edit.description.as_deref(),
            &project.secrets,
        )?;
    }
    let workflow = Workflow::open(project)?;
    let changes = workflow.tracker.changes()?;
    let tasks = workflow.all_tasks()?;
    let index = JobIndex::of(&tasks);
    let typed = match (typed, correction) {
        (Some(typed), _) => typed.to_owned(),
        (None, Correction::Reopen) => {
            candidate::only(&index, "that has ended", &[&|job| job.task.has_ended()])?
        }
        (None, _) => candidate::only(&index, "that is unfinished", &[&|job| job.is_unfinished()])?,
    };
    let access = workflow.look_up(&typed, by.agent)?;
    let task = access.task();
    let outcome = correction.past_tense();
    let cannot = |why| Error::refused(format!("task {} cannot be {outcome}: {why}", task.id));
    if let Some(job) = index.get(&task.id)
        && job.task.id != task.id
    {
        return Err(cannot(format!(
            "it is an earlier attempt, and its job has gone on as task {}",
            job.task.id
        )));
    }
    if let Some(why) = access.obstacle_to(correction, by.is_a_person) {
        return Err(cannot(why));
    }

    let is_cancel = matches!(correction, Correction::Cancel);
    // The server takes notes only from a task's claimant, so this is their last chance.
    if is_cancel && let Some(exchange) = workflow.exchange() {
        exchange.push_pending(by.agent);
    }
    let captured = (is_cancel && access.is_holder())
        .then(|| capturing::capture(&workflow, &access, Cause::HandOver, None).receipt);
    if let Verdict::Declined(why) = changes.correct(task, by.agent, correction)? {
        return Err(cannot(why));
    }
    let now = workflow.look_up(&task.id, by.agent)?.held.task;
    Ok(Corrected {
        holds_up: if is_cancel {
            waiting::held_up_by(&task.id, &tasks, &index)
        } else {
            Vec::new()
        },
        outcome,
        status: now.status.to_string(),
        task_id: now.id,
        title: now.title,
        description: now.extras.unpack().description,
        priority: now.priority,
        captured: captured.unwrap_or_default(),
    })
}
