//! The audit log in rows.

use super::doc::{Block, Doc, Table, Tone};
use super::units;
use crate::notes::audit::{AuditAction, AuditEntry, Handover};
use crate::support::words::count;

pub fn view(entries: &[AuditEntry], task: Option<&str>) -> Doc<'static> {
    let describe = |verb: &str, Handover { agent, holder }: &Handover| match holder {
        Some(holder) => format!("{verb} a takeover by {agent} from {holder}"),
        None => format!("{verb} a takeover by {agent}"),
    };
    let row = |entry: &AuditEntry| {
        let what = match &entry.action {
            AuditAction::NoteSaved {
                files_touched,
                next_steps,
                ..
            } => {
                let files = count(*files_touched, "file");
                format!("saved a note: {files}, {}", count(*next_steps, "next step"))
            }
            AuditAction::TakeoverRequested(handover) => describe("requested", handover),
            AuditAction::TakeoverApproved(handover) => describe("approved", handover),
            AuditAction::TakeoverDenied(handover) => describe("denied", handover),
        };
        vec![
            units::local_time(entry.at),
            entry.task_id.clone(),
            entry.by.clone(),
            what,
        ]
    };
    let mut doc = Doc::plain();
    if entries.is_empty() {
        let of_task = task.map(|id| format!("Task {id} has no note or takeover in this checkout."));
        doc.text(
            of_task.unwrap_or("No note has been saved yet.".to_owned()),
            Tone::Plain,
        );
    } else {
        doc.blocks.push(Block::Table(Table {
            head: &["Time", "Task", "By", "Event"],
            rows: entries.iter().map(row).collect(),
            gives_way: None,
        }));
    }
    doc
}
