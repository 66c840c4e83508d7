//! Goes on with a task: takes it, brings its unfinished edits, and gives all that is known of it.

mod bring;
mod deliver;
mod report;
mod request;
mod work;

use std::cell::OnceCell;

use schemars::JsonSchema;
use serde::Serialize;

use super::capturing::{checkout, held_here, named_capture, taken_here};
use super::inbox::{self, Inbox};
use super::open::{Need, Workflow};
use super::read::{self, TaskWithNote};
use super::rules::TaskAccess;
use super::{accept, agent, caller, takeover, waiting};
use crate::git::{Commit, GitStatus};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::{some_of, without_colour};
use crate::tasks::tracker::Search;
use crate::tasks::{Phase, Task};
use bring::Bringer;
use deliver::Brought;
use request::{Delivery, route};

pub use super::job_work::WorkSource;
pub use deliver::{ResumedState, resume_state};
pub use request::ResumeOptions;
pub use work::{Here, ResumedWork, WorkState};

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Resumed {
    /// Nothing was claimed or changed; the rest says what would be.
    pub dry_run: bool,
    /// False if the agent held the task already, or did not get it.
    pub newly_claimed: bool,
    /// False if the work was refused, and the task has stayed as it was.
    pub is_held: bool,
    #[serde(flatten)]
    pub task: TaskWithNote,
    /// The earlier attempts that failed, latest first.
    pub failed_attempts: Vec<FailedAttempt>,
    /// The latest commits here that came after the note.
    pub commits_since_note: Vec<Commit>,
    pub work: ResumedWork,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FailedAttempt {
    pub task_id: String,
    pub reason: Option<String>,
}

/// `typed` is an id or its start, and `None` stands for the one task in the agent's inbox. If the work could not be
/// brought, the task is not claimed, and the error comes with all else that is known of it.
pub fn resume(
    project: &Project,
    agent: &str,
    typed: Option<&str>,
    options: &ResumeOptions,
) -> Result<(Resumed, Option<Error>)> {
    let dry_run = options.dry_run;
    let named = match &options.capture {
        Some(typed) => Some(named_capture(&checkout(project)?, typed)?),
        None => None,
    };
    let route = route(project, options)?;
    let typed = match typed {
        Some(typed) => typed.to_owned(),
        None => only_task(project, agent)?,
    };
    let (workflow, access) = open(project, agent, &typed)?;
    let approver = approver_for(&access, options);
    let needs_claim = approver.is_some() || access.may_accept()?;
    if dry_run {
        waiting::require_ready(&workflow, access.task())?;
    }
    let last_holder = match access.held.holder_name() {
        Some(holder) => Some(holder.to_owned()),
        None => project
            .local_list()
            .last_claim(&access.task().id)?
            .and_then(|claim| claim.agent),
    };
    let taken = OnceCell::new();
    let claim_time = |access: &TaskAccess| held_here(&workflow, access.task()).claimed_at_ms;
    let claim = || {
        if let Some(access) = taken.get() {
            return Ok(claim_time(access));
        }
        let mut access = access.clone();
        let mut reopened = None;
        if let Some(approver) = approver.filter(|_| !dry_run) {
            takeover::at_once(project, &access, approver)?;
            let (workflow, moved) = open(project, agent, &typed)?;
            (reopened, access) = (Some(workflow), moved);
        }
        if !dry_run {
            accept::take(reopened.as_ref().unwrap_or(&workflow), &mut access)?;
        }
        Ok(claim_time(taken.get_or_init(|| access)))
    };

    let lineage = read::fetch(&workflow, access.task())?;
    // The work comes first, so that the note is compared with the files as they have become.
    let bringer = Bringer {
        workflow: &workflow,
        lineage: &lineage,
        named,
        delivery: Delivery {
            project: workflow.project,
            task: &taken_here(&workflow, access.task(), &lineage, needs_claim),
            agent,
            options,
            route,
            claim: &claim,
        },
    };
    let Brought {
        mut work,
        gone_files,
        error,
    } = bringer.bring()?;
    if work.state == WorkState::None && needs_claim {
        let unsent = |holder| format!("What {holder} did and has not sent is not here.");
        work.caution = last_holder.filter(|holder| holder != agent).map(unsent);
    }
    let newly_claimed = needs_claim && taken.get().is_some();
    let access = taken.get().unwrap_or(&access);
    let mut task = read::assemble(&workflow, &lineage, Some(&access.held))?;
    // Bringing the work has compared the lines of the files, which tells more than the note's reader can.
    if let Some(noted) = task.note.as_mut().and_then(|note| note.work.as_mut()) {
        noted.gone_files = project.secrets.redacted_record(gone_files);
    }
    // A task that was reopened may itself have failed before.
    let reopened =
        Some(access.task()).filter(|task| task.reason.is_some() && task.phase() != Phase::Blocked);
    let attempts = lineage.attempts.iter();
    let failed = attempts.filter(|task| task.phase() == Phase::Failed);
    let failure = |task: &Task| FailedAttempt {
        task_id: task.id.clone(),
        reason: task.reason.as_deref().map(without_colour),
    };
    let resumed = Resumed {
        dry_run,
        newly_claimed,
        is_held: !needs_claim || newly_claimed,
        failed_attempts: reopened.into_iter().chain(failed).map(failure).collect(),
        commits_since_note: commits_since_note(project, &task),
        task,
        work,
    };
    Ok((resumed, error))
}

/// Resumes the first task of an agent that the orchestrator has just spawned, and takes it out of its `inbox`. This is
/// the one case in which a hook writes files, so nothing is done unless that agent's worktree is clean.
pub fn for_new_agent(
    project: &Project,
    inbox: &mut Inbox,
) -> Result<Option<(Resumed, Option<Error>)>> {
    let is_spawned_here = project.workspace.agent().is_some();
    let Some(checkout) = project.checkout().filter(|_| is_spawned_here) else {
        return Ok(None);
    };
    if inbox.tasks.is_empty() || !GitStatus::of_watched_files(&checkout)?.is_clean() {
        return Ok(None);
    }
    let task_id = inbox.tasks.remove(0).task.task_id;
    let options = ResumeOptions::default();
    resume(project, &inbox.agent, Some(&task_id), &options).map(Some)
}

/// A run's server goes when the run does, so without a server the way out may be a new run.
fn open<'a>(project: &'a Project, agent: &str, typed: &str) -> Result<(Workflow<'a>, TaskAccess)> {
    let had_a_run = project.workspace.runtime("spawner.pid").exists();
    let without_server = |error: Error| {
        if had_a_run {
            let words =
                "if the run is over, {} writes the plan for a new one, whose tasks can be resumed";
            error.advise(Advice::run(words, "sdd plan"))
        } else {
            error
        }
    };
    let need = Need::ToWork {
        agent,
        typed: Some(typed),
    };
    let (workflow, access) = match Workflow::open_or_remember(project, need, |workflow| {
        workflow.look_up(typed, agent)
    }) {
        Err(error) if error.is_outage() => return Err(without_server(error)),
        opened => opened?,
    };
    if let Some(outage) = workflow.fetch_failure.get() {
        project
            .warnings
            .add(format!("this goes by what the checkout knows: {outage}"));
        access.may_accept().map_err(without_server)?;
    }
    Ok((workflow, access))
}

/// The task that the agent holds, or else the one that it held until a restart reopened it.
fn only_task(project: &Project, agent: &str) -> Result<String> {
    let (inbox, outage) = inbox::gather(project, agent, Search::Quick)?;
    let (reopened, held): (Vec<_>, Vec<_>) = inbox.tasks.iter().partition(|entry| entry.reopened);
    let candidates = if held.is_empty() { reopened } else { held };
    let ids = Vec::from_iter(candidates.iter().map(|entry| &entry.task.task_id));
    match &caller::of_caller(project, ids, |id| id)?[..] {
        [] => {}
        [only] => return Ok(only.to_string()),
        ids => {
            let why = format!("{agent} has more than one task: {}", some_of(ids, 10));
            return Err(Error::invalid(why).advise(Advice::NameTask));
        }
    }
    if let Some(outage) = outage {
        return Err(outage);
    }
    let removed = agent::of_removed_worktrees(project);
    let mut left = inbox::others_tasks(&Workflow::open(project)?)?;
    left.retain(|task| removed.contains(&task.holder));
    match &left[..] {
        [only] => Ok(only.task_id.clone()),
        _ => Err(holds_none(&inbox)),
    }
}

/// Who approves that the task leaves its holder, if it is to.
fn approver_for<'a>(access: &TaskAccess, options: &'a ResumeOptions) -> Option<&'a str> {
    let is_anothers = access.held.is_anothers(&access.agent);
    match &options.approver {
        Some(person) => (is_anothers || access.awaits_approval).then_some(person),
        None => access
            .is_abandoned
            .then_some(takeover::FOR_REMOVED_WORKTREE),
    }
}

fn holds_none(inbox: &Inbox) -> Error {
    let ready = inbox.ready.as_ref().map_or(&[][..], |ready| &ready.tasks);
    let line = |id: &str, title: &str| format!("\n- {id} {}", title.replace('\n', " "));
    let mut why = format!("{} holds no task", inbox.agent);
    let mut advice = Advice::FindTask;
    if let Some(first) = ready.first() {
        why += ". These are ready:";
        why.extend(ready.iter().map(|it| line(&it.task_id, &it.title)));
        advice = Advice::Resume(first.task_id.clone());
    } else if let Some(first) = inbox.held_by_others.first() {
        why += ". Others hold these:";
        for task in &inbox.held_by_others {
            why += &format!("{} ({})", line(&task.task_id, &task.title), task.holder);
        }
        advice = takeover::by_a_person(&first.task_id);
    }
    Error::refused(why).advise(advice)
}

fn commits_since_note(project: &Project, task: &TaskWithNote) -> Vec<Commit> {
    let note = task.note.as_ref();
    let Some(note) = note.filter(|note| note.freshness.commits_since > Some(0)) else {
        return Vec::new();
    };
    let Some(checkout) = project.checkout() else {
        return Vec::new();
    };
    let head = checkout.head(&project.warnings).sha;
    let commits = report::latest_commits(&checkout, &note.git_sha, &head);
    project.secrets.redacted_record(commits)
}
