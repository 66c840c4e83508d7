//! The tasks that an agent with none of its own could take.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use crate::error::Result;
use crate::tracker::Search;
use crate::words::clip;

const MOST_LISTED: usize = 10;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ReadyTasks {
    /// In the order that they should be taken.
    pub tasks: Vec<ReadyTask>,
    /// There are, or in a large session may be, others.
    pub has_more: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ReadyTask {
    pub task_id: String,
    pub title: String,
}

pub fn ready(workflow: &Workflow<'_>, search: Search) -> Result<ReadyTasks> {
    let (tasks, is_whole) = workflow.tracker.ready(search)?;
    let most = if search == Search::Thorough {
        usize::MAX
    } else {
        MOST_LISTED
    };
    let has_more = !is_whole || tasks.len() > most;
    let listed = tasks.into_iter().take(most).map(|task| ReadyTask {
        title: clip(&task.title, 100),
        task_id: task.id,
    });
    Ok(ReadyTasks {
        tasks: listed.collect(),
        has_more,
    })
}
