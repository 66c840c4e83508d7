//! The one command with which a person goes on, on another machine, with a task or with a checkout's state.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::exchange::{SyncOptions, Synced};
use super::remote::GitRemote;
use super::{auto_sync, sharing};
use crate::git::{Checkout, OUR_ADDRESS, short};
use crate::notes::open::Workflow;
use crate::notes::resume::{self, ResumeOptions, Resumed, ResumedState, ResumedWork};
use crate::notes::takeover::{self, Answerer};
use crate::notes::{agent, candidate, capturing};
use crate::project::{Project, Source};
use crate::session::travel;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::{age, clip, quoted};
use crate::tasks::{JobIndex, Phase, Task, prefix};
use crate::work::{Capture, kept, state};

pub struct Taken {
    pub arrival: Arrival,
    /// The remote that was synced with, if there is one.
    pub remote: Option<String>,
    /// Why the work could not be brought.
    pub error: Option<Error>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Arrival {
    Task(Box<Resumed>),
    State(Box<ResumedState>),
}

enum Choice<'a> {
    /// It has the task's id, or the start of that.
    Task(String),
    State(&'a Capture),
}

/// The user's tasks in one phase, and those of others.
#[derive(Default)]
struct Tasks {
    own: Vec<Task>,
    of_others: Vec<Task>,
}

/// Fetches, resumes, and tells the remote. `typed` is a task or a branch. `answerer` approves a takeover, if it takes one.
pub fn take(
    project: &Project,
    typed: Option<&str>,
    mut options: ResumeOptions,
    answerer: &Answerer,
) -> Result<Taken> {
    answerer.require_person()?;
    let checkout = capturing::checkout(project)?;
    let remote = GitRemote::find(&checkout, auto_sync::remote(project).as_deref())?;
    let sync = |remote, pull_only| {
        let options = SyncOptions {
            pull_only,
            ..SyncOptions::default()
        };
        let (synced, error) = sharing::sync(&project.refreshed(), remote, options)?;
        error.map_or(Ok(synced), Err)
    };
    let mut pulled = Synced::default();
    // A repository with no remote has nothing to fetch, and its worktrees share their work.
    if let Some(remote) = &remote {
        if let Err(error) = remote.fetch_branches() {
            let warning = format!(
                "the remote's branches may have gone on, and could not be fetched: {error:#}"
            );
            project.warnings.add(warning);
        }
        pulled = sync(remote, true).map_err(|error: Error| error.context("nothing was taken"))?;
    }

    let project = &project.refreshed();
    let shown_remote = remote.as_ref().map(|it| project.secrets.redacted(&it.name));
    let states = state::received(&checkout)?;
    if let Some(remote) = &shown_remote
        && project.source() == Source::DefaultPort
        && states.is_empty()
    {
        if let Some(folder) = pulled.other_projects.first() {
            let why = format!(
                "{remote} has no task of this project, but has those of the project in {folder}"
            );
            let folder = quoted(&checkout.top().join(folder).to_string_lossy());
            let take = format!("mkdir -p {folder}/.sdd && sdd -C {folder} resume --take");
            return Err(Error::other(why).advise(Advice::run("run {}", take)));
        }
        let why = format!(
            "neither {remote} nor this clone has any task, or a session of this user.email from another checkout"
        );
        return Err(Error::other(why).hint(
            "run `sdd sync` where the work is, with `--sessions on` if it has no task and its prompts may leave too; if that goes to another remote, first run `sdd sync REMOTE --auto on` here",
        ));
    }
    let agent = agent::of_caller(project)?;
    options.approver = Some(answerer.person.clone());
    let (arrival, state, error) = match choose(project, &agent, &states, typed, &options)? {
        Choice::Task(id) => {
            let (resumed, error) = resume::resume(project, &agent, Some(&id), &options)?;
            let state = states.iter().find(|it| is_source_of(it, &resumed.work));
            (Arrival::Task(Box::new(resumed)), state, error)
        }
        Choice::State(state) => {
            let (resumed, error) = resume::resume_state(project, &agent, state, &options)?;
            (Arrival::State(Box::new(resumed)), Some(state), error)
        }
    };
    let is_done = error.is_none() && !options.dry_run;
    if let Some(state) = state.filter(|_| is_done) {
        travel::receive(project, state, &checkout.position()?)?;
        if matches!(arrival, Arrival::Task(_)) {
            let mut recorder = project.recorder(&checkout, &agent)?;
            state::note_as_had(&mut recorder, state)?;
        }
    }
    if let Some(remote) = remote.as_ref().filter(|_| is_done)
        && matches!(arrival, Arrival::Task(_))
    {
        // Work that has come by another remote must not go to one that nobody has chosen for it.
        if !pulled.was_in_use {
            let tell = Advice::run("run {}", "sdd sync REMOTE");
            project
                .warnings
                .advise("no remote was told of the new holder", tell);
        } else if let Err(error) = sync(remote, false) {
            let warning = format!("the remote may not know of the new holder: {error}");
            project
                .warnings
                .advise(warning, Advice::run("run {}", "sdd sync"));
        }
    }
    Ok(Taken {
        arrival,
        remote: shown_remote,
        error,
    })
}

/// A state whose files are the work of a task in flight is taken as that task.
fn choose<'a>(
    project: &Project,
    agent: &str,
    states: &'a [Capture],
    typed: Option<&str>,
    options: &ResumeOptions,
) -> Result<Choice<'a>> {
    let checkout = &capturing::checkout(project)?;
    let is_named = |state: &&Capture| {
        typed.is_none_or(|typed| state.branch().is_some_and(|it| **it == *typed))
            && options
                .capture
                .as_ref()
                .is_none_or(|id| state.commit.starts_with(id))
    };
    let mut named = Vec::from_iter(states.iter().filter(is_named));
    let has_tracker = project.source() != Source::DefaultPort || states.is_empty();
    if let Some(typed) = typed.filter(|_| named.is_empty()) {
        let why = format!(
            "no session of yours is on the branch {typed}. These are there:{}",
            listed(project, states)
        );
        return has_tracker
            .then(|| Choice::Task(typed.to_owned()))
            .ok_or(Error::other(why));
    }
    let [mut in_flight, open] = match has_tracker {
        true => tasks_of_user(&Workflow::open(project)?, checkout, agent)?,
        false => Default::default(),
    };
    let mut with_task = Vec::new();
    for task in &in_flight.own {
        for work in kept::work_of(checkout, &task.id)? {
            let is_its =
                |state: &&Capture| state.agent == work.agent && state.branch() == work.branch();
            with_task.extend(named.iter().any(is_its).then(|| task.id.clone()));
            named.retain(|state| !is_its(state));
        }
    }
    if typed.is_some() {
        in_flight.own.retain(|task| with_task.contains(&task.id));
    }
    // What this checkout has had is offered again only if there is nothing else.
    let looker = project.looker(checkout, agent)?;
    let mut new = Vec::new();
    for state in &named {
        new.extend(state::as_had(&looker, state)?.is_none().then_some(*state));
    }
    let has_open_task = typed.is_none() && !open.own.is_empty();
    if !new.is_empty() || !in_flight.own.is_empty() || has_open_task {
        named = new;
    } else if let [only] = named[..]
        && let Some(branch) = only
            .branch()
            .filter(|_| typed.is_none() && options.capture.is_none())
        && !state::is_here(&looker, only)?
    {
        let why =
            format!("there is nothing new to take: this checkout has had the work on {branch}");
        let back = format!("sdd resume --take {}", quoted(branch));
        return Err(Error::other(why).advise(Advice::run("to go back to it, run {}", back)));
    }
    match (&named[..], &in_flight.own[..]) {
        ([], _) => only_task([in_flight, open]).map(Choice::Task),
        ([only], []) => Ok(Choice::State(only)),
        ([first, ..], tasks) => {
            let tasks = prefix::as_lines(&tasks.iter().map(Task::id_and_title).collect());
            let why = format!(
                "there is more than one thing to take:{}{tasks}",
                listed(project, named.iter().copied())
            );
            let on_its_branch = named.iter().filter(|it| it.branch() == first.branch());
            let is_alone = on_its_branch.count() == 1;
            let name = match first.branch().filter(|_| is_alone && typed.is_none()) {
                Some(branch) => quoted(branch),
                None => format!("--capture {}", short(&first.commit)),
            };
            let take = format!("sdd resume --take {name}");
            Err(Error::invalid(why).advise(Advice::run(
                "name a task, a branch or a capture, as in {}",
                take,
            )))
        }
    }
}

/// One line for each: its machine, branch, age and request.
fn listed<'a>(project: &Project, states: impl IntoIterator<Item = &'a Capture>) -> String {
    let line = |state: &Capture| {
        let machine = state.recap().map_or("", |it| &it.machine);
        let time = DateTime::from_timestamp(state.made_at, 0).unwrap_or_default();
        let sessions = travel::unpack(project, state);
        let request = sessions.iter().rev().find_map(|it| it.turns.first());
        let request = request.map(|turn| format!(": {}", clip(&turn.prompt, 100)));
        let branch = state.branch().map_or("no branch", |it| it);
        let (id, age) = (short(&state.commit), age(Utc::now() - time));
        format!(
            "{}, {branch}, {age} (capture {id}){}",
            clip(machine, 60),
            request.unwrap_or_default()
        )
    };
    let lines = states.into_iter().map(line);
    lines
        .map(|line| format!("\n- {}", line.replace('\n', " ")))
        .collect()
}

fn is_source_of(state: &Capture, work: &ResumedWork) -> bool {
    work.agent.as_ref() == Some(&state.agent)
        && work.branch.as_deref() == state.branch().map(|it| &**it)
}

/// The tasks in flight, and the open ones. An open one is the user's unless somebody else has worked on it.
fn tasks_of_user(workflow: &Workflow<'_>, checkout: &Checkout, agent: &str) -> Result<[Tasks; 2]> {
    let tasks = workflow.all_tasks()?;
    let index = JobIndex::of(&tasks);
    let user = checkout.committer_address();
    let mut found: [Tasks; 2] = Default::default();
    for (phase, tasks) in [Phase::InFlight, Phase::Open].into_iter().zip(&mut found) {
        for job in index.jobs.iter().filter(|job| job.phase == phase) {
            let is_own = match person_of(workflow, checkout, job.task)? {
                _ if job.task.claim.session.as_deref() == Some(agent) => true,
                Some(person) => user != OUR_ADDRESS && person.eq_ignore_ascii_case(&user),
                None => phase == Phase::Open,
            };
            if is_own {
                tasks.own.push(job.task.clone());
            } else {
                tasks.of_others.push(job.task.clone());
            }
        }
        // Each task costs a call of git, and open ones matter only where none is in flight.
        if !tasks.own.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// The user's only task in flight, or else the only open one.
fn only_task(by_phase: [Tasks; 2]) -> Result<String> {
    for Tasks { own, of_others } in by_phase {
        if let Some(id) = candidate::at_most_one(&own, "to take")? {
            return Ok(id);
        }
        // Whoever types no id beside a task in flight most likely means that one, and not an open one.
        if let Some(first) = of_others.first() {
            let listed = prefix::as_lines(&of_others.iter().map(Task::id_and_title).collect());
            let why = format!(
                "no task is known to be yours, by git's user.email, and another's is taken only by its id:{listed}"
            );
            return Err(Error::refused(why).advise(takeover::by_a_person(&first.id)));
        }
    }
    Err(Error::other("there is no task to take").advise(Advice::FindTask))
}

/// The address of whoever claimed the task last. Where no claim has that, the latest capture of its holder does.
fn person_of(workflow: &Workflow<'_>, checkout: &Checkout, task: &Task) -> Result<Option<String>> {
    let project = workflow.project;
    if project.source() == Source::LocalList
        && let Some(claim) = project.local_list().last_claim(&task.id)?
        && let Some(address) = claim.address
    {
        return Ok(Some(address));
    }
    let holder = workflow.holder_of(task.clone())?;
    let holder = holder
        .holder_name()
        .filter(|_| task.phase() == Phase::InFlight);
    let captures = kept::work_of(checkout, &task.id)?;
    let last = captures
        .into_iter()
        .rfind(|it| holder.is_none_or(|holder| it.agent == holder));
    Ok(last.map(|capture| capture.address))
}
