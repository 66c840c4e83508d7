//! What this checkout knows of who holds what, for when the server cannot say.

use chrono::{DateTime, Utc};
use indexmap::IndexSet;

use super::context::Workflow;
use super::rules::best_known;
use crate::error::Result;
use crate::note::revision::Revision;
use crate::note::store::{NoteStore, TaskNotes};
use crate::task::holder::{HeldTask, Holder};
use crate::task::{Task, prefix};
use crate::tracker::Search;

/// A task that an agent has held, written on or asked for in this checkout.
pub struct PastTask {
    pub task_id: String,
    /// Of its latest record. `None` if it has only been accepted so far.
    pub last_record_at: Option<DateTime<Utc>>,
    pub was_holder: bool,
    /// It had ended when it was last seen.
    pub is_over: bool,
}

impl PastTask {
    pub fn of(notes: &TaskNotes<'_>, agent: &str) -> Result<Option<Self>> {
        let (memo, latest, events) = (notes.memo(), notes.latest()?, notes.events()?);
        let was_holder =
            memo.agents.contains(agent) || latest.as_ref().is_some_and(|note| note.author == agent);
        let has_takeover = events
            .iter()
            .any(|event| event.agent == agent || event.holder.as_deref() == Some(agent));
        let last_record_at = events
            .iter()
            .map(|event| event.at)
            .chain(latest.as_ref().map(|note| note.saved_at))
            .max();
        let task_id = memo
            .sighting
            .map(|seen| seen.task_id)
            .or(latest.map(|note| note.task_id))
            .or(events.last().map(|event| event.task_id.clone()));
        // Git may have brought a record that is filed under another task than it names.
        let task_id = task_id.filter(|id| (was_holder || has_takeover) && notes.is_of(id));
        Ok(task_id.map(|task_id| Self {
            task_id,
            last_record_at,
            was_holder,
            is_over: memo.is_over,
        }))
    }
}

/// The best that is known of a task: from the server's last word, the latest note, and the workflow's journal.
pub fn task(workflow: &Workflow<'_>, task_id: &str, agent: &str) -> Result<Option<HeldTask>> {
    let notes = workflow.store.task(task_id);
    let journalled = workflow
        .tracker
        .get(task_id)?
        .map(|task| workflow.tracker.holder_of(task, &[]))
        .transpose()?;
    let sightings = [
        notes.latest()?.map(as_its_note_has_it),
        notes.memo().sighting.map(|seen| seen.into_task()),
        journalled,
    ];
    Ok(best_known(agent, sightings.into_iter().flatten()))
}

/// The tasks that `agent` holds, as far as is known.
pub fn held_by(workflow: &Workflow<'_>, agent: &str) -> Result<Vec<HeldTask>> {
    let mut task_ids: IndexSet<String> = workflow
        .tracker
        .held_by(agent, Search::Quick)?
        .into_iter()
        .map(|held| held.task.id)
        .collect();
    for notes in workflow.store.tasks()? {
        task_ids.extend(
            PastTask::of(&notes, agent)?
                .filter(|involvement| !involvement.is_over)
                .map(|involvement| involvement.task_id),
        );
    }
    let known = task_ids
        .iter()
        .filter_map(|id| task(workflow, id, agent).transpose());
    Ok(known
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .filter(|held| held.is_held_by(agent))
        .collect())
}

fn as_its_note_has_it(note: Revision) -> HeldTask {
    let mut task = Task {
        id: note.task_id,
        title: note.task_title,
        status: "claimed".to_owned().into(),
        ..Task::default()
    };
    task.set_claimed_at_ms(note.claimed_at_ms);
    HeldTask {
        task,
        holder: Some(Holder::Claimant(note.author)),
    }
}

/// The id that `typed` stands for among the tasks that have records here; else `typed`.
pub fn whole_id(store: &NoteStore, typed: &str) -> Result<String> {
    if store.task(typed).exists() {
        return Ok(typed.to_owned());
    }
    let known = store.plain_task_ids()?;
    Ok(prefix::resolve(typed, known.iter().map(|id| (&**id, "")))?
        .unwrap_or(typed)
        .to_owned())
}
