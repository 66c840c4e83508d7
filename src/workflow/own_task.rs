//! Finds the task that an agent means, and who holds it: from the tracker, or else from what this checkout knows.

use super::context::Workflow;
use super::recall::{self, PastTask};
use super::rules::TaskAccess;
use crate::advice::Advice;
use crate::error::{Error, ErrorKind, Result};
use crate::note::store::NoteStore;
use crate::project::Project;
use crate::task::holder::HeldTask;
use crate::task::prefix;
use crate::tracker::Search;
use crate::tracker::source::Source;
use crate::words::some_of;

/// `typed` is an id or its start; `None` stands for the one task that the agent holds. With no server, the workflow has no remote.
pub fn find<'a>(
    project: &'a Project,
    store: &NoteStore,
    agent: &str,
    typed: Option<&str>,
) -> Result<(Workflow<'a>, TaskAccess)> {
    let workflow = match project.source()? {
        // A checkout that can vouch for the agent need not wait out a rate limit.
        Source::Server(server) if was_holder(store, agent, typed) => {
            Workflow::using(project, Source::Server(server.impatient()))?
        }
        source @ (Source::Server(_) | Source::Local(_)) => Workflow::using(project, source)?,
        Source::File(_) => Workflow::open_leniently(project)?,
    };
    let (workflow, error) = match ask_tracker(&workflow, agent, typed) {
        Ok(access) => return Ok((workflow, access)),
        Err(outage) if outage.kind() == ErrorKind::Server => {
            (Workflow::local(project, &outage), outage)
        }
        Err(unknown) if project.settings().offline && workflow.tracker.is_empty() => {
            (workflow, unknown)
        }
        Err(error) => return Err(error),
    };
    let access = recall_task(&workflow, agent, typed)?.ok_or(error)?;
    Ok((workflow, access))
}

/// Whether this checkout has known the agent to hold the task.
pub fn was_holder(store: &NoteStore, agent: &str, typed: Option<&str>) -> bool {
    let tasks = match typed
        .map(|id| store.task(id))
        .filter(|notes| notes.exists() || notes.memo().sighting.is_some())
    {
        Some(notes) => vec![notes],
        None => store.tasks().unwrap_or_default(),
    };
    let mut involvements = tasks
        .iter()
        .filter_map(|notes| PastTask::of(notes, agent).ok().flatten());
    involvements.any(|involvement| {
        involvement.was_holder && involvement.task_id.starts_with(typed.unwrap_or_default())
    })
}

/// As [`find`], for what cannot be done without the tracker.
pub fn ask_tracker(
    workflow: &Workflow<'_>,
    agent: &str,
    typed: Option<&str>,
) -> Result<TaskAccess> {
    match typed {
        Some(typed) => workflow.look_up(typed, agent),
        None => {
            let held = the_only_one(held_by(workflow, agent)?, agent)?;
            let held = held.ok_or_else(|| holds_none(agent))?;
            workflow.remember(&held, agent);
            workflow.access(held, agent)
        }
    }
}

fn holds_none(agent: &str) -> Error {
    Error::refused(format!(
        "this needs an accepted task, and {agent} holds none"
    ))
    .advise(Advice::FindTask)
}

/// The quick search can miss a reserved task, so those that this checkout knows of are asked about too.
pub fn held_by(workflow: &Workflow<'_>, agent: &str) -> Result<Vec<HeldTask>> {
    let mut held = workflow.tracker.held_by(agent, Search::Quick)?;
    if workflow.remote.is_none() {
        return Ok(held);
    }
    let memos = workflow
        .store
        .tasks()?
        .into_iter()
        .map(|notes| notes.memo());
    let sightings = memos
        .filter(|memo| memo.agents.contains(agent) && !memo.is_over)
        .filter_map(|memo| memo.sighting);
    for id in sightings
        .filter(|seen| seen.reserved)
        .map(|seen| seen.task_id)
    {
        if held.iter().all(|held| held.task.id != id)
            && let Some(task) = workflow.tracker.get(&id)?
        {
            held.extend(
                Some(workflow.holder_of(task, Some(agent))?).filter(|task| task.is_held_by(agent)),
            );
        }
    }
    Ok(held)
}

/// `None` if this checkout knows nothing of the task.
fn recall_task(
    workflow: &Workflow<'_>,
    agent: &str,
    typed: Option<&str>,
) -> Result<Option<TaskAccess>> {
    let held = match typed {
        None => the_only_one(recall::held_by(workflow, agent)?, agent)?,
        Some(typed) => match recall::task(workflow, typed, agent)? {
            Some(known) => Some(known),
            None => {
                let held = recall::held_by(workflow, agent)?;
                let id = prefix::resolve(typed, held.iter().map(|held| held.task.id_and_title()))?;
                held.iter().find(|held| Some(&*held.task.id) == id).cloned()
            }
        },
    };
    held.map(|held| workflow.access(held, agent)).transpose()
}

fn the_only_one(mut held: Vec<HeldTask>, agent: &str) -> Result<Option<HeldTask>> {
    if held.len() > 1 {
        let ids: Vec<&str> = held.iter().map(|held| &*held.task.id).collect();
        return Err(Error::invalid(format!(
            "{agent} holds more than one task: {}",
            some_of(&ids, 10)
        ))
        .advise(Advice::NameTask));
    }
    Ok(held.pop())
}
