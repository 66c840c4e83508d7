//! Works out a task from its records.
//!
//! Each record belongs to one claim, and the latest claim counts, as it does among notes. So any two copies of the
//! list that have the same records agree, in whatever order they got them.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::record::{ListEvent, RecordName};
use crate::error::{Error, Result};
use crate::store::{Store, TASKS};
use crate::task::{Claim, Task};
use crate::tracker::ListRecord;

/// The records that say what a task is now. They are chosen by their names, so that few files have to be opened.
pub struct TaskHistory {
    added: RecordName,
    /// The record that gives the task its status and its holder.
    pub state: RecordName,
}

pub fn read_all(store: &Store) -> Result<HashMap<String, TaskHistory>> {
    let names = store.names(TASKS)?;
    let names = names.iter().filter_map(|name| RecordName::parse(name));
    let (additions, later): (Vec<_>, Vec<_>) =
        names.partition(|name| name.kind == ListEvent::Added);
    let mut histories: HashMap<String, TaskHistory> = HashMap::with_capacity(additions.len());
    for added in additions {
        if histories
            .get(&added.task_id)
            .is_none_or(|known| added.id < known.added.id)
        {
            histories.insert(
                added.task_id.clone(),
                TaskHistory {
                    state: added.clone(),
                    added,
                },
            );
        }
    }
    for name in later {
        // A task whose first record is still on its way is not on the list yet.
        if let Some(history) = histories.get_mut(&name.task_id)
            && name.rank() > history.state.rank()
        {
            history.state = name;
        }
    }
    Ok(histories)
}

impl TaskHistory {
    /// Returns when the task was added, and the task as it is now.
    pub fn load(&self, store: &Store) -> Result<(DateTime<Utc>, Task)> {
        let added = read(store, &self.added)?;
        let definition = added
            .task
            .ok_or_else(|| Error::other("a task lacks its first record"))?;
        let mut task = Task {
            id: added.task_id,
            title: definition.title,
            description: Some(definition.description).filter(|text| !text.is_empty()),
            priority: Some(definition.priority),
            depends_on: definition.depends_on,
            retry_of: definition.retries.first().cloned(),
            original_task_id: definition.retries.last().cloned(),
            status: "open".to_owned().into(),
            ..Task::default()
        };
        if self.state.kind != ListEvent::Added {
            set_state(&mut task, read(store, &self.state)?);
        }
        Ok((added.at, task))
    }
}

fn set_state(task: &mut Task, record: ListRecord) {
    let status = match record.kind {
        ListEvent::Added | ListEvent::Released => return,
        ListEvent::Claimed => "claimed",
        ListEvent::Failed => "failed",
        ListEvent::Done => "done",
    };
    task.status = status.to_owned().into();
    task.set_claimed_at_ms(record.claimed_at_ms);
    task.claim = Claim {
        session: record.agent.clone(),
        assigned_agent: record.agent,
    };
    task.completed_at = task
        .has_ended()
        .then(|| record.at.timestamp_millis() as f64 / 1000.0);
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
