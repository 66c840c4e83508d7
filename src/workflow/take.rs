//! The one command with which a person goes on with a task on another machine.

use super::open::Workflow;
use super::resume::{self, ResumeOptions, Resumed};
use super::takeover::Answerer;
use super::{agent, auto_sync, candidate, capturing};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::git::{self, Checkout, OUR_ADDRESS};
use crate::project::{Project, Source};
use crate::sync::exchange::{self, SyncOptions};
use crate::task::{JobIndex, Phase, Task, prefix};
use crate::work::kept;

pub struct Taken {
    pub resumed: Resumed,
    /// The remote that was synced with, if there is one.
    pub remote: Option<String>,
    /// Why the work could not be brought.
    pub error: Option<Error>,
}

/// Fetches, resumes the task, and tells the remote. `answerer` approves the takeover, if it takes one.
pub fn take(
    project: &Project,
    typed: Option<&str>,
    mut options: ResumeOptions,
    answerer: &Answerer<'_>,
) -> Result<Taken> {
    answerer.require_person()?;
    let checkout = capturing::checkout(project)?;
    let remote = match auto_sync::remote(project) {
        Some(remote) => Some(remote),
        None => exchange::default_remote(&checkout)?,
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
    if let Some(remote) = &remote {
        if let Err(error) = exchange::fetch_branches(&checkout, remote) {
            let warning = format!(
                "the remote's branches may have gone on, and could not be fetched: {error:#}"
            );
            project.warnings.add(warning);
        }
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
    let typed = match typed {
        Some(typed) => typed.to_owned(),
        None => only_own_task(&Workflow::open(project)?, &checkout, &agent)?,
    };
    options.approver = Some(answerer.person.to_owned());
    let (resumed, error) = resume::resume(project, &agent, Some(&typed), &options)?;
    if remote.is_some()
        && error.is_none()
        && !options.dry_run
        && let Err(error) = sync(false)
    {
        project.warnings.add(format!(
            "the remote may not know of the new holder, so run `sdd sync`: {error}"
        ));
    }
    Ok(Taken {
        resumed,
        remote: shown_remote,
        error,
    })
}

/// The user's only task in flight, or else the only open one that nobody else has worked on.
fn only_own_task(workflow: &Workflow<'_>, checkout: &Checkout, agent: &str) -> Result<String> {
    let tasks = workflow.all_tasks()?;
    let index = JobIndex::of(&tasks);
    let user = git::committer_address(checkout.top());
    let mut of_others = Vec::new();
    for phase in [Phase::InFlight, Phase::Open] {
        let mut own = Vec::new();
        for job in index.jobs.iter().filter(|job| job.phase == phase) {
            let is_own = match person_of(workflow, checkout, job.task)? {
                _ if job.task.claim.session.as_deref() == Some(agent) => true,
                Some(person) => user != OUR_ADDRESS && person.eq_ignore_ascii_case(&user),
                None => phase == Phase::Open,
            };
            if is_own { &mut own } else { &mut of_others }.push(job.task);
        }
        if let Some(id) = candidate::at_most_one(own, "to take")? {
            return Ok(id);
        }
        // Whoever types no id beside a task in flight most likely means that one, and not an open one.
        if let Some(first) = of_others.first() {
            let listed =
                prefix::as_lines(&of_others.iter().copied().map(Task::id_and_title).collect());
            let why = format!(
                "no task is known to be yours, by git's user.email, and another's is taken only by its id:{listed}"
            );
            return Err(Error::refused(why).advise(Advice::Take(first.id.clone())));
        }
    }
    Err(Error::other("there is no task to take").advise(Advice::FindTask))
}

/// The address of whoever claimed the task last. Where no claim has that, the latest capture of its holder does.
fn person_of(workflow: &Workflow<'_>, checkout: &Checkout, task: &Task) -> Result<Option<String>> {
    let project = workflow.project;
    if project.source() == Source::LocalList
        && let Some(address) = project.local_list().last_claimant_address(&task.id)?
    {
        return Ok(Some(address));
    }
    let holder = workflow.holder_of(task.clone())?;
    let holder = holder
        .holder_name()
        .filter(|_| task.phase() == Phase::InFlight);
    let captures = kept::last_of_each_track(checkout, &kept::refs(checkout, Some(&task.id))?)?;
    let last = captures
        .into_iter()
        .rfind(|it| holder.is_none_or(|holder| it.agent == holder));
    Ok(last.map(|capture| capture.address))
}
