//! Adds a task, and takes it at once if asked to.

use schemars::JsonSchema;
use serde::Serialize;

use super::accept;
use super::context::Workflow;
use crate::error::Result;
use crate::ids;
use crate::note::payload::check_text;
use crate::project::Project;
use crate::tracker::change::NewTask;

/// The server's limits.
const LONGEST_TITLE: usize = 500;
const LONGEST_DESCRIPTION: usize = 100_000;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Added {
    pub task_id: String,
    pub title: String,
    /// The whole ids of the tasks that it waits on.
    pub depends_on: Vec<String>,
    /// Null unless it was accepted too.
    pub holder: Option<String>,
    /// On the local list: the failed task of this title that it is the next attempt at.
    pub retry_of: Option<String>,
    /// It is the first task of a new local list.
    pub started_local_list: bool,
}

/// `task.depends_on` may have the starts of ids.
pub fn add(project: &Project, mut task: NewTask, taker: Option<&str>) -> Result<Added> {
    check_text("title", &task.title, LONGEST_TITLE, &project.secrets)?;
    if !task.description.trim().is_empty() {
        check_text(
            "description",
            &task.description,
            LONGEST_DESCRIPTION,
            &project.secrets,
        )?;
    }
    let project = &project.for_adding();
    let workflow = Workflow::open(project)?;
    let started_local_list = workflow
        .tracker
        .local_list()
        .is_some_and(|list| !list.exists());
    let tracker = workflow.tracker.for_changes()?;
    for typed in &mut task.depends_on {
        ids::check_task(typed)?;
        *typed = workflow.tracker.find(typed)?.id;
    }
    let task_id = tracker.add(&task)?;
    if let Some(agent) = taker {
        let taken = workflow
            .look_up(&task_id, agent)
            .and_then(|mut access| accept::take(&workflow, &mut access));
        taken.map_err(|error| {
            error.context(format!("task {task_id} was added, but not accepted"))
        })?;
    }
    let retry_of = workflow
        .tracker
        .local_list()
        .and_then(|list| list.get(&task_id).ok()??.retry_of);
    Ok(Added {
        task_id,
        title: task.title,
        depends_on: task.depends_on,
        holder: taker.map(str::to_owned),
        retry_of,
        started_local_list,
    })
}
