//! Works out a task from its records.
//!
//! Each record belongs to one claim, and the latest claim counts, as it does among notes. So any two copies of the
//! list that have the same records agree, in whatever order they got them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use chrono::{DateTime, Utc};

use super::record::{ListEvent, RecordName};
use crate::store::{Store, TASKS};
use crate::support::error::{Error, Result};
use crate::tasks::tracker::{ListRecord, TaskEdit};
use crate::tasks::{Claim, Extras, Task};

/// The records of one task. They are sorted by their names, so that few files have to be opened.
pub struct TaskHistory {
    added: RecordName,
    /// A second record that adds the task. No sdd writes one, so it does not count.
    added_again: Option<RecordName>,
    /// The edits, oldest first. Each field is as the last edit that has it says.
    edits: Vec<RecordName>,
    /// The records that claim, end or reopen the task, without those that a reopening has taken back.
    moves: Vec<RecordName>,
}

pub fn record_names(store: &Store) -> Result<impl Iterator<Item = RecordName>> {
    let names = store.names(TASKS)?.into_iter();
    Ok(names.filter_map(|name| RecordName::parse(&name)))
}

pub fn read_all(store: &Store) -> Result<HashMap<String, TaskHistory>> {
    let (additions, later): (Vec<_>, Vec<_>) =
        record_names(store)?.partition(|name| name.kind == ListEvent::Added);
    let mut histories: HashMap<String, TaskHistory> = HashMap::with_capacity(additions.len());
    for added in additions {
        match histories.entry(added.task_id.clone()) {
            Entry::Occupied(mut known) => known.get_mut().add_again(added, store),
            Entry::Vacant(place) => {
                place.insert(TaskHistory {
                    added,
                    added_again: None,
                    edits: Vec::new(),
                    moves: Vec::new(),
                });
            }
        }
    }
    for name in later {
        match histories.get_mut(&name.task_id) {
            Some(history) if name.kind == ListEvent::Edited => history.edits.push(name),
            Some(history) => history.moves.push(name),
            // A task whose first record is still on its way is not on the list yet.
            None => {}
        }
    }
    for history in histories.values_mut() {
        history.edits.sort_by(|a, b| a.rank().cmp(&b.rank()));
        history.apply_reopenings(store)?;
    }
    Ok(histories)
}

impl TaskHistory {
    /// The record that gives the task its status and its holder.
    pub fn state(&self) -> &RecordName {
        self.moves
            .iter()
            .max_by_key(|name| name.rank())
            .unwrap_or(&self.added)
    }

    pub fn last_claim(&self) -> u64 {
        self.moves
            .iter()
            .map(|name| name.claimed_at_ms)
            .max()
            .unwrap_or(0)
    }

    /// The id of the last record that claims, ends or reopens the task. Ids sort by time.
    pub fn last_move(&self) -> Option<&str> {
        self.moves.iter().map(|name| &*name.id).max()
    }

    pub fn last_claim_record(&self, store: &Store) -> Result<Option<ListRecord>> {
        let claim = self.last(ListEvent::Claimed);
        claim.map(|name| read(store, name)).transpose()
    }

    pub fn has_failed(&self) -> bool {
        self.moves.iter().any(|name| name.kind == ListEvent::Failed)
    }

    pub fn last_edit(&self) -> u64 {
        self.edits.last().map_or(0, |name| name.claimed_at_ms)
    }

    /// The ids of the records that say that the task is done or cancelled.
    pub fn endings(&self) -> Vec<String> {
        self.moves
            .iter()
            .filter(|name| name.is_final())
            .map(|name| name.id.clone())
            .collect()
    }

    fn last(&self, kind: ListEvent) -> Option<&RecordName> {
        let of_kind = self.moves.iter().filter(|name| name.kind == kind);
        of_kind.max_by_key(|name| name.rank())
    }

    /// The record that this repository got first stays. Anyone can choose an id, so that only breaks a tie.
    fn add_again(&mut self, mut other: RecordName, store: &Store) {
        let arrival = |name: &RecordName| (store.arrived_at(&name.path()), name.id.clone());
        if arrival(&other) < arrival(&self.added) {
            std::mem::swap(&mut self.added, &mut other);
        }
        self.added_again = Some(other);
    }

    /// A reopening takes back only the endings that its author saw. So if the task was finished in another clone
    /// meanwhile, it stays done.
    fn apply_reopenings(&mut self, store: &Store) -> Result<()> {
        let mut undone = Vec::new();
        for name in &self.moves {
            if name.kind == ListEvent::Reopened {
                undone.extend(read(store, name)?.undoes);
            }
        }
        self.moves
            .retain(|name| !(name.is_final() && undone.contains(&name.id)));
        Ok(())
    }

    /// Returns when the task was added, and the task as it is now.
    pub fn load(&self, store: &Store) -> Result<(DateTime<Utc>, Task)> {
        if let Some(again) = &self.added_again {
            store.warnings.add(format!(
                "the record {} adds a task that was there already, and is ignored",
                again.path()
            ));
        }
        let added = read(store, &self.added)?;
        let definition = added
            .task
            .ok_or_else(|| Error::other("a task lacks its first record"))?;
        let extras = Extras {
            description: Some(definition.description).filter(|text| !text.is_empty()),
            retry_of: definition.retries.first().cloned(),
            original_task_id: definition.retries.last().cloned(),
            ..Extras::default()
        };
        let mut task = Task {
            id: added.task_id,
            title: definition.title,
            priority: Some(definition.priority),
            depends_on: definition.depends_on,
            extras: extras.into(),
            status: "open".to_owned().into(),
            ..Task::default()
        };
        for name in &self.edits {
            if let Some(edit) = read(store, name)?.edit {
                apply_edit(&mut task, edit);
            }
        }
        if !self.moves.is_empty() {
            set_state(&mut task, read(store, self.state())?);
        }
        if !task.has_ended()
            && let Some(why) = self.failure_before_reopening(store)?
        {
            task.reason = Some(format!("It failed before it was reopened: {why}"));
        }
        Ok((added.at, task))
    }

    fn failure_before_reopening(&self, store: &Store) -> Result<Option<String>> {
        let (Some(failure), Some(reopening)) =
            (self.last(ListEvent::Failed), self.last(ListEvent::Reopened))
        else {
            return Ok(None);
        };
        // A reopening that takes an ending back came after that ending, and not after the failure.
        if !read(store, reopening)?.undoes.is_empty() {
            return Ok(None);
        }
        Ok(read(store, failure)?.report)
    }
}

fn apply_edit(task: &mut Task, edit: TaskEdit) {
    if let Some(title) = edit.title {
        task.title = title;
    }
    if let Some(description) = edit.description {
        task.extras
            .edit(|it| it.description = Some(description).filter(|text| !text.is_empty()));
    }
    task.priority = edit.priority.or(task.priority);
}

fn set_state(task: &mut Task, record: ListRecord) {
    let status = match record.kind {
        ListEvent::Added | ListEvent::Edited | ListEvent::Reopened | ListEvent::Released => return,
        ListEvent::Claimed => "claimed",
        ListEvent::Failed => "failed",
        ListEvent::Cancelled => "cancelled",
        ListEvent::Done => "done",
    };
    task.status = status.to_owned().into();
    task.completed_at = task
        .has_ended()
        .then(|| record.at.timestamp_millis() as f64 / 1000.0);
    if record.kind == ListEvent::Cancelled {
        // Whoever cancelled the task need not have held it.
        task.reason = record.agent.map(|agent| format!("Cancelled by {agent}."));
        return;
    }
    task.set_claimed_at_ms(record.claimed_at_ms);
    task.claim = Claim {
        session: record.agent.clone(),
        assigned_agent: record.agent,
    };
    if record.kind == ListEvent::Done {
        task.result_summary = record.report;
    } else {
        task.reason = record.report;
    }
}

/// A damaged record is an error, since without it the task would be shown in a state that it is not in.
fn read(store: &Store, name: &RecordName) -> Result<ListRecord> {
    let record = store.read(&name.path(), |text| ListRecord::parse(text, name));
    record.map_err(|error| {
        Error::other(error.to_string()).hint("put back a whole copy of that file, or remove it")
    })
}
