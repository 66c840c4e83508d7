//! Decides what to send and what to fetch. Nothing here reads a file or asks a server.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The remote can only list all that it has of a task. From this many records on, that is worth avoiding.
const LONG_HISTORY: usize = 16;

/// What a checkout knows of the remote's records of one task. Forgetting it costs a listing, and loses nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    there: BTreeSet<String>,
    /// The revisions that the server will never take.
    rejected: BTreeSet<String>,
    /// How many entries the remote has, unreadable and repeated ones too.
    entries: usize,
}

impl Ledger {
    /// The revisions that the server should get, given those that are `here`, oldest first. The latest is sent first,
    /// since that is the one that readers need.
    pub fn to_send<'a>(&self, here: &[&'a str]) -> Vec<&'a str> {
        here.iter()
            .rev()
            .copied()
            .filter(|id| self.is_owed(id))
            .collect()
    }

    pub fn to_fetch(&self, here: &[&str]) -> Vec<&str> {
        let here: BTreeSet<&str> = here.iter().copied().collect();
        let there = self.there.iter().map(String::as_str);
        there.filter(|id| !here.contains(id)).collect()
    }

    pub fn is_owed(&self, id: &str) -> bool {
        !self.there.contains(id) && !self.rejected.contains(id)
    }

    /// Whether a writer should list the remote first. If not, the answer to its write tells whether it missed anything.
    pub fn needs_listing(&self, here: &[&str]) -> bool {
        self.entries < LONG_HISTORY || !self.to_fetch(here).is_empty()
    }

    /// Takes in a listing of `entries` entries. Other processes may have sent more since the ledger was as `before`.
    pub fn note_listing(
        &mut self,
        before: &Self,
        ids: impl IntoIterator<Item = String>,
        entries: usize,
    ) {
        self.there.retain(|id| !before.there.contains(id));
        self.there.extend(ids);
        self.entries = if self.entries == before.entries {
            entries
        } else {
            self.entries.max(entries)
        };
    }

    /// Takes in that `id` was stored as entry `number`. Returns false if that shows entries which the ledger does not know of.
    pub fn note_sent(&mut self, id: &str, number: Option<usize>) -> bool {
        self.there.insert(id.to_owned());
        self.entries += 1;
        number.is_none_or(|number| number <= self.entries)
    }

    pub fn note_rejected(&mut self, id: &str) {
        self.rejected.insert(id.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(ids: &[&str]) -> Ledger {
        let mut ledger = Ledger::default();
        ledger.note_listing(
            &Ledger::default(),
            ids.iter().map(ToString::to_string),
            ids.len(),
        );
        ledger
    }

    #[test]
    fn each_side_gets_what_it_lacks_and_a_rejected_record_is_not_sent_again() {
        let mut ledger = listed(&["a", "theirs"]);
        assert_eq!(ledger.to_send(&["a", "b", "c"]), ["c", "b"]);
        assert_eq!(ledger.to_fetch(&["a", "b", "c"]), ["theirs"]);
        ledger.note_rejected("c");
        assert!(ledger.note_sent("b", Some(3)));
        let all = ["a", "b", "c", "theirs"];
        assert!(ledger.to_send(&all).is_empty() && ledger.to_fetch(&all).is_empty());
    }

    #[test]
    fn a_long_history_is_listed_again_only_once_something_is_missing() {
        let ids: Vec<String> = (0..LONG_HISTORY).map(|n| n.to_string()).collect();
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        assert!(listed(&ids[1..]).needs_listing(&ids));
        let mut ledger = listed(&ids);
        assert!(!ledger.needs_listing(&ids) && ledger.needs_listing(&ids[1..]));
        assert!(ledger.note_sent("ours", Some(LONG_HISTORY + 1)));
        assert!(!ledger.note_sent("after-theirs", Some(LONG_HISTORY + 3)));
    }

    #[test]
    fn a_listing_corrects_what_was_known_before_it_and_keeps_what_was_sent_meanwhile() {
        let before = listed(&["kept", "lost"]);
        let mut ledger = before.clone();
        ledger.note_sent("meanwhile", Some(2));
        ledger.note_listing(&before, ["kept".to_owned()], 1);
        assert_eq!(ledger.to_send(&["kept", "lost", "meanwhile"]), ["lost"]);
    }
}
