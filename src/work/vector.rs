//! Which states of a job's work a checkout has had.
//!
//! The captures of one track follow each other in a row, so whoever had one of them had all before it. A version vector
//! therefore needs only the last capture that it had of each track.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::git::CommitId;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VersionVector {
    /// This grows each time that `resume` hands the work on. Where work has forked, it tells which side was
    /// taken up last.
    pub hand_overs: u32,
    /// The key is the id of a track.
    pub latest: BTreeMap<String, CaptureMark>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaptureMark {
    /// See [`Facts::order`](super::capture::Facts::order).
    pub order: u64,
    /// A capture can leave its repository more than once, with other files kept back. Each copy has a higher edition
    /// than the last, and the capture itself has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edition: Option<u64>,
    pub commit: CommitId,
}

impl CaptureMark {
    /// Whoever has had a copy counts as having had the capture, and whoever has had that as having had every copy.
    fn includes(&self, other: &Self) -> bool {
        let editions = self.edition.zip(other.edition);
        let has_edition = editions.is_none_or(|(ours, theirs)| ours >= theirs);
        self.order > other.order || (self.order == other.order && has_edition)
    }

    /// A copy has less than its capture, and so comes before it.
    fn place(&self) -> (u64, u64) {
        (self.order, self.edition.unwrap_or(u64::MAX))
    }
}

impl VersionVector {
    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub fn includes(&self, other: &Self) -> bool {
        other.latest.iter().all(|(track, theirs)| {
            let ours = self.latest.get(track);
            ours.is_some_and(|ours| ours.includes(theirs))
        })
    }

    pub fn add(&mut self, track: &str, mark: CaptureMark) {
        let known = self.latest.get(track);
        if known.is_none_or(|known| !known.includes(&mark)) {
            self.latest.insert(track.to_owned(), mark);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.hand_overs = self.hand_overs.max(other.hand_overs);
        for (track, mark) in &other.latest {
            self.add(track, mark.clone());
        }
    }

    /// As [`Self::absorb`], for work that was taken up without a `resume`.
    pub fn take_up(&mut self, other: &Self) {
        self.absorb(other);
        self.hand_overs += 1;
    }

    /// The captures that both have had, the latest first.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> Vec<&'a CaptureMark> {
        let mut shared = Vec::new();
        for (track, ours) in &self.latest {
            if let Some(theirs) = other.latest.get(track) {
                shared.push(std::cmp::min_by_key(ours, theirs, |mark| mark.place()));
            }
        }
        shared.sort_by_key(|mark| Reverse(mark.order));
        shared
    }

    pub fn last(&self) -> Option<&CaptureMark> {
        self.latest.values().max_by_key(|mark| mark.order)
    }

    /// The order of a capture that goes on from all of this.
    pub fn next_order(&self) -> u64 {
        self.last().map_or(0, |last| last.order.saturating_add(1))
    }
}
