//! What a set-up changed, and what a check of one found.

use super::doc::{DONE, Doc, Item, TROUBLE, Tone};
use crate::setup::check::Checked;
use crate::setup::{FileChange, FileOutcome, SetupOutcome};

pub fn outcome(outcome: &SetupOutcome) -> Doc<'_> {
    let mut doc = Doc::plain();
    for FileChange { path, change } in &outcome.files {
        let verb = match (change, outcome.dry_run) {
            (FileOutcome::Created, false) => "Created",
            (FileOutcome::Created, true) => "Would create",
            (FileOutcome::Changed, false) => "Changed",
            (FileOutcome::Changed, true) => "Would change",
            (FileOutcome::Deleted, false) => "Deleted",
            (FileOutcome::Deleted, true) => "Would delete",
            (FileOutcome::Unchanged, _) => "Unchanged",
        };
        doc.field(verb, path);
    }
    if let Some(step) = outcome.step_left {
        doc.text(format!("Left for you: {step}"), Tone::Busy);
    }
    doc
}

pub fn checked(checked: &Checked) -> Doc<'_> {
    let mut doc = Doc::plain();
    let item = |at: usize| {
        let check = &checked.checks[at];
        let (marker, tone) = if check.ok { DONE } else { TROUBLE };
        Item::of(format!("{}: {}", check.subject, check.finding)).marked(marker, tone)
    };
    doc.items(checked.checks.len(), checked.checks.len(), item);
    doc.text(format!("Not checked: {}", checked.step_left), Tone::Quiet);
    doc
}
