//! An agent's tasks with their notes, and the takeovers that concern it.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::agent::PastTask;
use super::notice::{self, TakeoverNotice};
use super::open::{Need, Workflow};
use super::read::{self, TaskWithNote};
use super::records::UnsavedNote;
use super::rules;
use super::waiting::NamedTask;
use crate::project::Project;
use crate::store::Store;
use crate::support::error::{Error, Result};
use crate::support::ids;
use crate::support::words::clip;
use crate::tasks::tracker::Search;
use crate::tasks::{HeldTask, Phase, Task};

/// More tasks than this never fit an agent's budget, so their notes are not fetched.
const MOST_TASKS: usize = 100;
/// A task that has ended is seldom reopened, so only the last few are asked about again.
const ENDED_TO_RECHECK: usize = 3;
const MOST_NOTICES: usize = 10;
const MOST_READY: usize = 10;
const MOST_OF_OTHERS: usize = 5;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Inbox {
    pub agent: String,
    pub tasks: Vec<InboxTask>,
    /// How many more tasks the agent has than are listed.
    pub tasks_left_out: usize,
    /// What the agent could take. Null while it has a task.
    pub ready: Option<ReadyTasks>,
    /// The first few tasks of a local list that other agents hold. Empty while the agent has a task.
    pub held_by_others: Vec<OthersTask>,
    pub takeovers: Vec<TakeoverNotice>,
    /// Files with the text of saves that failed, and that are later than the notes above.
    pub unsaved_notes: Vec<String>,
    /// Those of them that name no task, and so may be about another than these.
    #[serde(skip)]
    pub unsaved_without_task: Vec<String>,
    /// The server gave no answer, so this is only what the checkout knows.
    pub local_only: bool,
    /// The project has no local list and no server, and has never had a task.
    pub no_tasks_yet: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct InboxTask {
    #[serde(flatten)]
    pub task: TaskWithNote,
    /// The task was the agent's and is open again, as after a server restart. Accept it to go on.
    pub reopened: bool,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ReadyTasks {
    /// They are in the order that they should be taken.
    pub tasks: Vec<NamedTask>,
    /// There are more ready tasks, or in a large session there may be.
    pub has_more: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OthersTask {
    pub task_id: String,
    pub title: String,
    pub holder: String,
}

/// Gathers an agent's inbox. In an outage it has what the checkout remembers, and comes with the error.
pub fn gather(project: &Project, agent: &str, search: Search) -> Result<(Inbox, Option<Error>)> {
    let (workflow, mut inbox) = Workflow::open_or_remember(project, Need::ToRead, |workflow| {
        let mut inbox = own_tasks(workflow, agent, search)?;
        if inbox.tasks.is_empty() && workflow.outage.is_none() {
            inbox.ready = Some(ready_tasks(workflow, search)?);
            inbox.held_by_others = others_tasks(workflow)?;
            inbox.held_by_others.truncate(limit(search, MOST_OF_OTHERS));
        }
        Ok(inbox)
    })?;
    let is_new_project = |outage| project.has_no_tasks_yet(outage);
    inbox.no_tasks_yet =
        inbox.tasks.is_empty() && workflow.outage.as_ref().is_some_and(is_new_project);
    Ok((inbox, workflow.outage))
}

/// As [`gather`], but it does not look for ready tasks, which would take a listing.
pub fn gather_own(project: &Project, agent: &str) -> Result<Inbox> {
    let question = |workflow: &Workflow<'_>| own_tasks(workflow, agent, Search::Quick);
    let (_, inbox) = Workflow::open_or_remember(project, Need::ToRead, question)?;
    Ok(inbox)
}

/// A thorough search lists everything.
fn limit(search: Search, most: usize) -> usize {
    match search {
        Search::Quick => most,
        Search::Thorough => usize::MAX,
    }
}

fn own_tasks(workflow: &Workflow<'_>, agent: &str, search: Search) -> Result<Inbox> {
    let most = limit(search, MOST_TASKS);
    let mut inbox = Inbox {
        agent: agent.to_owned(),
        local_only: workflow.outage.is_some(),
        ..Inbox::default()
    };
    let held = workflow.held_by(agent, search)?;
    let past = past_tasks(workflow, agent, &held, most)?;
    for (held, was_holder) in held.into_iter().map(|held| (held, true)).chain(past) {
        inbox
            .takeovers
            .extend(notice::notices(workflow, agent, &held, was_holder)?);
        let is_reopened = || is_reopened_for(workflow, agent, &held.task, was_holder);
        let reopened = is_reopened()?;
        if !reopened && !held.is_held_by(agent) {
            continue;
        }
        if inbox.tasks.len() == most {
            inbox.tasks_left_out += 1;
            continue;
        }
        workflow.remember(&held, agent);
        let task = read::with_note(workflow, &held)?;
        // Reading the task may have fetched a later note by another agent, whose task it then is.
        if !reopened || is_reopened()? {
            inbox.tasks.push(InboxTask { task, reopened });
        }
    }
    inbox.takeovers.truncate(MOST_NOTICES);
    add_unsaved_notes(&workflow.project.store, &mut inbox);
    Ok(inbox)
}

/// Whether `task` is open again although `agent`, who had it last, did not release it.
fn is_reopened_for(
    workflow: &Workflow<'_>,
    agent: &str,
    task: &Task,
    was_holder: bool,
) -> Result<bool> {
    if task.phase() != Phase::Open || workflow.memos.of(&task.id).was_released {
        return Ok(false);
    }
    let notes = workflow.notes.task(&task.id);
    let latest = notes.latest()?;
    let events = notes.events()?;
    Ok(rules::last_owner(latest.as_ref(), &events).map_or(was_holder, |owner| owner == agent))
}

/// The unfinished tasks that `agent` has had to do with here, apart from those that it `holds`. Each comes with
/// whether the agent once held it.
fn past_tasks(
    workflow: &Workflow<'_>,
    agent: &str,
    holds: &[HeldTask],
    most: usize,
) -> Result<Vec<(HeldTask, bool)>> {
    let mut keys = match workflow.tracker.begun_ids()? {
        Some(ids) => ids.iter().map(|id| ids::task_key(id)).collect(),
        None => workflow.project.known_keys()?,
    };
    for held in holds {
        keys.remove(&ids::task_key(&held.task.id));
    }
    let mut past = Vec::new();
    for key in keys {
        let notes = workflow.notes.by_key(key);
        past.extend(PastTask::of(&notes, &workflow.memos, agent)?);
    }
    past.sort_by_key(|task| Reverse(task.last_record_at.unwrap_or(DateTime::<Utc>::MAX_UTC)));
    let going = past.iter().filter(|task| !task.is_over).take(most);
    let over = past.iter().filter(|task| task.is_over);

    let mut tasks = Vec::new();
    for past in going.chain(over.take(ENDED_TO_RECHECK)) {
        match workflow.task_for(&past.task_id, agent)? {
            Some(held) if held.task.has_ended() => {}
            Some(held) => tasks.push((held, past.was_holder)),
            None => workflow.update_memo(&past.task_id, |memo| memo.is_over = true),
        }
    }
    Ok(tasks)
}

fn ready_tasks(workflow: &Workflow<'_>, search: Search) -> Result<ReadyTasks> {
    let most = limit(search, MOST_READY);
    let ready = workflow.ready(search)?;
    let has_more = !ready.is_whole || ready.tasks.len() > most;
    let row = |task: Task| NamedTask {
        title: clip(&task.title, 100),
        task_id: task.id,
    };
    Ok(ReadyTasks {
        tasks: ready.tasks.into_iter().take(most).map(row).collect(),
        has_more,
    })
}

/// The tasks in flight, latest claim first, where the tracker can tell them at no cost.
pub(super) fn others_tasks(workflow: &Workflow<'_>) -> Result<Vec<OthersTask>> {
    let mut in_flight = Vec::new();
    for id in workflow.tracker.begun_ids()?.unwrap_or_default() {
        let task = workflow.task(&id)?;
        in_flight.extend(task.filter(|task| task.phase() == Phase::InFlight));
    }
    in_flight.sort_by_key(|task| Reverse(task.claimed_at_ms()));
    let row = |task: Task| OthersTask {
        title: clip(&task.title, 100),
        holder: task.claim.session.unwrap_or_default(),
        task_id: task.id,
    };
    Ok(in_flight.into_iter().map(row).collect())
}

/// Adds the files of failed saves that are later than the note of a task in the inbox, newest first.
fn add_unsaved_notes(store: &Store, inbox: &mut Inbox) {
    for unsaved in UnsavedNote::abandoned(store, &inbox.agent).iter().rev() {
        let typed = unsaved.payload.task_id.as_deref().unwrap_or_default();
        let is_behind = |InboxTask { task, .. }: &InboxTask| {
            let saved_at = task.note.as_ref().map(|note| note.saved_at);
            task.task_id.starts_with(typed) && saved_at < Some(unsaved.kept_at)
        };
        if inbox.tasks.iter().any(is_behind) {
            let path = unsaved.path.display().to_string();
            if typed.is_empty() {
                inbox.unsaved_without_task.push(path.clone());
            }
            inbox.unsaved_notes.push(path);
        }
    }
    inbox.unsaved_notes.truncate(MOST_NOTICES);
}
