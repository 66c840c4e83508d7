//! Adds a task, and takes it at once if asked to.

use schemars::JsonSchema;
use serde::Serialize;

use super::lineage::Lineage;
use super::open::Workflow;
use super::rules::check_text;
use super::{accept, capturing};
use crate::project::Project;
use crate::secrets::Secrets;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::NewTask;
use crate::tasks::{LONGEST_DESCRIPTION, LONGEST_TITLE};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Added {
    pub task_id: String,
    pub title: String,
    /// The whole ids of the tasks that it waits on.
    pub depends_on: Vec<String>,
    /// The agent that accepted it at once, if one did.
    pub holder: Option<String>,
    /// The failed task of the same title that this is the next attempt at. Only the local list has such retries.
    pub retry_of: Option<String>,
    /// It is the first task of a new local list.
    pub started_local_list: bool,
}

/// Adds `task`, whose dependencies may be given by the start of their ids. `taker` accepts it at once.
pub fn add(project: &Project, mut task: NewTask, taker: Option<&str>) -> Result<Added> {
    check_texts(Some(&task.title), Some(&task.description), &project.secrets)?;
    let project = project.for_adding()?;
    let workflow = Workflow::open(&project)?;
    let changes = workflow.tracker.changes()?;
    for typed in &mut task.depends_on {
        *typed = workflow.find(typed)?.id;
    }
    let created = changes.add(&task)?;
    if let Some(agent) = taker {
        let not_accepted = |error: Error| {
            error.context(format!("task {} was added, but not accepted", created.id))
        };
        let mut access = workflow.look_up(&created.id, agent).map_err(not_accepted)?;
        accept::take(&workflow, &mut access).map_err(not_accepted)?;
        let lineage = Lineage::of(&workflow, access.task())?;
        let taken = capturing::taken_here(&workflow, access.task(), &lineage, true);
        capturing::take_up(&project, agent, &taken, true);
    }
    Ok(Added {
        task_id: created.id,
        title: task.title,
        depends_on: created.depends_on,
        holder: taker.map(str::to_owned),
        retry_of: created.retry_of,
        started_local_list: created.started_local_list,
    })
}

pub(super) fn check_texts(
    title: Option<&str>,
    description: Option<&str>,
    secrets: &Secrets,
) -> Result<()> {
    if let Some(title) = title {
        check_text("title", title, LONGEST_TITLE, secrets)?;
    }
    if let Some(description) = description.filter(|text| !text.trim().is_empty()) {
        check_text("description", description, LONGEST_DESCRIPTION, secrets)?;
    }
    Ok(())
}
