//! Tells when an agent is about to stop with a note that is out of date.

use chrono::{DateTime, Utc};

use crate::git::Checkout;
use crate::notes::caller::session::Reminders;
use crate::notes::open::Workflow;
use crate::notes::records::Revision;
use crate::support::error::Result;
use crate::tasks::{HeldTask, Holder};
use crate::work::Capture;

impl Reminders {
    /// Records a stop. Returns whether the turn has changed a file, unless the agent was sent back at the stop before.
    pub fn stop(&mut self, fingerprint: &str, is_clean: bool) -> bool {
        let began = self
            .turn_began
            .replace((fingerprint.to_owned(), Utc::now()));
        let was_just_sent_back = std::mem::take(&mut self.was_just_sent_back);
        let has_changed = match began {
            Some((before, _)) => before != fingerprint,
            None => !is_clean,
        };
        has_changed && !was_just_sent_back
    }
}

/// If no latest note of the `held` tasks tells of the files in `commit`, returns a text that stands for those notes.
/// An agent that the orchestrator spawned is never reminded, since Bernstein ends it as soon as it stops.
pub fn stale_notes(
    workflow: &Workflow<'_>,
    checkout: &Checkout,
    held: &[HeldTask],
    commit: &str,
    turn_began_at: Option<DateTime<Utc>>,
) -> Result<Option<String>> {
    let mut ids = String::new();
    for HeldTask { task, holder } in held {
        let note = workflow.notes.task(&task.id).latest()?;
        let is_current = note
            .as_ref()
            .is_some_and(|note| tells_of(checkout, note, commit, turn_began_at));
        if is_current || matches!(holder, Some(Holder::Spawned { .. })) {
            return Ok(None);
        }
        ids += note.as_ref().map_or(&task.id, |note| &note.id);
    }
    Ok(Some(ids))
}

/// Whether `note` was saved with the files of `commit`. A note without a capture counts if it is from this turn.
fn tells_of(
    checkout: &Checkout,
    note: &Revision,
    commit: &str,
    turn_began_at: Option<DateTime<Utc>>,
) -> bool {
    let Some(capture) = &note.work else {
        return turn_began_at.is_none_or(|began_at| note.saved_at >= began_at);
    };
    match [&*capture.commit, commit].map(|id| Capture::find(checkout, id)) {
        [Ok(Some(noted)), Ok(Some(now))] => noted.tree == now.tree,
        _ => false,
    }
}
