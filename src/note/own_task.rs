//! Finds the task that an agent means, and who holds it: from the tracker, or else from what this checkout knows.

use super::context::Context;
use super::recall::{self, Involvement};
use super::rules::Standing;
use super::store::NoteStore;
use crate::advice::Advice;
use crate::error::{Error, ErrorKind, Result};
use crate::project::Project;
use crate::tasks::holder::HeldTask;
use crate::tasks::prefix;
use crate::tasks::source::Source;
use crate::tasks::tracker::Search;
use crate::words::some_of;

/// `typed` is an id or its start; `None` stands for the one task that the agent holds. With no server, the context has no remote.
pub fn find<'a>(
    project: &'a Project,
    store: &NoteStore,
    agent: &str,
    typed: Option<&str>,
) -> Result<(Context<'a>, Standing)> {
    let context = match project.source()? {
        // A checkout that can vouch for the agent need not wait out a rate limit.
        Source::Server(server) if was_holder(store, agent, typed) => {
            Context::using(project, Source::Server(server.impatient()))?
        }
        source @ (Source::Server(_) | Source::Local(_)) => Context::using(project, source)?,
        Source::File(_) => Context::open_leniently(project)?,
    };
    let (context, error) = match ask_tracker(&context, agent, typed) {
        Ok(standing) => return Ok((context, standing)),
        Err(outage) if outage.kind() == ErrorKind::Server => {
            (Context::local(project, &outage), outage)
        }
        Err(unknown) if project.settings().offline && context.tracker.is_empty() => {
            (context, unknown)
        }
        Err(error) => return Err(error),
    };
    let standing = recall_task(&context, agent, typed)?.ok_or(error)?;
    Ok((context, standing))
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
        .filter_map(|notes| Involvement::of(notes, agent).ok().flatten());
    involvements.any(|involvement| {
        involvement.was_holder && involvement.task_id.starts_with(typed.unwrap_or_default())
    })
}

/// As [`find`], for what cannot be done without the tracker.
pub fn ask_tracker(context: &Context<'_>, agent: &str, typed: Option<&str>) -> Result<Standing> {
    match typed {
        Some(typed) => context.look_up(typed, agent),
        None => {
            let held = the_only_one(held_by(context, agent)?, agent)?;
            let held = held.ok_or_else(|| holds_none(agent))?;
            context.remember(&held, agent);
            context.standing(held, agent)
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
pub fn held_by(context: &Context<'_>, agent: &str) -> Result<Vec<HeldTask>> {
    let mut held = context.tracker.held_by(agent, Search::Quick)?;
    if context.remote.is_none() {
        return Ok(held);
    }
    let memos = context.store.tasks()?.into_iter().map(|notes| notes.memo());
    let sightings = memos
        .filter(|memo| memo.agents.contains(agent) && !memo.is_over)
        .filter_map(|memo| memo.sighting);
    for id in sightings
        .filter(|seen| seen.reserved)
        .map(|seen| seen.task_id)
    {
        if held.iter().all(|held| held.task.id != id)
            && let Some(task) = context.tracker.get(&id)?
        {
            held.extend(
                Some(context.holder_of(task, Some(agent))?).filter(|task| task.is_held_by(agent)),
            );
        }
    }
    Ok(held)
}

/// `None` if this checkout knows nothing of the task.
fn recall_task(
    context: &Context<'_>,
    agent: &str,
    typed: Option<&str>,
) -> Result<Option<Standing>> {
    let held = match typed {
        None => the_only_one(recall::held_by(context, agent)?, agent)?,
        Some(typed) => match recall::task(context, typed, agent)? {
            Some(known) => Some(known),
            None => {
                let held = recall::held_by(context, agent)?;
                let id = prefix::resolve(typed, held.iter().map(|held| held.task.id_and_title()))?;
                held.iter().find(|held| Some(&*held.task.id) == id).cloned()
            }
        },
    };
    held.map(|held| context.standing(held, agent)).transpose()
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
