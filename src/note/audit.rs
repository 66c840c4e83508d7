//! Who did what to which task, and when. Never what a note says.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::context::open_store;
use super::event::Kind;
use super::recall::whole_id;
use crate::error::Result;
use crate::project::Project;

#[derive(Debug, Serialize)]
pub struct Entry {
    pub at: DateTime<Utc>,
    pub task_id: String,
    /// The agent that saved or asked, or the person who answered.
    pub by: String,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Action {
    NoteSaved {
        revision: String,
        files_touched: usize,
        next_steps: usize,
    },
    TakeoverRequested(Handover),
    TakeoverApproved(Handover),
    TakeoverDenied(Handover),
}

#[derive(Debug, Serialize)]
pub struct Handover {
    pub agent: String,
    pub holder: Option<String>,
}

/// The log, oldest first. It is read off the records themselves, so it cannot fall out of step with them.
pub fn entries(project: &Project, task_id: Option<&str>) -> Result<Vec<Entry>> {
    let store = open_store(project);
    let mut entries = Vec::new();
    for notes in task_id.map_or_else(
        || store.tasks(),
        |typed| Ok(vec![store.task(&whole_id(&store, typed)?)]),
    )? {
        let events = notes.events()?;
        entries.extend(notes.revisions()?.map(|revision| {
            let (files_touched, next_steps) = (
                revision.checkpoint.files_touched.len(),
                revision.checkpoint.next_steps.len(),
            );
            let action = Action::NoteSaved {
                revision: revision.id,
                files_touched,
                next_steps,
            };
            Entry {
                at: revision.saved_at,
                task_id: revision.task_id,
                by: revision.author,
                action,
            }
        }));
        entries.extend(events.into_iter().map(|event| {
            let handover = Handover {
                agent: event.agent,
                holder: event.holder,
            };
            let action = match event.kind {
                Kind::Requested => Action::TakeoverRequested(handover),
                Kind::Approved => Action::TakeoverApproved(handover),
                Kind::Denied => Action::TakeoverDenied(handover),
            };
            Entry {
                at: event.at,
                task_id: event.task_id,
                by: event.by,
                action,
            }
        }));
    }
    entries.sort_by(|a, b| (a.at, &a.task_id).cmp(&(b.at, &b.task_id)));
    Ok(entries)
}
