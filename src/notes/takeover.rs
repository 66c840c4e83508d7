//! Moves a task to another agent, once that agent's owner has approved.
//!
//! A request stays in the checkout where it was made, which is where that owner is.

use std::fs::File;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::Workflow;
use super::read::{self, TaskWithNote};
use super::records::{self, TakeoverEvent, TakeoverStep, TaskNotes};
use super::rules::TaskAccess;
use super::{agent, candidate};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::words::quoted;
use crate::tasks::Task;
use crate::tasks::tracker::Verdict;

/// A request or an answer, with the task as it is now.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Takeover {
    pub takeover: TakeoverEvent,
    /// The holder has saved another note since the request.
    pub note_changed: bool,
    pub task: TaskWithNote,
}

impl Takeover {
    fn new(event: TakeoverEvent, request: &TakeoverEvent, task: TaskWithNote) -> Self {
        Self {
            note_changed: request.revision != revision_of(&task),
            takeover: event,
            task,
        }
    }
}

/// Who answers a request, and which.
pub struct Answerer {
    pub person: String,
    /// The agent that the caller is acting as, if any.
    pub acting_as: Option<String>,
    /// The agent whose request is meant. Needed only if several have asked.
    pub for_agent: Option<String>,
}

impl Answerer {
    pub fn require_person(&self) -> Result<()> {
        let Some(agent) = &self.acting_as else {
            return Ok(());
        };
        let error = Error::refused(format!(
            "only a person answers a takeover request, and you are acting as the agent {agent}"
        ));
        let hint = "ask the owner to run this in a terminal of their own, without --agent or SDD_AGENT and outside an agent's worktree";
        Err(error.hint(hint))
    }

    fn means(&self, request: &TakeoverEvent) -> bool {
        self.for_agent
            .as_ref()
            .is_none_or(|it| request.agent == *it)
    }
}

pub fn request(project: &Project, agent: &str, typed: Option<&str>) -> Result<Takeover> {
    let workflow = Workflow::open(project)?;
    let typed = workflow.task_to_take_over(typed, agent)?;
    // The notes are read first, so that their author can be confirmed as the holder without a listing.
    let task_id = read::by_id(&workflow, &typed)?.task_id;
    let access = workflow.look_up(&task_id, agent)?;
    access.may_request_takeover()?;
    let task = read::with_note(&workflow, &access.held)?;

    let notes = workflow.notes.task(&task_id);
    let _lock = notes.lock_for_takeover(project.settings().connection.timeout)?;
    let made_in = agent::project_name(project)?;
    let mut request = TakeoverEvent::request(&access.held, agent, revision_of(&task), made_in);
    let earlier = open_requests(project, &notes)?
        .into_iter()
        .rfind(|request| request.agent == agent);
    if let Some(earlier) = earlier {
        let is_same_claim =
            earlier.holder == request.holder && earlier.claimed_at_ms == request.claimed_at_ms;
        if is_same_claim && earlier.revision == request.revision {
            return Ok(Takeover::new(earlier.clone(), &earlier, task));
        }
        request.closes = Some(earlier.id);
    }
    notes.add_event(&request)?;
    Ok(Takeover::new(request.clone(), &request, task))
}

/// The requests that await an answer, oldest first.
pub fn list(project: &Project) -> Result<Vec<Takeover>> {
    let requests = all_open_requests(project)?;
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    Workflow::read(project, |workflow| {
        let with_task = |request: &TakeoverEvent| {
            let task = read::by_id(workflow, &request.task_id)?;
            Ok(Takeover::new(request.clone(), request, task))
        };
        requests.iter().map(with_task).collect()
    })
}

pub fn deny(project: &Project, typed: Option<&str>, answerer: &Answerer) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    let task = Workflow::read(project, |workflow| read::by_id(workflow, &request.task_id))?;
    record_answer(project, &request, TakeoverStep::Denied, answerer, task)
}

/// The approval is recorded last. Until then the request stays open, and can be approved again.
pub fn approve(project: &Project, typed: Option<&str>, answerer: &Answerer) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    let workflow = Workflow::open(project)?;
    let mut access = move_claim(&workflow, &request)?;
    let protected = workflow.protect(&mut access);
    protected.map_err(|error| error.advise(approve_again(&request)))?;

    let not_recorded = |error: Error| {
        let what = format!("{}, but the approval is not recorded", access.describe());
        error.context(what).advise(approve_again(&request))
    };
    let task = read::with_note(&workflow, &access.held).map_err(not_recorded)?;
    record_answer(project, &request, TakeoverStep::Approved, answerer, task).map_err(not_recorded)
}

/// In the audit this stands where the person who approved a takeover would.
pub(super) const FOR_REMOVED_WORKTREE: &str = "sdd, for a removed worktree";

/// Takes the task over if its holder is a removed worktree. Returns both arguments as they are then.
pub(super) fn if_abandoned<'a>(
    workflow: Workflow<'a>,
    access: TaskAccess,
) -> Result<(Workflow<'a>, TaskAccess)> {
    if !access.is_abandoned {
        return Ok((workflow, access));
    }
    at_once(workflow.project, &access, FOR_REMOVED_WORKTREE)?;
    let workflow = Workflow::open(workflow.project)?;
    let access = workflow.look_up(&access.task().id, &access.agent)?;
    Ok((workflow, access))
}

/// Asks for a task in the name of `agent`, and approves that at once. The audit names `approver`.
pub(super) fn at_once(project: &Project, access: &TaskAccess, approver: &str) -> Result<()> {
    let (agent, task_id) = (&access.agent, &access.task().id);
    // An approval that was cut off has moved the task already, and has left its request open.
    if !access.is_holder() {
        request(project, agent, Some(task_id))?;
    }
    let answerer = Answerer {
        person: approver.to_owned(),
        acting_as: None,
        for_agent: Some(agent.clone()),
    };
    approve(project, Some(task_id), &answerer).map(drop)
}

/// The requests for one task that can be answered here, oldest first. Git may have brought others along.
pub(super) fn open_requests(
    project: &Project,
    notes: &TaskNotes<'_>,
) -> Result<Vec<TakeoverEvent>> {
    let mut requests = records::pending(notes.events()?);
    requests.retain(|request| {
        request.made_in.is_none() || request.made_in == agent::known_project_name(project)
    });
    Ok(requests)
}

fn all_open_requests(project: &Project) -> Result<Vec<TakeoverEvent>> {
    let mut requests = Vec::new();
    for notes in project.notes().tasks()? {
        requests.extend(open_requests(project, &notes)?);
    }
    requests.sort_by_key(|request| request.at);
    Ok(requests)
}

/// Gives the task to the agent that asked for it, and makes sure that it got there.
fn move_claim(workflow: &Workflow<'_>, request: &TakeoverEvent) -> Result<TaskAccess> {
    let TakeoverEvent { agent, task_id, .. } = request;
    let changes = workflow.tracker.changes()?;
    let before = workflow.look_up(task_id, agent)?;
    before.may_approve(request)?;
    if before.is_holder() {
        return Ok(before);
    }
    let outcome = changes.give(before.task(), agent);

    // Only the server knows how far that got, since a reply can be lost after its request took effect.
    let again = approve_again(request);
    let after = workflow.look_up(task_id, agent).map_err(|error| {
        let states = format!("task {task_id} may be with its holder, open, or with {agent}");
        error
            .context(format!("the takeover is unfinished, and {states}"))
            .advise(again.clone())
    })?;
    if after.is_holder() {
        return Ok(after);
    }
    if let Err(error) = after.may_approve(request) {
        return Err(error.context("the takeover was overtaken"));
    }
    let unfinished = format!("the takeover is unfinished, and {}", after.describe());
    let error = match outcome {
        Err(error) => error.context(unfinished),
        Ok(Verdict::Declined(why)) => Error::refused(format!("{unfinished}: {why}")),
        Ok(Verdict::Done) => Error::refused(unfinished),
    };
    Err(error.advise(again))
}

fn record_answer(
    project: &Project,
    request: &TakeoverEvent,
    step: TakeoverStep,
    answerer: &Answerer,
    task: TaskWithNote,
) -> Result<Takeover> {
    let answer = request.answer(step, &answerer.person, revision_of(&task));
    project.notes().task(&request.task_id).add_event(&answer)?;
    Ok(Takeover::new(answer, request, task))
}

fn revision_of(task: &TaskWithNote) -> Option<String> {
    task.note.as_ref().map(|note| note.revision.clone())
}

/// Finds the request to answer. The lock that comes with it lets only one of two racing answers through.
fn lock_request(
    project: &Project,
    typed: Option<&str>,
    answerer: &Answerer,
) -> Result<(TakeoverEvent, File)> {
    answerer.require_person()?;
    let typed = match typed {
        Some(typed) => typed.to_owned(),
        None => only_requested_task(project, answerer)?,
    };
    ids::check_task(&typed)?;
    let store = project.notes();
    let task_id = store.complete_id(&typed)?;
    let notes = store.task(&task_id);
    let lock = notes.lock_for_takeover(project.settings().connection.timeout)?;

    let mut requests = open_requests(project, &notes)?;
    if requests.is_empty()
        && let Some(foreign) = records::pending(notes.events()?).pop()
    {
        let place = foreign.made_in.unwrap_or_default();
        return Err(Error::refused(format!(
            "{} asked for task {task_id} in the checkout {place}, and is answered only there",
            foreign.agent
        )));
    }
    requests.retain(|request| request.task_id == task_id && answerer.means(request));
    let Some(request) = requests.pop() else {
        let error = Error::refused(format!(
            "no such takeover request is open for task {task_id}; it may have been answered already"
        ));
        return Err(error.advise(list_requests()));
    };
    if let Some(other) = requests.iter().find(|other| other.agent != request.agent) {
        let error = Error::invalid(format!(
            "both {} and {} have asked for task {task_id}",
            other.agent, request.agent
        ));
        return Err(error.hint("say whose request you mean with --for AGENT"));
    }
    Ok((request, lock))
}

fn only_requested_task(project: &Project, answerer: &Answerer) -> Result<String> {
    let mut tasks = Vec::new();
    for request in all_open_requests(project)? {
        if answerer.means(&request) {
            tasks.push(Task {
                id: request.task_id,
                title: format!("asked for by {}", request.agent),
                ..Task::default()
            });
        }
    }
    let only = candidate::at_most_one(&tasks, "with an open takeover request")?;
    only.ok_or_else(|| Error::refused("no such takeover request is open").advise(list_requests()))
}

/// The way out where the task is another's.
pub fn by_a_person(task_id: &str) -> Advice {
    let take = format!("sdd resume {} --take", quoted(task_id));
    Advice::run("a person can take one over, as in {}", take)
}

fn approve_again(request: &TakeoverEvent) -> Advice {
    let approve = format!("sdd takeover approve {}", quoted(&request.task_id));
    Advice::run(
        "run {} again; it goes on from whatever state the task is in",
        approve,
    )
}

fn list_requests() -> Advice {
    Advice::run("{} shows the open requests", "sdd takeover list")
}
