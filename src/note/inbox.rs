//! An agent's tasks with their notes, and the takeovers that concern it.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::notice::{Notice, notices};
use super::read::{Reading, read};
use super::ready::{Ready, ready};
use super::recall::{self, Involvement};
use super::rules::last_owner;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::tasks::Phase;
use crate::tasks::holder::HeldTask;
use crate::tasks::tracker::Search;

/// More tasks than this never fit an agent's budget, so their notes are not fetched.
const MOST_TASKS: usize = 100;
/// A task that has ended is seldom reopened, so only the last few are asked about again.
const ENDED_TO_RECHECK: usize = 3;
const MOST_NOTICES: usize = 10;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Inbox {
    pub agent: String,
    pub tasks: Vec<Entry>,
    /// How many more tasks the agent has than are listed.
    pub tasks_left_out: usize,
    /// What the agent could take. Null while it has a task.
    pub ready: Option<Ready>,
    pub takeovers: Vec<Notice>,
    /// Files with the text of saves that failed, and that are later than the notes above.
    pub unsaved_notes: Vec<String>,
    /// The server gave no answer, so this is only what the checkout knows.
    pub local_only: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    pub task: Reading,
    /// The task was the agent's and is open again, as after a server restart. Accept it to go on.
    pub reopened: bool,
}

/// The inbox, with every task if the search is thorough. With no server it has what the checkout knows, and comes with the error.
pub fn gather(project: &Project, agent: &str, search: Search) -> Result<(Inbox, Option<Error>)> {
    gather_with(project, agent, search, |context| {
        ready(context, search).map(Some)
    })
}

/// As [`gather`], without a look for ready tasks.
pub fn gather_own(project: &Project, agent: &str) -> Result<(Inbox, Option<Error>)> {
    gather_with(project, agent, Search::Quick, |_| Ok(None))
}

fn gather_with(
    project: &Project,
    agent: &str,
    search: Search,
    ready: impl Fn(&Context<'_>) -> Result<Option<Ready>>,
) -> Result<(Inbox, Option<Error>)> {
    let most = if search == Search::Thorough {
        usize::MAX
    } else {
        MOST_TASKS
    };
    let context = Context::open(project)?;
    let ask = || -> Result<Inbox> {
        let inbox = fill(
            &context,
            agent,
            context.tracker.held_by(agent, search)?,
            most,
        )?;
        Ok(Inbox {
            ready: if inbox.tasks.is_empty() {
                ready(&context)?
            } else {
                None
            },
            ..inbox
        })
    };
    match ask() {
        Err(outage) if outage.is_outage() => {
            let local = Context::local(project, &outage);
            let inbox = fill(&local, agent, recall::held_by(&local, agent)?, most)?;
            Ok((
                Inbox {
                    local_only: true,
                    ..inbox
                },
                Some(project.suggest_offline(outage)),
            ))
        }
        inbox => Ok((inbox?, None)),
    }
}

fn fill(context: &Context<'_>, agent: &str, held: Vec<HeldTask>, most: usize) -> Result<Inbox> {
    let mut inbox = Inbox {
        agent: agent.to_owned(),
        tasks: Vec::new(),
        tasks_left_out: 0,
        ready: None,
        takeovers: Vec::new(),
        unsaved_notes: Vec::new(),
        local_only: false,
    };
    let others = earlier_tasks(context, agent, &held, most)?;
    for (held, was_holder) in held.into_iter().map(|held| (held, true)).chain(others) {
        inbox
            .takeovers
            .extend(notices(context, agent, &held, was_holder)?);
        let was_mine_last = || -> Result<bool> {
            let notes = context.store.task(&held.task.id);
            Ok(last_owner(notes.latest()?.as_ref(), &notes.events()?)
                .map_or(was_holder, |owner| owner == agent))
        };
        let was_released = || context.store.task(&held.task.id).memo().was_released;
        let reopened = held.task.phase() == Phase::Open && was_mine_last()? && !was_released();
        if !reopened && !held.is_held_by(agent) {
            continue;
        }
        if inbox.tasks.len() == most {
            inbox.tasks_left_out += 1;
            continue;
        }
        context.remember(&held, agent);
        let task = read(context, &held)?;
        // The server may just have brought a later note by someone else.
        if !reopened || was_mine_last()? {
            inbox.tasks.push(Entry { task, reopened });
        }
    }
    inbox.takeovers.truncate(MOST_NOTICES);
    inbox.unsaved_notes = unsaved_notes(context, &inbox);
    Ok(inbox)
}

/// The tasks that the agent has had to do with here and does not hold by the tracker's list, each with whether it once did.
fn earlier_tasks(
    context: &Context<'_>,
    agent: &str,
    held: &[HeldTask],
    most: usize,
) -> Result<Vec<(HeldTask, bool)>> {
    let listed: HashSet<String> = held
        .iter()
        .map(|held| context.store.task(&held.task.id).name().to_owned())
        .collect();
    let mut involvements = Vec::new();
    let known = match context.tracker.local_list() {
        Some(list) => list
            .begun_ids()?
            .iter()
            .map(|id| context.store.task(id))
            .collect(),
        None => context.store.tasks()?,
    };
    for notes in known.iter().filter(|notes| !listed.contains(notes.name())) {
        involvements.extend(Involvement::of(notes, agent)?);
    }
    involvements.sort_by_key(|involvement| {
        Reverse(
            involvement
                .last_record_at
                .unwrap_or(DateTime::<Utc>::MAX_UTC),
        )
    });
    let (over, going): (Vec<_>, Vec<_>) = involvements
        .into_iter()
        .partition(|involvement| involvement.is_over);
    // Each costs the server a request, and a file nothing.
    let (most_going, most_over) = if context.remote.is_some() {
        (most, ENDED_TO_RECHECK)
    } else {
        (usize::MAX, usize::MAX)
    };

    let mut tasks = Vec::new();
    for Involvement {
        task_id,
        was_holder,
        ..
    } in going
        .into_iter()
        .take(most_going)
        .chain(over.into_iter().take(most_over))
    {
        match context.tracker.get(&task_id)? {
            Some(task) => tasks.push((context.holder_of(task, Some(agent))?, was_holder)),
            None if context.remote.is_some() => context
                .store
                .task(&task_id)
                .update_memo(|memo| memo.is_over = true),
            None if context.cut_off.get().is_some() => {
                tasks.extend(
                    recall::task(context, &task_id, agent)?.map(|known| (known, was_holder)),
                );
            }
            None => {}
        }
    }
    tasks.retain(|(held, _)| !held.task.has_ended());
    Ok(tasks)
}

fn unsaved_notes(context: &Context<'_>, inbox: &Inbox) -> Vec<String> {
    let mut unsaved = context.store.unsaved(&inbox.agent);
    unsaved.retain(|unsaved| {
        let mut tasks = inbox.tasks.iter().map(|entry| &entry.task);
        let typed = unsaved.payload.task_id.as_deref().unwrap_or_default();
        tasks.any(|task| {
            task.task_id.starts_with(typed)
                && task
                    .note
                    .as_ref()
                    .is_none_or(|note| note.saved_at < unsaved.kept_at)
        })
    });
    unsaved
        .iter()
        .rev()
        .take(MOST_NOTICES)
        .map(|unsaved| unsaved.path.display().to_string())
        .collect()
}
