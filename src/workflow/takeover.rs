//! Moves a task to another agent, once that agent's owner has approved.
//!
//! A request stays in the checkout where it was made, which is where that owner is.

use std::fs::File;

use chrono::Utc;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::read::{TaskWithNote, read, read_by_id};
use super::recall::whole_id;
use super::rules::{Move, TaskAccess};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::ids;
use crate::note::event::{TakeoverEvent, TakeoverStep, pending};
use crate::project::Project;
use crate::tracker::Tracker;
use crate::tracker::change::Verdict;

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
pub struct Answerer<'a> {
    pub person: &'a str,
    /// The agent that the caller is acting as, if any.
    pub acting_as: Option<&'a str>,
    /// The agent whose request is meant. Needed only if several have asked.
    pub for_agent: Option<&'a str>,
}

pub fn request(project: &Project, agent: &str, typed: &str) -> Result<Takeover> {
    ids::check_task(typed)?;
    let workflow = Workflow::open(project)?;
    // The notes first, so that their author can be named as the holder without a listing.
    let task_id = read_by_id(&workflow, typed)?.task_id;
    let access = workflow.look_up(&task_id, agent)?;
    access.require(TaskAccess::may_request_takeover)?;
    let reading = read(&workflow, &access.held)?;

    let notes = workflow.store.task(&task_id);
    let _lock = notes.lock_for_takeover(project.settings().connection.timeout)?;
    let earlier = workflow
        .open_requests(&notes)?
        .into_iter()
        .rfind(|request| request.agent == agent);
    let fresh = TakeoverEvent::request(
        &access.held,
        agent,
        revision_of(&reading),
        workflow.project_name()?,
        Utc::now(),
    );
    let fresh = TakeoverEvent {
        closes: earlier.as_ref().map(|earlier| earlier.id.clone()),
        ..fresh
    };
    let against = |request: &TakeoverEvent| {
        (
            request.holder.clone(),
            request.claimed_at_ms,
            request.revision.clone(),
        )
    };
    let request = match earlier {
        Some(earlier) if against(&earlier) == against(&fresh) => earlier,
        _ => notes.add_event(&fresh).map(|()| fresh)?,
    };
    Ok(Takeover::new(request.clone(), &request, reading))
}

/// The requests that await an answer, oldest first.
pub fn list(project: &Project) -> Result<Vec<Takeover>> {
    let (local, mut requests) = (
        Workflow::with_tracker(project, Tracker::empty()),
        Vec::new(),
    );
    for notes in local.store.tasks()? {
        requests.extend(local.open_requests(&notes)?);
    }
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    requests.sort_by_key(|request| request.at);
    Workflow::reading(project, |workflow| {
        let show = |request: &TakeoverEvent| {
            Ok(Takeover::new(
                request.clone(),
                request,
                read_by_id(workflow, &request.task_id)?,
            ))
        };
        requests.iter().map(show).collect()
    })
}

pub fn deny(project: &Project, typed: &str, answerer: &Answerer<'_>) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    Workflow::reading(project, |workflow| {
        let reading = read_by_id(workflow, &request.task_id)?;
        record(workflow, &request, TakeoverStep::Denied, answerer, reading)
    })
}

/// The approval is recorded last. Until then the request stays open, and can be approved again.
pub fn approve(project: &Project, typed: &str, answerer: &Answerer<'_>) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    let workflow = Workflow::open(project)?;
    let (tracker, agent, task_id) = (
        workflow.tracker.for_changes()?,
        &request.agent,
        &request.task_id,
    );
    let before = workflow.look_up(task_id, agent)?;
    let outcome = match before.require(|access| access.may_approve(&request))? {
        Move::Nothing => Ok(Verdict::Done),
        Move::Claim | Move::ReleaseAndClaim => tracker.give(before.task(), agent),
    };
    // Only the server knows how far that got: a reply can be lost after its request took effect.
    let again = || Advice::ApproveAgain(task_id.clone());
    let mut access = workflow.look_up(task_id, agent).map_err(|error| {
        let states = format!("task {task_id} may be with its holder, open, or with {agent}");
        error
            .context(format!("the takeover is unfinished, and {states}"))
            .advise(again())
    })?;
    if !access.is_holder() {
        let unfinished = format!("the takeover is unfinished, and {}", access.describe());
        return Err(match (access.may_approve(&request), outcome) {
            (Err(rule), _) => access.refusal(rule).context("the takeover was overtaken"),
            (_, Err(error)) => error.context(unfinished).advise(again()),
            (_, Ok(Verdict::Declined(why))) => {
                Error::refused(format!("{unfinished}: {why}")).advise(again())
            }
            (_, Ok(Verdict::Done)) => Error::refused(unfinished).advise(again()),
        });
    }
    workflow
        .protect(&mut access)
        .map_err(|error| error.advise(again()))?;
    read(&workflow, &access.held)
        .and_then(|reading| {
            record(
                &workflow,
                &request,
                TakeoverStep::Approved,
                answerer,
                reading,
            )
        })
        .map_err(|error| {
            error
                .context(format!(
                    "{}, but the approval is not recorded",
                    access.describe()
                ))
                .advise(again())
        })
}

fn record(
    workflow: &Workflow<'_>,
    request: &TakeoverEvent,
    kind: TakeoverStep,
    answerer: &Answerer<'_>,
    reading: TaskWithNote,
) -> Result<Takeover> {
    let answer = request.answer(kind, answerer.person, revision_of(&reading), Utc::now());
    workflow.store.task(&request.task_id).add_event(&answer)?;
    Ok(Takeover::new(answer, request, reading))
}

fn revision_of(reading: &TaskWithNote) -> Option<String> {
    reading.note.as_ref().map(|note| note.revision.clone())
}

/// The request to answer, and the lock that lets only one of two racing answers through.
fn lock_request(
    project: &Project,
    typed: &str,
    answerer: &Answerer<'_>,
) -> Result<(TakeoverEvent, File)> {
    if let Some(agent) = answerer.acting_as {
        let error = Error::refused(format!(
            "only a person answers a takeover request, and you are acting as the agent {agent}"
        ));
        return Err(error.advise(Advice::AnswerAsAPerson));
    }
    ids::check_task(typed)?;
    let local = Workflow::with_tracker(project, Tracker::empty());
    let task_id = whole_id(&local.store, typed)?;
    let notes = local.store.task(&task_id);
    let none_open = || {
        Error::refused(format!(
            "no such takeover request is open for task {task_id}; it may have been answered already"
        ))
        .advise(Advice::ListTakeovers)
    };
    if notes.events()?.is_empty() {
        return Err(none_open());
    }
    let lock = notes.lock_for_takeover(project.settings().connection.timeout)?;
    let mut requests = local.open_requests(&notes)?;
    if let Some(foreign) = pending(notes.events()?)
        .pop()
        .filter(|_| requests.is_empty())
    {
        let place = foreign.made_in.unwrap_or_default();
        return Err(Error::refused(format!(
            "{} asked for task {task_id} in the checkout {place}, and only its owner answers, there",
            foreign.agent
        )));
    }
    requests.retain(|request| {
        request.task_id == task_id
            && answerer
                .for_agent
                .is_none_or(|agent| request.agent == agent)
    });
    let request = requests.pop().ok_or_else(none_open)?;
    if let Some(other) = requests.iter().find(|other| other.agent != request.agent) {
        let error = Error::invalid(format!(
            "both {} and {} have asked for task {task_id}",
            other.agent, request.agent
        ));
        return Err(error.advise(Advice::NameAsker));
    }
    Ok((request, lock))
}
