//! The one command with which a person goes on with a task on another machine.

use super::open::Workflow;
use super::resume::{self, ResumeOptions, Resumed};
use super::sync::automatic_remote;
use super::takeover::{self, Answerer};
use super::{agent, candidate, capturing};
use crate::error::{Error, Result};
use crate::project::{Project, Source};
use crate::sync::exchange::{self, SyncOptions};
use crate::task::{Job, JobIndex, Phase};
use crate::words::quoted;

pub struct Taken {
    pub resumed: Resumed,
    /// The remote that was synced with, if there is one.
    pub remote: Option<String>,
    /// Why the work could not be brought.
    pub error: Option<Error>,
}

/// Fetches, takes the task over, resumes it with its branch, and tells the remote. `answerer` approves the takeover.
pub fn take(
    project: &Project,
    typed: Option<&str>,
    capture: Option<String>,
    answerer: &Answerer<'_>,
) -> Result<Taken> {
    answerer.require_person()?;
    let remote = match automatic_remote(project) {
        Some(remote) => Some(remote),
        None => exchange::default_remote(&capturing::checkout(project)?)?,
    };
    let sync = |pull_only| {
        let options = SyncOptions {
            remote: remote.as_deref(),
            pull_only,
            ..SyncOptions::default()
        };
        let (_, error) = exchange::sync(project, &options)?;
        error.map_or(Ok(()), Err)
    };
    // A repository with no remote has nothing to fetch, and its worktrees share their work.
    if remote.is_some() {
        sync(true).map_err(|error: Error| error.context("nothing was taken"))?;
    }

    let project = &project.refreshed();
    let shown_remote = remote.as_ref().map(|name| project.secrets.redacted(name));
    if let Some(remote) = shown_remote
        .as_ref()
        .filter(|_| project.source() == Source::DefaultPort)
    {
        let error = Error::other(format!("neither {remote} nor this clone has any task"));
        return Err(error.hint("run `sdd sync` where the work is; if that goes to another remote, first run `sdd sync REMOTE --auto on` here"));
    }
    let agent = agent::or_checkout(None, project)?;
    let workflow = Workflow::open(project)?;
    let typed = match typed {
        Some(typed) => typed.to_owned(),
        None => only_task(&workflow)?,
    };
    let access = workflow.look_up(&typed, &agent)?;
    let task_id = &access.task().id;
    if access.task().phase() == Phase::InFlight && !access.is_holder() {
        takeover::at_once(project, &agent, task_id, answerer.person)?;
    }
    let options = ResumeOptions {
        dry_run: false,
        capture,
        switch: true,
    };
    let resumed = resume::resume(project, &agent, Some(task_id), &options);
    if remote.is_some()
        && let Err(error) = sync(false)
    {
        project.warnings.add(format!(
            "the remote may not know of the new holder, so run `sdd sync`: {error}"
        ));
    }
    let (resumed, error) = resumed?;
    if let (Some(remote), Some(branch)) = (&remote, &resumed.work.branch)
        && error.is_none()
    {
        warn_of_unfetched_commits(project, remote, branch)?;
    }
    Ok(Taken {
        resumed,
        remote: shown_remote,
        error,
    })
}

/// People push after their last sync, and take that for a hand-over.
fn warn_of_unfetched_commits(project: &Project, remote: &str, branch: &str) -> Result<()> {
    let warning = match exchange::has_unfetched_commits(
        &capturing::checkout(project)?,
        remote,
        branch,
    ) {
        Ok(false) => return Ok(()),
        Ok(true) => format!(
            "{remote} has commits on {branch} that are not here, and that may be later than the work; \
             `git fetch {} {} && git log -p ..FETCH_HEAD` shows them",
            quoted(remote),
            quoted(branch)
        ),
        Err(error) => format!("{remote} may have later commits on {branch}: {error:#}"),
    };
    project.warnings.add(warning);
    Ok(())
}

fn only_task(workflow: &Workflow<'_>) -> Result<String> {
    let tasks = workflow.all_tasks()?;
    let is_in_flight = |job: &Job<'_>| job.phase == Phase::InFlight;
    let is_open = |job: &Job<'_>| job.phase == Phase::Open;
    candidate::only(&JobIndex::of(&tasks), "to take", &[&is_in_flight, &is_open])
}
