//! What the caller of `resume` has asked for, and for which task.

use crate::project::Project;
use crate::support::error::{Error, Result};
use crate::work::HeldHere;
use crate::work::resume::Route;

#[derive(Default)]
pub struct ResumeOptions {
    pub dry_run: bool,
    /// The id of the capture to bring in place of the task's current one, or its start.
    pub capture: Option<String>,
    /// The caller has asked for this in so many words. Otherwise HEAD goes to the work's branch wherever it may.
    pub route: Option<Route>,
    /// The person who approves that the task is taken from its holder.
    pub approver: Option<String>,
}

pub struct Delivery<'a> {
    pub project: &'a Project,
    pub task: &'a HeldHere,
    pub agent: &'a str,
    pub options: &'a ResumeOptions,
    pub route: Route,
    /// Makes the task the agent's, and gives the time of its claim. A second call only gives the time.
    pub claim: &'a dyn Fn() -> Result<u64>,
}

pub fn route(project: &Project, options: &ResumeOptions) -> Result<Route> {
    match (&options.route, project.workspace.agent()) {
        (None | Some(Route::Stay), Some(_)) => Ok(Route::Stay),
        (route, None) => Ok(route.clone().unwrap_or(Route::Switch)),
        (Some(_), Some(_)) => {
            let why = "this worktree must stay on its branch, since Bernstein merges only that one";
            Err(Error::refused(why).hint("without that option, the work arrives as edits"))
        }
    }
}
