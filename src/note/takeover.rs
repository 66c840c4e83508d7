//! Moves a task to another agent, once that agent's owner has approved.
//!
//! A request stays in the checkout where it was made, which is where that owner is.

use std::fs::File;

use chrono::Utc;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::event::{Event, Kind, pending};
use super::read::{Reading, read, read_by_id};
use super::recall::whole_id;
use super::rules::{Move, Standing};
use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::ids;
use crate::project::Project;
use crate::tasks::change::Verdict;
use crate::tasks::tracker::Tracker;

/// A request or an answer, with the task as it is now.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Takeover {
    pub takeover: Event,
    /// The holder has saved another note since the request.
    pub note_changed: bool,
    pub task: Reading,
}

impl Takeover {
    fn new(event: Event, request: &Event, task: Reading) -> Self {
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
    let context = Context::open(project)?;
    // The notes first, so that their author can be named as the holder without a listing.
    let task_id = read_by_id(&context, typed)?.task_id;
    let standing = context.look_up(&task_id, agent)?;
    standing.require(Standing::may_request_takeover)?;
    let reading = read(&context, &standing.held)?;

    let notes = context.store.task(&task_id);
    let _lock = notes.lock_for_takeover(project.settings().connection.timeout)?;
    let earlier = context
        .open_requests(&notes)?
        .into_iter()
        .rfind(|request| request.agent == agent);
    let fresh = Event::request(
        &standing.held,
        agent,
        revision_of(&reading),
        context.project_name()?,
        Utc::now(),
    );
    let fresh = Event {
        closes: earlier.as_ref().map(|earlier| earlier.id.clone()),
        ..fresh
    };
    let against = |request: &Event| {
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
    let (local, mut requests) = (Context::with_tracker(project, Tracker::empty()), Vec::new());
    for notes in local.store.tasks()? {
        requests.extend(local.open_requests(&notes)?);
    }
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    requests.sort_by_key(|request| request.at);
    Context::reading(project, |context| {
        let show = |request: &Event| {
            Ok(Takeover::new(
                request.clone(),
                request,
                read_by_id(context, &request.task_id)?,
            ))
        };
        requests.iter().map(show).collect()
    })
}

pub fn deny(project: &Project, typed: &str, answerer: &Answerer<'_>) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    Context::reading(project, |context| {
        let reading = read_by_id(context, &request.task_id)?;
        record(context, &request, Kind::Denied, answerer, reading)
    })
}

/// The approval is recorded last. Until then the request stays open, and can be approved again.
pub fn approve(project: &Project, typed: &str, answerer: &Answerer<'_>) -> Result<Takeover> {
    let (request, _lock) = lock_request(project, typed, answerer)?;
    let context = Context::open(project)?;
    let (tracker, agent, task_id) = (
        context.tracker.for_changes()?,
        &request.agent,
        &request.task_id,
    );
    let before = context.look_up(task_id, agent)?;
    let outcome = match before.require(|standing| standing.may_approve(&request))? {
        Move::Nothing => Ok(Verdict::Done),
        Move::Claim | Move::ReleaseAndClaim => tracker.give(before.task(), agent),
    };
    // Only the server knows how far that got: a reply can be lost after its request took effect.
    let again = || Advice::ApproveAgain(task_id.clone());
    let mut standing = context.look_up(task_id, agent).map_err(|error| {
        let states = format!("task {task_id} may be with its holder, open, or with {agent}");
        error
            .context(format!("the takeover is unfinished, and {states}"))
            .advise(again())
    })?;
    if !standing.is_holder() {
        let unfinished = format!("the takeover is unfinished, and {}", standing.describe());
        return Err(match (standing.may_approve(&request), outcome) {
            (Err(rule), _) => standing.refusal(rule).context("the takeover was overtaken"),
            (_, Err(error)) => error.context(unfinished).advise(again()),
            (_, Ok(Verdict::Declined(why))) => {
                Error::refused(format!("{unfinished}: {why}")).advise(again())
            }
            (_, Ok(Verdict::Done)) => Error::refused(unfinished).advise(again()),
        });
    }
    context
        .protect(&mut standing)
        .map_err(|error| error.advise(again()))?;
    read(&context, &standing.held)
        .and_then(|reading| record(&context, &request, Kind::Approved, answerer, reading))
        .map_err(|error| {
            error
                .context(format!(
                    "{}, but the approval is not recorded",
                    standing.describe()
                ))
                .advise(again())
        })
}

fn record(
    context: &Context<'_>,
    request: &Event,
    kind: Kind,
    answerer: &Answerer<'_>,
    reading: Reading,
) -> Result<Takeover> {
    let answer = request.answer(kind, answerer.person, revision_of(&reading), Utc::now());
    context.store.task(&request.task_id).add_event(&answer)?;
    Ok(Takeover::new(answer, request, reading))
}

fn revision_of(reading: &Reading) -> Option<String> {
    reading.note.as_ref().map(|note| note.revision.clone())
}

/// The request to answer, and the lock that lets only one of two racing answers through.
fn lock_request(project: &Project, typed: &str, answerer: &Answerer<'_>) -> Result<(Event, File)> {
    if let Some(agent) = answerer.acting_as {
        let error = Error::refused(format!(
            "only a person answers a takeover request, and you are acting as the agent {agent}"
        ));
        return Err(error.advise(Advice::AnswerAsAPerson));
    }
    ids::check_task(typed)?;
    let local = Context::with_tracker(project, Tracker::empty());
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
