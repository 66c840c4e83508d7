//! Who did what to which task, and when. Never what a note says.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::records::{Revision, TakeoverEvent, TakeoverStep};
use crate::project::Project;
use crate::support::error::Result;

#[derive(Debug, Serialize)]
pub struct AuditEntry {
    pub at: DateTime<Utc>,
    pub task_id: String,
    /// The agent that saved or asked, or the person who answered.
    pub by: String,
    #[serde(flatten)]
    pub action: AuditAction,
}

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum AuditAction {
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
pub fn entries(project: &Project, typed: Option<&str>) -> Result<Vec<AuditEntry>> {
    let store = project.notes();
    let tasks = match typed {
        Some(typed) => vec![store.task(&store.complete_id(typed)?)],
        None => store.tasks()?,
    };
    let mut entries = Vec::new();
    for notes in tasks {
        let events = notes.events()?;
        entries.extend(notes.revisions()?.map(of_revision));
        entries.extend(events.into_iter().map(of_event));
    }
    entries.sort_by(|a, b| (a.at, &a.task_id).cmp(&(b.at, &b.task_id)));
    Ok(entries)
}

fn of_revision(revision: Revision) -> AuditEntry {
    let action = AuditAction::NoteSaved {
        revision: revision.id,
        files_touched: revision.checkpoint.files_touched.len(),
        next_steps: revision.checkpoint.next_steps.len(),
    };
    AuditEntry {
        at: revision.saved_at,
        task_id: revision.task_id,
        by: revision.author,
        action,
    }
}

fn of_event(event: TakeoverEvent) -> AuditEntry {
    let handover = Handover {
        agent: event.agent,
        holder: event.holder,
    };
    let action = match event.kind {
        TakeoverStep::Requested => AuditAction::TakeoverRequested(handover),
        TakeoverStep::Approved => AuditAction::TakeoverApproved(handover),
        TakeoverStep::Denied => AuditAction::TakeoverDenied(handover),
    };
    AuditEntry {
        at: event.at,
        task_id: event.task_id,
        by: event.by,
        action,
    }
}
