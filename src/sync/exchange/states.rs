//! The states of checkouts, on a remote. Only its own checkout ever sends one, and only its own person fetches it.

use super::{GitExchange, KnownCaptures};
use crate::support::error::Result;
use crate::sync::remote::RemoteRefs;
use crate::work::Capture;
use crate::work::kept::COPIES;
use crate::work::log::has_expired;
use crate::work::state::is_state;

impl GitExchange<'_> {
    /// Removes the states here that have expired, and those from elsewhere that the remote no longer has.
    pub(super) fn drop_old_states(&self, known: &KnownCaptures, there: &RemoteRefs) -> Result<()> {
        let mut old = Vec::new();
        let here = known.kept.iter().chain(&known.copies);
        for state in here.filter(|it| is_state(&it.name)) {
            let facts = Capture::find(self.checkout, &state.commit)?
                .unwrap_or_default()
                .facts;
            let is_withdrawn = facts.edition.is_some()
                && !state.name.starts_with(COPIES)
                && !there.captures.contains_key(&state.name);
            if is_withdrawn || has_expired(facts.edition.unwrap_or(facts.order)) {
                old.push(state.clone());
            }
        }
        Ok(self.checkout.remove_refs(&old)?)
    }
}
