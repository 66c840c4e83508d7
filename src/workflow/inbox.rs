//! An agent's tasks with their notes, and the takeovers that concern it.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Workflow;
use super::notice::{TakeoverNotice, notices};
use super::read::{TaskWithNote, read};
use super::ready::{ReadyTasks, ready};
use super::recall::{self, PastTask};
use super::rules::last_owner;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::task::Phase;
use crate::task::holder::HeldTask;
use crate::tracker::Search;

/// More tasks than this never fit an agent's budget, so their notes are not fetched.
const MOST_TASKS: usize = 100;
/// A task that has ended is seldom reopened, so only the last few are asked about again.
const ENDED_TO_RECHECK: usize = 3;
const MOST_NOTICES: usize = 10;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Inbox {
    pub agent: String,
    pub tasks: Vec<InboxTask>,
    /// How many more tasks the agent has than are listed.
    pub tasks_left_out: usize,
    /// What the agent could take. Null while it has a task.
    pub ready: Option<ReadyTasks>,
    pub takeovers: Vec<TakeoverNotice>,
    /// Files with the text of saves that failed, and that are later than the notes above.
    pub unsaved_notes: Vec<String>,
    /// The server gave no answer, so this is only what the checkout knows.
    pub local_only: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct InboxTask {
    #[serde(flatten)]
    pub task: TaskWithNote,
    /// The task was the agent's and is open again, as after a server restart. Accept it to go on.
    pub reopened: bool,
}

/// The inbox, with every task if the search is thorough. With no server it has what the checkout knows, and comes with the error.
pub fn gather(project: &Project, agent: &str, search: Search) -> Result<(Inbox, Option<Error>)> {
    gather_with(project, agent, search, |workflow| {
        ready(workflow, search).map(Some)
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
    ready: impl Fn(&Workflow<'_>) -> Result<Option<ReadyTasks>>,
) -> Result<(Inbox, Option<Error>)> {
    let most = if search == Search::Thorough {
        usize::MAX
    } else {
        MOST_TASKS
    };
    let workflow = Workflow::open(project)?;
    let ask = || -> Result<Inbox> {
        let inbox = fill(
            &workflow,
            agent,
            workflow.tracker.held_by(agent, search)?,
            most,
        )?;
        Ok(Inbox {
            ready: if inbox.tasks.is_empty() {
                ready(&workflow)?
            } else {
                None
            },
            ..inbox
        })
    };
    match ask() {
        Err(outage) if outage.is_outage() => {
            let local = Workflow::local(project, &outage);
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

fn fill(workflow: &Workflow<'_>, agent: &str, held: Vec<HeldTask>, most: usize) -> Result<Inbox> {
    let mut inbox = Inbox {
        agent: agent.to_owned(),
        tasks: Vec::new(),
        tasks_left_out: 0,
        ready: None,
        takeovers: Vec::new(),
        unsaved_notes: Vec::new(),
        local_only: false,
    };
    let others = earlier_tasks(workflow, agent, &held, most)?;
    for (held, was_holder) in held.into_iter().map(|held| (held, true)).chain(others) {
        inbox
            .takeovers
            .extend(notices(workflow, agent, &held, was_holder)?);
        let was_mine_last = || -> Result<bool> {
            let notes = workflow.store.task(&held.task.id);
            Ok(last_owner(notes.latest()?.as_ref(), &notes.events()?)
                .map_or(was_holder, |owner| owner == agent))
        };
        let was_released = || workflow.store.task(&held.task.id).memo().was_released;
        let reopened = held.task.phase() == Phase::Open && was_mine_last()? && !was_released();
        if !reopened && !held.is_held_by(agent) {
            continue;
        }
        if inbox.tasks.len() == most {
            inbox.tasks_left_out += 1;
            continue;
        }
        workflow.remember(&held, agent);
        let task = read(workflow, &held)?;
        // The server may just have brought a later note by someone else.
        if !reopened || was_mine_last()? {
            inbox.tasks.push(InboxTask { task, reopened });
        }
    }
    inbox.takeovers.truncate(MOST_NOTICES);
    inbox.unsaved_notes = unsaved_notes(workflow, &inbox);
    Ok(inbox)
}

/// The tasks that the agent has had to do with here and does not hold by the tracker's list, each with whether it once did.
fn earlier_tasks(
    workflow: &Workflow<'_>,
    agent: &str,
    held: &[HeldTask],
    most: usize,
) -> Result<Vec<(HeldTask, bool)>> {
    let listed: HashSet<String> = held
        .iter()
        .map(|held| workflow.store.task(&held.task.id).name().to_owned())
        .collect();
    let mut involvements = Vec::new();
    let known = match workflow.tracker.local_list() {
        Some(list) => list
            .begun_ids()?
            .iter()
            .map(|id| workflow.store.task(id))
            .collect(),
        None => workflow.store.tasks()?,
    };
    for notes in known.iter().filter(|notes| !listed.contains(notes.name())) {
        involvements.extend(PastTask::of(notes, agent)?);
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
    let (most_going, most_over) = if workflow.remote.is_some() {
        (most, ENDED_TO_RECHECK)
    } else {
        (usize::MAX, usize::MAX)
    };

    let mut tasks = Vec::new();
    for PastTask {
        task_id,
        was_holder,
        ..
    } in going
        .into_iter()
        .take(most_going)
        .chain(over.into_iter().take(most_over))
    {
        match workflow.tracker.get(&task_id)? {
            Some(task) => tasks.push((workflow.holder_of(task, Some(agent))?, was_holder)),
            None if workflow.remote.is_some() => workflow
                .store
                .task(&task_id)
                .update_memo(|memo| memo.is_over = true),
            None if workflow.cut_off.get().is_some() => {
                tasks.extend(
                    recall::task(workflow, &task_id, agent)?.map(|known| (known, was_holder)),
                );
            }
            None => {}
        }
    }
    tasks.retain(|(held, _)| !held.task.has_ended());
    Ok(tasks)
}

fn unsaved_notes(workflow: &Workflow<'_>, inbox: &Inbox) -> Vec<String> {
    let mut unsaved = workflow.store.unsaved(&inbox.agent);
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
